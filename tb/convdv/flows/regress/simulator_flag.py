"""Moves a suite to the simulator that `--sim` names, in place of the plan's.

Each function adds a line to `left_out` if the suite loses something by that.
"""

from collections.abc import Sequence

from convdv.config.sim_config import Sim
from convdv.core.cases import SequenceRun
from convdv.core.errors import SetupError
from convdv.device.base import estimated_cycles
from convdv.testlib.random_test import MOST_JOBS_UNDER_ICARUS

from .plan import Entry, Suite
from .runs import Run

_MOST_CYCLES = 200_000  # estimated, of a run that was planned for Verilator and moves to Icarus


def on_one_sim(suite: Suite, sim: Sim, left_out: list[str]) -> Suite:
    """Return the suite with all its runs on one simulator."""
    if sim == "verilator":
        return suite._replace(entries=tuple(entry._replace(sim=sim) for entry in suite.entries))
    lost = []
    if any(entry.code_coverage for entry in suite.entries):
        lost.append("code coverage")
    if any(entry.zero_state for entry in suite.entries):
        lost.append("zero state")
    if suite.close:
        lost.append("coverage closure")
    if lost:
        left_out.append(f"left out under Icarus: {', '.join(lost)}")
    return Suite(tuple(map(_for_icarus, suite.entries)), close=False)


def without_code_coverage(suite: Suite, left_out: list[str]) -> Suite:
    """Return the suite for a design with VHDL. Its runs stay."""
    if any(entry.code_coverage for entry in suite.entries):
        left_out.append("left out, since GHDL measures none: code coverage")
    return suite._replace(entries=tuple(entry._replace(code_coverage=False) for entry in suite.entries))


def short_enough_for_icarus(runs: Sequence[Run], planned: Suite, where: str, left_out: list[str]) -> list[Run]:
    """Return the runs that Icarus can take. What the plan itself gives to Icarus stays."""
    meant_for_icarus = {test for entry in planned.entries if entry.sim == "icarus" for test in entry.tests}
    kept = []
    too_long = []
    for run in runs:
        if run.test in meant_for_icarus or not _is_long(run):
            kept.append(run)
        elif run.test not in too_long:
            too_long.append(run.test)
    line = f"runs left out, since they are too long for Icarus: {', '.join(too_long)}"
    if not kept:
        raise SetupError(f"{where} would check nothing; {line}")
    if too_long:
        left_out.append(line)
    return kept


def _for_icarus(entry: Entry) -> Entry:
    if entry.sim == "icarus":
        return entry
    jobs = entry.jobs and min(entry.jobs, MOST_JOBS_UNDER_ICARUS)
    return entry._replace(sim="icarus", jobs=jobs, code_coverage=False, zero_state=False, time_limit=None)


def _is_long(run: Run) -> bool:
    if run.model:
        return run.model.run.estimated_cycles > _MOST_CYCLES
    device = run.sim_config.load_device()
    cycles = 0.0
    for case in run.cases:
        if not isinstance(case, SequenceRun):  # only a simulator can make its jobs
            cycles += estimated_cycles(device, case.load(device))
        if cycles > _MOST_CYCLES:
            return True
    return False

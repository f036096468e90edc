"""A suite on the simulator that the command names, in place of the plan's."""

from collections.abc import Sequence

from convdv.config.sim_config import Sim
from convdv.core.cases import SequenceRun
from convdv.core.errors import SetupError
from convdv.testlib.random_test import MOST_JOBS_UNDER_ICARUS

from .plan import Entry, Suite
from .runs import Run

_MOST_CYCLES = 200_000  # estimated, of a run that was planned for Verilator


def on_one_sim(suite: Suite, sim: Sim) -> tuple[Suite, list[str]]:
    """With what it then lacks, in words."""
    if sim == "verilator":
        return suite._replace(entries=tuple(it._replace(sim=sim) for it in suite.entries)), []
    lacks = {
        "code coverage": any(it.code_coverage for it in suite.entries),
        "zero state": any(it.zero_state for it in suite.entries),
        "coverage closure": suite.close,
    }
    words = ", ".join(name for name, is_lacking in lacks.items() if is_lacking)
    entries = tuple(it if it.sim == sim else _for_icarus(it) for it in suite.entries)
    return Suite(entries, close=False), [f"left out under Icarus: {words}"] * bool(words)


def short_enough(runs: Sequence[Run], planned: Suite, where: str) -> tuple[tuple[Run, ...], list[str]]:
    """The runs that Icarus can take, and the others in words. What the plan itself gives to Icarus stays."""
    meant = {test for entry in planned.entries if entry.sim == "icarus" for test in entry.tests}
    is_long = [run.test not in meant and _is_long(run) for run in runs]
    names = ", ".join(dict.fromkeys(run.test for run, long in zip(runs, is_long, strict=True) if long))
    kept = tuple(run for run, long in zip(runs, is_long, strict=True) if not long)
    words = f"runs left out, since they are too long for Icarus: {names}"
    if not kept:
        raise SetupError(f"{where} would check nothing; {words}")
    return kept, [words] * bool(names)


def _for_icarus(entry: Entry) -> Entry:
    jobs = entry.jobs and min(entry.jobs, MOST_JOBS_UNDER_ICARUS)
    return entry._replace(sim="icarus", jobs=jobs, code_coverage=False, zero_state=False, time_limit=None)


def _is_long(run: Run) -> bool:
    if run.model:
        return run.model[1].estimated_cycles > _MOST_CYCLES
    device, cycles = run.sim_config.load_device(), 0.0
    for spec in run.cases:
        if not isinstance(spec, SequenceRun):  # only a simulator can make its jobs
            cycles += device.estimate(spec.load(device).job).cycles
        if cycles > _MOST_CYCLES:
            return True
    return False

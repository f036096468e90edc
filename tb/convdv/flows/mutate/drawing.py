"""Draws the part of each test that the mutants meet."""

import inspect
from collections.abc import Iterator, Sequence
from pathlib import Path

from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case, CaseSpec, SequenceRun
from convdv.core.errors import SetupError
from convdv.device.base import Device, estimated_cycles
from convdv.testlib.discovery import all_tests
from convdv.testlib.named import NamedTest, is_users
from convdv.testlib.suitability import select

from .first_trials import first_trials
from .planting import digest
from .trial import Trial, store

# Python's work on a job, and on a scenario or a sequence, takes about as long as this many cycles of a netlist.
_JOB_CYCLES = 2_000
_SCENARIO_CYCLES = 10_000


def draw_all_trials(sim_config: SimConfig, seed: int, share: int, folder: Path) -> tuple[list[Trial], dict[str, str]]:
    """Return the trials of every test that suits the device, and why any of the user's own tests does not."""
    device = sim_config.load_device()
    tests = all_tests(sim_config.device)
    suited, unmet_needs, impossible = select(tests, device)
    if not suited:
        raise SetupError("no test generates jobs within the device's limits; define one in its adapter")
    trials: list[Trial] = []
    for test in suited.values():
        specs = test.specs(seed, test._mutant_runs * test._count_for(sim_config))
        trials += draw_trials(test, specs, share, device, folder)
    built_in = [trial for trial in trials if not is_users(tests[trial.test])]
    trials += first_trials(built_in, device, folder)
    return trials, {name: reason for name, reason in (unmet_needs | impossible).items() if is_users(tests[name])}


def draw_trials(
    test: type[NamedTest], specs: Sequence[CaseSpec], share: int, device: Device, folder: Path
) -> Iterator[Trial]:
    """Yield a test's first trials, until its cases or its shares, of `share` cycles each, are spent."""
    if not test.mutant_shares:
        return
    linked = test._linked()
    spent = 0.0
    for first in range(0, len(specs), linked):
        cases = [spec if isinstance(spec, SequenceRun) else spec.load(device) for spec in specs[first : first + linked]]
        contents = (part for case in cases for part in _contents(case))
        key = digest([test.name().encode(), _source_code(test), *contents])
        stored = tuple(store(case, folder / f"{key}-{index}.pickle") for index, case in enumerate(cases))
        cycles = sum(_cycles(case, device) for case in cases)
        spent += cycles
        yield Trial(test.name(), stored, key, cycles, due=spent)
        if spent >= share * test.mutant_shares:
            return


def _cycles(case: Case | SequenceRun, device: Device) -> float:
    if isinstance(case, SequenceRun):
        return _SCENARIO_CYCLES
    cycles = estimated_cycles(device, case) + _JOB_CYCLES
    return cycles + _SCENARIO_CYCLES if case.conditions.scenario else cycles


def _source_code(test: type[NamedTest]) -> bytes:
    """Return the code of a user's test, since it may hold checks and sequences that no case shows."""
    if not is_users(test):
        return b""
    try:
        return (inspect.getsource(test) + inspect.getsource(getattr(test, "sequence", test))).encode()
    except (OSError, TypeError):  # the class has no file
        return b""


def _contents(case: Case | SequenceRun) -> list[bytes]:
    """Return bytes that are equal for equal cases, as their pickles need not be."""
    if isinstance(case, SequenceRun):
        return [repr(case).encode()]
    arrays = (group[name].tobytes() for group in (case.inputs, case.expect) for name in sorted(group))
    # The text of a large array leaves most of it out, so partners have their own turn.
    partners = (part for partner in case.conditions.partners for part in _contents(partner))
    place = [b"behind %d" % len(case.conditions.ahead)] if case.conditions.partners else []
    return [repr((case.name, case.job, case.alone.conditions)).encode(), *arrays, *place, *partners]

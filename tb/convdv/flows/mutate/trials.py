"""The part of each test that the mutants meet."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case, SequenceRun
from convdv.core.errors import SetupError
from convdv.device.base import Device
from convdv.testlib.discovery import all_tests
from convdv.testlib.named import NamedTest, is_users
from convdv.testlib.suitability import select

from .openers import openers
from .planting import digest
from .stored import Trial, stored

# Python's work on a job, and on a scenario or a sequence, takes about as long as this many cycles of a netlist.
_JOB_CYCLES = 2_000
_SCENARIO_CYCLES = 10_000


def trials_of(sim_config: SimConfig, seed: int, share: int, folder: Path) -> tuple[list[Trial], dict[str, str]]:
    """Of every test that suits the device, and why any of the user's own does not."""
    device, tests = sim_config.load_device(), all_tests(sim_config.device)
    suited, hollow, impossible = select(tests, device)
    if not suited:
        raise SetupError("no test generates jobs within the device's limits; define one in its adapter")
    trials = [trial for test in suited.values() for trial in draw_trials(test, seed, share, device, folder)]
    trials += openers([it for it in trials if not is_users(tests[it.test])], device, folder)
    return trials, {name: reason for name, reason in (hollow | impossible).items() if is_users(tests[name])}


def draw_trials(test: type[NamedTest], seed: int, share: int, device: Device, folder: Path) -> Iterator[Trial]:
    """The test's first cases, until its count is reached or its shares of cycles are spent."""
    if not test.mutant_shares:
        return
    specs, length, spent = test.specs(seed, test.count), test._linked(), 0.0
    for first in range(0, len(specs), length):
        made = [it if isinstance(it, SequenceRun) else it.load(device) for it in specs[first : first + length]]
        key = digest([test.name().encode(), _source(test), *(part for it in made for part in _content(it))])
        cases = tuple(stored(it, folder / f"{key}-{index}.pickle") for index, it in enumerate(made))
        cycles = sum(_cycles(it, device) for it in made)
        spent += cycles
        yield Trial(test.name(), cases, key, cycles, spent)
        if spent >= share * test.mutant_shares:
            return


def _cycles(case: Case | SequenceRun, device: Device) -> float:
    if isinstance(case, SequenceRun):
        return _SCENARIO_CYCLES
    return device.estimate(case.job).cycles + _JOB_CYCLES + _SCENARIO_CYCLES * bool(case.conditions.scenario)


def _source(test: type[NamedTest]) -> bytes:
    """A test of the user's may hold checks and sequences, which no case shows."""
    with suppress(OSError, TypeError):
        if is_users(test):
            sequence: Any = getattr(test, "sequence", test)
            return (inspect.getsource(test) + inspect.getsource(sequence)).encode()
    return b""


def _content(case: Case | SequenceRun) -> list[bytes]:
    """Equal values need not give equal pickles."""
    if isinstance(case, SequenceRun):
        return [repr(case).encode()]
    arrays = (group[name].tobytes() for group in (case.inputs, case.expect) for name in sorted(group))
    return [repr((case.name, case.job, case.conditions)).encode(), *arrays]

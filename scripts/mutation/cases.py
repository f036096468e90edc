"""The one list of cases that every mutant runs. They are generated once, which takes longer than a run."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from convdv.core.cases import Case
from convdv.core.device import Device
from convdv.testlib.random_test import RandomJobsTest

from .netlist import digest
from .stored import StoredCase

# Python's work on a job, and on a scenario, takes about as long as this many cycles of the netlist.
_JOB_CYCLES = 2_000
_SCENARIO_CYCLES = 10_000
# Between them, the first cases of these tests reach most of the device.
_OPENERS = ("conv_fp32", "conv_fprop", "registers", "pool_avg", "pool_max", "conv_fp16")
# A fault that only these tests can catch shows in few of their jobs, so they get several shares.
_SHARES = {
    "corners_array": 4,
    "corners_epilogue": 6,
    "corners_padding": 2,
    "corners_pooling": 3,
    "large_blocks": 2,
    "large_counts": 4,
    "large_planes": 3,
    "large_strides": 10,
    "large_windows": 2,
    "registers": 4,
}


class Group(NamedTuple):
    """Cases that run only together and in order: a chain, or else a single case."""

    test: str
    cases: tuple[StoredCase, ...]
    spent: float  # the cycles of its test, up to and including these cases


def draw_groups(test: type[RandomJobsTest], seed: int, share: int, device: Device, folder: Path) -> Iterator[Group]:
    """The test's first cases, until its count is reached or its share of cycles is spent."""
    length, spent = getattr(test, "length", 1), 0.0
    for first in range(1, test.count + 1, length):
        cases = [test().case(seed, number, device) for number in range(first, first + length)]
        spent += sum(_cycles(case, device) for case in cases)
        stored = (_store(replace(case, name=f"{test.name()} {case.name}"), folder) for case in cases)
        yield Group(test.name(), tuple(stored), spent)
        if spent >= share * _SHARES.get(test.name(), 1):
            return


def in_running_order(groups: Iterable[Group]) -> list[Group]:
    """The openers, and then all tests at an equal pace in cycles, so that cheap cases come early."""
    ordered = sorted(groups, key=lambda group: (group.spent, group.test))
    firsts = {group.test: group for group in reversed(ordered)}
    openers = [firsts[test] for test in _OPENERS if test in firsts]
    return [*openers, *(group for group in ordered if group not in openers)]


def _cycles(case: Case, device: Device) -> float:
    return device.estimate(case.job).cycles + _JOB_CYCLES + _SCENARIO_CYCLES * bool(case.conditions.scenario)


def _store(case: Case, folder: Path) -> StoredCase:
    # Equal values need not give equal pickles.
    arrays = (case.inputs[name].tobytes() for name in sorted(case.inputs))
    path = folder / f"{digest([repr((case.name, case.job, case.conditions)).encode(), *arrays])}.pickle"
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pickle.dumps(case))
    return StoredCase(case.name, path)

"""Which tests suit a device, and why the others are left out."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from convdv.core.cases import CaseSpec, SequenceRun
from convdv.core.errors import SetupError, note
from convdv.device.base import Device

from .cycle_counts import CycleCountTest
from .named import NamedTest, is_users
from .random_test import RandomCase, RandomJobsTest

_FIRST_JOBS = 5  # that a test must be able to generate
_SAMPLE = 60  # jobs, among which its needs must be met


class Selection(NamedTuple):
    """The reasons go by a test's name."""

    suited: dict[str, type[NamedTest]]
    hollow: dict[str, str]  # they would run, without doing what their names say
    impossible: dict[str, str]  # they cannot generate their jobs


def select(tests: Mapping[str, type[NamedTest]], device: Device) -> Selection:
    selection = Selection({}, {}, {})
    for name, test in tests.items():
        try:
            try_cases(test.specs(1, _FIRST_JOBS), device)
        except SetupError as error:
            selection.impossible[name] = str(error)
            continue
        if reason := shortfall(test, device):
            selection.hollow[name] = reason
        else:
            selection.suited[name] = test
    return selection


def try_cases(specs: Iterable[CaseSpec], device: Device) -> None:
    """Raises `SetupError` if one cannot be made, so that this shows before a build."""
    for spec in specs:
        if not isinstance(spec, SequenceRun):
            spec.load(device)


def shortfall(test: type[NamedTest], device: Device) -> str | None:
    """Why the test would not do what its name says. The answer is the same for every seed."""
    if issubclass(test, CycleCountTest):
        return test.unrecorded(device.config)
    if not issubclass(test, RandomJobsTest):
        return None
    named = [name for name in dict.fromkeys(test.scenarios) if name]
    if is_users(test):  # the needs that it inherits from one of ours are about that test's name and jobs
        if lacking := [name for name in named if name not in device.scenarios]:
            return f"the device's scenarios lack {', '.join(lacking)}"
        return None
    for need in test._needs:
        try:
            if reason := need(device, (RandomCase(test, 1, 1 + it).load(device).job for it in range(_SAMPLE))):
                return reason
        except SetupError as error:
            return str(error)
    return None


def require_suited(test: type[NamedTest], device: Device) -> None:
    if reason := shortfall(test, device):
        raise SetupError(f"the test {test.name()} would not do what its name says: {reason}")


def note_left_out(
    tests: Mapping[str, type[NamedTest]], hollow: Mapping[str, str], impossible: Mapping[str, str]
) -> None:
    """A line for each reason. A user's own test was meant to run, so it gets the whole cause."""
    by_reason = defaultdict(list)
    for name, reason in {**hollow, **impossible}.items():
        if is_users(tests[name]):
            note(f"the test {name} is left out: {reason}")
        elif name in hollow:
            by_reason[reason].append(name)
        elif reason.startswith(f"{name} needs the scenario"):
            by_reason["the device lacks the scenario"].append(name)
        else:
            by_reason["the device does not take the jobs"].append(name)
    for reason, names in by_reason.items():
        note(f"left out, as {reason}: {', '.join(names)}")

"""Which tests suit a device, and why the others are left out."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from convdv.core.cases import CaseSpec, SequenceRun
from convdv.core.errors import SetupError, note
from convdv.device.base import Device

from . import needs
from .cycle_counts import CycleCountTest
from .named import NamedTest, is_users
from .random_test import RandomCase, RandomJobsTest

_SEED = 1  # the choice of tests must not follow the run's own
_FIRST_JOBS = 5  # the jobs that a test must be able to generate
_SAMPLE = 60  # jobs, among which its needs must be met


class Selection(NamedTuple):
    """Holds the tests that suit a device, and why each other one is left out, all by name."""

    suited: dict[str, type[NamedTest]]
    unmet_needs: dict[str, str]  # they would run, without doing what their names say
    impossible: dict[str, str]  # they cannot generate their jobs


def select(tests: Mapping[str, type[NamedTest]], device: Device) -> Selection:
    """Sort tests by whether they suit a device."""
    selection = Selection({}, {}, {})
    for name, test in tests.items():
        try:
            try_cases(test.specs(_SEED, _FIRST_JOBS), device)
        except SetupError as error:
            selection.impossible[name] = str(error)
            continue
        if reason := shortfall(test, device):
            selection.unmet_needs[name] = reason
        else:
            selection.suited[name] = test
    return selection


def with_the_means(tests: Mapping[str, type[NamedTest]], device: Device) -> dict[str, type[NamedTest]]:
    """Return the tests but those whose scenarios or overlaps the device lacks. Unlike `select`, this draws no job."""

    def lacks_means(test: type[RandomJobsTest]) -> bool:
        has_no_scenario = all(name and name not in device.scenarios for name in test.scenarios)
        return has_no_scenario or (needs.overlaps in test._needs and bool(needs.overlaps(device, ())))

    return {name: test for name, test in tests.items() if not (issubclass(test, RandomJobsTest) and lacks_means(test))}


def try_cases(specs: Iterable[CaseSpec], device: Device) -> None:
    """Make each case, so that one that cannot be made raises SetupError before a build."""
    for spec in specs:
        if not isinstance(spec, SequenceRun):
            spec.load(device)


def shortfall(test: type[NamedTest], device: Device) -> str | None:
    """Return why the test would not do what its name says, or None. The answer is the same for every seed."""
    if issubclass(test, CycleCountTest):
        return test.unrecorded(device.config)
    if not issubclass(test, RandomJobsTest):
        return None
    if is_users(test):  # the needs that it inherits from one of ours are about that test's name and jobs
        named = [name for name in dict.fromkeys(test.scenarios) if name]
        return needs.scenarios(*named)(device, ())
    for need in test._needs:
        jobs = (RandomCase(test, _SEED, number).load(device).job for number in range(1, _SAMPLE + 1))
        try:
            if reason := need(device, jobs):
                return reason
        except SetupError as error:
            return str(error)
    return None


def require_suited(test: type[NamedTest], device: Device) -> None:
    """Raise SetupError if the test would not do what its name says."""
    if reason := shortfall(test, device):
        raise SetupError(f"the test {test.name()} would not do what its name says: {reason}")


def note_left_out(
    tests: Mapping[str, type[NamedTest]], unmet_needs: Mapping[str, str], impossible: Mapping[str, str]
) -> None:
    """Tell which tests are left out, in a line for each reason. A user's own gets a line with the whole cause."""
    by_reason = defaultdict(list)
    for name, reason in {**unmet_needs, **impossible}.items():
        if is_users(tests[name]):
            note(f"the test {name} is left out: {reason}")
        elif name in unmet_needs:
            by_reason[reason].append(name)
        elif reason.startswith(f"{name} needs the scenario"):
            by_reason["the device lacks the scenario"].append(name)
        else:
            by_reason["the device does not take the jobs"].append(name)
    for reason, names in by_reason.items():
        note(f"left out, as {reason}: {', '.join(names)}")

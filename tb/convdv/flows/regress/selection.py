"""Decides which tests suit a device, and which of a suite's runs suit their designs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError, note, waiver_hint
from convdv.core.point import Point
from convdv.device.adapter import adapter_module
from convdv.device.base import limits_of
from convdv.device.checks import is_checked
from convdv.device.limits import NO_LIMITS
from convdv.stimulus.unreached import unreached_limits
from convdv.testlib.cycle_counts import CycleCountTest
from convdv.testlib.discovery import all_tests
from convdv.testlib.named import NamedTest
from convdv.testlib.suitability import note_left_out, select, shortfall, try_cases, with_the_means

from .coverage import cover_points
from .plan import OPTIONAL_COVER_POINTS, SUCCESSORS, Known
from .runs import Run


def without_refused_parameters(sim_config: SimConfig) -> SimConfig:
    """Return the design at its point if the adapter takes that, and else as its configuration has it."""
    return replace(sim_config, point=Point()) if sim_config.parameter_refusal() else sim_config


def known_names(sources: SimConfig) -> Known:
    """Return the names that a plan for this device may use. A test counts if it suits any configuration."""
    device = sources.load_device()
    tests = all_tests(sources.device)
    points = list(dict.fromkeys([*cover_points(device), *OPTIONAL_COVER_POINTS]))
    if not sources.device:
        usual = with_the_means(tests, device)
        return Known(usual, device.configs, points, left_out=[name for name in tests if name not in usual])

    other_configs = [config for config in device.configs if config != sources.config]
    other_designs = [without_refused_parameters(replace(sources, config=config)) for config in other_configs]
    _check_limits_are_reached(sources, other_designs)
    _, unmet_needs, impossible = select(tests, sources.load_device())
    for design in other_designs:
        suited = select({name: tests[name] for name in (*unmet_needs, *impossible)}, design.load_device()).suited
        unmet_needs = {name: reason for name, reason in unmet_needs.items() if name not in suited}
        impossible = {name: reason for name, reason in impossible.items() if name not in suited}
    reasons = unmet_needs | impossible

    adapter = adapter_module(sources.device.absolute()).__name__
    own = [name for name, test in tests.items() if test.__module__ == adapter]
    # A test that is imported may be meant for other devices, but one that the adapter defines was meant to run.
    for name in own:
        if name in reasons and not issubclass(tests[name], CycleCountTest):
            raise SetupError(f"{sources.device}: the test {name} cannot run: {reasons[name]}")
    note_left_out(tests, unmet_needs, impossible)

    usable = [name for name in tests if name not in reasons]
    long = [name for name in usable if not tests[name]._is_for_smoke]
    successors = [name for name in impossible if name in SUCCESSORS.values()]  # a stored plan may stand for them
    return Known(usable, device.configs, points, left_out=[*unmet_needs, *successors], own=own, long=long)


def _check_limits_are_reached(sources: SimConfig, other_designs: Sequence[SimConfig]) -> None:
    """Refuse limits that list an operation or a type of which no configuration takes a job."""
    device = sources.load_device()
    if not limits_of(device):
        raise SetupError(f"{sources.device}: {NO_LIMITS}")
    if not is_checked(device, "unreached_limits"):
        return
    unreached = unreached_limits(device)
    for design in other_designs:
        if unreached:
            unreached_there = unreached_limits(design.load_device())
            unreached = {what: reason for what, reason in unreached.items() if what in unreached_there}
    if unreached:
        what, reason = next(iter(unreached.items()))
        cause = f"{what}, but no such job was found that the device takes ({reason})"
        raise SetupError(f"{sources.device}: {cause}; {waiver_hint('unreached_limits')}")


def suited_runs(runs: Sequence[Run], where: str, has_plan: bool, is_moved: bool, left_out: list[str]) -> list[Run]:
    """Return the runs whose tests suit their designs. Limits may differ between designs, so each is tried.

    `is_moved` says that a flag has put the runs on another configuration or simulator than the plan's. The tests
    that such a flag or a point rules out are named in lines that are added to `left_out`.
    """
    tests = all_tests(runs[0].sim_config.device) if runs else {}
    samples = {(run.test, run.sim_config.label): run for run in runs if not run.model}
    unsuited = set()
    ruled_out = defaultdict[str, list[str]](list)  # tests, by the label of a design
    for (test, label), run in samples.items():
        overrides = run.sim_config.overrides
        is_unplanned = is_moved or bool(overrides.parameters)
        try:
            reason = _why_unsuited(tests[test], run, is_unplanned)
        except SetupError as error:
            if has_plan and not is_unplanned:
                raise SetupError(f"{where}: {test} cannot run on {label}: {error}") from None
            reason = str(error)
        if reason:
            note(f"{test} is left out on {label}: {reason}")
            unsuited.add((test, label))
            if is_moved or overrides:
                ruled_out[label].append(test)

    kept = [run for run in runs if (run.test, run.sim_config.label) not in unsuited]
    if not kept:
        raise SetupError(f"{where}: every test of it is left out on this device, so it would check nothing")
    left_out += [f"tests left out on {label}: {', '.join(names)}" for label, names in ruled_out.items()]
    return kept


def _why_unsuited(test: type[NamedTest], run: Run, is_unplanned: bool) -> str | None:
    """Return why the run would not do what its test's name says. Raise SetupError if it cannot make its jobs."""
    sim_config = run.sim_config
    device = sim_config.load_device()
    if issubclass(test, CycleCountTest):
        if sim_config.overrides or sim_config.memory != "hdl":
            return f"recorded cycles do not apply with {sim_config.overrides or 'the python memory'}"
        if reason := shortfall(test, device):
            return reason
    try_cases(run.cases[:1], device)
    # The default device's own plan is taken on trust, which spares drawing many jobs for each test.
    return shortfall(test, device) if sim_config.device or is_unplanned else None

"""What a regression is to run, checked before anything is built or written."""

import hashlib
import inspect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from convdv.config.sim_config import Sim, SimConfig
from convdv.core.errors import SetupError, note, suggest, waiver_hint
from convdv.core.point import MEMORY_KEYS, Point, flag_of
from convdv.device.adapter import adapter_module, default_device
from convdv.device.base import Device, limits_of
from convdv.device.checks import is_checked
from convdv.device.limits import NO_LIMITS
from convdv.run.digests import adapter_data_digest, bench_digest, design_digest, imports_digest
from convdv.run.points import check_point
from convdv.stimulus.unreached import unreached_limits
from convdv.testlib.cycle_counts import CycleCountTest
from convdv.testlib.discovery import all_tests
from convdv.testlib.suitability import note_left_out, select, shortfall, try_cases

from .coverage import cover_points
from .journal import Identity
from .other_sim import on_one_sim, short_enough
from .plan import SUCCESSORS, Feature, Known, Plan, Suite, plain_plan, read_plan
from .points import config_for, on_one_config
from .runs import Run, planned_runs, proof_runs, without


class Regression(NamedTuple):
    suite: str
    seed: int
    features: tuple[Feature, ...]
    runs: tuple[Run, ...]
    closes: bool
    sim_config: SimConfig  # for closure, and for the device that coverage is read for
    plan_digest: str
    design_digest: str
    left_out: tuple[str, ...] = ()  # in words
    config: str | None = None  # of every run, in place of the plan's
    sim: Sim | None = None  # likewise

    @property
    def identity(self) -> Identity:
        point = self.sim_config.point
        return {
            "the RTL": self.design_digest,
            "a module that the adapter imports": imports_digest(self.sim_config),
            "the adapter's data": adapter_data_digest(self.sim_config),
            "the plan": self.plan_digest,
            "convdv": bench_digest(self.sim_config.device),
            "--suite": self.suite,
            "--seed": str(self.seed),
            "--close": str(self.closes),
            "--config": self.config or "",
            "--sim": self.sim or "",
            "--param": str(Point(point.parameters)),
            **{flag_of(key): str(point.memory.get(key, "")) for key in MEMORY_KEYS},
        }


def prepare(
    plan_file: Path | None,
    suite: str,
    seed: int,
    close: bool,
    sources: SimConfig,
    config: str | None = None,
    sim: Sim | None = None,
) -> Regression:
    """With a `config`, or with parameters in the point of `sources`, all runs share one configuration."""
    if close and sim == "icarus":
        raise SetupError("--close: some bins need jobs that are too long for Icarus; use --sim verilator")
    if config or not sources.parameter_refusal():
        check_point(sources)
    known, plan_file = _known(_where_legal(sources)), plan_file or own_plan(_where_legal(sources))
    plan, origin = read_plan(plan_file, known) if plan_file else plain_plan(known), plan_file or "the plain plan"
    if suite not in plan.suites:
        raise SetupError(f"{origin}: has no suite '{suite}'{suggest(suite, plan.suites)}")
    chosen, lacks = on_one_sim(plan.suites[suite], sim) if sim else (plan.suites[suite], [])
    proofs, unproved = proof_runs(chosen, sources, plan.proofs)
    chosen = without(chosen, plan.proofs)
    if sources.point.parameters and not config:
        config = config_for(chosen, sources)
    sim_config, closes = replace(sources, config=config or plan.closure_config), close or chosen.close
    check_point(sim_config)

    chosen, unread = _with_readable_models(chosen, plan)
    runs = tuple(planned_runs(on_one_config(chosen, config) if config else chosen, seed, sources, plan.models))
    where, elsewhere, too_long = f"{origin}: suite {suite}", list[str](), list[str]()
    if runs or not proofs:
        runs, elsewhere = _suited(runs, where, not plan_file, bool(config or sim == "icarus"))
    if sim == "icarus" and runs:
        runs, too_long = short_enough(runs, plan.suites[suite], where)

    left_out = _unsuited(sources, known), elsewhere, lacks, unproved, too_long, unread, _untimed(runs, sources.point)
    runs = (*proofs, *runs)
    digests = _plan_digest(plan_file, plan, runs), design_digest(sim_config)
    return Regression(suite, seed, plan.features, runs, closes, sim_config, *digests, (*chain(*left_out),), config, sim)


def own_plan(sources: SimConfig) -> Path | None:
    """A subclass may have other limits or configurations, so its parent's plan is not its own."""
    device = type(sources.load_device())
    if not isinstance(declared := vars(device).get("plan"), str | Path):
        return None
    return Path(inspect.getfile(device)).parent / declared


def _with_readable_models(suite: Suite, plan: Plan) -> tuple[Suite, list[str]]:
    """With the others in words."""
    named = dict.fromkeys(test for entry in suite.entries for test in entry.tests)
    unread = [name for name in named if name in plan.models and plan.models[name].is_left_out]
    words = f"models left out, since the `models` extra is not installed: {', '.join(unread)}"
    return without(suite, unread), [words] * bool(unread)


def _unsuited(sources: SimConfig, known: Known) -> list[str]:
    names = ", ".join(name for name in all_tests(sources.device) if name not in known.tests)
    return [f"tests left out, since they do not suit the device: {names}"] * bool(names)


def _untimed(runs: tuple[Run, ...], point: Point) -> list[str]:
    if not (point.memory and any(run.sim_config.memory != "hdl" for run in runs)):
        return []
    return [f"the runs on the python memory have its own timing, and not {replace(point, parameters=())}"]


def _plan_digest(plan_file: Path | None, plan: Plan, runs: tuple[Run, ...]) -> str:
    """With the models and the proofs' sources that the runs take from it."""
    models = b"".join(plan.models[name].digest for name in dict.fromkeys(run.test for run in runs if run.model))
    proved = b"".join(task.digest for run in runs for task in run.proofs)
    return hashlib.sha256(plan_file.read_bytes() + models + proved if plan_file else b"").hexdigest()


def _cover_names(device: Device) -> list[str]:
    """A plan that began as a copy of the default device's may name its coverpoints, which then go unmeasured."""
    return list(dict.fromkeys([*cover_points(device), *(it.name for it in default_device().coverpoints)]))


def _where_legal(sim_config: SimConfig) -> SimConfig:
    return replace(sim_config, point=Point()) if sim_config.parameter_refusal() else sim_config


def _known(sources: SimConfig) -> Known:
    device, tests = sources.load_device(), all_tests(sources.device)
    if not sources.device:
        return Known(tests, device.configs, _cover_names(device))
    others = [_where_legal(replace(sources, config=config)) for config in device.configs if config != sources.config]
    _check_limits_are_reached([sources, *others])
    _, hollow, impossible = select(tests, device)
    for other in others:
        suited = select({name: tests[name] for name in (*hollow, *impossible)}, other.load_device()).suited
        hollow = {name: reason for name, reason in hollow.items() if name not in suited}
        impossible = {name: reason for name, reason in impossible.items() if name not in suited}
    sources.load_device()  # jobs are for this one again
    usable = [name for name in tests if name not in hollow and name not in impossible]
    adapter = adapter_module(sources.device.absolute()).__name__
    own = [name for name, test in tests.items() if test.__module__ == adapter]
    left_out = hollow | impossible
    # A test that is imported may be meant for other devices, but one that the adapter defines was meant to run.
    for name in (name for name in own if name in left_out and not issubclass(tests[name], CycleCountTest)):
        raise SetupError(f"{sources.device}: the test {name} cannot run: {left_out[name]}")
    note_left_out(tests, hollow, impossible)
    long = [name for name in usable if not tests[name]._is_for_smoke]
    successors = [name for name in impossible if name in SUCCESSORS.values()]  # a stored plan may stand for them
    return Known(usable, device.configs, _cover_names(device), [*hollow, *successors], own, long=long)


def _check_limits_are_reached(designs: Sequence[SimConfig]) -> None:
    """Refuse limits that list an operation or a type of which no configuration takes a job."""
    device = designs[0].load_device()
    if not limits_of(device):
        raise SetupError(f"{designs[0].device}: {NO_LIMITS}")
    unreached = unreached_limits(device) if is_checked(device, "unreached_limits") else {}
    for design in designs[1:] if unreached else ():
        elsewhere = unreached_limits(design.load_device())
        unreached = {what: reason for what, reason in unreached.items() if what in elsewhere}
    for what, reason in unreached.items():
        cause = f"{what}, but no such job was found that the device takes ({reason})"
        raise SetupError(f"{designs[0].device}: {cause}; {waiver_hint('unreached_limits')}")


def _suited(runs: tuple[Run, ...], where: str, has_no_plan: bool, is_moved: bool) -> tuple[tuple[Run, ...], list[str]]:
    """The runs that stay, and in words those that a point or the command's configuration rules out.

    Limits may differ between designs, so each test is tried on each of its own.
    """
    tests, left_out = all_tests(runs[0].sim_config.device) if runs else {}, set()
    elsewhere = defaultdict[str, list[str]](list)
    for (test, label), run in {(run.test, run.sim_config.label): run for run in runs if not run.model}.items():
        device, departure = run.sim_config.load_device(), run.sim_config.departure
        is_timed, is_unplanned = issubclass(tests[test], CycleCountTest), is_moved or bool(departure.parameters)
        try:
            if is_timed and (departure or run.sim_config.memory != "hdl"):
                reason: str | None = f"recorded cycles do not apply with {departure or 'the python memory'}"
            elif not (reason := shortfall(tests[test], device) if is_timed else None):
                try_cases(run.cases[:1], device)
                reason = shortfall(tests[test], device) if run.sim_config.device or is_unplanned else None
        except SetupError as error:
            if not (has_no_plan or is_unplanned):
                raise SetupError(f"{where}: {test} cannot run on {label}: {error}") from None
            reason = str(error)
        if reason:
            note(f"{test} is left out on {label}: {reason}")
            left_out.add((test, label))
            if is_moved or departure:
                elsewhere[label].append(test)
    if not (kept := tuple(run for run in runs if (run.test, run.sim_config.label) not in left_out)):
        raise SetupError(f"{where}: every test of it is left out on this device, so it would check nothing")
    return kept, [f"tests left out on {label}: {', '.join(names)}" for label, names in elsewhere.items()]

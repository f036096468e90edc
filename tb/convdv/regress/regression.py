"""What a regression is to run, checked before anything is built or written."""

import hashlib
import inspect
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..config.adapter import adapter_module, default_device
from ..config.sim_config import SimConfig
from ..core.device import Device
from ..core.errors import SetupError, note, suggest
from ..sim.digests import bench_digest, design_digest
from ..testlib.cycle_counts import CycleCountTest
from ..testlib.discovery import all_tests
from ..testlib.suitability import note_left_out, select, shortfall, try_cases
from .coverage import cover_points
from .journal import Identity
from .plan import Feature, Known, plain_plan, read_plan
from .runs import Run, planned_runs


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

    @property
    def identity(self) -> Identity:
        return {
            "the RTL": self.design_digest,
            "the plan": self.plan_digest,
            "convdv": bench_digest(self.sim_config.device),
            "--suite": self.suite,
            "--seed": str(self.seed),
            "--close": str(self.closes),
        }


def prepare(plan_file: Path | None, suite: str, seed: int, close: bool, sources: SimConfig) -> Regression:
    known, plan_file = _known(sources), plan_file or own_plan(sources)
    plan, where = read_plan(plan_file, known) if plan_file else plain_plan(known), plan_file or "the plain plan"
    if suite not in plan.suites:
        raise SetupError(f"{where}: has no suite '{suite}'{suggest(suite, plan.suites)}")
    runs = tuple(planned_runs(plan.suites[suite], seed, sources, plan.models))
    runs = _suited(runs, f"{where}: suite {suite}", not plan_file)
    sim_config, closes = replace(sources, config=plan.closure_config), close or plan.suites[suite].close
    models = b"".join(plan.models[name].digest for name in dict.fromkeys(run.test for run in runs if run.model))
    plan_digest = hashlib.sha256(plan_file.read_bytes() + models if plan_file else b"").hexdigest()
    unsuited = [name for name in all_tests(sources.device) if name not in known.tests]
    left_out = (f"tests left out, since they do not suit the device: {', '.join(unsuited)}",) * bool(unsuited)
    digests = plan_digest, design_digest(sim_config)
    return Regression(suite, seed, plan.features, runs, closes, sim_config, *digests, left_out)


def own_plan(sources: SimConfig) -> Path | None:
    """A subclass may have other limits or configurations, so its parent's plan is not its own."""
    device = type(sources.load_device())
    if not isinstance(declared := vars(device).get("plan"), str | Path):
        return None
    return Path(inspect.getfile(device)).parent / declared


def _cover_names(device: Device) -> list[str]:
    """A plan that began as a copy of the default device's may name its coverpoints, which then go unmeasured."""
    return list(dict.fromkeys([*cover_points(device), *(it.name for it in default_device().coverpoints)]))


def _known(sources: SimConfig) -> Known:
    device, tests = sources.load_device(), all_tests(sources.device)
    if not sources.device:
        return Known(tests, device.configs, _cover_names(device))
    _, hollow, impossible = select(tests, device)
    for config in (config for config in device.configs if config != sources.config):
        suited = select({name: tests[name] for name in hollow}, replace(sources, config=config).load_device()).suited
        hollow = {name: reason for name, reason in hollow.items() if name not in suited}
    note_left_out(tests, hollow, impossible)
    usable = [name for name in tests if name not in hollow and name not in impossible]
    adapter = adapter_module(sources.device.absolute()).__name__
    own = [name for name, test in tests.items() if test.__module__ == adapter]
    return Known(usable, device.configs, _cover_names(device), hollow, own)


def _suited(runs: tuple[Run, ...], where: str, has_no_plan: bool) -> tuple[Run, ...]:
    """Limits may differ between configurations, so each test is tried on each of its own."""
    tests, left_out = all_tests(runs[0].sim_config.device) if runs else {}, set()
    for (test, config), run in {(run.test, run.sim_config.config): run for run in runs if not run.model}.items():
        device = run.sim_config.load_device()
        try:
            is_timed = issubclass(tests[test], CycleCountTest)
            if not (reason := shortfall(tests[test], device) if is_timed else None):
                try_cases(run.cases[:1], device)
                reason = shortfall(tests[test], device) if run.sim_config.device else None
        except SetupError as error:
            if not has_no_plan:
                raise SetupError(f"{where}: {test} cannot run on {config}: {error}") from None
            reason = str(error)
        if reason:
            note(f"{test} is left out on {config}: {reason}")
            left_out.add((test, config))
    if not (kept := tuple(run for run in runs if (run.test, run.sim_config.config) not in left_out)):
        raise SetupError(f"{where}: every test of it is left out on this device, so it would check nothing")
    return kept

"""Works out what a regression is to run, and checks that before anything is built or written."""

import hashlib
import inspect
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from convdv.config.sim_config import Sim, SimConfig
from convdv.core.errors import SetupError, suggest
from convdv.core.point import MEMORY_KEYS, Point, flag_of
from convdv.design.sources import language_of
from convdv.files.journal_file import Identity
from convdv.run.digests import adapter_data_digest, bench_digest, design_digest, imports_digest
from convdv.run.points import check_point
from convdv.testlib.discovery import all_tests

from .plan import Feature, Plan, Suite, default_plan, read_plan
from .points import config_for, on_one_config
from .runs import Run, planned_runs, proof_runs
from .selection import known_names, suited_runs, without_refused_parameters
from .simulator_flag import on_one_sim, short_enough_for_icarus, without_code_coverage


class Regression(NamedTuple):
    """Holds the runs of one suite, and all that their results depend on."""

    suite: str
    seed: int
    features: tuple[Feature, ...]
    runs: tuple[Run, ...]
    closes: bool  # whether coverage closure follows
    sim_config: SimConfig  # for closure, and for the device that coverage is read for
    plan_digest: str
    design_digest: str
    left_out: tuple[str, ...] = ()  # lines for the report's caveats
    config: str | None = None  # the configuration of every run, in place of the plan's
    sim: Sim | None = None  # the simulator of every run, in place of the plan's

    @property
    def identity(self) -> Identity:
        """What must be the same for `--resume`."""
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
    suite_name: str,
    seed: int,
    close: bool,
    sources: SimConfig,
    config: str | None = None,
    sim: Sim | None = None,
) -> Regression:
    """Return the regression of a suite. Without `plan_file`, the plan is the device's own, or else the default one.

    `sources` gives the device and the point. With `config`, or with parameters in that point, all runs share one
    configuration. With `sim`, they share one simulator.
    """
    if close and sim == "icarus":
        raise SetupError("--close: some bins need jobs that are too long for Icarus; use --sim verilator")
    # Parameters that the default configuration refuses may suit the one that is chosen for them below.
    if config or not sources.parameter_refusal():
        check_point(sources)
    known = known_names(without_refused_parameters(sources))
    plan_file = plan_file or own_plan(without_refused_parameters(sources))
    plan = read_plan(plan_file, known) if plan_file else default_plan(known)
    plan_name = plan_file or "the default plan"
    if suite_name not in plan.suites:
        raise SetupError(f"{plan_name}: has no suite '{suite_name}'{suggest(suite_name, plan.suites)}")

    left_out = []
    if unsuited := [name for name in all_tests(sources.device) if name not in known.tests]:
        left_out.append(f"tests left out, since they do not suit the device: {', '.join(unsuited)}")
    suite = plan.suites[suite_name]
    if sim:
        suite = on_one_sim(suite, sim, left_out)
    if language_of(without_refused_parameters(sources)) != "verilog":
        suite = without_code_coverage(suite, left_out)
    proofs = proof_runs(suite, sources, plan.proofs, left_out)
    suite = suite.without(plan.proofs)
    if sources.point.parameters and not config:
        config = config_for(suite, sources)
    if config:
        suite = on_one_config(suite, config)
    sim_config = replace(sources, config=config or plan.closure_config)
    check_point(sim_config)

    suite = _without_unreadable_models(suite, plan, left_out)
    runs = list(planned_runs(suite, seed, sources, plan.models))
    where = f"{plan_name}: suite {suite_name}"
    if runs or not proofs:
        is_moved = bool(config) or sim == "icarus"
        runs = suited_runs(runs, where, bool(plan_file), is_moved, left_out)
    if runs and sim == "icarus":
        runs = short_enough_for_icarus(runs, plan.suites[suite_name], where, left_out)
    if sources.point.memory and any(run.sim_config.memory != "hdl" for run in runs):
        timing = replace(sources.point, parameters=())
        left_out.append(f"the runs on the python memory have its own timing, and not {timing}")

    return Regression(
        suite=suite_name,
        seed=seed,
        features=plan.features,
        runs=(*proofs, *runs),
        closes=close or suite.close,
        sim_config=sim_config,
        plan_digest=_plan_digest(plan_file, plan, [*proofs, *runs]),
        design_digest=design_digest(sim_config),
        left_out=tuple(left_out),
        config=config,
        sim=sim,
    )


def own_plan(sources: SimConfig) -> Path | None:
    """Return the plan that the device's very class declares. Its parent's may not suit its limits."""
    device_class = type(sources.load_device())
    declared = vars(device_class).get("plan")
    if not isinstance(declared, str | Path):
        return None
    return Path(inspect.getfile(device_class)).parent / declared


def _without_unreadable_models(suite: Suite, plan: Plan, left_out: list[str]) -> Suite:
    named = dict.fromkeys(test for entry in suite.entries for test in entry.tests)
    unreadable = [name for name in named if name in plan.models and plan.models[name].is_left_out]
    if unreadable:
        left_out.append(f"models left out, since the `models` extra is not installed: {', '.join(unreadable)}")
    return suite.without(unreadable)


def _plan_digest(plan_file: Path | None, plan: Plan, runs: Sequence[Run]) -> str:
    """Return a hash of the plan, with the models and the proofs' sources that the runs take from it."""
    digest = hashlib.sha256(plan_file.read_bytes() if plan_file else b"")
    for name in dict.fromkeys(run.test for run in runs if run.model):
        digest.update(plan.models[name].digest)
    for run in runs:
        for task in run.proofs:
            digest.update(task.digest)
    return digest.hexdigest()

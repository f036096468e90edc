"""What a regression is to run, checked before anything is built or written."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..coverage import cover_points
from ..errors import SetupError, suggest
from ..sim.bench import Bench
from ..sim.digests import bench_digest, design_digest
from ..suites import tests_for
from .journal import Identity
from .plan import OWN_PLAN, Feature, Known, plain_plan, read_plan
from .runs import Run, planned_runs


class Regression(NamedTuple):
    suite: str
    seed: int
    features: tuple[Feature, ...]
    runs: tuple[Run, ...]
    closes: bool
    bench: Bench  # for closure, and for the device that coverage is read for
    plan_digest: str
    design_digest: str

    @property
    def identity(self) -> Identity:
        return {
            "the RTL": self.design_digest,
            "the plan": self.plan_digest,
            "convdv": bench_digest(),
            "--suite": self.suite,
            "--seed": str(self.seed),
            "--close": str(self.closes),
        }


def prepare(plan_file: Path, suite: str, seed: int, close: bool, sources: Bench) -> Regression:
    device = sources.load_device()
    known = Known(tests_for(sources), device.configs, cover_points(device))
    plan = plain_plan(known) if sources.device and plan_file == OWN_PLAN else read_plan(plan_file, known)
    if suite not in plan.suites:
        raise SetupError(f"{plan_file}: has no suite '{suite}'{suggest(suite, plan.suites)}")
    runs = tuple(planned_runs(plan.suites[suite], seed, sources))
    for (test, config), run in {(run.test, run.bench.config): run for run in runs}.items():
        try:
            run.recipes[0].load(run.bench.load_device())
        except SetupError as error:
            raise SetupError(f"{plan_file}: suite {suite}: {test} cannot run on {config}: {error}") from None
    bench, closes = replace(sources, config=plan.closure_config), close or plan.suites[suite].close
    plan_digest = hashlib.sha256(plan_file.read_bytes()).hexdigest()
    return Regression(suite, seed, plan.features, runs, closes, bench, plan_digest, design_digest(bench))

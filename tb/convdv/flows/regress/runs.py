"""Turns a suite into runs. A run is one test on one configuration with one seed."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig, state_seed
from convdv.core.cases import CaseSpec
from convdv.core.timing import BusTiming
from convdv.flows.debug.keep import sim_command
from convdv.flows.model.run import ModelRun
from convdv.flows.prove.runner import Task
from convdv.run.batch import Batch
from convdv.testlib.discovery import all_tests

from .models import ModelTest
from .plan import CLOSURE, Entry, Suite
from .points import designs
from .proofs import ProofTest

RunStatus = Literal["passed", "failed", "not run"]

_MOST_FAILURES = 3
_SEEDS_PER_REGRESSION = 1000
_SEED_RANGE = 2**63
# Far above a busy machine's times. The watchdog catches a device that hangs; this is for a simulator that does.
_SECONDS_PER_RUN = 300
_SECONDS_PER_JOB = 10
_LEAST_CYCLES_PER_SECOND = 1000  # a model's layers are far longer than random jobs
_ICARUS_SLOWDOWN = 20  # with its smaller jobs


class PlannedModel(NamedTuple):
    """Holds a plan's model, and one run of it."""

    test: ModelTest
    run: ModelRun


class Run(NamedTuple):
    """Holds one test on one configuration with one seed. The test may be a model, or some proofs."""

    test: str
    seed: int
    sim_config: SimConfig
    cases: Sequence[CaseSpec]
    time_limit: int | None = None  # seconds, if the plan gives one
    model: PlannedModel | None = None
    proofs: Sequence[Task] = ()  # in place of cases

    @property
    def jobs(self) -> int:
        return len(self.proofs or self.cases)

    @property
    def name(self) -> str:
        if self.proofs:
            return self.test
        return "-".join([self.test, self.sim_config.config, *self.sim_config.sim_facts.values(), str(self.seed)])

    @property
    def folder(self) -> str:
        """Where its logs go, below the output folder."""
        return f"runs/{self.name}"

    @property
    def batch(self) -> Batch:
        if self.model:
            request = self.model.run.request(self.sim_config)
        else:
            request = SimRequest(self.sim_config, self.cases, most_failures=_MOST_FAILURES)
        time_limit = self.time_limit or self._usual_time_limit()
        return Batch(self.folder, request._replace(counts_bins=True, time_limit=time_limit))

    def command(self, jobs: int) -> str | None:
        """Return the command that repeats the run's first jobs. A run of closure has none."""
        if self.proofs:
            names = ",".join(task.proof.name for task in self.proofs[:jobs])
            return shlex.join(["convdv", "prove", *self.sim_config.source_flags, "--only", names])
        if self.model:
            return self.model.test.command(self.sim_config, self.seed)
        return None if self.test == CLOSURE else sim_command(self.sim_config, self.seed, jobs)

    def _usual_time_limit(self) -> float:
        seconds: float = _SECONDS_PER_RUN + _SECONDS_PER_JOB * len(self.cases)
        if self.model:
            seconds += self.model.run.estimated_cycles // _LEAST_CYCLES_PER_SECOND
        seconds *= self.sim_config.point.fixed_in(BusTiming()).slowdown
        if self.sim_config.is_on_icarus:
            seconds *= _ICARUS_SLOWDOWN
        return seconds


def run_seed(seed: int, number: int) -> int:
    """Return the seed of a test's run. They are spread out, so that the next regression does not repeat this one."""
    return (_SEEDS_PER_REGRESSION * seed + number) % _SEED_RANGE


def planned_runs(suite: Suite, seed: int, sources: SimConfig, models: Mapping[str, ModelTest]) -> Iterator[Run]:
    """Yield the simulated runs of a suite that names no proofs."""
    tests = all_tests(sources.device)
    runs_so_far = Counter[str]()  # the runs of each test
    for index, entry in enumerate(suite.entries):
        entry_designs = designs(entry, sources, np.random.default_rng([seed, index]))
        for design, _, name in product(entry_designs, range(entry.seeds), entry.tests):
            runs_so_far[name] += 1
            own_seed = run_seed(seed, runs_so_far[name])
            sim_config = replace(design, coverage=entry.code_coverage)
            if name in models:
                yield _model_run(models[name], own_seed, sim_config, entry)
            else:
                sim_config = replace(sim_config, test=name, state_seed=state_seed(own_seed, entry.zero_state))
                cases = tests[name].specs(own_seed, entry.jobs or tests[name]._count_for(sim_config))
                yield Run(name, own_seed, sim_config, cases, entry.time_limit)


def _model_run(model: ModelTest, seed: int, sim_config: SimConfig, entry: Entry) -> Run:
    # The state at power-up is that of `convdv model`, so that the run's command repeats it.
    sim_config = replace(sim_config, state_seed=state_seed(seed if model.stalls else 1, entry.zero_state))
    run = model.run(sim_config, seed)
    return Run(model.name, seed, sim_config, run.request(sim_config).cases, entry.time_limit, PlannedModel(model, run))


def proof_runs(suite: Suite, sources: SimConfig, tests: Mapping[str, ProofTest], left_out: list[str]) -> list[Run]:
    """Return one run for each of these tests that the suite names, whatever its seeds and configurations.

    A line for each optional one that cannot run is added to `left_out`.
    """
    time_limits = {name: entry.time_limit for entry in suite.entries for name in entry.tests if name in tests}
    sim_config = SimConfig().with_sources_of(sources)
    runs = []
    for name, time_limit in time_limits.items():
        if reason := tests[name].why_left_out(sim_config):
            left_out.append(f"{name} left out, since {reason}")
        else:
            runs.append(Run(name, 0, sim_config, (), time_limit, proofs=tests[name].tasks(sim_config)))
    return runs

"""A run is one test on one configuration with one seed. A record is what became of it."""

import shlex
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig, state_seed
from convdv.core.cases import CaseSpec
from convdv.core.results import Result, Tally
from convdv.core.timing import BusTiming
from convdv.flows.debug.keep import sim_command
from convdv.flows.model.run import ModelRun
from convdv.flows.prove.runner import Task
from convdv.run.executor import Batch
from convdv.testlib.discovery import all_tests

from .models import ModelTest
from .plan import CLOSURE as CLOSURE
from .plan import Suite
from .points import designs
from .proofs import ProofTest

_MOST_FAILURES = 3
# Far above a busy machine's times. The watchdog catches a device that hangs; this is for a simulator that does.
_SECONDS_A_RUN, _SECONDS_A_JOB = 300, 10
_LEAST_CYCLES_A_SECOND = 1000  # a model's layers are far longer than random jobs
_ICARUS_SLOWNESS = 20  # with its smaller jobs


class Run(NamedTuple):
    test: str
    seed: int
    sim_config: SimConfig
    cases: Sequence[CaseSpec]
    time_limit: int | None = None
    model: tuple[ModelTest, ModelRun] | None = None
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
    def batch(self) -> Batch:
        seconds: float = self.time_limit or _SECONDS_A_RUN + _SECONDS_A_JOB * len(self.cases)
        request = SimRequest(self.sim_config, self.cases, most_failures=_MOST_FAILURES)
        if self.model:
            _, run = self.model
            request = run.request(self.sim_config)
            seconds = self.time_limit or seconds + run.estimated_cycles // _LEAST_CYCLES_A_SECOND
        if not self.time_limit:
            seconds *= self.sim_config.point.fixed_in(BusTiming()).slowdown
            seconds *= _ICARUS_SLOWNESS if self.sim_config.has_four_states else 1
        return Batch(f"runs/{self.name}", request._replace(time_limit=seconds))

    def command(self, jobs: int) -> str | None:
        """Repeats the run's first jobs."""
        if self.proofs:
            names = ",".join(task.proof.name for task in self.proofs[:jobs])
            return shlex.join(["convdv", "prove", *self.sim_config.source_flags, "--only", names])
        if self.model:
            return self.model[0].command(self.sim_config, self.seed)
        return None if self.test == CLOSURE else sim_command(self.sim_config, self.seed, jobs)


class Record(NamedTuple):
    results: Sequence[Result]
    bins: Mapping[str, int]  # how many of its jobs hit each


RunStatus = Literal["passed", "failed", "not run"]


def status(run: Run, record: Record | None) -> RunStatus:
    """Only a run that checked every one of its jobs has passed."""
    if record is None:
        return "not run"
    if run.test != CLOSURE and Tally(record.results).compared_too_little:  # closure may aim at overflow alone
        return "failed"
    tally = Tally(record.results)
    return "passed" if 0 < tally.cases == run.jobs and tally.counts.keys() == {"passed"} else "failed"


def run_seed(seed: int, number: int) -> int:
    """Spread out, so that the regression with the next seed does not repeat this one's runs."""
    return (1000 * seed + number) % 2**63


def planned_runs(suite: Suite, seed: int, sources: SimConfig, models: Mapping[str, ModelTest]) -> Iterator[Run]:
    tests, seeds_used = all_tests(sources.device), Counter[str]()
    for number, entry in enumerate(suite.entries):
        for design, _, name in product(
            designs(entry, sources, np.random.default_rng([seed, number])), range(entry.seeds), entry.tests
        ):
            seeds_used[name] += 1
            own = run_seed(seed, seeds_used[name])
            state = state_seed(own, entry.zero_state)
            sim_config = replace(design, state_seed=state, coverage=entry.code_coverage, test=name)
            if model := models.get(name):
                # As `convdv model` has it, so that its command repeats the run.
                state = state_seed(own if model.stalls else 1, entry.zero_state)
                sim_config = replace(sim_config, test=None, state_seed=state)
                run = model.run(sim_config, own)
                yield Run(name, own, sim_config, run.request(sim_config).cases, entry.time_limit, (model, run))
            else:
                cases = tests[name].specs(own, entry.jobs or tests[name]._count_for(sim_config))
                yield Run(name, own, sim_config, cases, entry.time_limit)


def proof_runs(suite: Suite, sources: SimConfig, tests: Mapping[str, ProofTest]) -> tuple[list[Run], list[str]]:
    """One run of each, whatever the seeds and configurations, and in words those that are left out."""
    limits = {name: entry.time_limit for entry in suite.entries for name in entry.tests if name in tests}
    plain = SimConfig(rtl=sources.rtl, device=sources.device)
    reasons = {name: reason for name in limits if (reason := tests[name].left_out(plain))}
    runs = [Run(it, 0, plain, (), limits[it], proofs=tests[it].tasks(plain)) for it in limits if it not in reasons]
    return runs, list(reasons.values())


def without(suite: Suite, tests: Container[str]) -> Suite:
    entries = (it._replace(tests=tuple(name for name in it.tests if name not in tests)) for it in suite.entries)
    return suite._replace(entries=tuple(entries))

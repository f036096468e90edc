"""A run is one test on one configuration with one seed. A record is what became of it."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Literal, NamedTuple

from ..config.channel import SimRequest
from ..config.sim_config import ZERO_STATE, SimConfig, state_seed
from ..core.cases import CaseSpec, LazySequence
from ..core.results import Result, Tally
from ..sim.executor import Batch
from ..testlib.discovery import all_tests
from ..testlib.random_test import RandomCase
from .plan import Suite

CLOSURE = "closure"
_MOST_FAILURES = 3
# Far above a busy machine's times. The watchdog catches a device that hangs; this is for a simulator that does.
_SECONDS_A_RUN, _SECONDS_A_JOB = 300, 10


class Run(NamedTuple):
    test: str
    seed: int
    sim_config: SimConfig
    cases: Sequence[CaseSpec]
    time_limit: int | None = None

    @property
    def name(self) -> str:
        return f"{self.test}-{self.sim_config.config}-{self.seed}"

    @property
    def batch(self) -> Batch:
        seconds = self.time_limit or _SECONDS_A_RUN + _SECONDS_A_JOB * len(self.cases)
        return Batch(
            f"runs/{self.name}",
            SimRequest(self.sim_config, self.cases, most_failures=_MOST_FAILURES, time_limit=seconds),
        )

    def command(self, jobs: int) -> str | None:
        """Repeats the run's first jobs."""
        flags = ["--config", self.sim_config.config, "--seed", str(self.seed), "--count", str(jobs)]
        flags += ["--memory", self.sim_config.memory] if self.sim_config.memory != "hdl" else []
        flags += ["--zero-state"] if self.sim_config.state_seed == ZERO_STATE else []
        return (
            None
            if self.test == CLOSURE
            else shlex.join(["convdv", "sim", self.test, *flags, *self.sim_config.source_flags])
        )


class Record(NamedTuple):
    results: Sequence[Result]
    bins: Mapping[str, int]  # how many of its jobs hit each


RunStatus = Literal["passed", "failed", "not run"]


def status(run: Run, record: Record | None) -> RunStatus:
    """Only a run that checked every one of its jobs has passed."""
    if record is None:
        return "not run"
    if run.test != CLOSURE and Tally(record.results).compared_nothing:  # closure may aim at nothing but overflow
        return "failed"
    passed = sum(result.status == "passed" for result in record.results)
    return "passed" if 0 < passed == len(run.cases) == len(record.results) else "failed"


def run_seed(seed: int, number: int) -> int:
    """Spread out, so that the regression with the next seed does not repeat this one's runs."""
    return (1000 * seed + number) % 2**63


def planned_runs(suite: Suite, seed: int, sources: SimConfig) -> Iterator[Run]:
    tests, seeds_used = all_tests(sources.device), Counter[str]()
    for entry in suite.entries:
        for config, _, name in product(entry.configs, range(entry.seeds), entry.tests):
            seeds_used[name] += 1
            own = run_seed(seed, seeds_used[name])
            state = state_seed(own, entry.zero_state)
            sim_config = replace(
                sources, config=config, memory=entry.memory, state_seed=state, coverage=entry.code_coverage
            )
            numbers = range(1, (entry.jobs or tests[name].count) + 1)
            yield Run(
                name, own, sim_config, LazySequence(partial(RandomCase, tests[name], own), numbers), entry.time_limit
            )

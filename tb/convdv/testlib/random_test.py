"""Tests of random jobs, each of which follows from the seed and its own number."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from convdv_golden import DATA_STYLES, Job

from ..config.sim_config import SimConfig
from ..core.cases import Arrays, Case, CaseSpec, LazySequence, Predecessor
from ..core.device import Device, MemoryMappedDevice, memory_sizes
from ..core.errors import SetupError
from ..stimulus.data import FULL_SCALE, adds_integers, with_data
from ..stimulus.randomizer import Jobs
from ..stimulus.sizing import draw_job, job_for_ties, longest_job
from .named import NamedTest, is_users
from .needs import Need

_USUAL_DATA = ("normal", "normal", *DATA_STYLES)
# Chance would seldom bring the longest sums and full-scale data together, so the usual data has them in turn.
_FIRST_FULL_SCALE, _FULL_SCALE_PERIOD = 5, 8
_FIRST_TIES, _TIES_PERIOD = 3, 4  # the same for each rounding rule and its ties
MOST_JOBS_UNDER_ICARUS = 10
_SAME_SHAPE_SHARE = 1 / 3  # of the jobs that reuse addresses


class RandomJobsTest(NamedTest):
    """Runs random jobs back to back."""

    jobs: ClassVar[Jobs | Sequence[Jobs]]
    count: ClassVar[int] = 50  # jobs, unless the command says otherwise
    scenarios: ClassVar[Sequence[str | None]] = (None,)  # of the device; None is a plain run
    data: ClassVar[Sequence[str]] = _USUAL_DATA
    _needs: ClassVar[Sequence[Need]] = ()  # where one is not met, the test is left out
    _reuse_share: ClassVar[float] = 0.5  # of the even jobs, which take the addresses of the job before
    _has_ties_in_turn: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "jobs" in vars(cls) and is_users(cls):
            if isinstance(cls.jobs, Jobs):
                cls.jobs = cls.jobs.as_typed(cls.name())
            elif isinstance(cls.jobs, Sequence):
                cls.jobs = [kind.as_typed(cls.name()) for kind in cls.jobs]
        if isinstance(cls.data, str):
            cls.data = (cls.data,)

    @classmethod
    def specs(cls, seed: int, count: int) -> Sequence[CaseSpec]:
        return LazySequence(partial(RandomCase, cls, seed), range(1, count + 1))

    @classmethod
    def _count_for(cls, sim_config: SimConfig) -> int:
        return min(cls.count, MOST_JOBS_UNDER_ICARUS) if sim_config.has_four_states else cls.count

    @classmethod
    def _linked(cls) -> int:
        return 2 if cls._reuse_share else 1

    def case(self, seed: int, number: int, device: Device) -> Case:
        # Only even jobs follow another, so that none depends on more than the one before it.
        roll = np.random.default_rng([seed, zlib.crc32(self.name().encode()), number, 1]).random()
        if number % 2 or number < 2 or roll >= self._reuse_share or not isinstance(device, MemoryMappedDevice):
            return self._drawn(seed, number, device)[0]
        before, kind = self._drawn(seed, number - 1, device)
        same_shape = roll < self._reuse_share * _SAME_SHAPE_SHARE
        case, _ = self._drawn(seed, number, device, (kind, before.job) if same_shape else None)
        sizes = memory_sizes(device, before.job, device.stored(before.job), device.tables(before.job))
        reuses = Predecessor(before.conditions.seed, sizes)
        return replace(case, conditions=replace(case.conditions, reuses=reuses, alignment=before.conditions.alignment))

    def _drawn(
        self, seed: int, number: int, device: Device, again: tuple[Jobs, Job] | None = None
    ) -> tuple[Case, Jobs]:
        if not (jobs := getattr(self, "jobs", None)) or not isinstance(jobs, Jobs | Sequence):
            raise SetupError(f"the test {self.name()} must set `jobs`, for example to conv_jobs()")
        rng = self._stream(seed, number)
        kinds = [self.jobs] if isinstance(self.jobs, Jobs) else self.jobs
        kinds = [kind for kind in kinds if kind.has_op_of(device)] or kinds
        for kind in kinds if is_users(type(self)) else ():
            kind.note_unknown_keys(device, self.name())
            kind.note_what_is_refused(device, self.name())
        kind, job = again or self._kind_and_job(kinds, number, rng, device)
        if self.data is _USUAL_DATA and number % _FULL_SCALE_PERIOD == _FIRST_FULL_SCALE and adds_integers(job):
            job, style = longest_job(kind, rng, device) or job, FULL_SCALE
        elif self._has_ties_in_turn and self.data is _USUAL_DATA and number % _TIES_PERIOD == _FIRST_TIES:
            job, style = job_for_ties(kind, number // _TIES_PERIOD, rng, device) or job, "ties"
        else:
            style = str(rng.choice(self.data))
        job, inputs = with_data(job, rng, style, device, list(kind.constraints))
        inputs = self._finished(job, inputs, rng)
        conditions = self._conditions(rng)
        if not (scenarios := [name for name in self.scenarios if name is None or name in device.scenarios]):
            raise SetupError(f"{self.name()} needs the scenario '{self.scenarios[0]}', which the device lacks")
        conditions = replace(conditions, scenario=scenarios[int(rng.integers(len(scenarios)))])
        return Case(case_name(number), job, inputs, conditions=conditions), kind

    def _kind_and_job(
        self, kinds: Sequence[Jobs], number: int, rng: np.random.Generator, device: Device
    ) -> tuple[Jobs, Job]:
        kind = kinds[int(rng.integers(len(kinds)))]
        return kind, self._job(kind, rng, device)

    def _job(self, kind: Jobs, rng: np.random.Generator, device: Device) -> Job:
        return draw_job(kind, rng, device)

    def _finished(self, job: Job, inputs: Arrays, rng: np.random.Generator) -> Arrays:
        return inputs


def case_name(number: int) -> str:
    return f"job-{number}"


class RandomCase(NamedTuple):
    test: type[RandomJobsTest]
    seed: int
    number: int  # from 1

    @property
    def name(self) -> str:
        return case_name(self.number)

    def load(self, device: Device) -> Case:
        try:
            return self.test().case(self.seed, self.number, device)
        except Exception as error:
            if isinstance(error, SetupError) or not is_users(self.test):
                raise
            raise SetupError(f"the test {self.test.name()} cannot generate a job: {error!r}") from error

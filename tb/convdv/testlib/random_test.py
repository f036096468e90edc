"""Tests of random jobs, each of which follows from the seed and its own number."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import ClassVar, NamedTuple

import numpy as np

from convdv.config.sim_config import SimConfig
from convdv.core.cases import Arrays, Case, CaseSpec, Conditions, LazySequence, Predecessor
from convdv.core.errors import SetupError, note
from convdv.device.base import Device, MemoryMappedDevice, limits_of, memory_sizes
from convdv.device.job_options import use_options_of
from convdv.device.limits import BENCH_KEYS, listed
from convdv.device.values import spelt
from convdv.stimulus.data import EDGES, EXACT, FULL_SCALE, checkable, reorders, with_data
from convdv.stimulus.generator import Extent, Form, draw_job, has_jobs, usable_spaces
from convdv.stimulus.kinds import DERIVED_KEYS, Jobs
from convdv.stimulus.sizing import affordable
from convdv_golden import DATA_STYLES, Job, JobError, suggestion

from .named import NamedTest, is_users
from .needs import Need

MOST_JOBS_UNDER_ICARUS = 10
_USUAL_DATA = ("normal", "normal", *DATA_STYLES, EDGES)
# Chance would seldom bring such data and the sums that suit it together, so the usual data has them in turn.
_FIRST_FULL_SCALE, _FULL_SCALE_PERIOD = 5, 8
_FIRST_EDGES, _EDGES_PERIOD = 3, 4
_EXACT_SHARE = 0.5  # of the float jobs of a device that adds in an order of its own
_SAME_SHAPE_SHARE = 1 / 3  # of the jobs that reuse addresses
_TINY_SHARE = 0.5  # of the small jobs that are no layers
_FREE_PACE = 4  # a slower one makes the job smaller


class Drawn(NamedTuple):
    """A job before it has data."""

    job: Job
    fixed: Sequence[str]  # the keys that must not follow the data
    style: str | None = None  # of the data that it was drawn for


class RandomJobsTest(NamedTest):
    """Runs random jobs back to back."""

    jobs: ClassVar[Jobs | Sequence[Jobs]]
    count: ClassVar[int] = 50  # jobs, unless the command says otherwise
    scenarios: ClassVar[Sequence[str | None]] = (None,)  # of the device; None is a run without one
    data: ClassVar[Sequence[str]] = _USUAL_DATA
    _needs: ClassVar[Sequence[Need]] = ()  # where one is not met, the test is left out
    _reuse_share: ClassVar[float] = 0.5  # of the even jobs, which take the addresses of the job before
    _takes_turns: ClassVar[bool] = False  # through its kinds, so that every seed has them all
    _layer_share: ClassVar[float] = 0.45  # of the jobs, which are layers of real networks if the test allows
    _extents: ClassVar[Mapping[Extent, int]] = {"buffers": 5, "one large key": 3, "small": 2}  # with their weights

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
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
        """Return one job of a run, with its data and its timing."""
        # Only even jobs follow another, so that none depends on more than the one before it.
        roll = np.random.default_rng([seed, zlib.crc32(self.name().encode()), number, 1]).random()
        if number % 2 or number < 2 or roll >= self._reuse_share or not isinstance(device, MemoryMappedDevice):
            return self._case(seed, number, device)[0]
        before, drawn = self._case(seed, number - 1, device)
        has_same_shape = roll < self._reuse_share * _SAME_SHAPE_SHARE
        case, _ = self._case(seed, number, device, drawn._replace(style=None) if has_same_shape else None)
        sizes = memory_sizes(device, before.job, device.stored(before.job), device.tables(before.job))
        reuses = Predecessor(before.conditions.seed, sizes)
        return replace(case, conditions=replace(case.conditions, reuses=reuses, alignment=before.conditions.alignment))

    def _case(self, seed: int, number: int, device: Device, again: Drawn | None = None) -> tuple[Case, Drawn]:
        rng = self._stream(seed, number)
        conditions = self._conditions_of(number, rng, device)
        scale = min(1, _FREE_PACE / conditions.timing.pace)
        drawn = again or self._draw(number, Random(int(rng.integers(1 << 63))), device, scale)
        job, inputs = self._with_data(drawn, rng, device)
        if not (scenarios := [name for name in self.scenarios if name is None or name in device.scenarios]):
            raise SetupError(f"{self.name()} needs the scenario '{self.scenarios[0]}', which the device lacks")
        conditions = replace(conditions, scenario=scenarios[int(rng.integers(len(scenarios)))])
        if type(self).timing is NamedTest.timing or (conditions.timing.pace > 1 and not is_users(type(self))):
            conditions = replace(conditions, timing=affordable(conditions.timing, job, device))
        return Case(case_name(number), job, inputs, conditions=conditions), drawn

    def _with_data(self, drawn: Drawn, rng: np.random.Generator, device: Device) -> tuple[Job, Arrays]:
        """Return the job with its inputs. A user's test that names its styles of data gets those alone."""
        style = drawn.style or str(rng.choice(self.data))
        has_own_styles = is_users(type(self)) and self.data is not _USUAL_DATA
        if has_own_styles or not reorders(device, drawn.job):
            return with_data(drawn.job, rng, style, device, drawn.fixed)
        # The long sums of full-scale data are those that a bound hides most of.
        if style == FULL_SCALE or (style != EDGES and rng.random() < _EXACT_SHARE):
            return with_data(drawn.job, rng, EXACT, device, drawn.fixed)
        job, inputs = with_data(drawn.job, rng, style, device, drawn.fixed)
        return checkable(job, inputs, rng, device, drawn.fixed)

    def _conditions_of(self, number: int, rng: np.random.Generator, device: Device) -> Conditions:
        return self._conditions(rng)

    def _draw(self, number: int, rng: Random, device: Device, scale: float) -> Drawn:
        """Return a job of one of the test's kinds. `scale` multiplies the cycles that it may take."""
        kinds, style = self._kinds(device), None
        kind = kinds[(number - 1) % len(kinds)] if self._takes_turns else rng.choice(kinds)
        extent = rng.choices(list(self._extents), list(self._extents.values()))[0]
        form: Form = "layer" if rng.random() < self._layer_share else "corner"
        if form == "corner" and extent == "small" and rng.random() < _TINY_SHARE:
            form = "tiny"
        if self.data is _USUAL_DATA and number % _FULL_SCALE_PERIOD == _FIRST_FULL_SCALE:
            extent, style = "long sums", FULL_SCALE
        elif self.data is _USUAL_DATA and number % _EDGES_PERIOD == _FIRST_EDGES:
            extent, style = rng.choice(["small", "short sums"]), EDGES
        job = draw_job(kind, rng, device, form, extent, scale)
        return Drawn(job, list(kind.constraints), style)

    def _kinds(self, device: Device) -> Sequence[Jobs]:
        """Return the kinds of which the device takes jobs, or raise SetupError if there is none."""
        if not (jobs := getattr(self, "jobs", None)) or not isinstance(jobs, Jobs | Sequence):
            raise SetupError(f"the test {self.name()} must set `jobs`, for example to conv_jobs()")
        kinds = [jobs] if isinstance(jobs, Jobs) else jobs
        for kind in kinds if is_users(type(self)) else ():
            _check_constraints(kind, device, self.name())
        if not (taken := [kind for kind in kinds if has_jobs(kind, device)]):
            listed_ops = [op for limit in limits_of(device) for op in listed(limit, "op")]
            usable_spaces(next((kind for kind in kinds if {*kind.ops} & {*listed_ops}), kinds[0]), device)
        return taken


def _check_constraints(kind: Jobs, device: Device, test: str) -> None:
    """Refuse a key or a name that no job has, and tell of values that the device's limits leave out."""
    try:
        constraints = kind.constraints
    except JobError as error:
        raise SetupError(f"the test {test}: {error}") from None
    additions = use_options_of(device)
    known = [key for op in kind.ops for key in op.operation.keys if key not in BENCH_KEYS]
    known += [*DERIVED_KEYS, *(additions.options if additions else ())]
    for key in constraints:
        if key not in known:
            ops = ", ".join(dict.fromkeys(kind.ops))
            raise SetupError(f"the test {test}: '{key}' is no key of {ops}{suggestion(key, known)}")
    spaces = usable_spaces(kind, device) if has_jobs(kind, device) else ()
    for key in constraints if spaces else ():
        values = dict.fromkeys(listed(constraints, key))
        if refused := [value for value in values if not any(space.within({key: [value]}) for space in spaces)]:
            note(f"{test}: the device's limits leave out {key} = {', '.join(map(spelt, refused))}")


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

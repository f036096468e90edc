"""Tests of random jobs, each of which follows from the seed and its own number."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import ClassVar, NamedTuple

import numpy as np

from convdv.config.sim_config import SimConfig
from convdv.core.cases import Arrays, Case, CaseSpec, Conditions, LazySequence, Predecessor, case_name
from convdv.core.chance import one_of
from convdv.core.errors import SetupError, note
from convdv.device.base import Device, MemoryMappedDevice, limits_of, memory_sizes
from convdv.device.job_options import additions_of
from convdv.device.limits import BENCH_KEYS, listed, listed_in
from convdv.device.values import spelt
from convdv.stimulus.data import EDGES, EXACT, FULL_SCALE, checkable, reorders, with_data
from convdv.stimulus.generator import Extent, draw_job, has_jobs, usable_spaces
from convdv.stimulus.kinds import DERIVED_KEYS, Jobs
from convdv.stimulus.sizing import affordable_timing
from convdv.stimulus.wishes import Form
from convdv_golden import DATA_STYLES, Job, JobError, suggestion

from .named import NamedTest, is_users
from .needs import Need

MOST_JOBS_UNDER_ICARUS = 10
_USUAL_DATA = ("normal", "normal", *DATA_STYLES, EDGES)
# Chance would seldom bring such data and the sums that suit it together, so the usual data has them in turn.
_FULL_SCALE_PERIOD = 8
_FIRST_FULL_SCALE = 5
_EDGES_PERIOD = 4
_FIRST_EDGES = 3
_EXACT_SHARE = 0.5  # the share of the float jobs of a device that adds in an order of its own
_SAME_SHAPE_SHARE = 1 / 3  # the share of the jobs that reuse addresses
_TINY_SHARE = 0.5  # the share of the small jobs that are no layers
_FREE_PACE = 4  # a slower one makes the job smaller
_REUSE_STREAM = 1  # whether a job reuses addresses is drawn apart, so that the job is the same either way
_OVERLAP_STREAM = 2  # likewise, whether it has partners, and which
_MOST_QUEUED = 2  # partners beyond those that the device has room for, which start as others end
_MOST_PARTNERS = 9
_PARTNER_SCALE = 0.25  # of the cycles that a job may take
_AT_ONCE_SHARE, _CLOSE_SHARE = 0.35, 0.5  # of the distances; the second includes the first
_CLOSE_CYCLES = 32


class Drawn(NamedTuple):
    """Holds a job before it has data."""

    job: Job
    fixed: Sequence[str]  # the keys that must not follow the data
    style: str | None = None  # the style of the data that it was drawn for


# The case that was made last, by its test, seed, number and device. The next one may need it again.
_latest: dict[tuple[type, int, int, Device], tuple[Case, Drawn]] = {}


class RandomJobsTest(NamedTest):
    """Runs random jobs back to back. A subclass is a test, whose name is that of the class in snake case.

    Attributes:
        jobs: The kind of job to draw, such as `conv_jobs(filter=3)`, or several kinds to mix.
        count: How many jobs a run has, unless the command says otherwise.
        scenarios: The names of the device's scenarios to choose from for each job. None stands for no scenario.
        data: The styles of data to choose from.
    """

    jobs: ClassVar[Jobs | Sequence[Jobs]]
    count: ClassVar[int] = 50
    scenarios: ClassVar[Sequence[str | None]] = (None,)
    data: ClassVar[Sequence[str]] = _USUAL_DATA
    _needs: ClassVar[Sequence[Need]] = ()  # where one is not met, the test is left out
    _reuse_share: ClassVar[float] = 0.5  # the share of the even jobs, which take the addresses of the job before
    _overlap_share: ClassVar[float] = 0.5  # the share of the other jobs, which get partners if the device takes them
    _takes_turns: ClassVar[bool] = False  # through its kinds, so that every seed has them all
    _layer_share: ClassVar[float] = 0.45  # the share of the jobs, which are layers of real networks if the test allows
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
        return min(cls.count, MOST_JOBS_UNDER_ICARUS) if sim_config.is_on_icarus else cls.count

    @classmethod
    def _linked(cls) -> int:
        return 2 if cls._reuse_share else 1

    def case(self, seed: int, number: int, device: Device) -> Case:
        """Return one job of a run, with its data and its timing.

        Args:
            seed: The run's seed.
            number: The job's place in the run, from 1.
            device: The device that is to take the job.
        """
        # Only even jobs follow another, so that none depends on more than the one before it.
        can_follow = number >= 2 and number % 2 == 0 and isinstance(device, MemoryMappedDevice)
        roll = self._rng_for(seed, number, _REUSE_STREAM).random() if can_follow else 1
        if roll >= self._reuse_share:
            case, drawn = self._case(seed, number, device)
            _latest.clear()
            _latest[type(self), seed, number, device] = case, drawn
            if device.max_in_flight == 1:
                return case
            return self._with_partners(case, self._rng_for(seed, number, _OVERLAP_STREAM), number, device)
        before, drawn = _latest.get((type(self), seed, number - 1, device)) or self._case(seed, number - 1, device)
        has_same_shape = roll < self._reuse_share * _SAME_SHAPE_SHARE
        case, _ = self._case(seed, number, device, drawn._replace(style=None) if has_same_shape else None)
        sizes = memory_sizes(device, before.job, device.stored(before.job), device.tables(before.job))
        reuses = Predecessor(before.conditions.seed, sizes)
        return replace(case, conditions=replace(case.conditions, reuses=reuses, alignment=before.conditions.alignment))

    def _case(self, seed: int, number: int, device: Device, repeated: Drawn | None = None) -> tuple[Case, Drawn]:
        """Return a case with addresses of its own, and its job before it had data. That may be given as `repeated`."""
        rng = self._rng_for(seed, number)
        conditions = self._conditions_of(number, rng, device)
        scale = min(1, _FREE_PACE / conditions.timing.pace)
        drawn = repeated or self._draw(number, Random(int(rng.integers(1 << 63))), device, scale)
        job, inputs = self._with_data(drawn, rng, device)
        conditions = replace(conditions, scenario=self._scenario(rng, device))
        if self._may_quicken(conditions):
            conditions = replace(conditions, timing=affordable_timing(conditions.timing, job, device))
        return Case(case_name(number), job, inputs, conditions=conditions), drawn

    def _with_partners(self, case: Case, rng: np.random.Generator, number: int, device: Device) -> Case:
        """Return the case, at times with other jobs of the test that start before and after its own."""
        if case.conditions.scenario or rng.random() >= self._overlap_share:
            return case
        count = int(rng.integers(1, min(device.max_in_flight + _MOST_QUEUED, _MOST_PARTNERS + 1)))
        scale = _PARTNER_SCALE * min(1, _FREE_PACE / case.conditions.timing.pace)
        members = []
        for index in range(1, count + 1):
            drawn = self._draw(number + index, Random(int(rng.integers(1 << 63))), device, scale)
            conditions = Conditions(int(rng.integers(1 << 32)), alignment=case.conditions.alignment)
            members.append(Case(f"{case.name}.{index}", *self._with_data(drawn, rng, device), conditions=conditions))
        own_place = int(rng.integers(count + 1))
        members.insert(own_place, case)
        for place in range(1, len(members)):
            members[place] = members[place].under(distance=_distance_behind(members[place - 1], rng, device))
        return members[own_place].under(ahead=tuple(members[:own_place]), behind=tuple(members[own_place + 1 :]))

    def _scenario(self, rng: np.random.Generator, device: Device) -> str | None:
        offered = [name for name in self.scenarios if name is None or name in device.scenarios]
        if not offered:
            raise SetupError(f"{self.name()} needs the scenario '{self.scenarios[0]}', which the device lacks")
        return one_of(offered, rng)

    def _may_quicken(self, conditions: Conditions) -> bool:
        """Return whether a long job may get a quicker timing. A test's own timing stays, but for convdv's paces."""
        if type(self).timing is NamedTest.timing:
            return True
        return conditions.timing.pace > 1 and not is_users(type(self))

    def _with_data(self, drawn: Drawn, rng: np.random.Generator, device: Device) -> tuple[Job, Arrays]:
        """Return the job with its inputs. A user's test that names its styles of data gets those alone."""
        style = drawn.style or one_of(self.data, rng)
        has_own_styles = is_users(type(self)) and self.data is not _USUAL_DATA
        if has_own_styles or not reorders(device, drawn.job):
            return with_data(drawn.job, rng, style, device, drawn.fixed)
        # The long sums of full-scale data are those that a bound hides most of.
        if style == FULL_SCALE or (style != EDGES and rng.random() < _EXACT_SHARE):
            return with_data(drawn.job, rng, EXACT, device, drawn.fixed)
        job, inputs = with_data(drawn.job, rng, style, device, drawn.fixed)
        return checkable(job, inputs, rng, device, drawn.fixed)

    def _conditions_of(self, number: int, rng: np.random.Generator, device: Device) -> Conditions:
        """Return the conditions of one job. A test whose timing follows the job's number overrides this."""
        return self._conditions(rng)

    def _draw(self, number: int, rng: Random, device: Device, scale: float) -> Drawn:
        """Return a job of one of the test's kinds. `scale` multiplies the cycles that it may take."""
        kinds = self._kinds(device)
        kind = kinds[(number - 1) % len(kinds)] if self._takes_turns else rng.choice(kinds)
        extent = rng.choices(list(self._extents), list(self._extents.values()))[0]
        form: Form = "layer" if rng.random() < self._layer_share else "corner"
        if form == "corner" and extent == "small" and rng.random() < _TINY_SHARE:
            form = "tiny"
        style = None
        if self.data is _USUAL_DATA and number % _FULL_SCALE_PERIOD == _FIRST_FULL_SCALE:
            extent = "long sums"
            style = FULL_SCALE
        elif self.data is _USUAL_DATA and number % _EDGES_PERIOD == _FIRST_EDGES:
            extent = rng.choice(["small", "short sums"])
            style = EDGES
        job = draw_job(kind, rng, device, form, extent, scale)
        return Drawn(job, list(kind.constraints), style)

    def _kinds(self, device: Device) -> Sequence[Jobs]:
        """Return the kinds of which the device takes jobs, or raise SetupError if there is none."""
        jobs = getattr(self, "jobs", None)
        if not (jobs and isinstance(jobs, Jobs | Sequence)):
            raise SetupError(f"the test {self.name()} must set `jobs`, for example to conv_jobs()")
        kinds = [jobs] if isinstance(jobs, Jobs) else jobs
        if is_users(type(self)):
            for kind in kinds:
                _check_constraints(kind, device, self.name())
        taken = [kind for kind in kinds if has_jobs(kind, device)]
        if not taken:
            listed_ops = set(listed_in(limits_of(device), "op"))
            nearest = next((kind for kind in kinds if listed_ops.intersection(kind.ops)), kinds[0])
            usable_spaces(nearest, device)  # which raises the reason
        return taken


def _distance_behind(earlier: Case, rng: np.random.Generator, device: Device) -> int:
    """Draw the cycles from one job's start to the next one's: none, a few, or up to about its length."""
    roll = rng.random()
    if roll < _AT_ONCE_SHARE:
        return 0
    longest = _CLOSE_CYCLES if roll < _CLOSE_SHARE else int(device.estimate(earlier.job).cycles) + _CLOSE_CYCLES
    return int(rng.integers(1, longest + 1))


def _check_constraints(kind: Jobs, device: Device, test: str) -> None:
    """Refuse a key or a name that no job has, and tell of values that the device's limits leave out."""
    try:
        constraints = kind.constraints
    except JobError as error:
        raise SetupError(f"the test {test}: {error}") from None
    known = [key for op in kind.ops for key in op.operation.keys if key not in BENCH_KEYS]
    if "size" in known:
        known += DERIVED_KEYS
    if additions := additions_of(device):
        known += additions.options
    for key in constraints:
        if key not in known:
            ops = ", ".join(dict.fromkeys(kind.ops))
            raise SetupError(f"the test {test}: '{key}' is no key of {ops}{suggestion(key, known)}")
    if not has_jobs(kind, device):
        return
    spaces = usable_spaces(kind, device)
    for key in constraints:
        values = dict.fromkeys(listed(constraints, key))
        if refused := [value for value in values if not any(space.within({key: [value]}) for space in spaces)]:
            note(f"{test}: the device's limits leave out {key} = {', '.join(map(spelt, refused))}")


class RandomCase(NamedTuple):
    """Makes one case of a `RandomJobsTest`."""

    test: type[RandomJobsTest]
    seed: int
    number: int  # from 1

    @property
    def name(self) -> str:
        """Return the name of the case."""
        return case_name(self.number)

    def load(self, device: Device) -> Case:
        """Return the case. A fault in a user's test becomes a SetupError."""
        try:
            return self.test().case(self.seed, self.number, device)
        except Exception as error:
            if isinstance(error, SetupError) or not is_users(self.test):
                raise
            raise SetupError(f"the test {self.test.name()} cannot generate a job: {error!r}") from error

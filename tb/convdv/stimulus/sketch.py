"""A sketch: a job in the making, whose sizes can still be changed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from random import Random

from convdv.device.base import refusal_of
from convdv.device.job_options import additions_of
from convdv_golden import Job, JobError, Layout, make_job

from .operation import Keys, support_of
from .options import draw_options
from .shapes import NoShapeError, Shape, Wishes, axes_of, nearest_shape, smallest_shape
from .space import AXIS_KEYS, DIMS, GROUPS, WIDTH_AXIS, C, K, M, N, Slot, Space, Spelt
from .wishes import Form

Move = tuple[Slot, ...]
"""Slots that change together."""

# The bytes of one position in a blocked layout, at four bytes an element.
_BLOCK_BYTES: dict[Layout | None, int] = {Layout.NC32HW32: 128, Layout.NC64HW64: 256}
_OPTION_TRIES = 8
_REMEMBERED_SKETCHES = 256
# Devices often want these equal: the sides of a square, the two paddings, windows that tile or fill the input.
_TIED_KEYS = (*((key,) for key in AXIS_KEYS), ("pad", "pad_end"), ("filter", "stride"), ("filter", "size"))
_TIED_COUNTS = ((C, K), (GROUPS, C, K), (M, N), (M, K))


@dataclass(frozen=True, eq=False)
class Sketch:
    """Holds the options of a job, and wishes for its sizes."""

    space: Space
    options: Keys
    wishes: Wishes

    @cached_property
    def shape(self) -> Shape:
        """Return the sizes that the wishes lead to, which is empty if they lead to none."""
        if not self.wishes:
            return smallest_shape(self.space)
        try:
            return nearest_shape(self.space, self.wishes)
        except NoShapeError:
            return {}

    @cached_property
    def work(self) -> float:
        """Return a rough count of the job's cycles, without asking the device."""
        if not self.shape:
            return math.inf
        op = self.space.op
        pixel_bytes = max(_BLOCK_BYTES.get(self.options.get(key), 0) for key in ("layout", "out_layout"))
        return support_of(op).rough_cycles(op, self.shape, pixel_bytes)

    @cached_property
    def _job_or_fault(self) -> Job | str:
        try:
            shape = self.shape or nearest_shape(self.space, self.wishes)  # the second call raises the reason
            return make_job(additions_of(self.space.device), **self._keys(shape))
        except (JobError, NoShapeError) as error:
            return str(error)

    @cached_property
    def refusal(self) -> str | None:
        """Return why this is no job that the device takes, or None if it is one."""
        if isinstance(self._job_or_fault, str):
            return self._job_or_fault
        return refusal_of(self.space.device, self._job_or_fault)

    @property
    def smallest(self) -> "Sketch":
        """Return the sketch with the same options, and no wishes. A device with few options meets each one often."""
        return _smallest(self.space, Spelt(self.options))

    @property
    def is_legal(self) -> bool:
        """Return whether the job format allows the job, whatever the device says."""
        return isinstance(self._job_or_fault, Job)

    @property
    def job(self) -> Job:
        """Return the job of a sketch that is not refused."""
        assert isinstance(self._job_or_fault, Job), self._job_or_fault
        return self._job_or_fault

    def _keys(self, shape: Shape) -> Keys:
        keys = {"op": self.space.op, **self.options}
        axes = axes_of(shape)
        for slot, value in shape.items():
            if slot.axis == WIDTH_AXIS:
                keys[slot.key] = [shape[Slot(slot.key, axis)] for axis in axes]
            elif not slot.axis and slot != DIMS:
                keys[slot.key] = value
        return keys

    def wishing(self, wishes: Wishes) -> "Sketch":
        """Return the sketch with some of its sizes wished otherwise."""
        return Sketch(self.space, self.options, {**(self.shape or self.wishes), **wishes})

    def moves(self) -> Iterator[Move]:
        """Yield each free slot, and then those that devices often tie together."""
        free = [slot for slot in self.space.free_slots if slot in self.shape or not self.shape]
        yield from ((slot,) for slot in free)
        tied = [[slot for slot in free if slot.key in keys] for keys in _TIED_KEYS]
        tied += [[slot for slot in slots if slot in free] for slots in _TIED_COUNTS]
        yield from dict.fromkeys(tuple(slots) for slots in tied if len(slots) > 1)


@lru_cache(maxsize=_REMEMBERED_SKETCHES)
def _smallest(space: Space, options: Spelt) -> Sketch:
    return Sketch(space, dict(options.values), {})


def sketch_in(space: Space, wishes: Wishes, rng: Random) -> Sketch:
    """Return a sketch with random options. If none fit together, it has none, and so is refused."""
    for _ in range(_OPTION_TRIES):
        try:
            return Sketch(space, draw_options(space, rng), wishes)
        except JobError:
            continue
    return Sketch(space, {}, wishes)


def random_sketch(space: Space, form: Form, rng: Random) -> Sketch:
    """Return a sketch with random sizes and options. It may be very large, and the device may refuse it."""
    return sketch_in(space, support_of(space.op).wishes(space, form, rng), rng)


def least_work(space: Space) -> float:
    """Return a rough count of the cycles of a space's smallest job."""
    return Sketch(space, {}, {}).work

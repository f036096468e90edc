"""A sketch: a job in the making, whose sizes can still be changed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random
from typing import Any

from convdv.device.base import refusal_of
from convdv_golden import Job, JobError, Layout, make_job

from .options import Options, draw_options
from .shapes import GROUPS, C, K, NoShapeError, Shape, Wishes, nearest_shape, work
from .space import AXES, AXIS_KEYS, DIMS, Slot, Space

Move = tuple[Slot, ...]
"""Slots that change together."""

_BLOCK_BYTES = {Layout.NC32HW32: 128, Layout.NC64HW64: 256}  # of one position, at four bytes an element
_OPTION_TRIES = 8


@dataclass(frozen=True, eq=False)
class Sketch:
    """The options of a job, and wishes for its sizes."""

    space: Space
    options: Options
    wishes: Wishes

    @cached_property
    def shape(self) -> Shape:
        """The sizes that the wishes lead to. It is empty if they lead to none."""
        try:
            return nearest_shape(self.space, self.wishes)
        except NoShapeError:
            return {}

    @cached_property
    def work(self) -> float:
        """A rough count of the job's cycles."""
        if not self.shape:
            return float("inf")
        layouts = (self.options.get(key) for key in ("layout", "out_layout"))
        return work(self.space.op, self.shape, max(_BLOCK_BYTES.get(layout, 0) for layout in layouts))  # type: ignore[arg-type]

    @cached_property
    def _made(self) -> Job | str:
        try:
            return make_job(**self._keys(self.shape or nearest_shape(self.space, self.wishes)))
        except (JobError, NoShapeError) as error:
            return str(error)

    @cached_property
    def refusal(self) -> str | None:
        """Why this is no job that the device takes, or None if it is one."""
        return refusal_of(self.space.device, self._made) if isinstance(self._made, Job) else self._made

    @property
    def is_legal(self) -> bool:
        """Whether the job format allows it, whatever the device says."""
        return isinstance(self._made, Job)

    @property
    def job(self) -> Job:
        """The job of a sketch that is not refused."""
        assert isinstance(self._made, Job), self._made
        return self._made

    def _keys(self, shape: Shape) -> dict[str, Any]:
        keys = {"op": self.space.op, **self.options}
        axes = AXES[-shape[DIMS] :]
        for slot, value in shape.items():
            if slot.axis == -1:
                keys[slot.key] = [shape[Slot(slot.key, axis)] for axis in axes]
            elif not slot.axis and slot != DIMS:
                keys[slot.key] = value
        return keys

    def wishing(self, wishes: Wishes) -> "Sketch":
        """Return the sketch with some of its sizes wished otherwise."""
        return replace(self, wishes={**(self.shape or self.wishes), **wishes})

    def moves(self) -> Iterator[Move]:
        """Yield each free slot, and those that devices often tie together, such as the sides of a square."""
        free = [slot for slot in self.space.free_slots if slot in self.shape or not self.shape]
        yield from ((slot,) for slot in free)
        ties = [*((key,) for key in AXIS_KEYS), ("pad", "pad_end"), ("filter", "stride"), ("filter", "size")]
        together = [[slot for slot in free if slot.key in keys] for keys in ties]
        together += [[slot for slot in slots if slot in free] for slots in ((C, K), (GROUPS, C, K))]
        yield from dict.fromkeys(tuple(slots) for slots in together if len(slots) > 1)


def sketch_in(space: Space, wishes: Wishes, rng: Random) -> Sketch:
    """Return a sketch with random options. If none fit together, it has none, and so is refused."""
    for _ in range(_OPTION_TRIES):
        try:
            return Sketch(space, draw_options(space, rng), wishes)
        except JobError:
            continue
    return Sketch(space, {}, wishes)

"""The stops of the tour of sizes whose whole shape matters: squares, full tiles and the smallest results."""

from collections.abc import Iterator, Sequence
from random import Random

from convdv.device.base import Device
from convdv.device.values import Constraints, between
from convdv_golden import Job, Layout

from .kinds import EXTENT_END
from .layer_stops import LARGE_SCALE
from .search import as_far_as_taken, witness
from .sizing import is_affordable, most_cycles, usual_cycles
from .sketch import sketch_in
from .space import SPLIT_K, WIDTH, WIDTH_AXIS, C, K, M, N, Slot, Space
from .steps import at_step
from .tours import Stop, spaces_by_op

_SQUARE_SIDES = (256, 64, 16)
_WHOLE_WINDOWS: tuple[Constraints, ...] = ({"pad_end": [0]}, {"ceil_mode": [False]})  # so that every tap counts
_TILE_LENGTH = 64  # a multiple of this most likely ends on a full tile
_WHOLE_CHANNELS = range(4, EXTENT_END, 4)
_LEAST_PARTS = 3  # two of them in a row then add to the same result
# Unused lanes would lengthen a result, and ReLU would hide half of the wrong ones.
_BARE_RESULT: tuple[Constraints, ...] = ({"out_layout": [Layout.NCHW, Layout.NHWC]}, {"relu": [False]})


class _SmallestStop(Stop):
    """Is a stop whose job has the least sizes of its space, and random options."""

    def job(self, rng: Random) -> Job:
        sketch = sketch_in(self.space, {}, rng)
        taken = witness(self.space) if sketch.refusal else sketch
        assert taken
        return taken.job


def square_stops(device: Device) -> Iterator[Stop]:
    """Yield windows and planes whose area is a power of two. A narrow count loses the one bit of such an area."""
    for spaces in spaces_by_op(device):
        for space in _one_of_each_arithmetic(spaces):
            for key in ("filter", "size"):
                if square := _square_in(space, key):
                    yield Stop(square, [])


def whole_tile_stops(device: Device) -> Iterator[Stop]:
    """Yield the longest job that ends on a full tile. The top of a range is mostly odd, so its last tile is ragged."""
    if not (spaces := next(spaces_by_op(device), None)):
        return
    space = spaces[0]  # such a job is slow, so only the first operation has it
    channels = K if K in space.free_slots else C
    wide = space.preferring({"groups": [1]}).preferring({channels.key: _WHOLE_CHANNELS})
    rows = WIDTH if WIDTH in wide.numbers else M
    slot = N if N in wide.free_slots else rows
    whole = [value for value in wide.numbers[slot][-_TILE_LENGTH:] if value % _TILE_LENGTH == 0]
    part = at_step(wide, slot, whole) if whole else None
    if part and is_affordable(part, space, most_cycles(device)):
        yield Stop(part, [])


def smallest_stops(device: Device) -> Iterator[Stop]:
    """Yield the smallest results, of whole sums and of split ones. Their first beat is also their last."""
    for spaces in spaces_by_op(device):
        for space in _one_of_each_arithmetic(spaces):
            bare = as_far_as_taken(space, _BARE_RESULT)
            for part in (bare, *_split_in_each_way(bare)):
                yield _SmallestStop(part, [])


def _one_of_each_arithmetic(spaces: Sequence[Space]) -> list[Space]:
    """Return one space for each way to reduce and to scale, since a device may have a unit for each.

    Each has the widest type on offer, in which rounding hides the least.
    """
    firsts: dict[tuple[object, ...], Space] = {}
    for space in sorted(spaces, key=lambda space: -space.only("dtype").number_format.bits):
        is_float = space.only("dtype").is_float
        firsts.setdefault((space.only("pool"), is_float, not space.only("requant"), not space.only("rounding")), space)
    return list(firsts.values())


def _square_in(space: Space, key: str) -> Space | None:
    """Return a part in which a key is a square of a power of two, as large as there is time for."""
    if Slot(key, WIDTH_AXIS) not in space.free_slots:
        return None
    whole = as_far_as_taken(space, _WHOLE_WINDOWS)
    parts = (whole.within({"dims": [2], key: [side], "pad": [0]}) for side in _SQUARE_SIDES)
    cycles = LARGE_SCALE * usual_cycles(space.device)
    return next((part for part in parts if part and is_affordable(part, space, cycles)), None)


def _split_in_each_way(space: Space) -> Iterator[Space]:
    """Yield, for each mode of split-K, the part of a space whose sums have a few parts."""
    for mode in ("serial", "parallel"):
        if not (of_mode := space.within({"split_k_mode": [mode]})):
            continue
        counts = between(of_mode.numbers.get(SPLIT_K, ()), low=_LEAST_PARTS)
        part = at_step(of_mode, SPLIT_K, counts[:1]) if counts else None
        if part and is_affordable(part, space, usual_cycles(space.device)):
            yield part

"""Gives a sketch the right size: quick to simulate, or just at the size of the device's buffers."""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from random import Random

from convdv.core.timing import PERIODS, PROMPT, BusTiming, at_most_paced
from convdv.device.base import Device, has_small_jobs, ports_of
from convdv.device.values import Numbers, allows, between, nearest
from convdv_golden import Job, Op

from .limit_spaces import spaces_of
from .search import witness
from .shapes import BYTES_A_CYCLE
from .sketch import Move, Sketch, least_work
from .space import BATCH, GROUPS, HEIGHT, WIDTH, C, K, M, N, Slot, Space

# The cycles that a job may take.
_USUAL_CYCLES = 6_000
_SHARE_IF_SLOW = 0.25  # the share of those, under a slow simulator
_MOST_CYCLES = 1_000_000
_MOST_CYCLES_IN_PYTHON = 150_000  # where the adapter drives each cycle itself
_FASTEST_DEVICE = 64  # times the rough count, which spares the device's estimate the absurd jobs
_ROUGH_ERROR = 4  # the factor by which the rough count may be off

# Shrinking.
_SLACK = 2  # a job that cannot be small may take so many times the cycles of the smallest one like it
_MOST_SLACK = 3  # but no more than so many budgets beyond it
_MOST_ESTIMATES = 4
_MARGIN = 0.8  # shrinking aims so far below the budget, or it would often take another estimate
_KEPT_SHARES = (0.3, 0.8)  # the least and the most of a size that one step leaves
# One of these keeps its value while the others shrink, or the middle of its range would seldom come.
_SPARED = (C, K, HEIGHT, WIDTH)
_FAR_TOO_LONG = 16  # budgets
_FLAG_GAIN = 8  # the factor by which a flag must shorten such a job

# Stalls.
_STALLED_SCALE = 16  # an ordinary job may take so many budgets under its stalls
_RANDOM_STALLS_SLOWDOWN = 4  # about what random stalls multiply the cycles by
_SLOWEST_PACE = 2 * max(PERIODS)
_MOST_STALLED_CYCLES = 4_000_000

# Growing.
_STRETCHED_SCALE = 6  # times the cycles of an ordinary job
_STRETCHED_SLOTS = (N, C, C, K, GROUPS, HEIGHT, WIDTH, M, BATCH)  # one that is repeated is likelier
_FILLS = [1, 1, 1.5, 2, 3]  # how many times a job is to fill the buffers
_TWO_SIZES_SHARE = 0.4  # the share of the jobs in which another size first grows to a part of that
_FIRST_SIZE_PARTS = [2, 4, 8]
_JUST_UNDER_SHARE = 0.15  # the share of the jobs that stop one value before the buffers are full
_MOST_GROWTH = 16  # of a size in one step of the search, since large jobs are slow to estimate


def usual_cycles(device: Device) -> float:
    """Return the cycles that an ordinary random job may take."""
    return _USUAL_CYCLES * (_SHARE_IF_SLOW if has_small_jobs(device) else 1)


def most_cycles(device: Device) -> float:
    """Return the cycles that a job may take to reach a large value of one key."""
    if has_small_jobs(device):
        return _USUAL_CYCLES
    return _MOST_CYCLES_IN_PYTHON if ports_of(device).is_driven_by_python else _MOST_CYCLES


def cycles_of(sketch: Sketch) -> float:
    """Return the device's own estimate, and the time that the bench spends on the tensors, in cycles too."""
    job = sketch.job
    stored = sum(spec.nbytes for spec in (*job.operands, job.result))
    return sketch.space.device.estimate(job).cycles + stored / BYTES_A_CYCLE


def is_affordable(part: Space, whole: Space, cycles: float, leeway: float = 4) -> bool:
    """Return whether a part of a space has a job of at most `cycles`, or `leeway` times the whole space's least."""
    if not (smallest := witness(whole)):
        return False
    if least_work(part) > max(_ROUGH_ERROR * leeway * smallest.work, _FASTEST_DEVICE * cycles):
        return False  # which spares the search, and the device's estimate
    if not (small := witness(part)):
        return False
    needed = cycles_of(_smallest_like(small) if small.wishes else small)
    return needed <= min(cycles, most_cycles(part.device)) or needed <= leeway * cycles_of(smallest)


def affordable_timing(timing: BusTiming, job: Job, device: Device) -> BusTiming:
    """Return a random timing as it is, or a quicker one if it would make the job too long."""
    slowdown = _most_slowdown(job, device)
    return at_most_paced(timing, int(slowdown)) if slowdown >= _RANDOM_STALLS_SLOWDOWN else PROMPT


def _most_slowdown(job: Job, device: Device) -> float:
    """Return how many times longer stalls may make a job. A device that has only long jobs needs stalls as well."""
    cycles = max(1, device.estimate(job).cycles)
    least = _least_cycles(device, job.op)
    allowed = max(_STALLED_SCALE * usual_cycles(device), min(_SLOWEST_PACE * least, _MOST_STALLED_CYCLES))
    if cycles <= _STALLED_SCALE * least:
        return max(allowed / cycles, _RANDOM_STALLS_SLOWDOWN)
    return allowed / cycles


@cache
def _least_cycles(device: Device, op: Op) -> float:
    """Return the cycles within which each space of an operation has a job."""
    smallest = filter(None, map(witness, spaces_of(device, op)))
    return max((device.estimate(sketch.job).cycles for sketch in smallest), default=0)


def roughly_fitted(sketch: Sketch, budget: float, rng: Random) -> Sketch:
    """Shrink a sketch that no device could run in `budget` cycles. The device is not asked, so it may refuse it."""
    return _shrunk(sketch, max(_FASTEST_DEVICE * budget, _SLACK * sketch.smallest.work), rng, asks_device=False)


def fitted(sketch: Sketch, budget: float, rng: Random) -> Sketch:
    """Shrink a sketch that the device takes to `budget` cycles, or to not much more than its space needs."""
    spared = rng.choice(_SPARED)
    is_budget_raised = False
    for _ in range(_MOST_ESTIMATES):
        cycles = cycles_of(sketch)
        if cycles <= budget:
            return sketch
        work = _MARGIN * sketch.work * budget / cycles
        if not is_budget_raised and _smallest_like(sketch).work > work / _SLACK:
            least = cycles_of(_smallest_like(sketch))
            budget = max(budget, min(_SLACK * least, least + _MOST_SLACK * budget))
            is_budget_raised = True
            if cycles <= budget:
                return sketch
            work = _MARGIN * sketch.work * budget / cycles
        smaller = _shrunk(sketch, work, rng, asks_device=False, spared=spared)
        sketch = _shrunk(sketch, work, rng, asks_device=True) if smaller.refusal else smaller
    return sketch if cycles_of(sketch) <= budget / _MARGIN else _smallest_like(sketch)


def without_a_costly_flag(sketch: Sketch, budget: float) -> Sketch:
    """Turn one flag over, if the sketch is far too long and that flag is why.

    A large size is judged with one set of options, and a device may take a much slower path with another.
    """
    cycles = cycles_of(sketch)
    if cycles <= _FAR_TOO_LONG * budget:
        return sketch
    for key, value in sketch.options.items():
        if isinstance(value, bool) and allows(sketch.space.options[key], key, not value):
            other = replace(sketch, options=sketch.options | {key: not value})
            if not other.refusal and _FLAG_GAIN * cycles_of(other) < cycles:
                return other
    return sketch


def _smallest_like(sketch: Sketch) -> Sketch:
    """Return the smallest sketch with the same options that the device takes."""
    smallest = sketch.smallest
    if smallest.work <= sketch.work and not smallest.refusal:
        return smallest
    return _shrunk(sketch, 0, Random(0), asks_device=True)


def _shrunk(sketch: Sketch, work: float, rng: Random, asks_device: bool, spared: Slot | None = None) -> Sketch:
    """Lower one size after another until the rough count is down to `work`: large ones often, and `spared` last."""
    if not sketch.shape or sketch.work <= work:
        return sketch
    moves = list(sketch.moves())
    stuck: set[Move] = set()
    least = {slot: nearest(sketch.space.numbers[slot], 0) for slot in sketch.shape}
    while sketch.work > work:
        excess = {move: min(abs(sketch.shape[slot] - least[slot]) for slot in move) for move in moves}
        open_moves = [move for move in moves if excess[move] and move not in stuck]
        if not open_moves:
            break
        open_moves = [move for move in open_moves if spared not in move] or open_moves
        move = rng.choices(open_moves, [math.sqrt(excess[move]) for move in open_moves])[0]
        share = rng.uniform(*_KEPT_SHARES)
        smaller = sketch.wishing({slot: least[slot] + int((sketch.shape[slot] - least[slot]) * share) for slot in move})
        if smaller.work >= sketch.work:  # the values may lie far apart
            smaller = sketch.wishing({slot: least[slot] for slot in move})
        if smaller.work >= sketch.work or (asks_device and smaller.refusal):
            stuck.add(move)
            continue
        sketch = smaller
        if not asks_device:  # trying a move again is cheap then
            stuck.clear()
    return sketch


def stretched(sketch: Sketch, rng: Random) -> Sketch | None:
    """Grow one or two sizes to just before or after the point where the job fills the buffers a number of times."""
    slots = [slot for slot in _STRETCHED_SLOTS if slot in sketch.space.free_slots]
    if not (slots and 0 < sketch.space.device.estimate(sketch.job).fill <= 1):
        return None
    fill = rng.choice(_FILLS)
    if rng.random() < _TWO_SIZES_SHARE:
        sketch = _grown(sketch, rng.choice(slots), fill / rng.choice(_FIRST_SIZE_PARTS), rng) or sketch
    return _grown(sketch, rng.choice(slots), fill, rng)


class _TooSlow(Exception):
    """A job would take too long before it filled the buffers."""


def _first_above(target: float, fill_at: Callable[[int], float], values: Numbers) -> int | None:
    """Return the index of the first value whose fill is above the target, or None.

    Each fill costs an estimate. But it grows about in step with a size, so the search goes where that points to.
    """
    low, low_fill = 0, fill_at(0)
    if low_fill > target:
        return 0
    growth = 1.0
    while True:
        if low == len(values) - 1:
            return None
        aim = values[low] * min(max(growth, target / low_fill if low_fill else 1), _MOST_GROWTH)
        high = min(max(bisect_right(values, aim), low + 1), len(values) - 1)
        if (high_fill := fill_at(high)) > target:
            break
        low, low_fill = high, high_fill
        growth *= 2  # the fill has lagged behind

    is_interpolating = True
    while high - low > 1:
        share = (target - low_fill) / (high_fill - low_fill) if is_interpolating and high_fill < math.inf else 0.5
        middle = min(max(low + round(share * (high - low)), low + 1), high - 1)
        if (middle_fill := fill_at(middle)) > target:
            high, high_fill = middle, middle_fill
        else:
            low, low_fill = middle, middle_fill
        is_interpolating = not is_interpolating  # the fill rises in steps, along which interpolating would creep
    return high


def _grown(sketch: Sketch, slot: Slot, fill: float, rng: Random) -> Sketch | None:
    """Return the sketch with one size grown to where it passes `fill`, or None if it cannot get there in time."""
    device = sketch.space.device
    budget = _STRETCHED_SCALE * usual_cycles(device)
    values = between(sketch.space.numbers[slot], low=sketch.shape[slot])

    def with_value(value: int) -> Sketch:
        wishes = {slot: value}
        if slot == GROUPS:  # each group keeps its channels and filters
            wishes |= {count: value * (sketch.shape[count] // sketch.shape[GROUPS]) for count in (C, K)}
        return sketch.wishing(wishes)

    def fill_at(index: int) -> float:
        """Return how full a value makes the buffers, or infinity for a job that is refused or absurd."""
        grown = with_value(values[index])
        if grown.work > _ROUGH_ERROR * _FASTEST_DEVICE * budget or grown.refusal:
            return math.inf
        estimate = device.estimate(grown.job)
        if estimate.cycles <= budget or estimate.fill > fill:
            return estimate.fill
        raise _TooSlow

    try:
        first_over = _first_above(fill, fill_at, values)
    except _TooSlow:
        return None
    if first_over is None:
        return None
    over = with_value(values[first_over])
    if over.refusal or device.estimate(over.job).fill <= fill or cycles_of(over) > _SLACK * budget:
        return None
    if first_over and rng.random() < _JUST_UNDER_SHARE:
        return with_value(values[first_over - 1])
    return over

"""Gives a sketch the right size: quick to simulate, or just at the size of the device's buffers."""

import math
from bisect import bisect_left
from functools import cache
from random import Random

from convdv.core.timing import PERIODS, PROMPT, BusTiming, at_most_paced
from convdv.device.base import Device, has_small_jobs, ports_of
from convdv.device.values import between, nearest
from convdv_golden import Job, Op

from .search import witness
from .shapes import BYTES_A_CYCLE, GROUPS, C, K, N
from .sketch import Move, Sketch
from .space import Slot, spaces_of

USUAL_CYCLES = 6_000
_SHARE_IF_SLOW = 0.25
_MOST_CYCLES = 1_000_000
_MOST_CYCLES_IN_PYTHON = 150_000  # where the adapter drives each cycle itself
_SLACK = 2  # a job that cannot be small may take so many times the cycles of the smallest one like it
_MOST_SLACK = 3  # but no more than so many budgets beyond it
FASTEST_DEVICE = 64  # times the rough count, which spares the device's estimate the absurd jobs
_ESTIMATES = 4
_MARGIN = 0.8  # shrinking aims so far below the budget, or it would often take another estimate
# One of these keeps its value while the others shrink, or the middle of its range would seldom come.
_SPARED = (C, K, Slot("size", -2), Slot("size", -1))
_STALLED_SCALE = 16  # an ordinary job may take so many budgets under its stalls
_STALLS = 4  # about what random stalls multiply the cycles by
_SLOWEST_PACE = 2 * max(PERIODS)
_MOST_STALLED = 4_000_000
_STRETCHED_SCALE = 6


def usual_cycles(device: Device) -> float:
    """Return the cycles that an ordinary random job may take."""
    return USUAL_CYCLES * (_SHARE_IF_SLOW if has_small_jobs(device) else 1)


def most_cycles(device: Device) -> float:
    """Return the cycles that a job may take to reach a large value of one key."""
    if has_small_jobs(device):
        return USUAL_CYCLES
    return _MOST_CYCLES_IN_PYTHON if ports_of(device).is_driven_by_python else _MOST_CYCLES


def _slowdown_for(job: Job, device: Device) -> float:
    """Return how many times longer stalls may make a job. A device that has only long jobs needs stalls as well."""
    cycles = max(1, device.estimate(job).cycles)
    allowed = max(
        _STALLED_SCALE * usual_cycles(device), min(_SLOWEST_PACE * _least_cycles(device, job.op), _MOST_STALLED)
    )
    return max(allowed / cycles, _STALLS if cycles <= _STALLED_SCALE * _least_cycles(device, job.op) else 0)


@cache
def _least_cycles(device: Device, op: Op) -> float:
    smallest = filter(None, map(witness, spaces_of(device, op)))
    return max((device.estimate(sketch.job).cycles for sketch in smallest), default=0)


def affordable(timing: BusTiming, job: Job, device: Device) -> BusTiming:
    """Return a random timing as it is, or a quicker one if it would make the job too long."""
    slowdown = _slowdown_for(job, device)
    return at_most_paced(timing, int(slowdown)) if slowdown >= _STALLS else PROMPT


def cycles_of(sketch: Sketch) -> float:
    """Return the device's own estimate, and the time that the bench spends on the tensors, in cycles too."""
    job = sketch.job
    stored = sum(spec.nbytes for spec in (*job.operands, job.result))
    return sketch.space.device.estimate(job).cycles + stored / BYTES_A_CYCLE


def roughly_fitted(sketch: Sketch, budget: float, rng: Random) -> Sketch:
    """Shrink a sketch that no device could run in `budget` cycles. The device is not asked, so it may refuse it."""
    smallest = Sketch(sketch.space, sketch.options, {})
    return _shrunk(sketch, max(FASTEST_DEVICE * budget, _SLACK * smallest.work), rng, asks_device=False)


def fitted(sketch: Sketch, budget: float, rng: Random) -> Sketch:
    """Shrink a sketch that the device takes to `budget` cycles, or to not much more than its space needs."""
    spared, is_floor_known = rng.choice(_SPARED), False
    for _ in range(_ESTIMATES):
        if (cycles := cycles_of(sketch)) <= budget:
            return sketch
        work = _MARGIN * sketch.work * budget / cycles
        if not is_floor_known and smallest_like(sketch).work > work / _SLACK:
            least, is_floor_known = cycles_of(smallest_like(sketch)), True
            budget = max(budget, min(_SLACK * least, least + _MOST_SLACK * budget))
            if cycles <= budget:
                return sketch
            work = _MARGIN * sketch.work * budget / cycles
        sketch = _shrunk_and_taken(sketch, work, rng, spared)
    return sketch if cycles_of(sketch) <= budget / _MARGIN else smallest_like(sketch)


def smallest_like(sketch: Sketch) -> Sketch:
    """Return the smallest sketch with the same options that the device takes."""
    smallest = Sketch(sketch.space, sketch.options, {})
    if smallest.work <= sketch.work and not smallest.refusal:
        return smallest
    return _shrunk(sketch, 0, Random(0), asks_device=True)


def _shrunk_and_taken(sketch: Sketch, work: float, rng: Random, spared: Slot) -> Sketch:
    smaller = _shrunk(sketch, work, rng, asks_device=False, spared=spared)
    return _shrunk(sketch, work, rng, asks_device=True) if smaller.refusal else smaller


def _shrunk(sketch: Sketch, work: float, rng: Random, asks_device: bool, spared: Slot | None = None) -> Sketch:
    """Lower one size after another until the rough count is down to `work`: large ones often, and `spared` last."""
    if not sketch.shape or sketch.work <= work:
        return sketch
    moves, stuck = list(sketch.moves()), set[Move]()
    least = {slot: nearest(sketch.space.numbers[slot], 0) for slot in sketch.shape}
    while sketch.work > work:
        excess = {move: min(abs(sketch.shape[slot] - least[slot]) for slot in move) for move in moves}
        if not (open_moves := [move for move in moves if excess[move] and move not in stuck]):
            break
        open_moves = [move for move in open_moves if spared not in move] or open_moves
        move = rng.choices(open_moves, [math.sqrt(excess[move]) for move in open_moves])[0]
        share = rng.uniform(0.3, 0.8)
        smaller = sketch.wishing({slot: least[slot] + int((sketch.shape[slot] - least[slot]) * share) for slot in move})
        if smaller.work >= sketch.work:  # the values may lie far apart
            smaller = sketch.wishing({slot: least[slot] for slot in move})
        if smaller.work < sketch.work and not (asks_device and smaller.refusal):
            sketch = smaller
            stuck = stuck if asks_device else set()
        else:
            stuck.add(move)
    return sketch


def stretched(sketch: Sketch, rng: Random) -> Sketch | None:
    """Grow one or two sizes to just before or after the point where the job fills the buffers a number of times."""
    free = sketch.space.free_slots
    slots = [slot for slot in (N, C, C, K, GROUPS, Slot("size", -2), Slot("size", -1)) if slot in free]
    if not (slots and 0 < sketch.space.device.estimate(sketch.job).fill <= 1):
        return None
    fill = rng.choice([1, 1, 1.5, 2, 3])
    if rng.random() < 0.4:
        sketch = _grown(sketch, rng.choice(slots), fill / rng.choice([2, 4, 8]), rng) or sketch
    return _grown(sketch, rng.choice(slots), fill, rng)


def _grown(sketch: Sketch, slot: Slot, fill: float, rng: Random) -> Sketch | None:
    device = sketch.space.device
    budget = _STRETCHED_SCALE * usual_cycles(device)
    values = between(sketch.space.numbers[slot], low=sketch.shape[slot])

    def with_value(value: int) -> Sketch:
        per_group = {count: sketch.shape[count] // sketch.shape[GROUPS] for count in (C, K) if slot == GROUPS}
        return sketch.wishing({slot: value} | {count: value * each for count, each in per_group.items()})

    def is_too_large(value: int) -> bool:
        grown = with_value(value)
        if grown.work > 4 * FASTEST_DEVICE * budget or grown.refusal:
            return True
        estimate = device.estimate(grown.job)
        return estimate.fill > fill or estimate.cycles > budget

    high = 1
    while not is_too_large(values[high - 1]):
        if high == len(values):
            return None
        high = min(4 * high, len(values))
    largest = with_value(values[high - 1])
    if (
        not largest.refusal
        and largest.work <= 4 * FASTEST_DEVICE * budget
        and device.estimate(largest.job).fill <= fill
    ):
        return None  # it would take too long before it filled them
    first = bisect_left(values, True, high // 4, high - 1, key=is_too_large)
    over = with_value(values[first])
    if over.refusal or device.estimate(over.job).fill <= fill or cycles_of(over) > 2 * budget:
        return None
    return with_value(values[first - 1]) if first and rng.random() < 0.15 else over

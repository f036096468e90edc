"""Models readers that share the bus. At a launch's start each races to fill its ring, and long bursts hold up all."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from convdv import MemoryTiming

from .costs import Reads, together

_ROUNDING = 1e-9  # relative


class Demand(NamedTuple):
    """Says how the feed uses one reader's items. It takes them evenly over its work, but a batch at a time."""

    reads: Reads
    total: float  # items
    ring: float  # the items that fit on chip
    batch: float = 1
    step: float = 0  # cycles from one item of a batch to the next
    first: float = 1  # the size of the first item, over the mean
    slack: float = 0  # cycles by which an item may be late


class Waits(NamedTuple):
    """Holds how long the feed has waited at a launch's start."""

    first: float  # once it has the first batch of each reader
    total: float  # once all rings are full


@lru_cache(maxsize=256)  # most choices of a launch have the same readers as another
def paces(readers: tuple[Reads, ...], memory: MemoryTiming) -> Sequence[float]:
    """Return each reader's cycles for an item, while all read as fast as they can.

    The arbiter shares out the places in flight, and in one round trip each reader gets what it has under way.
    """
    if sum(reads.bus / reads.alone for reads in readers) <= 1:
        return [reads.alone for reads in readers]
    under_way = [0.0] * len(readers)
    places = float(memory.in_flight)
    by_appetite = sorted(range(len(readers)), key=lambda number: readers[number].ahead * readers[number].bursts)
    for served, number in enumerate(by_appetite):
        reads = readers[number]
        under_way[number] = min(reads.ahead, places / (len(readers) - served) / reads.bursts)
        places -= under_way[number] * reads.bursts
    round_trip = together(*((items, reads._replace(alone=0)) for items, reads in zip(under_way, readers, strict=True)))
    fair = [(reads, round_trip / items) for items, reads in zip(under_way, readers, strict=True)]
    # A reader that cannot keep up with its share leaves the rest to the others.
    unused = sum(max(0, reads.bus / pace - reads.bus / reads.alone) for reads, pace in fair)
    wanted = sum(reads.bus / pace for reads, pace in fair if pace > reads.alone)
    return [max(reads.alone, pace * wanted / (wanted + unused) if wanted else 0) for reads, pace in fair]


def side_by_side(row: Reads, col: Reads, memory: MemoryTiming) -> float:
    """Return the cycles to load a slot of each operand.

    The shorter takes its full share while it lasts, and the longer cannot make that up later.
    """
    least = together((1, row), (1, col))
    if min(row.bursts, col.bursts) <= 1:  # a loader's queue of beats bridges one burst
        return least
    row_pace, col_pace = paces((row, col), memory)
    (short, _), (long, long_alone) = sorted([(row_pace, row.alone), (col_pace, col.alone)])
    return max(least, short + (1 - short / long) * long_alone)


def starting_waits(demands: Sequence[Demand], work: float, memory: MemoryTiming) -> Waits:
    """Return the feed's waits at the start of a launch in which it has `work` cycles to do.

    Each turn of the loop lasts until one more reader has filled its ring, and so stops racing.
    """
    loaded = {number: 0.0 for number, demand in enumerate(demands) if demand.reads.bursts}
    now = first_wait = total_wait = 0.0
    while loaded:
        pace_of = dict(zip(loaded, paces(tuple(demands[number].reads for number in loaded), memory), strict=True))
        feed_speed = min(1, *(work / demands[number].total / pace for number, pace in pace_of.items()))
        worked = max(0, now - total_wait)
        spans = {
            number: _until_full(demands[number], loaded[number], pace, work, worked, feed_speed)
            for number, pace in pace_of.items()
        }
        span = min(spans.values())
        for number, pace in pace_of.items():
            demand = demands[number]
            before = loaded[number]
            after = before + span / pace
            first_item = min(demand.first, demand.total)
            first_batch = min(demand.total, demand.batch * demand.first)
            batch_cycles = (demand.batch - 1) * demand.step
            for items, needed_at in ((first_item, 0), (first_batch, batch_cycles)):
                if before < items <= after * (1 + _ROUNDING):
                    first_wait = max(first_wait, now + (items - before) * pace - needed_at - demand.slack)
            if after > first_batch:
                covered = (after - first_batch) * work / demand.total
                total_wait = max(total_wait, now + span - batch_cycles - covered - demand.slack)
            if spans[number] == span:
                del loaded[number]
            else:
                loaded[number] = after
        now += span
        total_wait = max(total_wait, first_wait)
    return Waits(first_wait, total_wait)


def _until_full(demand: Demand, loaded: float, pace: float, work: float, worked: float, feed_speed: float) -> float:
    """Return the cycles until a reader has filled its ring, or has loaded all its items."""
    freed_a_cycle = demand.total / work
    room = demand.ring + worked * freed_a_cycle - loaded
    gain = 1 / pace - feed_speed * freed_a_cycle
    until_full = max(room / gain if gain > 0 else math.inf, (demand.batch - loaded) * pace, 0)
    return min((demand.total - loaded) * pace, until_full)

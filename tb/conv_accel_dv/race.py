"""The start of a launch: every reader races to fill its ring, and one with long bursts holds the others up."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from convdv import MemoryTiming

from .costs import Stream, together


class Demand(NamedTuple):
    """The feed takes `total` slots or entries evenly over its work, but a `batch` at a time, `step` cycles apart."""

    stream: Stream
    total: float
    ring: float
    batch: float = 1
    step: float = 0
    first: float = 1  # the size of the first one, over the mean
    slack: float = 0  # cycles by which one may be late


def paces(streams: Sequence[Stream], memory: MemoryTiming) -> list[float]:
    """The cycles for one of each, while all read as fast as they can.

    The arbiter shares out the places in flight, and in one round trip each gets what it has under way.
    """
    if sum(one.bus / one.own for one in streams) <= 1:
        return [one.own for one in streams]
    under_way, places = [0.0] * len(streams), float(memory.in_flight)
    by_appetite = sorted(enumerate(streams), key=lambda pair: pair[1].ahead * pair[1].bursts)
    for served, (number, one) in enumerate(by_appetite):
        under_way[number] = min(one.ahead, places / (len(streams) - served) / one.bursts)
        places -= under_way[number] * one.bursts
    trip = together(*((count, one._replace(own=0)) for count, one in zip(under_way, streams, strict=True)))
    fair = [trip / count for count in under_way]
    # A reader that cannot keep up with its share leaves the rest to the others.
    unused = sum(max(0, one.bus / pace - one.bus / one.own) for one, pace in zip(streams, fair, strict=True))
    wanted = sum(one.bus / pace for one, pace in zip(streams, fair, strict=True) if pace > one.own)
    return [
        max(one.own, pace * wanted / (wanted + unused) if wanted else 0)
        for one, pace in zip(streams, fair, strict=True)
    ]


def side_by_side(one: Stream, other: Stream, memory: MemoryTiming) -> float:
    """For a slot of each. The shorter takes its full share while it lasts, and the longer cannot make that up later."""
    least = together((1, one), (1, other))
    if min(one.bursts, other.bursts) <= 1:  # a loader's queue of beats bridges one burst
        return least
    (short, _), (long, rest) = sorted(zip(paces((one, other), memory), (one.own, other.own), strict=True))
    return max(least, short + (1 - short / long) * rest)


def race(demands: Sequence[Demand], work: float, memory: MemoryTiming) -> tuple[float, float]:
    """How long the feed has waited once it has the first batch of each, and once all rings are full."""
    racing = {number: 0.0 for number, demand in enumerate(demands) if demand.stream.bursts}
    now = start = lag = 0.0
    while racing:
        rates = dict(zip(racing, paces([demands[number].stream for number in racing], memory), strict=True))
        speed = min(1, *(work / demands[number].total / pace for number, pace in rates.items()))
        spans = {}
        for number, pace in rates.items():
            _, total, ring, batch, *_ = demands[number]
            loaded, freeing = racing[number], total / work
            room, gain = ring + max(0, now - lag) * freeing - loaded, 1 / pace - speed * freeing
            full = max(room / gain if gain > 0 else math.inf, (batch - loaded) * pace, 0)
            spans[number] = min((total - loaded) * pace, full)
        span = min(spans.values())
        for number, pace in rates.items():
            _, total, _, batch, step, first, slack = demands[number]
            before = racing[number]
            racing[number] = after = before + span / pace
            whole = min(total, batch * first)
            for count, needed in ((min(first, total), 0), (whole, (batch - 1) * step)):
                if before < count <= after * (1 + 1e-9):
                    start = max(start, now + (count - before) * pace - needed - slack)
            if after > whole:
                lag = max(lag, now + span - (batch - 1) * step - (after - whole) * work / total - slack)
            if spans[number] == span:
                del racing[number]
        now, lag = now + span, max(lag, start)
    return start, lag

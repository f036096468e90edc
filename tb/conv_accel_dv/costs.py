"""What a launch's traffic costs in cycles, at a memory's timing. The lengths of queues and pipelines are the RTL's."""

from typing import NamedTuple

from convdv import MemoryTiming

from .configs import Geometry
from .launch import Launch
from .loading import Traffic
from .nests import ceil_div
from .views import WORD_BYTES

READ_STAGES = 7  # from a piece's address to the bus, and from its beat to the buffer


class Stream(NamedTuple):
    """The reads of one client, for one slot, tile or entry."""

    own: float = 0  # cycles, if it has the bus to itself
    beats: float = 0  # cycles of the read data channel
    places: float = 0  # cycles for which it would take all the places for bursts in flight
    bursts: float = 0
    ahead: float = 0  # for how many slots, tiles or entries it can have reads under way

    @property
    def bus(self) -> float:
        return max(self.beats, self.places)


def beat_cycles(geometry: Geometry, memory: MemoryTiming) -> float:
    return max(1, geometry.bus_bytes / memory.bandwidth)


def stream(traffic: Traffic, queue: int, geometry: Geometry, memory: MemoryTiming) -> Stream:
    """A piece waits in a queue of this length while its burst forms, and until its beat is back."""
    pieces, beats, bursts = traffic
    if not bursts:
        return Stream(pieces)
    data = beats * beat_cycles(geometry, memory)
    places = (bursts * memory.latency + data) / memory.in_flight
    forming = queue if pieces / bursts >= queue else min(pieces / bursts, queue / 2)  # a full queue ends a burst
    waiting = pieces * (memory.latency + READ_STAGES + forming) / queue
    ahead = (queue - forming - READ_STAGES) / pieces
    return Stream(max(pieces, data, places, waiting), data, places, bursts, max(ahead, min(1 / bursts, queue / pieces)))


def together(*parts: tuple[float, Stream]) -> float:
    """The cycles for so many of each, side by side."""
    own = beats = places = 0.0
    for count, one in parts:
        own = max(own, count * one.own)
        beats += count * one.beats
        places += count * one.places
    return max(own, beats, places)


def store_costs(launch: Launch, tile: Traffic, geometry: Geometry, memory: MemoryTiming) -> tuple[float, Stream]:
    """A tile's cycles in the store path, and its reads of prior values."""
    data = tile.beats * beat_cycles(geometry, memory)
    cycles = max(tile.pieces, geometry.cols, data, (data + tile.bursts) / memory.in_flight)
    if not launch.epilogue.reads_prior:
        return cycles, Stream()
    prior = stream(tile, 4 * geometry.burst_beats, geometry, memory)
    return max(cycles, prior.own), prior


def channel_entry(launch: Launch, geometry: Geometry, memory: MemoryTiming) -> Stream:
    """The reads of one tile's biases, scales and shifts."""
    if not (arrays := launch.epilogue.channel_arrays):
        return Stream()
    width = geometry.rows if launch.result.transposed else geometry.cols
    if launch.result.packs_lines:
        width, arrays = geometry.cols, arrays * ceil_div(WORD_BYTES * geometry.rows, geometry.cols)
    beats = arrays * ceil_div(width * WORD_BYTES, geometry.bus_bytes)
    bursts = max(arrays, beats / geometry.burst_beats)
    return stream(Traffic(beats, beats, bursts), 2 * geometry.burst_beats, geometry, memory)

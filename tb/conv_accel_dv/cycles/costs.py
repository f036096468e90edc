"""Turns a launch's traffic into cycles, at a memory's timing. The lengths of queues and pipelines are the RTL's."""

from typing import NamedTuple

from conv_accel_dv.configs import Geometry
from conv_accel_dv.driver.launch import Launch, Traffic
from conv_accel_dv.driver.views import WORD_BYTES, ceil_div
from convdv import MemoryTiming

READ_STAGES = 7  # from a piece's address to the bus, and from its beat to the buffer


class Reads(NamedTuple):
    """Holds the cost of one client's reads for one item: a slot, a tile, or an entry of the channel ring."""

    alone: float = 0  # cycles, if it has the bus to itself
    data: float = 0  # cycles of the read data channel
    places: float = 0  # cycles for which it would take all the places for bursts in flight
    bursts: float = 0
    ahead: float = 0  # for how many items it can have reads under way

    @property
    def bus(self) -> float:
        """Return the cycles for which it keeps others off the bus."""
        return max(self.data, self.places)


def reads_of(traffic: Traffic, queue: int, geometry: Geometry, memory: MemoryTiming) -> Reads:
    """Return the cost of an item's traffic.

    Each piece waits in a queue of length `queue` while its burst forms, and until its beat is back.
    """
    pieces, beats, bursts = traffic
    if not bursts:
        return Reads(pieces)
    data = beats * _beat_cycles(geometry, memory)
    places = (bursts * memory.latency + data) / memory.in_flight
    forming = queue if pieces / bursts >= queue else min(pieces / bursts, queue / 2)  # a full queue ends a burst
    waiting = pieces * (memory.latency + READ_STAGES + forming) / queue
    ahead = (queue - forming - READ_STAGES) / pieces
    least_ahead = min(1 / bursts, queue / pieces)
    return Reads(max(pieces, data, places, waiting), data, places, bursts, max(ahead, least_ahead))


def together(*clients: tuple[float, Reads]) -> float:
    """Return the cycles that several clients take side by side. Each comes with its number of items."""
    alone = data = places = 0.0
    for items, reads in clients:
        alone = max(alone, items * reads.alone)
        data += items * reads.data
        places += items * reads.places
    return max(alone, data, places)


def store_costs(launch: Launch, tile: Traffic, geometry: Geometry, memory: MemoryTiming) -> tuple[float, Reads]:
    """Return a tile's cycles in the store path, and its reads of prior values."""
    data = tile.beats * _beat_cycles(geometry, memory)
    cycles = max(tile.pieces, geometry.cols, data, (data + tile.bursts) / memory.in_flight)
    if not launch.epilogue.reads_prior:
        return cycles, Reads()
    prior = reads_of(tile, geometry.prior_queue, geometry, memory)
    return max(cycles, prior.alone), prior


def channel_entry(launch: Launch, geometry: Geometry, memory: MemoryTiming) -> Reads:
    """Return the reads of one tile's biases, scales and shifts."""
    arrays = launch.epilogue.channel_arrays
    if not arrays:
        return Reads()
    if launch.result.packs_lines:
        channels = geometry.cols
        arrays *= ceil_div(WORD_BYTES * geometry.rows, geometry.cols)
    else:
        channels = geometry.rows if launch.result.transposed else geometry.cols
    beats = arrays * ceil_div(channels * WORD_BYTES, geometry.bus_bytes)
    bursts = max(arrays, beats / geometry.burst_beats)
    return reads_of(Traffic(beats, beats, bursts), geometry.channel_queue, geometry, memory)


def _beat_cycles(geometry: Geometry, memory: MemoryTiming) -> float:
    return max(1, geometry.bus_bytes / memory.bandwidth)

"""How long a launch takes: its loaders, the bus, the feed and the store work side by side, and the slowest decides.

The feed also waits for its first slots, and wherever a ring is too short to be loaded ahead.
"""

from typing import NamedTuple

from convdv import MemoryTiming

from .configs import Geometry
from .costs import READ_STAGES, Stream, channel_entry, store_costs, stream, together
from .launch import EngineOp, Launch, Window
from .loading import Loader, Traffic, fullness
from .nests import ceil_div
from .race import Demand, paces, race, side_by_side
from .views import WORD_BYTES

END_STAGES = 24  # decode, the feed's two stages, the store path, and the last write's response
_HANDOVER = 3  # from the depthwise unit's last step of a tile until the store has taken it


class Counts(NamedTuple):
    row: Traffic  # of a mean slot
    col: Traffic
    tile: Traffic


class _Parts(NamedTuple):
    row: Stream
    col: Stream
    prior: Stream
    entry: Stream
    store: float  # cycles a tile
    trip: float  # from a slot's first address to its use, on top of its stream's cycles
    row_ring: int  # slots
    col_ring: int


def launch_cycles(launch: Launch, counts: Counts, geometry: Geometry, memory: MemoryTiming) -> float:
    row, col = (stream(traffic, 8 * geometry.burst_beats, geometry, memory) for traffic in counts[:2])
    store, prior = store_costs(launch, counts.tile, geometry, memory)
    row_ring = geometry.row_words // _slot_words(launch.row_operand, launch.chunk)
    col_depth = launch.block if launch.sliding else launch.chunk
    col_ring = geometry.col_words // _slot_words(launch.col_operand, col_depth) if launch.col_operand else row_ring
    trip = READ_STAGES + (memory.latency if row.bursts or col.bursts or prior.bursts else 0)
    parts = _Parts(row, col, prior, channel_entry(launch, geometry, memory), store, trip, row_ring, col_ring)
    ends = trip + store + END_STAGES + (trip if prior.bursts else 0)
    if launch.sliding:
        return ends + _depthwise(launch, launch.sliding, parts, geometry, memory)
    if launch.op is not EngineOp.MATMUL:
        return ends + _streamed(launch, parts, geometry, memory)
    ends += geometry.rows + geometry.cols
    if launch.depth > launch.chunk:
        return ends + _streamed(launch, parts, geometry, memory)
    return ends + _resident(launch, parts, geometry, memory)


def _slot_words(loader: Loader, depth: int) -> int:
    pitch = WORD_BYTES if loader.access.packs_lines else loader.access.view.dtype.size
    return ceil_div(depth * pitch, WORD_BYTES) * loader.panels


def _turn(load: float, use: float, ring: float, trip: float) -> float:
    """A slot of a ring is loaded and then used, and only then loaded again."""
    return max(use, (trip + load + use) / ring)


def _resident(launch: Launch, parts: _Parts, geometry: Geometry, memory: MemoryTiming) -> float:
    """A block of column slots stays on chip while the rows stream past it: that is a pass."""
    assert launch.col_operand
    row, col, prior, entry, store, trip, row_ring, col_ring = parts
    groups, by_rows = launch.result.group.count, launch.result.transposed
    row_panels, col_panels = ceil_div(launch.rows, geometry.rows), ceil_div(launch.cols, geometry.cols)
    row_slots, col_slots = (
        ceil_div(row_panels, launch.row_operand.panels),
        ceil_div(col_panels, launch.col_operand.panels),
    )
    tiles, panels = groups * row_panels * col_panels, min(col_panels, launch.block // geometry.cols)
    block, blocks = ceil_div(panels, launch.col_operand.panels), ceil_div(col_panels, panels)
    passes, last = groups * blocks, col_panels - (blocks - 1) * panels
    tile = max(launch.steps / tiles, store, (geometry.rows + geometry.cols + 2) / geometry.sum_slots)
    tall, wide = row_panels / row_slots * tile, panels / block * tile

    stays = panels * geometry.cols <= geometry.ring_channels
    entries = passes * row_panels if by_rows else groups * col_panels if stays else tiles
    rows, cols = passes * row_slots, groups * col_slots
    row_pace = max(row.own, together((1, row), (tiles / rows, prior), (entries / rows, entry)))

    def pass_of(width: int) -> float:
        return row_slots * max(row_pace, _turn(row.own, tall * width, row_ring, trip))

    work = tiles * tile
    full_row = 1 / fullness(launch.rows, geometry.rows * launch.row_operand.panels)
    full_col = 1 / fullness(launch.cols, geometry.cols * launch.col_operand.panels)
    spare = _store_slack(tile, store, tiles, geometry)
    batch = 1 if by_rows or not stays else panels
    first, lag = race(
        (
            Demand(row, rows, row_ring, first=full_row),
            Demand(col, cols, col_ring, block, wide, full_col),
            Demand(entry, entries, _entries(geometry), batch, tile, slack=spare),
            Demand(prior, tiles, 1, slack=tile + trip + min(geometry.sum_slots * tile, tiles * (tile - store))),
        ),
        work,
        memory,
    )
    # Slots that find no room beside the block before are loaded as its last row panel frees theirs.
    late, change = min(block, 2 * block - col_ring), 0.0
    if late > 0:
        ahead = (2 * block - late - 1) * wide
        all_late = together((late, col), (min(2, late * col.own / row.own), row)) - (late - 1) * wide
        change = max(0, trip + max(together((1, col), (min(1, col.own / row.own), row)), all_late) - ahead)
    # A row loader that is the bottleneck works on while the feed waits, as far as its ring goes.
    whole, rest = pass_of(panels), pass_of(last)
    slack = min(max(0, whole - row_panels * panels * tile), (row_ring - 1) * row.own)
    busy = groups * ((blocks - 1) * whole + rest)
    refills = max(0, cols - col_ring) / block
    starved = refills and refills * _starved(parts, block, tall * panels, memory)
    fed = max(first + (passes - 1) * change, lag + starved) + work
    paced = busy + max((passes - 1) * max(0, change - slack), first - slack, min(row.own, tall * last))
    if row_ring > row_slots and blocks > 1:  # it also evens out a narrow last block
        paced = min(paced, rows * row_pace + tall * last)
    reads = together((rows, row), (cols, col), (tiles, prior), (entries, entry))
    after_cols = rest - (rest / row_panels if row_panels > 1 else rest) + wide
    return max(fed, paced, reads + min(tall * last, after_cols), cols * col.own + after_cols)


def _starved(parts: _Parts, block: int, use: float, memory: MemoryTiming) -> float:
    """What the feed loses while the column loader refills a block, if the row ring is too short to bridge that."""
    if not (parts.row.bursts and parts.col.bursts):
        return 0
    row_pace, col_pace = paces((parts.row, parts.col), memory)
    reserve = max(0, (parts.row_ring - 1) * use - parts.trip - parts.row.own)
    return max(0, block * col_pace * (1 - max(use, parts.row.own) / row_pace) - reserve)


def _entries(geometry: Geometry) -> int:
    return geometry.ring_channels // geometry.cols


def _store_slack(tile: float, store: float, tiles: int, geometry: Geometry) -> float:
    """How late the store may be without costing time: tiles wait in the array and in its queue, and it catches up."""
    queued = geometry.sum_slots + 4 * geometry.burst_beats * geometry.store_lanes / (geometry.rows * geometry.cols)
    return geometry.rows + geometry.cols + min(queued * tile, tiles * (tile - store))


def _streamed(launch: Launch, parts: _Parts, geometry: Geometry, memory: MemoryTiming) -> float:
    """Each slot is used once: the chunks of a long sum, and all that runs on the pooling lanes."""
    row, col, prior, entry, store, trip, row_ring, col_ring = parts
    groups, row_panels = launch.result.group.count, ceil_div(launch.rows, geometry.rows)
    col_panels = ceil_div(launch.cols, geometry.cols)
    tiles, rounds = groups * row_panels * col_panels, groups * ceil_div(row_panels, launch.row_operand.panels)
    feed = launch.steps + launch.lane_waits
    if launch.op is EngineOp.MATMUL and launch.col_operand:
        rounds *= ceil_div(col_panels, launch.col_operand.panels)
    elif launch.plane_index:
        feed += row_panels * geometry.rows
    slots = rounds * ceil_div(launch.depth, launch.chunk)
    load, use = side_by_side(row, col, memory), max(feed, tiles * store) / slots
    reads = together((slots, row), (slots, col), (tiles, prior), (tiles, entry)) / slots
    turn = max(_turn(row.own, use, row_ring, trip), _turn(col.own, use, col_ring, trip) if col.own else 0)
    if max(row_ring, col_ring) == 1:
        turn = trip + load + use
    return load + (slots - 1) * max(load, reads, turn) + use


def _depthwise(launch: Launch, window: Window, parts: _Parts, geometry: Geometry, memory: MemoryTiming) -> float:
    """A slot is a row of the input, which stays until the last window has passed it."""
    row, col, prior, entry, store, trip, row_ring, col_ring = parts
    panels, tiles = (
        launch.result.group.count * ceil_div(launch.rows, geometry.rows),
        ceil_div(launch.cols, geometry.cols),
    )
    high, fall, slots = window.taps.rows, window.outputs.rows, launch.depth
    col_slots, lines = 1 if launch.op is EngineOp.DEPTHWISE else slots, (slots - high) // fall + 1
    feed = launch.steps / panels
    if launch.result.packs_lines:
        feed += _straddles(window, lines, geometry) * _HANDOVER
    use = max(feed, tiles * store) / lines
    pace = _turn(fall * row.own, use, (row_ring - high) // fall + 1, trip)
    if col_slots > 1:
        pace = max(pace, _turn(col.own, use, col_ring, trip))
    full = 1 / fullness(
        launch.row_operand.access.lines, geometry.rows * (WORD_BYTES if launch.result.packs_lines else 1)
    )
    slack = _store_slack(use * lines / tiles, store, panels * tiles, geometry)
    first, lag = race(
        (
            Demand(row, panels * slots, row_ring, high, first=full),
            Demand(col, panels * col_slots, col_ring, first=full),
            Demand(entry, panels, _entries(geometry) * geometry.cols / (WORD_BYTES * geometry.rows), slack=slack),
        ),
        panels * lines * use,
        memory,
    )
    # The next panel's first rows, and its filters, may have to wait for room.
    late = min(high, 2 * high - row_ring)
    change = max(trip + late * row.own if late > 0 else 0, trip + col.own if col_ring == col_slots == 1 else 0)
    reads = together((slots, row), (col_slots, col), (tiles, prior), (1, entry))
    a_panel = max((lines - 1) * pace + use + change, reads)
    paced = min(first, together((high, row), (1, col))) + (panels - 1) * a_panel + (lines - 1) * pace + use
    return max(paced, lag + panels * lines * use, panels * reads + use)


def _straddles(window: Window, lines: int, geometry: Geometry) -> float:
    """How many strips of a panel reach into a second tile while the one before is still on its way to the store."""
    room, count = geometry.cols // WORD_BYTES, window.outputs.count
    if window.strip == 1:
        return 0
    period = min(lines, room)
    return sum(count // window.strip for line in range(period) if line * count % room) * lines / period

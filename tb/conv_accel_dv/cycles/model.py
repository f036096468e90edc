"""Predicts how long a launch takes.

Its loaders, the bus, the feed and the store work side by side, and the slowest decides. The feed also waits for its
first slots, and wherever a ring is too short to be loaded ahead.
"""

from typing import NamedTuple

from conv_accel_dv.configs import SUM_SLOTS, Geometry
from conv_accel_dv.driver.launch import NO_TRAFFIC, EngineOp, Launch, Loader, Traffic, Window
from conv_accel_dv.driver.views import WORD_BYTES, ceil_div
from convdv import MemoryTiming

from .contention import Demand, paces, side_by_side, starting_waits
from .costs import READ_STAGES, Reads, channel_entry, reads_of, store_costs, together
from .rough import fullness, rough_store
from .traffic import read_traffic, write_traffic

END_STAGES = 24  # decode, the feed's two stages, the store path, and the last write's response
_HANDOVER = 3  # from the depthwise unit's last step of a tile until the store has taken it
_PE_STAGES = 2


class Counts(NamedTuple):
    """Holds the traffic of a launch's mean row slot, column slot and tile."""

    row: Traffic
    col: Traffic
    tile: Traffic


class _Costs(NamedTuple):
    """Holds what each part of the device takes for one item."""

    row: Reads  # the reads of a slot
    col: Reads
    prior: Reads  # the reads of a tile
    entry: Reads  # the reads of the channel ring
    store: float  # cycles a tile
    latency: float  # from a slot's first address to its use, on top of its reads' cycles
    row_ring: int  # slots
    col_ring: int


def rough_counts(launch: Launch, geometry: Geometry) -> Counts:
    """Return a launch's traffic by the planner's formulas."""
    col = launch.col_operand.traffic if launch.col_operand else NO_TRAFFIC
    tile = rough_store(launch.result, geometry)
    return Counts(launch.row_operand.traffic, col, tile.times(2) if launch.writes_mask else tile)


def sampled_counts(launch: Launch, geometry: Geometry) -> Counts:
    """Return a launch's traffic, counted on a sample of its addresses. That is closer, and slower."""
    return Counts(*read_traffic(launch, geometry), write_traffic(launch, geometry))


def launch_cycles(launch: Launch, counts: Counts, geometry: Geometry, memory: MemoryTiming) -> float:
    """Return the cycles from a launch's start to its interrupt."""
    costs = _costs(launch, counts, geometry, memory)
    ends = costs.latency + costs.store + END_STAGES + (costs.latency if costs.prior.bursts else 0)
    if launch.sliding:
        return ends + _depthwise(launch, launch.sliding, costs, geometry, memory)
    if launch.op is not EngineOp.MATMUL:
        return ends + _streamed(launch, costs, geometry, memory)
    ends += geometry.rows + geometry.cols  # the last step crosses the array
    if launch.depth > launch.chunk:
        return ends + _streamed(launch, costs, geometry, memory)
    return ends + _resident(launch, costs, geometry, memory)


def _costs(launch: Launch, counts: Counts, geometry: Geometry, memory: MemoryTiming) -> _Costs:
    row = reads_of(counts.row, geometry.piece_queue, geometry, memory)
    col = reads_of(counts.col, geometry.piece_queue, geometry, memory)
    store, prior = store_costs(launch, counts.tile, geometry, memory)
    latency = READ_STAGES + (memory.latency if row.bursts or col.bursts or prior.bursts else 0)
    row_ring = col_ring = geometry.row_words // _slot_words(launch.row_operand, launch.chunk)
    if launch.col_operand:
        col_depth = launch.block if launch.sliding else launch.chunk
        col_ring = geometry.col_words // _slot_words(launch.col_operand, col_depth)
    return _Costs(row, col, prior, channel_entry(launch, geometry, memory), store, latency, row_ring, col_ring)


def _slot_words(loader: Loader, depth: int) -> int:
    return ceil_div(depth * loader.access.pitch, WORD_BYTES) * loader.panels


def _turn(load: float, use: float, ring: float, latency: float) -> float:
    """Return the cycles from one slot's use to the next's. A slot is loaded, used, and only then loaded again."""
    return max(use, (latency + load + use) / ring)


def _store_slack(tile_cycles: float, store: float, tiles: int, geometry: Geometry) -> float:
    """Return how late the store may be for free: tiles wait in the array and in its queue, and it catches up."""
    queued = SUM_SLOTS + geometry.prior_queue * geometry.store_lanes / (geometry.rows * geometry.cols)
    return geometry.rows + geometry.cols + min(queued * tile_cycles, tiles * (tile_cycles - store))


def _resident(launch: Launch, costs: _Costs, geometry: Geometry, memory: MemoryTiming) -> float:
    """Return the cycles of a product whose lines are whole in their slots.

    A block of column slots stays on chip while the rows stream past it: that is a pass.
    """
    assert launch.col_operand
    row, col, prior, entry, store, latency, row_ring, col_ring = costs
    groups = launch.groups

    # How the result is cut up.
    row_panels = ceil_div(launch.rows, geometry.rows)
    col_panels = ceil_div(launch.cols, geometry.cols)
    row_slots = ceil_div(row_panels, launch.row_operand.panels)
    col_slots = ceil_div(col_panels, launch.col_operand.panels)
    tiles = groups * row_panels * col_panels
    block_panels = min(col_panels, launch.block // geometry.cols)
    block_slots = ceil_div(block_panels, launch.col_operand.panels)
    blocks = ceil_div(col_panels, block_panels)
    last_block_panels = col_panels - (blocks - 1) * block_panels
    passes = groups * blocks

    # The feed's cycles for a tile, for a row slot by one column panel, and for a column slot by one row panel.
    tile_cycles = max(launch.steps / tiles, store, (geometry.rows + geometry.cols + _PE_STAGES) / SUM_SLOTS)
    row_use = row_panels / row_slots * tile_cycles
    col_use = block_panels / block_slots * tile_cycles
    work = tiles * tile_cycles

    # What is read.
    row_loads = passes * row_slots
    col_loads = groups * col_slots
    if launch.result.transposed:  # the channels go with the rows
        entries = passes * row_panels
        entry_batch = 1
    elif block_panels * geometry.cols <= geometry.ring_channels:  # a block's entries stay on chip
        entries = groups * col_panels
        entry_batch = block_panels
    else:
        entries = tiles
        entry_batch = 1

    # First bound: the feed works all the time, but for its waits at the start and between blocks.
    first_row = 1 / fullness(launch.rows, geometry.rows * launch.row_operand.panels)
    first_col = 1 / fullness(launch.cols, geometry.cols * launch.col_operand.panels)
    entry_slack = _store_slack(tile_cycles, store, tiles, geometry)
    prior_slack = tile_cycles + latency + min(SUM_SLOTS * tile_cycles, tiles * (tile_cycles - store))
    demands = (
        Demand(row, row_loads, row_ring, first=first_row),
        Demand(col, col_loads, col_ring, block_slots, col_use, first_col),
        Demand(entry, entries, geometry.ring_entries, entry_batch, tile_cycles, slack=entry_slack),
        Demand(prior, tiles, 1, slack=prior_slack),
    )
    waits = starting_waits(demands, work, memory)
    change = _block_change(costs, block_slots, col_use)
    refills = max(0, col_loads - col_ring) / block_slots
    starved = refills * _starved(costs, block_slots, row_use * block_panels, memory) if refills else 0
    by_feed = max(waits.first + (passes - 1) * change, waits.total + starved) + work

    # Second bound: the row loader sets the pace. It works on while the feed waits, as far as its ring goes.
    row_pace = max(row.alone, together((1, row), (tiles / row_loads, prior), (entries / row_loads, entry)))

    def pass_cycles(panels: int) -> float:
        return row_slots * max(row_pace, _turn(row.alone, row_use * panels, row_ring, latency))

    full_pass = pass_cycles(block_panels)
    last_pass = pass_cycles(last_block_panels)
    last_use = row_use * last_block_panels
    slack = min(max(0, full_pass - row_panels * block_panels * tile_cycles), (row_ring - 1) * row.alone)
    busy = groups * ((blocks - 1) * full_pass + last_pass)
    by_rows = busy + max((passes - 1) * max(0, change - slack), waits.first - slack, min(row.alone, last_use))
    if row_ring > row_slots and blocks > 1:  # its ring also evens out a narrow last block
        by_rows = min(by_rows, row_loads * row_pace + last_use)

    # Third and fourth bounds: the bus, or the column loader, and then the work on what came last.
    reads = together((row_loads, row), (col_loads, col), (tiles, prior), (entries, entry))
    after_cols = last_pass - last_pass / row_panels + col_use
    by_bus = reads + min(last_use, after_cols)
    by_cols = col_loads * col.alone + after_cols
    return max(by_feed, by_rows, by_bus, by_cols)


def _block_change(costs: _Costs, block_slots: int, col_use: float) -> float:
    """Return the feed's wait between two blocks.

    Slots that find no room beside the block before are loaded as its last row panel frees theirs.
    """
    row = costs.row
    col = costs.col
    late = min(block_slots, 2 * block_slots - costs.col_ring)
    if late <= 0:
        return 0.0
    head_start = (2 * block_slots - late - 1) * col_use
    first_late = together((1, col), (min(1, col.alone / row.alone), row))
    all_late = together((late, col), (min(2, late * col.alone / row.alone), row)) - (late - 1) * col_use
    return max(0, costs.latency + max(first_late, all_late) - head_start)


def _starved(costs: _Costs, block_slots: int, row_use: float, memory: MemoryTiming) -> float:
    """Return what the feed loses while the column loader refills a block, if the row ring cannot bridge that."""
    if not (costs.row.bursts and costs.col.bursts):
        return 0
    row_pace, col_pace = paces((costs.row, costs.col), memory)
    reserve = max(0, (costs.row_ring - 1) * row_use - costs.latency - costs.row.alone)
    return max(0, block_slots * col_pace * (1 - max(row_use, costs.row.alone) / row_pace) - reserve)


def _streamed(launch: Launch, costs: _Costs, geometry: Geometry, memory: MemoryTiming) -> float:
    """Return the cycles of a launch that uses each slot once: a sum in chunks, or one on the pooling lanes."""
    row, col, prior, entry, store, latency, row_ring, col_ring = costs
    row_panels = ceil_div(launch.rows, geometry.rows)
    col_panels = ceil_div(launch.cols, geometry.cols)
    tiles = launch.groups * row_panels * col_panels
    rounds = launch.groups * ceil_div(row_panels, launch.row_operand.panels)
    feed = launch.steps + launch.lane_waits
    if launch.op is EngineOp.MATMUL and launch.col_operand:
        rounds *= ceil_div(col_panels, launch.col_operand.panels)
    elif launch.plane_index:  # the indexer takes a cycle for each row
        feed += row_panels * geometry.rows
    slots = rounds * ceil_div(launch.depth, launch.chunk)

    # From here on, cycles are for one slot of each operand.
    load = side_by_side(row, col, memory)
    use = max(feed, tiles * store) / slots
    reads = together((slots, row), (slots, col), (tiles, prior), (tiles, entry)) / slots
    if max(row_ring, col_ring) == 1:
        turn = latency + load + use
    else:
        col_turn = _turn(col.alone, use, col_ring, latency) if col.alone else 0
        turn = max(_turn(row.alone, use, row_ring, latency), col_turn)
    return load + (slots - 1) * max(load, reads, turn) + use


def _depthwise(launch: Launch, window: Window, costs: _Costs, geometry: Geometry, memory: MemoryTiming) -> float:
    """Return the cycles of a depthwise launch. A slot is an input row, which stays until its last window has passed."""
    row, col, prior, entry, store, latency, row_ring, col_ring = costs
    packs_lines = launch.result.packs_lines
    panels = launch.groups * ceil_div(launch.rows, geometry.rows)
    height = window.taps.rows
    stride = window.outputs.rows

    # These are for one panel.
    tiles = ceil_div(launch.cols, geometry.cols)
    row_slots = launch.depth
    col_slots = 1 if launch.op is EngineOp.DEPTHWISE else row_slots
    output_rows = (row_slots - height) // stride + 1
    feed = launch.steps / panels
    if packs_lines:
        feed += _straddles(window, output_rows, geometry) * _HANDOVER

    # These are for one row of outputs.
    use = max(feed, tiles * store) / output_rows
    pace = _turn(stride * row.alone, use, (row_ring - height) // stride + 1, latency)
    if col_slots > 1:
        pace = max(pace, _turn(col.alone, use, col_ring, latency))

    work = panels * output_rows * use
    first = 1 / fullness(launch.row_operand.access.lines, geometry.rows * (WORD_BYTES if packs_lines else 1))
    entry_slack = _store_slack(use * output_rows / tiles, store, panels * tiles, geometry)
    demands = (
        Demand(row, panels * row_slots, row_ring, height, first=first),
        Demand(col, panels * col_slots, col_ring, first=first),
        Demand(entry, panels, geometry.ring_channels / (WORD_BYTES * geometry.rows), slack=entry_slack),
    )
    waits = starting_waits(demands, work, memory)

    # The next panel's first rows, and its filters, may have to wait for room.
    late = min(height, 2 * height - row_ring)
    row_change = latency + late * row.alone if late > 0 else 0
    col_change = latency + col.alone if col_ring == col_slots == 1 else 0
    reads = together((row_slots, row), (col_slots, col), (tiles, prior), (1, entry))
    panel_cycles = max((output_rows - 1) * pace + use + max(row_change, col_change), reads)
    start = min(waits.first, together((height, row), (1, col)))
    by_panels = start + (panels - 1) * panel_cycles + (output_rows - 1) * pace + use
    return max(by_panels, waits.total + work, panels * reads + use)


def _straddles(window: Window, output_rows: int, geometry: Geometry) -> float:
    """Return how many strips of a panel reach into a second tile while the one before is on its way to the store."""
    if window.strip == 1:
        return 0
    tile_outputs = geometry.cols // WORD_BYTES
    width = window.outputs.count
    period = min(output_rows, tile_outputs)
    straddles = sum(width // window.strip for row in range(period) if row * width % tile_outputs)
    return straddles * output_rows / period

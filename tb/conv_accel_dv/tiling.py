"""Cuts a matrix product into slots and blocks that fit the buffers, choosing by a rough count of cycles."""

from collections.abc import Iterator
from itertools import chain
from itertools import product as pairs
from typing import NamedTuple

from .configs import Geometry
from .launch import EngineOp, Epilogue, Launch
from .loading import Forms, Loader, cheapest_loader, forms_of
from .nests import Access, contiguous_channels, fitted, trips
from .views import WORD_BYTES

PANELS = (1, 2, 4, 8)
_CHUNK_WORDS = 64  # short, so that the first tile starts soon
START_CYCLES = 100  # the memory's latency and the pipelines


class Product(NamedTuple):
    """The lines of `by_pixel` go with the result's pixels, and those of `by_channel` with its channels."""

    by_pixel: Access
    by_channel: Access
    depth: int
    result: Access
    skip: int = 0  # the taps, if a line has those of one channel together and is summed tap by tap


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def store_cycles(result: Access, geometry: Geometry) -> float:
    """For one tile: the drain's own pace, or the beats that the tile is scattered over."""
    element, bus = result.view.dtype.size, geometry.bus_bytes
    pixels, channels = (geometry.cols, geometry.rows) if result.transposed else (geometry.rows, geometry.cols)
    pixels, channels = min(pixels, trips(result.pixels)), min(channels, trips(result.channels))
    span = min(channels, contiguous_channels(result)) * element
    stride = result.pixels[0].stride
    if 0 < stride < bus:
        beats = max(1, pixels * stride / bus) * channels * element / span
    else:
        beats = max(1, span / bus) * pixels * channels * element / span
    drain = max(geometry.rows * geometry.cols / geometry.store_lanes, geometry.cols)
    return max(drain, beats)


def matmul_launches(product: Product, epilogue: Epilogue, geometry: Geometry) -> Iterator[Launch]:
    """The best launch with each operand as the rows; none if the nests do not fit the walkers."""
    by_pixel, by_channel, result = forms_of(product.by_pixel), forms_of(product.by_channel), fitted(product.result)
    if not (by_pixel and by_channel and result):
        return
    line = ceil_div(product.depth * by_pixel.merged.view.dtype.size, WORD_BYTES)
    room = min(geometry.row_words, geometry.col_words)
    # In chunks, both operands stream for every few tiles, so a whole line is tried even if it fits only once.
    chunks = (
        {min(max(1, room // slots), _CHUNK_WORDS) for slots in (2, 8)}
        if 4 * line > room and not product.skip
        else set()
    )
    slot_sizes = [line] * (line <= room) + sorted(words for words in chunks if words < line)
    for rows, cols, swapped in ((by_pixel, by_channel, False), (by_channel, by_pixel, True)):
        target = result._replace(transposed=swapped)
        tilings = (_tilings(rows, cols, product.depth, words, target, epilogue, geometry) for words in slot_sizes)
        if best := min(chain.from_iterable(tilings), key=lambda launch: launch.cycles, default=None):
            yield best._replace(skip=product.skip, window=product.depth // product.skip) if product.skip else best


def _tilings(
    row_forms: Forms, col_forms: Forms, depth: int, words: int, result: Access, epilogue: Epilogue, geometry: Geometry
) -> Iterator[Launch]:
    """Launches whose slots hold `words` of each line."""
    dtype = row_forms.merged.view.dtype
    per_word = WORD_BYTES // dtype.size
    line, chunk = ceil_div(depth, per_word), words * per_word
    rows, cols, groups = row_forms.merged.lines, col_forms.merged.lines, result.group.count
    row_panels, col_panels = ceil_div(rows, geometry.rows), ceil_div(cols, geometry.cols)
    fill = line * groups * max(row_panels / geometry.row_words, col_panels / geometry.col_words)
    steps = depth if dtype.is_float else line
    tile = max(steps, (geometry.rows + geometry.cols) / geometry.sum_slots, store_cycles(result, geometry))

    def loaders(forms: Forms, banks: int, lines: int, capacity: int) -> list[Loader]:
        return [
            cheapest_loader(forms, geometry, banks, panels, min(lines, panels * banks), min(depth, chunk))
            for panels in PANELS
            if panels == 1
            or (
                (words == line or panels <= geometry.sum_slots)
                and lines > banks * panels // 2
                and 2 * panels * words <= capacity
            )
        ]

    def estimates(row: Loader, col: Loader) -> Iterator[tuple[float, int]]:
        """The cycles for each number of slots in a block."""
        if words < line:
            load = max(row.cycles, col.cycles, row.bus_cycles + col.bus_cycles)
            rounds = ceil_div(row_panels, row.panels) * ceil_div(col_panels, col.panels)
            yield (
                groups * max(row_panels * col_panels * tile, rounds * load * line / words) * (1 + load / words / 400)
                + load,
                1,
            )
            return
        ring, overlaps = geometry.col_words // (words * col.panels), 2 * words <= geometry.row_words
        slots = ceil_div(col_panels, col.panels)
        # The channels' parameters of a larger block would be read again for every tile.
        stays = epilogue.channel_arrays and not result.transposed
        most = max(1, geometry.ring_channels // (geometry.cols * col.panels)) if stays else slots
        for block in _block_sizes(slots, min(ring, most), ring):
            yield _resident_cycles(row, col, row_panels, col_panels, block, ring, tile, groups, overlaps), block

    shape = (rows, cols, depth, chunk, groups * row_panels * col_panels * steps)
    row_loaders = loaders(row_forms, geometry.rows, rows, geometry.row_words)
    for row, col in pairs(row_loaders, loaders(col_forms, geometry.cols, cols, geometry.col_words)):
        if words < line and row.panels * col.panels > geometry.sum_slots:
            continue
        cycles, block = min(estimates(row, col))
        launch = Launch(EngineOp.MATMUL, row, col, result, epilogue, *shape, cycles + START_CYCLES, fill)
        yield launch._replace(block=block * col.panels * geometry.cols)


def _block_sizes(slots: int, room: int, ring: int) -> set[int]:
    """Sizes, in slots, that cut the columns evenly."""
    most = min(slots, room, 128)
    wanted = {most, most - 1, most * 3 // 4, ring // 2, most // 2, most // 4, most // 8}
    return {ceil_div(slots, ceil_div(slots, size)) for size in wanted if 0 < size <= most}


def _resident_cycles(
    row: Loader,
    col: Loader,
    row_panels: int,
    col_panels: int,
    block: int,
    ring: int,
    tile: float,
    groups: int,
    rows_overlap: bool,
) -> float:
    """A block of column slots stays on chip while the rows stream past it."""
    row_slots, col_slots = row_panels / min(row.panels, row_panels), col_panels / min(col.panels, col_panels)
    row_load, col_load = max(row.cycles, row.bus_cycles), max(col.cycles, col.bus_cycles)
    passes = groups * ceil_div(ceil_div(col_panels, col.panels), block)
    busy = (
        groups * row_panels * col_panels * tile + (0 if rows_overlap else passes * row_slots * row_load),
        passes * row_slots * row.cycles,
        groups * col_slots * col.cycles,
        passes * row_slots * row.bus_cycles + groups * col_slots * col.bus_cycles,
    )
    # The first row panel waits for each slot of its block that could not be loaded ahead.
    wait = max(0, col_load + row.bus_cycles / block - col.panels * tile)
    late_slots = block + (passes - 1) * max(0, 2 * block - ring - 1)
    # Of two plans with one bottleneck, the one that leaves more slack elsewhere rides out bursts better.
    return max(busy) + sum(busy[1:]) / 200 + late_slots * wait + row_load + col_load

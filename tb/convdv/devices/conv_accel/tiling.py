"""Cuts a matrix product into slots and blocks that fit the buffers, choosing by a rough count of cycles."""

from collections.abc import Iterator
from typing import NamedTuple

from convdv_golden import DType

from .configs import Geometry
from .launch import EngineOp, Epilogue, Launch
from .loading import Forms, Loader, cheapest_loader, forms_of
from .nests import Access, contiguous_channels, fitted, trips
from .views import WORD_BYTES

PANELS = (1, 2, 4, 8)
START_CYCLES = 100  # the memory's latency and the pipelines


class Product(NamedTuple):
    """The lines of `by_pixel` go with the result's pixels, and those of `by_channel` with its channels."""

    by_pixel: Access
    by_channel: Access
    depth: int
    result: Access


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def store_cycles(result: Access, epilogue: Epilogue, geometry: Geometry) -> float:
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
    drain = geometry.rows * geometry.cols / (bus // WORD_BYTES)
    return max(drain * (2 if epilogue.beta and epilogue.bias_address is not None else 1), beats)


def matmul_launches(product: Product, epilogue: Epilogue, geometry: Geometry) -> Iterator[Launch]:
    """The best launch with each operand as the rows; none if the nests do not fit the walkers."""
    by_pixel, by_channel, result = forms_of(product.by_pixel), forms_of(product.by_channel), fitted(product.result)
    if by_pixel and by_channel and result:
        for rows, cols, swapped in ((by_pixel, by_channel, False), (by_channel, by_pixel, True)):
            tilings = _tilings(rows, cols, product.depth, result._replace(transposed=swapped), epilogue, geometry)
            yield min(tilings, key=lambda launch: launch.cycles)


def _tilings(
    row_forms: Forms, col_forms: Forms, depth: int, result: Access, epilogue: Epilogue, geometry: Geometry
) -> Iterator[Launch]:
    dtype = row_forms.merged.view.dtype
    per_word = WORD_BYTES // dtype.size
    rows, cols, groups = row_forms.merged.lines, col_forms.merged.lines, result.group.count
    row_panels, col_panels = ceil_div(rows, geometry.rows), ceil_div(cols, geometry.cols)
    # Each ring holds two slots, so that one loads while the other is read.
    words = min(ceil_div(depth, per_word), geometry.row_words // 2, geometry.col_words // 2)
    chunks = ceil_div(depth, words * per_word)
    if chunks > 1:
        words = min(words, 64)  # both operands stream anyway, and a short chunk starts sooner
        chunks = ceil_div(depth, words * per_word)
    steps = ceil_div(depth, per_word) if dtype is DType.INT8 else depth
    shares = (groups * row_panels / geometry.row_words, groups * col_panels / geometry.col_words)
    fill = ceil_div(depth, per_word) * max(*shares, 2 / geometry.row_words, 2 / geometry.col_words)
    tile = max(steps, geometry.rows + geometry.cols, store_cycles(result, epilogue, geometry))

    def loaders(forms: Forms, banks: int, lines: int, capacity: int) -> list[Loader]:
        return [
            cheapest_loader(forms, geometry, banks, panels, min(lines, panels * banks), min(depth, words * per_word))
            for panels in PANELS
            if panels == 1 or (chunks == 1 and lines > banks * panels // 2 and 2 * panels * words <= capacity)
        ]

    col_loaders = loaders(col_forms, geometry.cols, cols, geometry.col_words)
    for row in loaders(row_forms, geometry.rows, rows, geometry.row_words):
        for col in col_loaders:
            ring = geometry.col_words // (words * col.panels)
            col_slots = ceil_div(col_panels, col.panels)
            for block in _block_sizes(col_slots, 1 if chunks > 1 else ring):
                if chunks > 1:
                    load = max(row.cycles, col.cycles, row.bus_cycles + col.bus_cycles)
                    cycles = groups * row_panels * col_panels * max(tile, chunks * load) + load
                else:
                    cycles = _resident_cycles(row, col, row_panels, col_panels, block, ring, tile, groups)
                yield Launch(
                    EngineOp.MATMUL,
                    row,
                    col,
                    result,
                    epilogue,
                    rows,
                    cols,
                    depth,
                    chunk=words * per_word,
                    block=block * col.panels * geometry.cols,
                    cycles=cycles + START_CYCLES,
                    fill=fill,
                )


def _block_sizes(slots: int, ring: int) -> set[int]:
    """Sizes, in slots, that cut the columns evenly."""
    most = min(slots, ring, 128)
    wanted = {most, most - 1, most * 3 // 4, ring // 2, most // 2, most // 4, most // 8}
    return {ceil_div(slots, ceil_div(slots, size)) for size in wanted if 0 < size <= most}


def _resident_cycles(
    row: Loader, col: Loader, row_panels: int, col_panels: int, block: int, ring: int, tile: float, groups: int
) -> float:
    """A block of column slots stays on chip while the rows stream past it."""
    row_slots, col_slots = row_panels / min(row.panels, row_panels), col_panels / min(col.panels, col_panels)
    row_load, col_load = max(row.cycles, row.bus_cycles), max(col.cycles, col.bus_cycles)
    passes = groups * ceil_div(ceil_div(col_panels, col.panels), block)
    busy = (
        groups * row_panels * col_panels * tile,
        passes * row_slots * row.cycles,
        groups * col_slots * col.cycles,
        passes * row_slots * row.bus_cycles + groups * col_slots * col.bus_cycles,
    )
    # The first row panel waits for each slot of its block that could not be loaded ahead.
    wait = max(0, col_load + row.bus_cycles / block - col.panels * tile)
    late_slots = block + (passes - 1) * max(0, 2 * block - ring - 1)
    # Of two plans with one bottleneck, the one that leaves more slack elsewhere rides out bursts better.
    return max(busy) + sum(busy[1:]) / 200 + late_slots * wait + row_load + col_load

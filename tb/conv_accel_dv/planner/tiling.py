"""Cuts a matrix product into slots and blocks that fit the buffers, in each way that may be the fastest."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from conv_accel_dv.configs import SUM_SLOTS, Geometry
from conv_accel_dv.cycles.rough import fullness, rough_store
from conv_accel_dv.driver.launch import EngineOp, Epilogue, Launch, Loader
from conv_accel_dv.driver.nests import Access, fitted
from conv_accel_dv.driver.views import WORD_BYTES, ceil_div

from .loading import LONGEST_CHUNK, PANELS, Forms, cheapest_loader, forms_of

_CHUNK_WORDS = 64  # short, so that the first tile starts soon
_CHUNKED_RINGS = (2, 8)  # slots of the smaller buffer
_SHORT_RINGS = (5, 12)  # slots of the row buffer
_MOST_BLOCK_SLOTS = 128
_ROUND_BLOCK_SLOTS = (1, 2, 4, 8, 16, 32, 64)


class Product(NamedTuple):
    """Describes a matrix product.

    The lines of `by_pixel` go with the result's pixels, and those of `by_channel` with its channels.
    """

    by_pixel: Access
    by_channel: Access
    depth: int
    result: Access
    skip: int = 0  # the taps, if a line has those of one channel together and is summed tap by tap


def matmul_launches(product: Product, epilogue: Epilogue, geometry: Geometry, is_thorough: bool) -> Iterator[Launch]:
    """Yield a product's launches, with each operand as the rows. There are none if it does not fit the walkers.

    Unless it `is_thorough`, it yields only a few that are likely to be good.
    """
    by_pixel = forms_of(product.by_pixel)
    by_channel = forms_of(product.by_channel)
    result = fitted(product.result)
    if not (by_pixel and by_channel and result):
        return
    element = by_pixel.merged.view.dtype.size
    line_words = ceil_div(product.depth * element, WORD_BYTES)
    room = min(geometry.row_words, geometry.col_words, LONGEST_CHUNK * element // WORD_BYTES)
    slot_sizes = _slot_sizes(line_words, room, may_cut=not product.skip)
    roomy_factors = []
    if not is_thorough:
        slot_sizes = slot_sizes[:1] if 2 * line_words <= room else slot_sizes[-1:]
    elif epilogue.channel_arrays or epilogue.reads_prior:  # the store reads too, and the loaders may starve it
        roomy_factors = [geometry.row_words // slots // line_words for slots in _SHORT_RINGS]

    for rows, cols, is_swapped in ((by_pixel, by_channel, False), (by_channel, by_pixel, True)):
        target = result._replace(transposed=is_swapped)
        for slot_words in slot_sizes:
            for launch in _tilings(rows, cols, product, slot_words, target, epilogue, geometry, is_thorough):
                yield launch
                if roomy_factors and launch.col_operand and launch.row_operand.panels == launch.col_operand.panels == 1:
                    yield from with_roomy_slots(launch, roomy_factors, geometry)


def with_roomy_slots(launch: Launch, factors: Iterable[int], geometry: Geometry) -> Iterator[Launch]:
    """Yield the launch with slots that are larger than their lines, by each factor that fits.

    That makes the rings short, so that no loader races far ahead and starves another reader.
    """
    if launch.op is not EngineOp.MATMUL or launch.depth > launch.chunk or not _spares_the_bus(launch, geometry):
        return
    words = launch.chunk * launch.row_operand.access.view.dtype.size // WORD_BYTES
    largest = min(
        geometry.row_words // (words * launch.row_operand.panels),
        geometry.col_words // (words * launch.block // geometry.cols),
        LONGEST_CHUNK // launch.chunk,
    )
    for factor in factors:
        if 1 < factor <= largest:
            yield launch._replace(chunk=launch.chunk * factor)


def _slot_sizes(line_words: int, room: int, may_cut: bool) -> list[int]:
    """Return the words of a line that a slot may hold.

    A whole line is tried even if it fits only once, and chunks even if it fits well, since they start sooner.
    """
    sizes = [line_words] if line_words <= room else []
    is_long = 4 * line_words > room or line_words > 2 * _CHUNK_WORDS
    if may_cut and is_long:
        chunks = {min(max(1, room // slots), _CHUNK_WORDS) for slots in _CHUNKED_RINGS}
        sizes += sorted(words for words in chunks if words < line_words)
    return sizes


def _spares_the_bus(launch: Launch, geometry: Geometry) -> bool:
    """Return whether the bus has time to spare. Short rings let it idle now and then, which must be made up."""
    row = launch.row_operand
    col = launch.col_operand
    assert col
    row_loads = ceil_div(launch.rows, geometry.rows * row.panels) * ceil_div(launch.cols, launch.block)
    col_loads = ceil_div(launch.cols, geometry.cols * col.panels)
    busy = row_loads * row.traffic.bus_cycles + col_loads * col.traffic.bus_cycles
    return launch.groups * busy < launch.steps


def _tilings(
    row_forms: Forms,
    col_forms: Forms,
    product: Product,
    slot_words: int,
    result: Access,
    epilogue: Epilogue,
    geometry: Geometry,
    is_thorough: bool,
) -> Iterator[Launch]:
    """Yield the launches whose slots hold `slot_words` of each line."""
    dtype = row_forms.merged.view.dtype
    depth = product.depth
    per_word = WORD_BYTES // dtype.size
    line_words = ceil_div(depth, per_word)
    chunk = slot_words * per_word
    chunks = ceil_div(line_words, slot_words)
    groups = result.group.count
    rows = row_forms.merged.lines
    cols = col_forms.merged.lines
    row_panels = ceil_div(rows, geometry.rows)
    col_panels = ceil_div(cols, geometry.cols)
    tiles = groups * row_panels * col_panels
    tile_steps = depth if dtype.is_float else line_words
    work = tiles * max(tile_steps, rough_store(result, geometry).pieces)
    fill = line_words * groups * max(row_panels / geometry.row_words, col_panels / geometry.col_words)

    def loaders(forms: Forms, buffer_lines: int, buffer_words: int) -> Iterator[Loader]:
        lines = forms.merged.lines
        for panels in PANELS if is_thorough else PANELS[::2]:
            slot_lines = panels * buffer_lines
            fits_twice = 2 * panels * slot_words <= buffer_words
            has_sums = slot_words == line_words or panels <= SUM_SLOTS
            if panels == 1 or (fits_twice and has_sums and lines > slot_lines // 2):
                mean = fullness(lines, slot_lines) * fullness(depth, chunk)
                yield cheapest_loader(
                    forms, geometry, buffer_lines, panels, min(lines, slot_lines), min(depth, chunk), mean
                )

    row_loaders = loaders(row_forms, geometry.rows, geometry.row_words)
    col_loaders = loaders(col_forms, geometry.cols, geometry.col_words)
    for row, col in itertools.product(row_loaders, col_loaders):
        if chunks > 1 and row.panels * col.panels > SUM_SLOTS:
            continue
        row_slots = ceil_div(row_panels, row.panels)
        col_slots = ceil_div(col_panels, col.panels)
        slot_cols = geometry.cols * col.panels
        if chunks == 1:
            col_loads = groups * col_slots
            col_ring = geometry.col_words // (slot_words * col.panels)
            blocks = _block_sizes(col_slots, col_ring, geometry.ring_channels // slot_cols)
        else:  # the columns are loaded again for each row slot
            col_loads = groups * col_slots * row_slots * chunks
            blocks = [1]
        least_cycles = max(work + max(row.traffic.pieces, col.traffic.pieces), col_loads * col.traffic.pieces)
        for block_slots in blocks if is_thorough else blocks[:1]:
            row_loads = groups * row_slots * ceil_div(col_slots, block_slots) * chunks
            beats = row_loads * row.traffic.beats + col_loads * col.traffic.beats
            yield Launch(
                EngineOp.MATMUL,
                row,
                col,
                result,
                epilogue,
                rows,
                cols,
                depth,
                chunk,
                steps=tiles * tile_steps,
                cycles=max(least_cycles, row_loads * row.traffic.pieces, beats),
                fill=fill,
                block=block_slots * slot_cols,
                window=depth // product.skip if product.skip else 1,
                skip=product.skip,
            )


@lru_cache(maxsize=1024)
def _block_sizes(slots: int, ring: int, with_channels: int) -> Sequence[int]:
    """Return sizes, in slots, that cut the columns evenly. The channel ring has room for `with_channels` slots."""
    most = min(slots, ring, _MOST_BLOCK_SLOTS)
    wanted = {most, most - 1, most * 3 // 4, ring // 2, with_channels, *_ROUND_BLOCK_SLOTS}
    return sorted({ceil_div(slots, ceil_div(slots, size)) for size in wanted if 0 < size <= most}, reverse=True)

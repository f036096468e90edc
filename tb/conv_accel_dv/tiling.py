"""Cuts a matrix product into slots and blocks that fit the buffers, in each way that may be the fastest."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import product as pairs
from typing import NamedTuple

from .configs import Geometry
from .launch import EngineOp, Epilogue, Launch
from .loading import Forms, Loader, cheapest_loader, forms_of, fullness, rough_store
from .nests import Access, ceil_div, fitted
from .views import WORD_BYTES

PANELS = (1, 2, 4, 8)
_CHUNK_WORDS = 64  # short, so that the first tile starts soon
_SHORT_RINGS = (5, 12)  # slots of the row buffer
LONGEST_CHUNK = 0xFFFF  # elements
_MOST_SLOTS = 128  # of a block


class Product(NamedTuple):
    """The lines of `by_pixel` go with the result's pixels, and those of `by_channel` with its channels."""

    by_pixel: Access
    by_channel: Access
    depth: int
    result: Access
    skip: int = 0  # the taps, if a line has those of one channel together and is summed tap by tap


def matmul_launches(product: Product, epilogue: Epilogue, geometry: Geometry) -> Iterator[Launch]:
    """With each operand as the rows; none if the nests do not fit the walkers."""
    by_pixel, by_channel, result = forms_of(product.by_pixel), forms_of(product.by_channel), fitted(product.result)
    if not (by_pixel and by_channel and result):
        return
    line = ceil_div(product.depth * by_pixel.merged.view.dtype.size, WORD_BYTES)
    room = min(geometry.row_words, geometry.col_words, LONGEST_CHUNK * by_pixel.merged.view.dtype.size // WORD_BYTES)
    # A whole line is tried even if it fits only once, and chunks even if it fits well: they start sooner.
    chunks = set() if product.skip else {min(max(1, room // slots), _CHUNK_WORDS) for slots in (2, 8)}
    is_long = 4 * line > min(room, 8 * _CHUNK_WORDS)
    slot_sizes = [line] * (line <= room) + sorted(words for words in chunks if words < line and is_long)
    store_reads = epilogue.channel_arrays or epilogue.reads_prior
    roomy = [geometry.row_words // slots // line for slots in _SHORT_RINGS if store_reads]
    for rows, cols, swapped in ((by_pixel, by_channel, False), (by_channel, by_pixel, True)):
        for words in slot_sizes:
            for launch in _tilings(rows, cols, product, words, result._replace(transposed=swapped), epilogue, geometry):
                yield launch
                if roomy and launch.col_operand and launch.row_operand.panels == launch.col_operand.panels == 1:
                    yield from with_roomy_slots(launch, roomy, geometry)


def with_roomy_slots(launch: Launch, factors: Iterable[int], geometry: Geometry) -> Iterator[Launch]:
    """Slots larger than their lines make short rings, so that no loader races far ahead and starves another reader."""
    if launch.op is EngineOp.MATMUL and launch.depth <= launch.chunk and _spares_the_bus(launch, geometry):
        words = launch.chunk * launch.row_operand.access.view.dtype.size // WORD_BYTES
        most = min(
            geometry.row_words // (words * launch.row_operand.panels),
            geometry.col_words // (words * launch.block // geometry.cols),
            LONGEST_CHUNK // launch.chunk,
        )
        yield from (launch._replace(chunk=launch.chunk * factor) for factor in factors if 1 < factor <= most)


def _spares_the_bus(launch: Launch, geometry: Geometry) -> bool:
    """Short rings let the bus idle now and then, which a launch that needs all of it cannot make up."""
    row, col = launch.row_operand, launch.col_operand
    assert col
    row_loads = ceil_div(launch.rows, geometry.rows * row.panels) * ceil_div(launch.cols, launch.block)
    col_loads = ceil_div(launch.cols, geometry.cols * col.panels)
    busy = row_loads * row.traffic.bus_cycles + col_loads * col.traffic.bus_cycles
    return launch.result.group.count * busy < launch.steps


def _tilings(
    row_forms: Forms,
    col_forms: Forms,
    product: Product,
    words: int,
    result: Access,
    epilogue: Epilogue,
    geometry: Geometry,
) -> Iterator[Launch]:
    """Launches whose slots hold `words` of each line."""
    dtype, depth = row_forms.merged.view.dtype, product.depth
    per_word = WORD_BYTES // dtype.size
    line, chunk = ceil_div(depth, per_word), words * per_word
    rows, cols, groups = row_forms.merged.lines, col_forms.merged.lines, result.group.count
    row_panels, col_panels = ceil_div(rows, geometry.rows), ceil_div(cols, geometry.cols)
    fill = line * groups * max(row_panels / geometry.row_words, col_panels / geometry.col_words)
    tiles, steps = groups * row_panels * col_panels, depth if dtype.is_float else line
    busy = tiles * max(steps, rough_store(result, geometry).pieces)

    def loaders(forms: Forms, banks: int, lines: int, capacity: int) -> Iterator[Loader]:
        for panels in PANELS:
            fits = (words == line or panels <= geometry.sum_slots) and 2 * panels * words <= capacity
            if panels == 1 or (fits and lines > banks * panels // 2):
                share = fullness(lines, panels * banks) * fullness(depth, chunk)
                slot = min(lines, panels * banks), min(depth, chunk)
                yield cheapest_loader(forms, geometry, banks, panels, *slot, share)

    row_loaders, chunks = loaders(row_forms, geometry.rows, rows, geometry.row_words), ceil_div(line, words)
    for row, col in pairs(row_loaders, loaders(col_forms, geometry.cols, cols, geometry.col_words)):
        if chunks > 1 and row.panels * col.panels > geometry.sum_slots:
            continue
        row_slots, col_slots = ceil_div(row_panels, row.panels), ceil_div(col_panels, col.panels)
        ring, slot_lines = geometry.col_words // (words * col.panels), geometry.cols * col.panels
        col_loads = groups * col_slots * (row_slots * chunks if chunks > 1 else 1)
        floor = max(busy + max(row.traffic.pieces, col.traffic.pieces), col_loads * col.traffic.pieces)
        for block in _block_sizes(col_slots, ring, geometry.ring_channels // slot_lines) if chunks == 1 else (1,):
            row_loads = groups * row_slots * ceil_div(col_slots, block) * chunks
            beats = row_loads * row.traffic.beats + col_loads * col.traffic.beats
            shape = (rows, cols, depth, chunk, tiles * steps, max(floor, row_loads * row.traffic.pieces, beats), fill)
            launch = Launch(EngineOp.MATMUL, row, col, result, epilogue, *shape, block=block * slot_lines)
            yield launch._replace(skip=product.skip, window=depth // product.skip) if product.skip else launch


@lru_cache(maxsize=1024)
def _block_sizes(slots: int, ring: int, with_channels: int) -> Sequence[int]:
    """Sizes, in slots, that cut the columns evenly. The channel ring has room for `with_channels` of them."""
    most = min(slots, ring, _MOST_SLOTS)
    wanted = {most, most - 1, most * 3 // 4, ring // 2, with_channels, *(1 << power for power in range(7))}
    return sorted({ceil_div(slots, ceil_div(slots, size)) for size in wanted if 0 < size <= most}, reverse=True)

"""Makes the launches that run on the pooling lanes, which do all that is no convolution."""

from collections.abc import Iterator
from itertools import product

from conv_accel_dv.configs import Geometry
from conv_accel_dv.cycles.rough import fullness
from conv_accel_dv.driver.launch import EngineOp, Epilogue, Launch
from conv_accel_dv.driver.nests import Access, fitted
from conv_accel_dv.driver.views import WORD_BYTES, ceil_div

from .loading import LONGEST_CHUNK, PANELS, cheapest_loader, forms_of

_SHORT_CHUNKS = (128, 512)  # elements; the first tile starts sooner


def lane_launches(
    op: EngineOp,
    source: Access,
    beside: Access | None,
    target: Access,
    epilogue: Epilogue,
    geometry: Geometry,
    interleave: int = 1,
) -> Iterator[Launch]:
    """Yield a launch for each size of slot. There are none if the interleaved windows do not fit in one.

    Args:
        op: What the lanes do.
        source: The row operand. Each of its lines is reduced to a line of `target`.
        beside: The column operand, whose lines go with those of `source`: an addend, a mask, or counts.
        target: The result.
        epilogue: What becomes of each reduced value.
        geometry: The device's parameters.
        interleave: How many windows lie in a line element by element.
    """
    row_forms = forms_of(source)
    col_forms = forms_of(beside) if beside else None
    result = fitted(target)
    assert row_forms and result and bool(col_forms) == bool(beside)
    rows = source.lines
    cols = target.depth
    depth = source.depth
    row_panels = ceil_div(rows, geometry.rows)
    window = 1 if op is EngineOp.PACK else depth // cols
    steps = row_panels * cols * window

    # A slot takes at most half of a buffer, so that the next can be loaded meanwhile. These are in elements.
    per_word = WORD_BYTES // source.view.dtype.size
    line_words = ceil_div(depth, per_word)
    room = min(geometry.row_words // 2, LONGEST_CHUNK // per_word) * per_word
    if beside:
        room = min(room, geometry.col_words // 2 * (WORD_BYTES // beside.view.dtype.size))
    longest = min(line_words, room // per_word) * per_word or room
    chunks = [interleave * window] if interleave > 1 else [longest, *(size for size in _SHORT_CHUNKS if size < longest)]

    for chunk, panels in product(chunks, PANELS):
        can_share_a_slot = chunk >= depth and not beside and panels // 2 < row_panels
        if chunk * panels > room or (panels > 1 and not can_share_a_slot):
            continue
        slot_lines = min(rows, panels * geometry.rows)
        slot_depth = min(chunk, depth)
        mean = fullness(rows, slot_lines) * fullness(depth, chunk)
        row = cheapest_loader(row_forms, geometry, geometry.rows, panels, slot_lines, slot_depth, mean)
        col = (
            cheapest_loader(col_forms, geometry, geometry.cols, 1, slot_lines, slot_depth, mean) if col_forms else None
        )
        yield Launch(
            op,
            row,
            col,
            result,
            epilogue,
            rows,
            cols,
            depth,
            chunk,
            steps=steps,
            cycles=steps,
            fill=row_panels * line_words / geometry.row_words,
            window=window,
            interleave=interleave,
        )

"""The launches that run on the pooling lanes, and the two simplest: the transposer, and the sum of split-K parts."""

from collections.abc import Iterator, Mapping
from itertools import product

from convdv_golden import DType, Job, TensorSpec

from .configs import Geometry
from .estimate import Chooser
from .launch import Arithmetic, EngineOp, Epilogue, Launch
from .loading import cheapest_loader, forms_of, fullness
from .nests import Access, Loop, ceil_div, fitted, trips
from .sweeps import visit
from .tiling import LONGEST_CHUNK, PANELS
from .views import WORD_BYTES, View, view_of, whd

_SHORT_CHUNKS = (128, 512)  # elements; the first tile starts sooner


def transpose_launch(job: Job, addresses: Mapping[str, int], geometry: Geometry, choose: Chooser) -> Launch:
    element, (height, width) = job.dtype.size, job.size
    block, forward = WORD_BYTES // element, job.direction == "forward"
    outer, channels = (job.n, job.c) if job.vector == "c" else (job.c, job.n)
    blocks, plane = ceil_div(channels, block), height * width
    outer_stride, channel_stride = (job.c * plane * element, plane * element)[:: 1 if job.vector == "c" else -1]
    plain = View(addresses["x" if forward else "out"], job.dtype, outer_stride, channel_stride)
    packed = View(
        addresses["out" if forward else "x"], job.dtype, blocks * plane * WORD_BYTES, plane * WORD_BYTES, block
    )

    def by_pixel(view: View, count: int) -> Access:
        pixel = view.block * view.dtype.size
        pixels = (Loop(width, pixel), Loop(height, pixel * width), Loop(outer, view.outer_stride))
        return Access(view, pixels, (Loop(count, channels=1),))

    copies_bits = (job.alpha, job.beta) == (1, 0)
    epilogue = Epilogue() if copies_bits else Epilogue(Arithmetic.SCALE, job.dtype, job.alpha, job.beta, truncate=True)
    if not forward:
        op, source, result = EngineOp.COPY, by_pixel(packed, channels), by_pixel(plain, channels)
    elif copies_bits:
        words = packed._replace(dtype=DType.INT32, block=1)
        op, source, result = EngineOp.PACK, by_pixel(plain, channels), by_pixel(words, blocks)
    else:  # the unused lanes count as padding, so that nothing past the tensor is read
        lanes_loop = Loop(blocks * block, channels=1, axis=0, step=1)
        source = by_pixel(plain, channels)._replace(channels=(lanes_loop,), extent=(channels, 1, 1))
        op, result = EngineOp.COPY, by_pixel(packed, blocks * block)
    best = choose(lane_launches(op, source, None, result, epilogue, geometry), geometry)
    return best._replace(live_cols=channels, zero_tail=True)


def sum_launch(
    partial: TensorSpec, address: int, parts: int, target: View, epilogue: Epilogue, geometry: Geometry, choose: Chooser
) -> Launch:
    """Add the parts' sums in order, and run the epilogue once."""
    outer, channels, *size = partial.shape

    def whole(view: View, *inner: Loop) -> Access:
        view, loops = visit(view, [range(extent) for extent in whd(size, 1)])
        return Access(view, (*loops, Loop(outer, view.outer_stride)), (*inner, Loop(channels, channels=1)))

    source = whole(view_of(partial, address), Loop(parts, partial.nbytes))
    return choose(lane_launches(EngineOp.SUM, source, None, whole(target), epilogue, geometry), geometry)


def lane_launches(
    op: EngineOp,
    source: Access,
    beside: Access | None,
    target: Access,
    epilogue: Epilogue,
    geometry: Geometry,
    interleave: int = 1,
) -> Iterator[Launch]:
    """A launch for each size of slot; none if the interleaved windows do not fit in one."""
    forms, side_forms, result = forms_of(source), beside and forms_of(beside), fitted(target)
    assert forms and result and bool(side_forms) == bool(beside)
    rows, cols = source.lines, trips(target.pixels if target.transposed else target.channels)
    depth = trips(source.pixels if source.transposed else source.channels)
    per_word = WORD_BYTES // source.view.dtype.size
    window = 1 if op is EngineOp.PACK else depth // cols
    room = min(geometry.row_words // 2, LONGEST_CHUNK // per_word) * per_word
    if beside:
        room = min(room, geometry.col_words // 2 * (WORD_BYTES // beside.view.dtype.size))
    whole = min(ceil_div(depth, per_word), room // per_word) * per_word or room
    chunks = [interleave * window] if interleave > 1 else [whole, *(size for size in _SHORT_CHUNKS if size < whole)]
    row_panels = ceil_div(rows, geometry.rows)

    for chunk, panels in product(chunks, PANELS):
        can_share = chunk >= depth and not beside and panels // 2 < row_panels
        if chunk * panels > room or (panels > 1 and not can_share):
            continue
        part = min(chunk, depth)
        lines = min(rows, panels * geometry.rows)
        share = fullness(rows, lines) * fullness(depth, chunk)
        row = cheapest_loader(forms, geometry, geometry.rows, panels, lines, part, share)
        col = cheapest_loader(side_forms, geometry, geometry.cols, 1, lines, part, share) if side_forms else None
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
            steps=row_panels * cols * window,
            cycles=row_panels * cols * window,
            fill=row_panels * ceil_div(depth, per_word) / geometry.row_words,
            window=window,
            interleave=interleave,
        )

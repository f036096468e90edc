"""Convolutions as matrix products. Where the arithmetic leaves a choice of loop order, each is tried."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain

from convdv_golden import DType, Job, Layout, Op, TensorSpec

from .configs import Geometry
from .estimate import Chooser
from .launch import Arithmetic, Epilogue, Launch
from .nests import Access, Loop, around_taps, trips
from .plan_depthwise import depthwise_launches
from .plan_lanes import sum_launch
from .plan_requant import requantising
from .sweeps import Sweeps, all_padding, backward_phases, forward_sweeps, is_unreached, positions, visit, windows
from .tiling import Product, matmul_launches
from .views import WORD_BYTES, View, view_of


def partial_sums(job: Job) -> TensorSpec | None:
    """One part's share of the workspace, if the job adds its parts in a launch of their own."""
    if job.split_k_mode != "parallel" or len(job.parts) == 1:
        return None
    return replace(job.result, name="workspace", dtype=_sum_dtype(job), layout=Layout.NCHW)


def conv_launches(job: Job, addresses: Mapping[str, int], geometry: Geometry, choose: Chooser) -> Iterator[Launch]:
    zeros = (job.x_zero, job.w_zero)
    first, second = (view_of(spec, addresses[spec.name], zero) for spec, zero in zip(job.operands, zeros, strict=True))
    result, partial, parts = view_of(job.result, addresses["out"]), partial_sums(job), job.parts
    arithmetic = Arithmetic.WRAP if job.out_dtype is DType.INT32 else Arithmetic.SCALE
    bias = addresses["bias"] if job.bias else None
    whole = Epilogue(arithmetic, _sum_dtype(job), job.alpha, job.beta, bias, job.relu)
    whole = requantising(job, addresses) if job.requant else whole

    for number, part in enumerate(parts):
        if partial:
            target, epilogue = view_of(partial, addresses["workspace"] + number * partial.nbytes), Epilogue()
        else:
            target, epilogue = result, whole._replace(relu=job.relu and part == parts[-1])
            if number:
                epilogue = epilogue._replace(beta=1, bias_address=None)
        products = _wgrad_products if job.op is Op.CONV_WGRAD else _window_products
        for sweeps in backward_phases(job) if job.op is Op.CONV_DGRAD else [forward_sweeps(job)]:
            choices = (
                launch
                for product in products(job, first, second, target, sweeps, part, geometry)
                for launch in matmul_launches(product, epilogue, geometry)
            )
            sliding = depthwise_launches(job, (first, second, target), sweeps, epilogue, geometry)
            yield choose(chain(choices, sliding), geometry)
    if partial:
        yield sum_launch(partial, addresses["workspace"], len(parts), result, whole, geometry, choose)


def _sum_dtype(job: Job) -> DType:
    return DType.FLOAT32 if job.dtype.is_float else DType.INT32


def _channel_cuts(job: Job, count: int, taps: int) -> set[int]:
    """All channels inside the taps, as in NHWC; none, as in NCHW; or a word of them, as in VECT_C."""
    word = WORD_BYTES // job.dtype.size
    return {count} if taps == 1 else {count, 1, word if count % word == 0 else 1}


def _window_products(
    job: Job, source: View, weights: View, target: View, sweeps: Sweeps, part: range, geometry: Geometry
) -> Iterator[Product]:
    """fprop and dgrad: a line for each result position, by a line for each result channel."""
    forward = job.op is Op.CONV_FPROP
    group_c, group_k = job.c // job.groups, job.k // job.groups
    reduced, kept = (group_c, group_k) if forward else (group_k, group_c)
    if is_unreached(sweeps):
        result = positions(target, sweeps, job.n, job.c)
        yield Product(all_padding(source, trips(result.pixels), 1), all_padding(weights, job.c, 1), 1, result)
        return

    patches = windows(source, sweeps, job.n)
    weights, taps = visit(weights, [sweep.taps for sweep in sweeps])
    row = weights.outer_stride

    def product(together: int, inside: int, filters: Access) -> Product:
        passes, count = job.groups // together, together * len(part)
        return Product(
            patches._replace(
                channels=around_taps(patches.channels, inside, count, channels=1),
                group=Loop(passes, channels=together * reduced),
                first_channel=part.start,
            ),
            filters._replace(group=Loop(passes, together * group_k * row)),
            count * trips(taps),
            positions(target, sweeps, job.n, together * kept)._replace(group=Loop(passes, channels=together * kept)),
        )

    cuts = _channel_cuts(job, len(part), trips(taps))
    if job.dtype.is_float:  # their order is fixed, but the feed can find it in a line that was loaded as NCHW has it
        cuts &= {len(part), 1}
    for inside in sorted(cuts, reverse=job.dtype.is_float):
        if forward:
            depth = around_taps(taps, inside, len(part), channels=1)
            filters = Access(weights, (Loop(kept, row),), depth, first_channel=part.start)
        else:
            depth = around_taps(taps, inside, len(part), stride=row)
            first_row = weights._replace(base=weights.base + part.start * row)
            filters = Access(first_row, depth, (Loop(kept, channels=1),), transposed=True)
        yield product(1, inside, filters)._replace(skip=trips(taps) if job.dtype.is_float and inside < len(part) else 0)

    # Narrow groups go several to a pass, as a block-diagonal filter: a coordinate counts the line's group up and
    # the depth's group down, so all but the diagonal is padding.
    divisors = [size for size in range(2, geometry.cols // kept + 1) if job.groups % size == 0]
    for together in divisors[-2:] if len(part) == reduced else ():
        axis = 0 if group_k == 1 else 1
        by_k = (Loop(group_k, row), Loop(together, group_k * row, axis=axis, step=1))
        by_c = (Loop(group_c, channels=1), Loop(together, axis=axis, step=-1))
        if forward:
            filters = Access(weights, by_k, (*by_c, *taps))
        else:
            filters = Access(weights, (*by_k, *taps), by_c, transposed=True)
        yield product(together, together * reduced, filters)


def _wgrad_products(
    job: Job, dy: View, x: View, target: View, sweeps: Sweeps, part: range, geometry: Geometry
) -> Iterator[Product]:
    """A line for each filter, by a line for each of its elements, reduced over the output positions."""
    group_c, group_k = job.c // job.groups, job.k // job.groups
    gradients = positions(dy, sweeps, job.n, group_k)._replace(
        group=Loop(job.groups, channels=group_k), first_pixel=part.start, transposed=True
    )
    patches = windows(x, sweeps, job.n)._replace(
        group=Loop(job.groups, channels=group_c), first_pixel=part.start, transposed=True
    )
    target, taps = visit(target, [sweep.taps for sweep in sweeps])
    for inside in sorted(_channel_cuts(job, group_c, trips(taps))):
        result = Access(
            target,
            (Loop(group_k, target.outer_stride),),
            around_taps(taps, inside, group_c, channels=1),
            group=Loop(job.groups, group_k * target.outer_stride),
        )
        elements = around_taps(patches.channels, inside, group_c, channels=1)
        yield Product(gradients, patches._replace(channels=elements), len(part), result)

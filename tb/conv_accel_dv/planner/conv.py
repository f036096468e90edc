"""Plans convolutions as matrix products. Where the arithmetic leaves a choice of loop order, each is tried."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from conv_accel_dv.configs import Geometry
from conv_accel_dv.driver.launch import EngineOp, Epilogue, Launch
from conv_accel_dv.driver.nests import Access, Loop, around_taps, trips
from conv_accel_dv.driver.views import WORD_BYTES, View, view_of
from convdv_golden import ConvJob, Job, Layout, Op, TensorSpec

from .choice import Chooser
from .depthwise import depthwise_launch
from .lanes import lane_launches
from .requant import weighted_epilogue
from .sweeps import (
    Sweeps,
    all_padding,
    backward_phases,
    filter_taps,
    forward_sweeps,
    is_unreached,
    positions,
    whole_tensor,
    windows,
)
from .tiling import Product, matmul_launches

_DIAGONALS_TRIED = 2  # the largest numbers of groups that can share a pass


def partial_sums(job: Job) -> list[TensorSpec]:
    """Return the tensors that lie in the workspace, one after another: a sum for each part of a parallel split-K."""
    if not isinstance(job, ConvJob) or job.split_k_mode != "parallel" or len(job.parts) == 1:
        return []
    return [replace(job.result, name="workspace", dtype=job.dtype.sum_type, layout=Layout.NCHW)] * len(job.parts)


def conv_launches(job: ConvJob, addresses: Mapping[str, int], geometry: Geometry, choose: Chooser) -> Iterator[Launch]:
    """Yield a launch for each part of the sum and each stride phase, and one more if the parts must be added up."""
    zeros = (job.x_zero, job.w_zero)
    first, second = (view_of(spec, addresses[spec.name], zero) for spec, zero in zip(job.operands, zeros, strict=True))
    result = view_of(job.result, addresses["out"])
    partials = partial_sums(job)
    whole_epilogue = weighted_epilogue(job, addresses)
    parts = job.parts

    def choices(part: range, sweeps: Sweeps, target: View, epilogue: Epilogue) -> Iterator[Launch]:
        if job.op is Op.CONV_WGRAD:
            products = _wgrad_products(job, first, second, target, sweeps, part)
        else:
            products = _window_products(job, first, second, target, sweeps, part, geometry)
        for product in products:
            yield from matmul_launches(product, epilogue, geometry, choose.is_thorough)
        if sliding := depthwise_launch(job, first, second, target, sweeps, epilogue, geometry):
            yield sliding

    for number, part in enumerate(parts):
        if partials:
            target = view_of(partials[number], addresses["workspace"] + number * partials[number].nbytes)
            epilogue = Epilogue()
        else:
            target = result
            epilogue = whole_epilogue._replace(relu=job.relu and part == parts[-1])
            if number:  # it adds to what the parts before it have left
                epilogue = epilogue._replace(beta=1, bias_address=None)
        phases = backward_phases(job) if job.op is Op.CONV_DGRAD else [forward_sweeps(job)]
        for sweeps in phases:
            yield choose(choices(part, sweeps, target, epilogue), geometry)
    if partials:
        yield choose(_sum_launches(partials, addresses["workspace"], result, whole_epilogue, geometry), geometry)


def _sum_launches(
    partials: list[TensorSpec], address: int, target: View, epilogue: Epilogue, geometry: Geometry
) -> Iterator[Launch]:
    """Yield the ways to add the parts' sums in order, and run the epilogue once."""
    first = partials[0]
    outer, channels, *size = first.shape
    source = whole_tensor(view_of(first, address), size, outer, channels)
    source = source._replace(channels=(Loop(len(partials), first.nbytes), *source.channels))
    return lane_launches(EngineOp.SUM, source, None, whole_tensor(target, size, outer, channels), epilogue, geometry)


def _channel_cuts(job: ConvJob, channels: int, taps: int) -> set[int]:
    """Return how many channels may go inside the taps' loops: all as in NHWC, one as in NCHW, or a word of them."""
    if taps == 1:
        return {channels}
    per_word = WORD_BYTES // job.dtype.size
    return {channels, 1, per_word} if channels % per_word == 0 else {channels, 1}


def _window_products(
    job: ConvJob, source: View, weights: View, target: View, sweeps: Sweeps, part: range, geometry: Geometry
) -> Iterator[Product]:
    """Yield the products for fprop or dgrad: a line for each result position, by one for each result channel."""
    if is_unreached(sweeps):
        result = positions(target, sweeps, job.n, job.c)
        yield Product(all_padding(source, result.lines, 1), all_padding(weights, job.c, 1), 1, result)
        return

    forward = job.op is Op.CONV_FPROP
    group_c = job.c // job.groups
    group_k = job.k // job.groups
    # The channels of a group that are summed over, and those that the result has.
    reduced, kept = (group_c, group_k) if forward else (group_k, group_c)
    patches = windows(source, sweeps, job.n)
    weights, taps = filter_taps(weights, sweeps)
    filter_bytes = weights.outer_stride

    def product(together: int, inside: int, filters: Access) -> Product:
        """Return the product that takes `together` groups in each pass, with `inside` channels inside the taps."""
        passes = job.groups // together
        channels = together * len(part)
        by_pixel = patches._replace(
            channels=around_taps(patches.channels, inside, channels, channels=1),
            group=Loop(passes, channels=together * reduced),
            first_channel=part.start,
        )
        by_channel = filters._replace(group=Loop(passes, together * group_k * filter_bytes))
        result = positions(target, sweeps, job.n, together * kept)
        result = result._replace(group=Loop(passes, channels=together * kept))
        return Product(by_pixel, by_channel, channels * trips(taps), result)

    cuts = _channel_cuts(job, len(part), trips(taps))
    if job.dtype.is_float:  # their order is fixed, but the feed can find it in a line that was loaded as NCHW has it
        cuts &= {len(part), 1}
    for inside in sorted(cuts, reverse=job.dtype.is_float):
        if forward:
            depth = around_taps(taps, inside, len(part), channels=1)
            filters = Access(weights, (Loop(kept, filter_bytes),), depth, first_channel=part.start)
        else:
            depth = around_taps(taps, inside, len(part), stride=filter_bytes)
            from_part = weights._replace(base=weights.base + part.start * filter_bytes)
            filters = Access(from_part, depth, (Loop(kept, channels=1),), transposed=True)
        is_out_of_order = job.dtype.is_float and inside < len(part)
        yield product(1, inside, filters)._replace(skip=trips(taps) if is_out_of_order else 0)

    if len(part) != reduced:
        return
    # Narrow groups go several to a pass, as a block-diagonal filter: a coordinate counts the line's group up and
    # the depth's group down, so all but the diagonal is padding.
    divisors = [size for size in range(2, geometry.cols // kept + 1) if job.groups % size == 0]
    for together in divisors[-_DIAGONALS_TRIED:]:
        axis = 0 if group_k == 1 else 1
        by_k = (Loop(group_k, filter_bytes), Loop(together, group_k * filter_bytes, axis=axis, step=1))
        by_c = (Loop(group_c, channels=1), Loop(together, axis=axis, step=-1))
        if forward:
            filters = Access(weights, by_k, (*by_c, *taps))
        else:
            filters = Access(weights, (*by_k, *taps), by_c, transposed=True)
        yield product(together, together * reduced, filters)


def _wgrad_products(job: ConvJob, dy: View, x: View, target: View, sweeps: Sweeps, part: range) -> Iterator[Product]:
    """Yield the products for wgrad: a line for each filter, by one for each of its elements, over the positions."""
    group_c = job.c // job.groups
    group_k = job.k // job.groups
    gradients = positions(dy, sweeps, job.n, group_k)._replace(
        group=Loop(job.groups, channels=group_k), first_pixel=part.start, transposed=True
    )
    patches = windows(x, sweeps, job.n)._replace(
        group=Loop(job.groups, channels=group_c), first_pixel=part.start, transposed=True
    )
    target, taps = filter_taps(target, sweeps)
    for inside in sorted(_channel_cuts(job, group_c, trips(taps))):
        result = Access(
            target,
            (Loop(group_k, target.outer_stride),),
            around_taps(taps, inside, group_c, channels=1),
            group=Loop(job.groups, group_k * target.outer_stride),
        )
        elements = around_taps(patches.channels, inside, group_c, channels=1)
        yield Product(gradients, patches._replace(channels=elements), len(part), result)

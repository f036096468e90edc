"""Chooses how a layer is lowered onto a device: of all the ways that its limits take, the quickest."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any

from convdv.device.base import Device, limits_of, refusal_of
from convdv.device.limits import SAME, Limit, listed
from convdv.device.values import allows, between, narrowed, on_axis
from convdv_golden import ConvJob, DType, Layer, MatmulJob, Op, job_keys

from .canonical import Pair, ProductJob, Shape, shape_of
from .digits import Digits
from .finishing import Requantiser, exact_requantisers, own_requantisers
from .plan import Lowering
from .rewrites import Refold, Rewindow, Rewrite
from .sizing import ANY_SIZE, JobKind, tiling_for

_MOST_JOBS = 1_000_000  # for one layer
_CYCLES_PER_JOB = 1000  # about what the bench's own work for a job costs
_RAW_BITS = 32
# A device may take any value of these, since they do not change what a job computes.
_FREE_KEYS = ("layout", "filter_layout", "out_layout", "x_transposed", "w_transposed", "shared_w", "mode", "bias")
_FREE_KEYS_OF_SUMS = ("split_k", "split_k_mode")
# A layer with any other key is not lowered, since the host would not honour it.
_KNOWN_KEYS = {
    *_FREE_KEYS,
    *("op", "n", "c", "k", "m", "batch", "size", "filter", "stride", "dilation", "pad", "pad_end", "groups"),
    *("dtype", "w_dtype", "out_dtype", "x_zero", "w_zero", "acc_bits", "alpha", "beta", "relu", "compare", "seed"),
    *("requant", "scale", "multiplier", "shift", "per_channel", "out_zero", "overflow", "clamp"),
}


def lowering_of(layer: Layer, device: Device) -> Lowering | None:
    """Return how the device can run a convolution or a product that it does not take whole, or None.

    The more of the layer the device does, the more of it is tested. So its requantiser goes before raw sums.
    """
    job = layer.job
    if not isinstance(job, ConvJob | MatmulJob) or job.op is Op.CONV_WGRAD or job_keys(job).keys() - _KNOWN_KEYS:
        return None
    if job.requant and not layer.settled_job:
        for requantisers in (own_requantisers(job, layer.constants, device), exact_requantisers(job, layer.constants)):
            ways = (way for requantiser in requantisers for way in _ways(job, device, requantiser))
            if lowering := _quickest(ways, device):
                return lowering
    return _with_raw_sums(job, device)


@cache
def _with_raw_sums(job: ProductJob, device: Device) -> Lowering | None:
    """Many layers of a model are alike, and this way does not depend on their constants."""
    return _quickest(_ways(job, device, None), device)


def _quickest(ways: Iterator[Lowering], device: Device) -> Lowering | None:
    def cycles(way: Lowering) -> float:
        return way.job_count * (device.estimate(way.tiling.job).cycles + _CYCLES_PER_JOB)

    for way in sorted((way for way in ways if way.job_count <= _MOST_JOBS), key=cycles):
        # The scales of some channel may be more than the device takes.
        if not (way.requantiser and any(refusal_of(device, job, arrays) for job, arrays in way.jobs())):
            return way
    return None


def _ways(job: ProductJob, device: Device, requantiser: Requantiser | None) -> Iterator[Lowering]:
    """Yield the best tiling for each of the device's limits, types and windows."""
    shape = shape_of(job)
    for limit, op in product(limits_of(device), (Op.CONV_FPROP, Op.MATMUL)):
        if op not in listed(limit, "op") or not (digits := _fewest_digits(job, limit)):
            continue
        x_digits, w_digits = digits
        if requantiser and (len(x_digits.weights) * len(w_digits.weights) > 1 or job.w_zero != w_digits.offset):
            continue  # the host would have to add to the sums before the device finishes them
        for keys, most_terms in _arithmetic(job, limit, op, digits, requantiser):
            own_arrays = list(requantiser.arrays) if requantiser else []
            one_filter = bool(requantiser and requantiser.keys_by_channel)
            can_group = shape.groups > 1 and ("batch" if op is Op.MATMUL else "groups") in limit
            groupings = [False, True] if can_group and not (one_filter or keys.get("shared_w")) else [False]
            for rewrites, grouped in product(_rewrites(shape, limit, op), groupings):
                kind = JobKind(limit, keys, own_arrays, most_terms, bool(requantiser), one_filter, grouped)
                if tiling := tiling_for(rewrites[-1].shape if rewrites else shape, kind, device):
                    yield Lowering(job, x_digits, w_digits, rewrites, tiling, requantiser)


def _fewest_digits(job: ProductJob, limit: Limit) -> tuple[Digits, Digits] | None:
    """Return the limit's types in which the operands take the fewest jobs, or None if it has none that serve."""
    if job.dtype.is_float:
        same = Digits(job.dtype, job.dtype)
        return (same, same) if job.dtype in listed(limit, "dtype") else None
    choices = []
    for dtype in (dtype for dtype in listed(limit, "dtype") if not dtype.is_float):
        w_dtypes = [dtype] if "w_dtype" not in limit else listed(limit, "w_dtype") or [dtype, job.w_dtype]
        choices += [(Digits(job.dtype, dtype), Digits(job.w_dtype, other)) for other in w_dtypes if not other.is_float]

    def rank(choice: tuple[Digits, Digits]) -> tuple[int, ...]:
        x_digits, w_digits = choice
        passes = len(x_digits.weights) * len(w_digits.weights)
        return passes, job.w_zero != w_digits.offset, x_digits.target.size + w_digits.target.size, not x_digits.fits

    return min(choices, key=rank, default=None)


def _arithmetic(
    job: ProductJob, limit: Limit, op: Op, digits: tuple[Digits, Digits], requantiser: Requantiser | None
) -> Iterator[tuple[dict[str, Any], float]]:
    """Yield a tile's keys but for its sizes, with how many products it may add up."""
    x_digits, w_digits = digits
    keys: dict[str, Any] = {"op": op, "dtype": x_digits.target, **_forced_keys(limit, op)}
    if job.dtype.is_float:
        yield keys | {"out_dtype": DType.FLOAT32}, math.inf
        return
    keys["w_dtype"] = w_digits.target
    widths = narrowed(range(2, 65), on_axis(limit.get("acc_bits", [_RAW_BITS]), -1))
    if not widths:
        return
    keys["acc_bits"] = (between(widths, low=job.acc_bits if requantiser else _RAW_BITS) or widths[-1:])[0]
    if requantiser:
        if job.bias or job.x_zero != x_digits.offset:
            keys["bias"] = True
        first_channel = {key: values[0].item() for key, values in requantiser.keys_by_channel.items()}
        yield keys | dict(requantiser.keys) | first_channel, math.inf
        return
    most_terms = ((1 << min(keys["acc_bits"], _RAW_BITS) - 1) - 1) // (x_digits.largest * w_digits.largest)
    yield keys, most_terms
    # A requantiser that is always on gives the sums too, with a scale of 1 and room for the result.
    if not allows(limit.get("requant"), "requant", None):
        for rule in [rule for rule in listed(limit, "requant") if rule != "float"][:1]:
            yield keys | {"requant": rule, "out_dtype": DType.INT32}, most_terms


def _forced_keys(limit: Limit, op: Op) -> dict[str, Any]:
    """Return a value for each key that does not change a tile's sums, where the limit lists values."""
    keys = {}
    for key in (*_FREE_KEYS, *_FREE_KEYS_OF_SUMS):
        if key in op.operation.keys and (values := listed(limit, key)):
            usual = op.operation.keys[key].default
            keys[key] = usual if usual in values else values[0]
    if op is Op.CONV_FPROP and not allows(limit.get("pad"), "pad", (0, 0)):
        pads = [on_axis(limit["pad"], axis) for axis in (-2, -1)]
        numbers = [[pad for pad in values if pad != SAME] if isinstance(values, Sequence) else [0] for values in pads]
        keys["pad"] = list(map(min, numbers)) if all(numbers) else SAME
    return keys


def _rewrites(shape: Shape, limit: Limit, op: Op) -> Iterator[list[Rewrite]]:
    """Yield the ways to give a convolution a window and an image that may suit the limit."""
    as_product = Rewindow(shape, (1, 1))
    pixels = shape.pixels
    if op is Op.MATMUL:
        yield [as_product, Refold(as_product.shape, (1, pixels))]
        return
    yield []
    side = math.isqrt(pixels - 1) + 1
    folds = [
        Refold(as_product.shape, out) for out in ((1, pixels), (pixels, 1), (1, 1), (math.ceil(pixels / side), side))
    ]
    for window in _filter_sizes(shape, limit):
        yield [Rewindow(shape, window)]
        for fold in folds:
            yield [as_product, fold, Rewindow(fold.shape, window)]


def _filter_sizes(shape: Shape, limit: Limit) -> list[Pair]:
    """Return some of the limit's filter sizes: the smallest, and those that come nearest to the layer's."""
    by_axis = []
    for axis in range(2):
        sizes = narrowed(ANY_SIZE[:255], on_axis(limit.get("filter"), axis - 2))
        wanted = math.ceil(shape.span[axis] / shape.stride[axis])
        by_axis.append([*sizes[:1], *between(sizes, low=wanted)[:1], *between(sizes, high=wanted)[-1:]])
    return list(dict.fromkeys(zip(*by_axis, strict=False)))

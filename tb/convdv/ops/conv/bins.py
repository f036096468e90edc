"""The coverage of convolutions. Crosses ignore what no valid job has, and not what a device lacks."""

from collections.abc import Iterator, Sequence

from convdv.core.coverpoints import Bin, Coverpoint, Cross
from convdv.coverage.common_bins import (
    DIMS,
    FLOAT_CORNER,
    LAYOUT,
    OUT_LAYOUT,
    TAIL,
    TILING,
    TYPE,
    by_key,
    of_job,
    with_keys,
)
from convdv.device.limits import Limit, listed
from convdv.ops.shared import quantised_bins as quantised
from convdv.ops.shared.weighted import bins as weighted
from convdv.ops.shared.weighted.bins import EPILOGUE, OUT_TYPE
from convdv.ops.shared.window_bins import DILATION, PADDING, STRIDE, window_coverpoints
from convdv.stimulus.kinds import CONVOLUTIONS
from convdv_golden import ConvJob, DType, Layout, Op


def _split(mode: str) -> Bin:
    def holds(job: ConvJob) -> bool:
        return len(job.parts) > 1 and job.split_k_mode == mode

    return of_job(ConvJob, holds, split_k=[2, 3], split_k_mode=mode)


def _is_depthwise(job: ConvJob) -> bool:
    return 1 < job.groups == job.c == job.k


def _multiplies_channels(job: ConvJob) -> bool:
    return 1 < job.groups == job.c < job.k


CONVOLUTION = Coverpoint("convolution", by_key("op", CONVOLUTIONS))
GRADIENT_TYPE = Coverpoint("gradient_type", {"e5m2_beside_e4m3": with_keys(dtype=DType.E4M3, dy_dtype=DType.E5M2)})
FILTER_LAYOUT = Coverpoint("filter_layout", by_key("filter_layout", Layout))
MODE = Coverpoint("mode", by_key("mode", ("cross", "conv")))
GROUPS = Coverpoint(
    "groups",
    {
        "one_group": with_keys(groups=1),
        "grouped": of_job(ConvJob, lambda job: 1 < job.groups < job.c, groups=[2, 3]),
        "depthwise": of_job(ConvJob, _is_depthwise, groups=[4, 8], channels_per_group=1, filters_per_group=1),
        "channel_multiplier": of_job(ConvJob, _multiplies_channels, groups=[2, 4], channels_per_group=1),
    },
)
SPLIT_K = Coverpoint("split_k", {mode: _split(mode) for mode in ("serial", "parallel")})
DGRAD_BIAS = Coverpoint(
    "dgrad_bias", {"bias": of_job(ConvJob, lambda job: job.op is Op.CONV_DGRAD and job.bias, bias=True)}
)


def _lacks_bias(op: str, out_dtype: str, epilogue: str) -> bool:
    return op != "conv_fprop" and epilogue in ("bias", "all_of_them")


def _is_wgrad(op: str, *others: str) -> bool:
    return op == "conv_wgrad"


COVERPOINTS = (
    *window_coverpoints(CONVOLUTION),
    *(GRADIENT_TYPE, FILTER_LAYOUT, MODE, GROUPS, SPLIT_K, DGRAD_BIAS),
    *weighted.COVERPOINTS,
)
CROSSES = (
    Cross("type_by_layout", CONVOLUTION, TYPE, LAYOUT),
    Cross("type_by_tiling", CONVOLUTION, TYPE, TILING),
    Cross("stride_by_padding", CONVOLUTION, STRIDE, PADDING),
    Cross("tail_by_layout", CONVOLUTION, LAYOUT, TAIL),
    Cross("dims_by_dilation", CONVOLUTION, DIMS, DILATION),
    Cross("out_layout", CONVOLUTION, LAYOUT, OUT_LAYOUT, ignore=_is_wgrad),
    Cross("conv_filter_layout", CONVOLUTION, LAYOUT, FILTER_LAYOUT),
    Cross("conv_mode", CONVOLUTION, MODE, STRIDE),
    Cross("conv_groups", CONVOLUTION, GROUPS, LAYOUT),
    Cross("conv_split_k", CONVOLUTION, SPLIT_K, TYPE),
    Cross("conv_out_type", CONVOLUTION, TYPE, OUT_TYPE, ignore=weighted.lacks_out_type),
    Cross("conv_gradient_type", CONVOLUTION, GRADIENT_TYPE, ignore=lambda op, _: op == "conv_fprop"),
    Cross("conv_epilogue", CONVOLUTION, OUT_TYPE, EPILOGUE, ignore=_lacks_bias),
    Cross("conv_float_corners", CONVOLUTION, OUT_TYPE, FLOAT_CORNER, ignore=weighted.lacks_corner),
)


def quantised_crosses(limits: Sequence[Limit]) -> Iterator[Cross]:
    """Yield the crosses of the quantised keys and types that the limits list. wgrad has none of them."""
    keys_by_kind = {str(op): () if _is_wgrad(op) else op.operation.keys.keys() for op in CONVOLUTIONS}
    yield from quantised.crosses_by_key(CONVOLUTION, weighted.OF_QUANTISED_KEYS, limits, keys_by_kind)
    if any("bias" in limit and Op.CONV_DGRAD in listed(limit, "op") for limit in limits):
        yield Cross("by_dgrad_bias", CONVOLUTION, DGRAD_BIAS, ignore=lambda op, _: op != "conv_dgrad")
    if "requant" in quantised.listed_keys(limits):
        yield Cross("requant_results", CONVOLUTION, quantised.RESULT, ignore=_is_wgrad)

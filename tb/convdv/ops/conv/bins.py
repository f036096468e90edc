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


def _has_whole_epilogue(job: ConvJob) -> bool:
    return job.alpha != 1 and job.beta != 0 and job.bias and job.relu


CONVOLUTION = Coverpoint("convolution", by_key("op", CONVOLUTIONS))
OUT_TYPE = Coverpoint("out_dtype", by_key("out_dtype", DType))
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
EPILOGUE = Coverpoint(
    "epilogue",
    {
        "plain": with_keys(alpha=1, beta=0, bias=False, relu=False),
        "alpha": of_job(ConvJob, lambda job: job.alpha != 1, alpha=2),
        "beta": of_job(ConvJob, lambda job: job.beta, beta=-1),
        "bias": with_keys(bias=True),
        "relu": with_keys(relu=True),
        "all_of_them": of_job(ConvJob, _has_whole_epilogue, alpha=2, beta=1, bias=True, relu=True),
    },
)
DGRAD_BIAS = Coverpoint(
    "dgrad_bias", {"bias": of_job(ConvJob, lambda job: job.op is Op.CONV_DGRAD and job.bias, bias=True)}
)
ACC_BITS = Coverpoint(
    "acc_bits",
    {
        "under_32": quantised.between("acc_bits", 2, 31),
        "32": quantised.between("acc_bits", 32, 32),
        "over_32": quantised.between("acc_bits", 33, 64),
    },
)
_OF_QUANTISED_KEYS = (*quantised.OF_REQUANTISED_SUMS, quantised.zero_point("w_zero"), ACC_BITS)


def _lacks_out_type(op: str, dtype: str, out_dtype: str) -> bool:
    if dtype == "int8":
        return out_dtype not in ("int32", "int8", "float32")
    return out_dtype in ("int32", "int8")


def _lacks_bias(op: str, out_dtype: str, epilogue: str) -> bool:
    return op != "conv_fprop" and epilogue in ("bias", "all_of_them")


def _lacks_corner(op: str, out_dtype: str, corner: str) -> bool:
    saturates = out_dtype in ("e4m3", "e5m2")
    return out_dtype in ("int8", "int32") or (saturates and corner == "infinity")


def _is_wgrad(op: str, *others: str) -> bool:
    return op == "conv_wgrad"


COVERPOINTS = (
    *window_coverpoints(CONVOLUTION),
    *(OUT_TYPE, GRADIENT_TYPE, FILTER_LAYOUT, MODE, GROUPS, SPLIT_K, EPILOGUE, DGRAD_BIAS),
    *_OF_QUANTISED_KEYS,
    *quantised.WIDTHS.values(),
    quantised.RESULT,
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
    Cross("conv_out_type", CONVOLUTION, TYPE, OUT_TYPE, ignore=_lacks_out_type),
    Cross("conv_gradient_type", CONVOLUTION, GRADIENT_TYPE, ignore=lambda op, _: op == "conv_fprop"),
    Cross("conv_epilogue", CONVOLUTION, OUT_TYPE, EPILOGUE, ignore=_lacks_bias),
    Cross("conv_float_corners", CONVOLUTION, OUT_TYPE, FLOAT_CORNER, ignore=_lacks_corner),
)


def quantised_crosses(limits: Sequence[Limit]) -> Iterator[Cross]:
    """Yield the crosses of the quantised keys and types that the limits list. wgrad has none of them."""
    keys_by_kind = {str(op): () if _is_wgrad(op) else op.operation.keys.keys() for op in CONVOLUTIONS}
    yield from quantised.crosses_by_key(CONVOLUTION, _OF_QUANTISED_KEYS, limits, keys_by_kind)
    if any("bias" in limit and Op.CONV_DGRAD in listed(limit, "op") for limit in limits):
        yield Cross("by_dgrad_bias", CONVOLUTION, DGRAD_BIAS, ignore=lambda op, _: op != "conv_dgrad")
    if "requant" in quantised.listed_keys(limits):
        yield Cross("requant_results", CONVOLUTION, quantised.RESULT, ignore=_is_wgrad)

"""The coverage of convolutions."""

from convdv.core.coverpoints import Bin, Coverpoint, Cross
from convdv_golden import DType, Layout

from .common import CONVOLUTION, FLOAT_CORNER, LAYOUT, STRIDE, TYPE, by_key, of_job, with_keys


def _split(mode: str) -> Bin:
    return of_job(lambda job: len(job.parts) > 1 and job.split_k_mode == mode, split_k=[2, 3], split_k_mode=mode)


OUT_TYPE = Coverpoint("out_dtype", by_key("out_dtype", DType))
GRADIENT_TYPE = Coverpoint("gradient_type", {"e5m2_beside_e4m3": with_keys(dtype=DType.E4M3, dy_dtype=DType.E5M2)})
FILTER_LAYOUT = Coverpoint("filter_layout", by_key("filter_layout", Layout))
MODE = Coverpoint("mode", by_key("mode", ("cross", "conv")))
GROUPS = Coverpoint(
    "groups",
    {
        "one_group": with_keys(groups=1),
        "grouped": of_job(lambda job: 1 < job.groups < job.c, groups=[2, 3]),
        "depthwise": of_job(
            lambda job: 1 < job.groups == job.c == job.k, groups=[4, 8], channels_per_group=1, filters_per_group=1
        ),
        "channel_multiplier": of_job(lambda job: 1 < job.groups == job.c < job.k, groups=[2, 4], channels_per_group=1),
    },
)
SPLIT_K = Coverpoint("split_k", {mode: _split(mode) for mode in ("serial", "parallel")})
EPILOGUE = Coverpoint(
    "epilogue",
    {
        "plain": with_keys(alpha=1, beta=0, bias=False, relu=False),
        "alpha": of_job(lambda job: job.alpha != 1, alpha=2),
        "beta": of_job(lambda job: job.beta, beta=-1),
        "bias": with_keys(bias=True),
        "relu": with_keys(relu=True),
        "all_of_them": of_job(
            lambda job: job.alpha != 1 and job.beta and job.bias and job.relu, alpha=2, beta=1, bias=True, relu=True
        ),
    },
)


def _lacks_out_type(_: str, dtype: str, out: str) -> bool:
    return out not in (("int32", "int8", "float32") if dtype == "int8" else TYPE.bins.keys() - {"int8"})


def _lacks_bias(op: str, _: str, epilogue: str) -> bool:
    return op != "conv_fprop" and epilogue in ("bias", "all_of_them")


def _lacks_corner(_: str, out: str, corner: str) -> bool:
    saturates = out in ("e4m3", "e5m2")
    return out in ("int8", "int32") or (saturates and corner == "infinity")


CROSSES = (
    Cross("conv_filter_layout", CONVOLUTION, LAYOUT, FILTER_LAYOUT),
    Cross("conv_mode", CONVOLUTION, MODE, STRIDE),
    Cross("conv_groups", CONVOLUTION, GROUPS, LAYOUT),
    Cross("conv_split_k", CONVOLUTION, SPLIT_K, TYPE),
    Cross("conv_out_type", CONVOLUTION, TYPE, OUT_TYPE, ignore=_lacks_out_type),
    Cross("conv_gradient_type", CONVOLUTION, GRADIENT_TYPE, ignore=lambda op, _: op == "conv_fprop"),
    Cross("conv_epilogue", CONVOLUTION, OUT_TYPE, EPILOGUE, ignore=_lacks_bias),
    Cross("conv_float_corners", CONVOLUTION, OUT_TYPE, FLOAT_CORNER, ignore=_lacks_corner),
)

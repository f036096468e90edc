"""The coverpoints that several operations share, and their crosses."""

from collections.abc import Callable, Iterable
from typing import Any

import ml_dtypes
import numpy as np

from convdv.core.coverpoints import Bin, Coverpoint, Cross, Sample
from convdv_golden import DType, Job, Layout, Op

_FORMATS = {
    DType.E4M3: ml_dtypes.float8_e4m3fn,
    DType.E5M2: ml_dtypes.float8_e5m2,
    DType.FLOAT16: np.float16,
    DType.BFLOAT16: ml_dtypes.bfloat16,
    DType.FLOAT32: np.float32,
}


def with_keys(**keys: Any) -> Bin:
    return Bin(
        lambda sample: all(getattr(sample.job, name) == value for name, value in keys.items()), keys, is_exact=True
    )


def by_key(name: str, values: Iterable[Any]) -> dict[str, Bin]:
    return {str(value): with_keys(**{name: value}) for value in values}


def of_job(holds: Callable[[Job], Any], **aim: Any) -> Bin:
    return Bin(lambda sample: holds(sample.job), aim)


def _results(holds: Callable[[Any, Any], Any], data: str) -> Bin:
    def among_outputs(sample: Sample) -> bool:
        native = _FORMATS.get(sample.job.out_dtype)
        return bool(native and holds(sample.outputs["out"], ml_dtypes.finfo(native)).any())  # type: ignore[no-untyped-call]

    def takes_and_gives_floats(sample: Sample) -> bool:
        return sample.job.out_dtype.is_float and bool(sample.job.dtype.is_float or sample.job.beta or sample.job.bias)

    return Bin(among_outputs, {"data": data}, takes_and_gives_floats)


def _spans(job: Job) -> list[int]:
    return [(taps - 1) * dilation + 1 for taps, dilation in zip(job.filter, job.dilation, strict=True)]


def _exceeds_span(values: tuple[int, ...], job: Job) -> bool:
    return any(value > span for value, span in zip(values, _spans(job), strict=True))


CONVOLUTION = Coverpoint("convolution", by_key("op", (Op.CONV_FPROP, Op.CONV_DGRAD, Op.CONV_WGRAD)))
POOLING = Coverpoint(
    "pooling",
    {f"{op}_{pool}": with_keys(op=op, pool=pool) for op in (Op.POOL_FWD, Op.POOL_BWD) for pool in ("max", "avg")},
)
TRANSPOSE = Coverpoint(
    "transpose",
    {
        f"{name}_{vector}": with_keys(op=Op.TRANSPOSE, direction=direction, vector=vector)
        for name, direction in (("pack", "forward"), ("unpack", "backward"))
        for vector in "cn"
    },
)
WINDOWED = Coverpoint("windowed", CONVOLUTION.bins | POOLING.bins)
OPERATION = Coverpoint("operation", WINDOWED.bins | TRANSPOSE.bins)

TYPE = Coverpoint("dtype", by_key("dtype", [dtype for dtype in DType if dtype is not DType.INT32]))
LAYOUT = Coverpoint("layout", by_key("layout", Layout))
OUT_LAYOUT = Coverpoint("out_layout", by_key("out_layout", Layout))
DIMS = Coverpoint(
    "dims", {"2d": of_job(lambda job: len(job.size) == 2, dims=2), "3d": of_job(lambda job: len(job.size) == 3, dims=3)}
)
STRIDE = Coverpoint(
    "stride",
    {
        "stride_1": of_job(lambda job: max(job.stride) == 1, stride=1),
        "strided": of_job(lambda job: max(job.stride) > 1 and not _exceeds_span(job.stride, job), stride=2, filter=3),
        "stride_past_filter": of_job(lambda job: _exceeds_span(job.stride, job), stride=[3, 5], filter=2, dilation=1),
    },
)
DILATION = Coverpoint(
    "dilation",
    {
        "dense": of_job(lambda job: _spans(job) == list(job.filter), dilation=1),
        "dilated": of_job(lambda job: _spans(job) != list(job.filter), dilation=2),
    },
)
PADDING = Coverpoint(
    "padding",
    {
        "no_padding": of_job(lambda job: not any(job.pad + job.pad_end), pad=0, pad_end=0),
        "even_padding": of_job(lambda job: any(job.pad) and job.pad == job.pad_end, pad=1, pad_end=1),
        "uneven_padding": of_job(lambda job: job.pad != job.pad_end and min(job.pad_end) >= 0, pad=1, pad_end=0),
        "cropped": of_job(lambda job: min(job.pad_end) < 0, pad_end=-1),
        "padding_past_filter": of_job(lambda job: _exceeds_span(job.pad, job), pad=[4, 5]),
    },
)
TAIL = Coverpoint(
    "tail",
    {
        "whole_words": of_job(lambda job: job.c % 4 == 0, c=[4, 8, 12]),
        "tail": of_job(lambda job: job.c % 4, c=[1, 3, 5, 9]),
    },
)
# By the device's estimate of the job, and not by what the RTL did.
TILING = Coverpoint(
    "tiling",
    {
        "one_tile": Bin(lambda sample: sample.metrics["fill"] <= 1),
        "several_tiles": Bin(
            lambda sample: sample.metrics["fill"] > 1, may_hold=lambda sample: sample.metrics["fill"] > 0
        ),
    },
)
FLOAT_CORNER = Coverpoint(
    "float_corner",
    {
        "nan": _results(lambda y, info: np.isnan(y), "special"),
        "infinity": _results(lambda y, info: np.isinf(y), "special"),
        "subnormal": _results(lambda y, info: (y != 0) & (np.abs(y) < float(info.smallest_normal)), "subnormal"),
        "top_binade": _results(lambda y, info: np.isfinite(y) & (np.abs(y) > float(info.max) / 2), "extreme"),
        "negative_zero": _results(lambda y, info: (y == 0) & np.signbit(y), "subnormal"),
    },
)


def _lacks_type(op: str, dtype: str, _: str) -> bool:
    return (op.startswith("pool_bwd") and dtype == "int8") or (op in TRANSPOSE.bins and dtype == "float32")


CROSSES = (
    Cross("type_by_layout", WINDOWED, TYPE, LAYOUT, ignore=_lacks_type),
    Cross("type_by_tiling", OPERATION, TYPE, TILING, ignore=_lacks_type),
    Cross(
        "stride_by_padding",
        WINDOWED,
        STRIDE,
        PADDING,
        ignore=lambda op, _, padding: op in POOLING.bins and padding == "padding_past_filter",
    ),
    Cross("tail_by_layout", WINDOWED, LAYOUT, TAIL),
    Cross("dims_by_dilation", WINDOWED, DIMS, DILATION),
    Cross("out_layout", WINDOWED, LAYOUT, OUT_LAYOUT, ignore=lambda op, *_: op == "conv_wgrad"),
)

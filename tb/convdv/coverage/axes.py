"""The axes of functional coverage: what each value means, and how to aim a random job at it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from convdv_golden import DType, Job, Layout, Op

from ..core.coverpoints import Sample as Sample


class Value(NamedTuple):
    """`aim` holds keys for a job drawer, and also `data`, `stall` and `scenario`. It is one way there, of many."""

    holds: Callable[[Sample], Any]
    aim: Mapping[str, Any] = {}
    may_hold: Callable[[Sample], Any] | None = None  # before the run, where `holds` cannot tell yet
    is_exact: bool = False  # the aim is the only way


Axis = Mapping[str, Value]
_FORMATS = {
    DType.E4M3: ml_dtypes.float8_e4m3fn,
    DType.E5M2: ml_dtypes.float8_e5m2,
    DType.FLOAT16: np.float16,
    DType.BFLOAT16: ml_dtypes.bfloat16,
    DType.FLOAT32: np.float32,
}


def _keys(**keys: Any) -> Value:
    return Value(
        lambda seen: all(getattr(seen.job, name) == value for name, value in keys.items()), keys, is_exact=True
    )


def _by_key(name: str, values: Iterable[Any]) -> Axis:
    return {str(value): _keys(**{name: value}) for value in values}


def _job(holds: Callable[[Job], Any], **aim: Any) -> Value:
    return Value(lambda seen: holds(seen.job), aim)


def _always(seen: Sample) -> bool:
    return True


def _metric(name: str, least: int = 1, **aim: Any) -> Value:
    return Value(lambda seen: seen.metrics.get(name, 0) >= least, aim, _always)


def _results(holds: Callable[[Any, Any], Any], data: str) -> Value:
    def among_outputs(seen: Sample) -> bool:
        native = _FORMATS.get(seen.job.out_dtype)
        return bool(native and holds(seen.outputs["out"], ml_dtypes.finfo(native)).any())  # type: ignore[no-untyped-call]

    def takes_and_gives_floats(seen: Sample) -> bool:
        return seen.job.out_dtype.is_float and bool(seen.job.dtype.is_float or seen.job.beta or seen.job.bias)

    return Value(among_outputs, {"data": data}, takes_and_gives_floats)


def _split(mode: str) -> Value:
    return _job(lambda job: len(job.parts) > 1 and job.split_k_mode == mode, split_k=[2, 3], split_k_mode=mode)


def _event(name: str, scenario: str) -> Value:
    return Value(lambda seen: name in seen.events, {"scenario": scenario}, _always)


def _spans(job: Job) -> list[int]:
    return [(taps - 1) * dilation + 1 for taps, dilation in zip(job.filter, job.dilation, strict=True)]


def _exceeds_span(values: tuple[int, ...], job: Job) -> bool:
    return any(value > span for value, span in zip(values, _spans(job), strict=True))


CONVOLUTION = _by_key("op", (Op.CONV_FPROP, Op.CONV_DGRAD, Op.CONV_WGRAD))
POOLING = {f"{op}_{pool}": _keys(op=op, pool=pool) for op in (Op.POOL_FWD, Op.POOL_BWD) for pool in ("max", "avg")}
TRANSPOSE = {
    f"{name}_{vector}": _keys(op=Op.TRANSPOSE, direction=direction, vector=vector)
    for name, direction in (("pack", "forward"), ("unpack", "backward"))
    for vector in "cn"
}
WINDOWED = {**CONVOLUTION, **POOLING}
OPERATION = {**WINDOWED, **TRANSPOSE}

TYPE = _by_key("dtype", [dtype for dtype in DType if dtype is not DType.INT32])
OUT_TYPE = _by_key("out_dtype", DType)
GRADIENT_TYPE = {"e5m2_beside_e4m3": _keys(dtype=DType.E4M3, dy_dtype=DType.E5M2)}
LAYOUT, FILTER_LAYOUT, OUT_LAYOUT = (_by_key(name, Layout) for name in ("layout", "filter_layout", "out_layout"))
MODE = _by_key("mode", ("cross", "conv"))
COUNT_PAD = {"counts_padding": _keys(count_pad=True), "counts_inputs": _keys(count_pad=False)}
DIMS = {"2d": _job(lambda job: len(job.size) == 2, dims=2), "3d": _job(lambda job: len(job.size) == 3, dims=3)}
STRIDE = {
    "stride_1": _job(lambda job: max(job.stride) == 1, stride=1),
    "strided": _job(lambda job: max(job.stride) > 1 and not _exceeds_span(job.stride, job), stride=2, filter=3),
    "stride_past_filter": _job(lambda job: _exceeds_span(job.stride, job), stride=[3, 5], filter=2, dilation=1),
}
DILATION = {
    "dense": _job(lambda job: _spans(job) == list(job.filter), dilation=1),
    "dilated": _job(lambda job: _spans(job) != list(job.filter), dilation=2),
}
PADDING = {
    "no_padding": _job(lambda job: not any(job.pad + job.pad_end), pad=0, pad_end=0),
    "even_padding": _job(lambda job: any(job.pad) and job.pad == job.pad_end, pad=1, pad_end=1),
    "uneven_padding": _job(lambda job: job.pad != job.pad_end and min(job.pad_end) >= 0, pad=1, pad_end=0),
    "cropped": _job(lambda job: min(job.pad_end) < 0, pad_end=-1),
    "padding_past_filter": _job(lambda job: _exceeds_span(job.pad, job), pad=[4, 5]),
}
HALO = {
    "no_halo": _job(lambda job: not any(job.halo_in + job.halo_out), halo_in=0, halo_out=0),
    "input_halo": _job(lambda job: any(job.halo_in), halo_in=1),
    "output_halo": _job(lambda job: any(job.halo_out), halo_out=1),
}
TAIL = {
    "whole_words": _job(lambda job: job.c % 4 == 0, c=[4, 8, 12]),
    "tail": _job(lambda job: job.c % 4, c=[1, 3, 5, 9]),
}
TILING = {
    "one_tile": Value(lambda seen: seen.metrics["fill"] <= 1),
    "several_tiles": Value(lambda seen: seen.metrics["fill"] > 1, may_hold=lambda seen: seen.metrics["fill"] > 0),
}
GROUPS = {
    "one_group": _keys(groups=1),
    "grouped": _job(lambda job: 1 < job.groups < job.c, groups=[2, 3]),
    "depthwise": _job(
        lambda job: 1 < job.groups == job.c == job.k, groups=[4, 8], channels_per_group=1, filters_per_group=1
    ),
    "channel_multiplier": _job(lambda job: 1 < job.groups == job.c < job.k, groups=[2, 4], channels_per_group=1),
}
SPLIT_K = {mode: _split(mode) for mode in ("serial", "parallel")}
EPILOGUE = {
    "plain": _keys(alpha=1, beta=0, bias=False, relu=False),
    "alpha": _job(lambda job: job.alpha != 1, alpha=2),
    "beta": _job(lambda job: job.beta, beta=-1),
    "bias": _keys(bias=True),
    "relu": _keys(relu=True),
    "all_of_them": _job(
        lambda job: job.alpha != 1 and job.beta and job.bias and job.relu, alpha=2, beta=1, bias=True, relu=True
    ),
}
BLEND = {"copy": _keys(alpha=1, beta=0), "blend": _job(lambda job: job.beta, beta=0.5)}
FLOAT_CORNER = {
    "nan": _results(lambda y, info: np.isnan(y), "special"),
    "infinity": _results(lambda y, info: np.isinf(y), "special"),
    "subnormal": _results(lambda y, info: (y != 0) & (np.abs(y) < float(info.smallest_normal)), "subnormal"),
    "top_binade": _results(lambda y, info: np.isfinite(y) & (np.abs(y) > float(info.max) / 2), "extreme"),
    "negative_zero": _results(lambda y, info: (y == 0) & np.signbit(y), "subnormal"),
}
STALL = {f"{channel}_stalled": _metric(f"stalled_{channel}", stall=channel) for channel in ("ar", "aw", "w")}
FEED = {name: _metric(name) for name in ("waiting_rows", "waiting_cols", "waiting_store")}
BURST = {
    "read_stalled_by_device": _metric("stalled_r"),
    "read_ends_at_4k": _metric("reads_ending_at_4k"),
    "write_ends_at_4k": _metric("writes_ending_at_4k"),
    "read_of_4_beats": _metric("longest_read", 4),
    "write_of_4_beats": _metric("longest_write", 4),
    "16_reads_in_flight": _metric("most_reads", 16),
    "16_writes_in_flight": _metric("most_writes", 16, stall="b"),
}
SCENARIO = {
    **{name: _event(name, name) for name in ("reset_mid_job", "illegal_setup", "start_while_busy")},
    **{name: _event(name, "bus_error") for name in ("read_SLVERR", "read_DECERR", "write_SLVERR", "write_DECERR")},
}

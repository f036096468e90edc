"""Convolution: forward (fprop), and the gradients of its input (dgrad) and its filter (wgrad)."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any, get_args

import numpy as np

from convdv_golden.bound import Interval, finite_size, growth, operand_sizes, stored, width
from convdv_golden.errors import JobError
from convdv_golden.formats import Array, DType, largest
from convdv_golden.job import Arrays, Job, Mode, Op, Operation, SplitKMode, spatial_axes
from convdv_golden.keys import DTYPE, MAX_EXTENT, OPERAND_DTYPE, RESULT_DTYPE, SEED, SIZE, Key
from convdv_golden.layouts import TensorSpec
from convdv_golden.requant import check_parameter, wrapped
from convdv_golden.scaling import SCALE_KEYS, along_channels, epilogue, resolved_scales

from . import quantised
from .conv_pieces import in_pieces
from .conv_sums import conv_sums, conv_terms, unwrapped_sums
from .window import COMPARE, LAYOUT, OTHER_LAYOUT, WINDOW_KEYS, check_windows

MAX_SPLIT_K = 64
_RESULT_PIECE = 1 << 20
_BOUND_PIECE = 1 << 17

_KEYS = {
    **{name: Operation.keys[name] for name in ("op", "n", "c")},
    "k": Key.integer(1, MAX_EXTENT),
    "size": SIZE,
    **WINDOW_KEYS,
    "groups": Key.integer(1, MAX_EXTENT, default=1),
    "mode": Key.choice(get_args(Mode), default="cross"),
    "dtype": DTYPE,
    "out_dtype": Key.choice(DType.known, default=lambda keys: keys["dtype"].sum_type),
    "dy_dtype": replace(DTYPE, default=itemgetter("dtype")),
    "layout": LAYOUT,
    "filter_layout": OTHER_LAYOUT,
    "out_layout": OTHER_LAYOUT,
    **SCALE_KEYS,
    "bias": Key.flag(default=False),
    "relu": Key.flag(default=False),
    "split_k": Key.integer(1, MAX_SPLIT_K, default=1),
    "split_k_mode": Key.choice(get_args(SplitKMode), default="serial"),
    "seed": SEED,
    "compare": COMPARE,
}
_INTEGER_KEYS = {
    "w_dtype": replace(OPERAND_DTYPE, default=itemgetter("dtype")),
    "x_zero": quantised.ZERO,
    "w_zero": quantised.ZERO,
    "acc_bits": Key.integer(2, 64, default=32),
}
_QUANTISED_KEYS = {
    **_KEYS,
    "dtype": OPERAND_DTYPE,
    "out_dtype": replace(
        RESULT_DTYPE, default=lambda keys: keys["dtype"] if keys.get("requant") else keys["dtype"].sum_type
    ),
    "dy_dtype": replace(OPERAND_DTYPE, default=itemgetter("dtype")),
    **_INTEGER_KEYS,
    **quantised.REQUANT_KEYS,
}


class _Accumulate:
    """Wraps integer sums as the accumulator does, and remembers how many signed bits they needed."""

    def __init__(self, job: Job) -> None:
        self.job, self.bits = job, 1

    def __call__(self, sums: Array, bias: Array | None = None) -> Array:
        if self.job.dtype.is_float:
            return sums
        others = (0, *range(2, sums.ndim))
        for ends in (sums.min(others), sums.max(others)):
            exact = ends.astype(object) + (0 if bias is None else bias.ravel().astype(object))
            self.bits = max(self.bits, max(exact.max(), ~exact.min()).bit_length() + 1)
        return wrapped(sums if bias is None else np.add(sums, bias, dtype=np.int64), self.job.acc_bits)


class _Convolution(Operation):
    keys = _KEYS
    required = (*Operation.required, "k", "filter")
    multiplies = True

    def resolve(self, keys: dict[str, Any]) -> dict[str, Any]:
        dtype, out_dtype = keys["dtype"], keys["out_dtype"]
        if not keys.get("requant") and out_dtype not in (allowed := self.result_types(dtype)):
            hint = "" if dtype.is_float or out_dtype.is_float else "; other integer types need requant"
            raise JobError(f"out_dtype: from {dtype} it must be one of {', '.join(allowed)}, not {out_dtype}{hint}")
        if (dy_dtype := keys.get("dy_dtype", dtype)) is not dtype and (dtype, dy_dtype) != (DType.E4M3, DType.E5M2):
            raise JobError(
                f"dy_dtype: may differ from dtype only as e5m2 beside e4m3, not as {dy_dtype} beside {dtype}"
            )
        return keys | resolved_scales(keys, out_dtype)

    def result_types(self, dtype: DType) -> tuple[DType, ...]:
        if dtype.is_float:
            return tuple(other for other in DType.known() if other.is_float)
        return dtype.sum_type, dtype, DType.FLOAT32

    def check(self, job: Job) -> None:
        if job.c % job.groups or job.k % job.groups:
            raise JobError(f"groups: {job.groups} must divide both c = {job.c} and k = {job.k}")
        if job.bias and job.op is Op.CONV_WGRAD:
            raise JobError(f"bias: only conv_fprop and conv_dgrad add a bias, not {job.op}")
        check_windows(job, may_be_empty=True)

    def macs(self, job: Job) -> int:
        return job.n * math.prod(job.out_size) * job.k * math.prod(job.filter) * (job.c // job.groups)

    def compute(self, job: Job, inputs: Arrays) -> Arrays:
        return self.measure(job, inputs)[0]

    def measure(self, job: Job, inputs: Arrays) -> tuple[Arrays, dict[str, int]]:
        work = _requantised if job.requant else _serial if job.split_k_mode == "serial" else _parallel
        accumulate = _Accumulate(job)
        out = in_pieces(partial(work, accumulate=accumulate), job, inputs, _RESULT_PIECE)
        return {"out": out}, {} if job.dtype.is_float else {"sum_bits": accumulate.bits}

    def adds_floats(self, job: Job) -> bool:
        return job.dtype.is_float

    def bound(self, job: Job, inputs: Arrays, accumulator: DType) -> Array:
        def of_piece(piece: Job, inputs: Arrays) -> Array:
            return width(job, _interval(job, piece, inputs, accumulator))

        return in_pieces(of_piece, job, inputs, _BOUND_PIECE)


class _OfImages(_Convolution):
    """fprop and dgrad, which may have a bias and be quantised."""

    keys = _QUANTISED_KEYS
    constrained = quantised.PARAMETERS

    def check_given(self, given: Mapping[str, Any]) -> None:
        quantised.check_given(given)

    def idle_keys(self, job: Job) -> Mapping[str, str]:
        if job.dtype.is_float:
            return dict.fromkeys(("requant", *_INTEGER_KEYS, *quantised.REQUANT_KEYS), f"integer jobs, not {job.dtype}")
        return quantised.idle_keys(job)

    def check(self, job: Job) -> None:
        super().check(job)
        if job.w_dtype.is_float and not job.dtype.is_float:
            raise JobError(f"w_dtype: must be an integer type, as dtype is, not {job.w_dtype}")
        if job.acc_bits > 32 and not job.requant:
            raise JobError(f"acc_bits: {job.acc_bits} needs requant, since a plain sum is an int32")
        if job.requant and job.split_k > 1 and job.split_k_mode == "serial":
            raise JobError('split_k: serial split-K cannot stand beside requant; set split_k_mode = "parallel"')
        quantised.check(job)

    def parameters(self, job: Job) -> tuple[TensorSpec, ...]:
        if not job.bias:
            return quantised.parameters(job)
        dtype = DType("int32" if job.acc_bits <= 32 else "int64") if job.requant else job.out_dtype.epilogue_type
        return quantised.channel_vector(job, "bias", dtype), *quantised.parameters(job)

    def check_input(self, job: Job, name: str, values: Array) -> None:
        check_parameter(name, values)


class Fprop(_OfImages):
    name = Op.CONV_FPROP
    keys = {name: key for name, key in _QUANTISED_KEYS.items() if name != "dy_dtype"}  # noqa: RUF012

    def operands(self, job: Job) -> tuple[TensorSpec, ...]:
        return self.input_side(job, "x"), _filter(job, "w")

    def split_length(self, job: Job) -> int:
        return job.c // job.groups

    def sum_length(self, job: Job) -> int:
        return math.prod(axis.most_taps for axis in spatial_axes(job)) * self.split_length(job)


class Dgrad(_OfImages):
    name = Op.CONV_DGRAD

    def operands(self, job: Job) -> tuple[TensorSpec, ...]:
        return self.output_side(job, "dy", job.dy_dtype), _filter(job, "w")

    def result(self, job: Job) -> TensorSpec:
        return replace(self.input_side(job, "dx"), dtype=job.out_dtype, layout=job.out_layout)

    def split_length(self, job: Job) -> int:
        return job.k // job.groups

    def sum_length(self, job: Job) -> int:
        return math.prod(axis.most_windows for axis in spatial_axes(job)) * self.split_length(job)


class Wgrad(_Convolution):
    name = Op.CONV_WGRAD

    def resolve(self, keys: dict[str, Any]) -> dict[str, Any]:
        return super().resolve(keys) | {"out_layout": keys["layout"]}  # it writes neither y nor dx

    def operands(self, job: Job) -> tuple[TensorSpec, ...]:
        return self.output_side(job, "dy", job.dy_dtype), self.input_side(job, "x")

    def result(self, job: Job) -> TensorSpec:
        return replace(_filter(job, "dw"), dtype=job.out_dtype)

    def split_length(self, job: Job) -> int:
        return job.n * math.prod(job.out_size)

    def sum_length(self, job: Job) -> int:
        return self.split_length(job)


def _filter(job: Job, name: str) -> TensorSpec:
    shape, axes = (job.k, job.c // job.groups, *job.filter), ("k", "c", *"trs"[-len(job.size) :])
    return TensorSpec(name, shape, axes, job.w_dtype, job.filter_layout, (0,) * len(job.size), is_filter=True)


def _serial(job: Job, inputs: Arrays, accumulate: _Accumulate) -> Array:
    """Each part goes through the epilogue, and the next one adds to what it stored."""
    parts = job.parts
    beta, prior, bias = job.beta, inputs.get("prior"), inputs.get("bias")
    for part in parts:
        sums, relu = accumulate(unwrapped_sums(job, inputs, part)), job.relu and part == parts[-1]
        result = epilogue(sums, job.out_dtype, alpha=job.alpha, beta=beta, prior=prior, bias=bias, relu=relu)
        beta, prior, bias = 1, result, None
    return result


@np.errstate(all="ignore")
def _parallel(job: Job, inputs: Arrays, accumulate: _Accumulate) -> Array:
    """The parts' sums are added in order. Integer sums come out the same without being split."""
    first, *later = job.parts if job.dtype.is_float else [range(job.operation.split_length(job))]
    sums = unwrapped_sums(job, inputs, first)
    for part in later:
        sums += unwrapped_sums(job, inputs, part)
    sums, prior, bias = accumulate(sums), inputs.get("prior"), inputs.get("bias")
    return epilogue(sums, job.out_dtype, alpha=job.alpha, beta=job.beta, prior=prior, bias=bias, relu=job.relu)


def _requantised(job: Job, inputs: Arrays, accumulate: _Accumulate) -> Array:
    sums = unwrapped_sums(job, inputs, range(job.operation.split_length(job)))
    bias = along_channels(inputs["bias"], sums.ndim) if job.bias else None
    return quantised.requantised(job, accumulate(sums, bias), inputs)


def _interval(job: Job, piece: Job, inputs: Arrays, accumulator: DType) -> Interval:
    """Follow the interval of a piece of the job through each epilogue: one in all, or one for each serial part."""
    shape, sizes = piece.result.shape, operand_sizes(piece, inputs)
    low = high = job.beta * inputs["prior"].astype(np.float64) if "prior" in inputs else np.zeros(shape)
    added = finite_size(low)
    if job.bias:
        bias = along_channels(inputs["bias"].astype(np.float64), len(shape))
        low = high = low + bias
        added = added + finite_size(bias)
    unbounded = np.zeros(shape, bool)
    relative = growth(conv_terms(piece, inputs), accumulator)
    for part in job.parts if job.split_k_mode == "serial" else [range(job.operation.split_length(job))]:
        scaled, size = job.alpha * conv_sums(piece, inputs, part, wide=True), conv_sums(piece, sizes, part, wide=True)
        total = abs(job.alpha) * size + added
        low, high, overflows = stored(job, low + scaled, high + scaled, total, relative, accumulator)
        unbounded |= overflows | (size * (1 + relative) > largest(accumulator))
        unbounded |= np.isinf(high - low)
        added = np.maximum(finite_size(low), finite_size(high))
    return Interval(low, high, unbounded)

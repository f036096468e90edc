"""The three directions of convolution: their rules and their tensors."""

import math
from collections.abc import Mapping
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np

from convdv_golden.errors import JobError
from convdv_golden.jobs.job import Op, Operation
from convdv_golden.jobs.keys import KNOWN_OPERAND_TYPE, Key, KeyValues, keys_of
from convdv_golden.numbers.floats import Floats
from convdv_golden.numbers.formats import Array, Arrays, DType
from convdv_golden.numbers.requant import check_parameter, check_within
from convdv_golden.ops import quantised
from convdv_golden.ops.scales import resolved_scales
from convdv_golden.ops.window import check_windows, padding_for_same
from convdv_golden.tensors.layouts import TensorSpec

from . import bounds, own_floats, results
from .job import INTEGER_KEYS, USUAL_ACC_BITS, ConvJob, usual_out_dtype


class _Convolution(Operation[ConvJob]):
    job_class = ConvJob
    required = (*Operation.required, "k", "filter")
    multiplies = True

    def shorthands(self, given: KeyValues) -> KeyValues:
        return padding_for_same(given)

    def result_types(self, dtype: DType) -> tuple[DType, ...]:
        if dtype.is_float:
            return tuple(other for other in DType.known() if other.is_float)
        return dtype.sum_type, dtype, DType.FLOAT32

    def resolve(self, keys: dict[str, Any]) -> dict[str, Any]:
        dtype = keys["dtype"]
        out_dtype = keys["out_dtype"]
        dy_dtype = keys.get("dy_dtype", dtype)
        if not keys.get("requant") and out_dtype not in (allowed := self.result_types(dtype)):
            hint = "" if dtype.is_float or out_dtype.is_float else "; other integer types need requant"
            raise JobError(f"out_dtype: from {dtype} it must be one of {', '.join(allowed)}, not {out_dtype}{hint}")
        if dy_dtype is not dtype and (dtype, dy_dtype) != (DType.E4M3, DType.E5M2):
            raise JobError(
                f"dy_dtype: may differ from dtype only as e5m2 beside e4m3, not as {dy_dtype} beside {dtype}"
            )
        return keys | resolved_scales(keys, out_dtype)

    def check(self, job: ConvJob) -> None:
        if job.c % job.groups or job.k % job.groups:
            raise JobError(f"groups: {job.groups} must divide both c = {job.c} and k = {job.k}")
        if job.bias and job.op is Op.CONV_WGRAD:
            raise JobError(f"bias: only conv_fprop and conv_dgrad add a bias, not {job.op}")
        check_windows(job, may_be_empty=True)

    def macs(self, job: ConvJob) -> int:
        return job.n * math.prod(job.out_size) * job.k * math.prod(job.filter) * (job.c // job.groups)

    def compute(self, job: ConvJob, inputs: Arrays) -> Arrays:
        outputs, _ = self.measure(job, inputs)
        return outputs

    def measure(self, job: ConvJob, inputs: Arrays) -> tuple[Arrays, dict[str, int]]:
        accumulator = results.Accumulator(job)
        out = results.convolved(job, inputs, accumulator)
        figures = {} if job.dtype.is_float else {"sum_bits": accumulator.bits_needed}
        return {"out": out}, figures

    def adds_floats(self, job: ConvJob) -> bool:
        return job.dtype.is_float

    def bound(self, job: ConvJob, inputs: Arrays, accumulator: DType) -> Array:
        return bounds.error_bound(job, inputs, accumulator)

    def exact_sums(self, job: ConvJob, inputs: Arrays, accumulator: DType) -> Array:
        return bounds.exact_sums(job, inputs, accumulator)

    def float_results(self, job: ConvJob, inputs: Arrays, floats: Floats) -> Arrays:
        return {"out": own_floats.convolved(job, inputs, floats)}

    def float_bound(self, job: ConvJob, inputs: Arrays, floats: Floats, accumulator: DType) -> Array:
        return bounds.float_bound(job, inputs, floats, accumulator)


class _OfImages(_Convolution):
    """Is the base of fprop and dgrad, whose results are images. Those may have a bias, and be quantised."""

    constrained = quantised.CHANNEL_PARAMETERS

    def check_given(self, given: KeyValues) -> None:
        quantised.check_given(given)

    def idle_keys(self, job: ConvJob) -> Mapping[str, str]:
        if job.dtype.is_float:
            return dict.fromkeys(("requant", *INTEGER_KEYS, *quantised.REQUANT_KEYS), f"integer jobs, not {job.dtype}")
        return quantised.idle_keys(job)

    def check(self, job: ConvJob) -> None:
        super().check(job)
        if job.dtype.is_float:
            return
        if job.w_dtype.is_float:
            raise JobError(f"w_dtype: must be an integer type, as dtype is, not {job.w_dtype}")
        if job.acc_bits > USUAL_ACC_BITS and not job.requant:
            raise JobError(f"acc_bits: {job.acc_bits} needs requant, since a plain sum is an int32")
        if job.requant and job.split_k > 1 and job.split_k_mode == "serial":
            raise JobError('split_k: serial split-K cannot stand beside requant; set split_k_mode = "parallel"')
        check_within("x_zero", job.x_zero, job.dtype.int_format)
        check_within("w_zero", job.w_zero, job.w_dtype.int_format)
        quantised.check_result(job, job.out_dtype)

    def parameters(self, job: ConvJob) -> tuple[TensorSpec, ...]:
        if not job.bias:
            return quantised.parameters(job)
        return quantised.channel_vector(job, "bias", _bias_type(job)), *quantised.parameters(job)

    def check_input(self, job: ConvJob, name: str, values: Array) -> None:
        check_parameter(name, values)

    def random_parameters(self, job: ConvJob, operands: Arrays, rng: np.random.Generator) -> Arrays | None:
        return quantised.random_parameters(job, operands, rng)


class Fprop(_OfImages):
    """Convolves the images `x` with the filter `w`."""

    name = Op.CONV_FPROP
    keys = keys_of(ConvJob, without=("dy_dtype",))

    def operands(self, job: ConvJob) -> tuple[TensorSpec, ...]:
        return self.input_side(job, "x"), _filter(job, "w")

    def sum_length(self, job: ConvJob) -> int:
        return math.prod(axis.most_taps for axis in job.windows) * len(job.split_axis)


class Dgrad(_OfImages):
    """Computes the gradient of the input from that of the output, `dy`, and the filter `w`."""

    name = Op.CONV_DGRAD
    keys = keys_of(ConvJob)

    def operands(self, job: ConvJob) -> tuple[TensorSpec, ...]:
        return self.output_side(job, "dy", job.dy_dtype), _filter(job, "w")

    def result(self, job: ConvJob) -> TensorSpec:
        return replace(self.input_side(job, "dx"), dtype=job.out_dtype, layout=job.out_layout)

    def sum_length(self, job: ConvJob) -> int:
        return math.prod(axis.most_windows for axis in job.windows) * len(job.split_axis)


# Wgrad is never quantised, so it takes only the known types, and not the other integer widths.
_WGRAD_KEYS = {
    **keys_of(ConvJob, without=(*INTEGER_KEYS, *quantised.REQUANT_KEYS)),
    "dtype": KNOWN_OPERAND_TYPE,
    "out_dtype": Key.choice(DType.known, default=usual_out_dtype),
    "dy_dtype": replace(KNOWN_OPERAND_TYPE, default=itemgetter("dtype")),
}


class Wgrad(_Convolution):
    """Computes the gradient of the filter from that of the output, `dy`, and the images `x`."""

    name = Op.CONV_WGRAD
    keys = _WGRAD_KEYS

    def resolve(self, keys: dict[str, Any]) -> dict[str, Any]:
        return super().resolve(keys) | {"out_layout": keys["layout"]}  # it writes neither y nor dx

    def operands(self, job: ConvJob) -> tuple[TensorSpec, ...]:
        return self.output_side(job, "dy", job.dy_dtype), self.input_side(job, "x")

    def result(self, job: ConvJob) -> TensorSpec:
        return replace(_filter(job, "dw"), dtype=job.out_dtype)

    def sum_length(self, job: ConvJob) -> int:
        return len(job.split_axis)


def _filter(job: ConvJob, name: str) -> TensorSpec:
    shape = (job.k, job.c // job.groups, *job.filter)
    axes = ("k", "c", *"trs"[-len(job.size) :])
    return TensorSpec(name, shape, axes, job.w_dtype, job.filter_layout, halo=(0,) * len(job.size), is_filter=True)


def _bias_type(job: ConvJob) -> DType:
    if not job.requant:
        return job.out_dtype.epilogue_type
    return DType("int32" if job.acc_bits <= USUAL_ACC_BITS else "int64")

"""The three directions of convolution: their rules and their tensors."""

import math
from dataclasses import replace
from operator import itemgetter
from typing import Any

from convdv_golden.errors import JobError
from convdv_golden.jobs.job import Op, Operation
from convdv_golden.jobs.keys import KNOWN_OPERAND_TYPE, Key, KeyValues, keys_of
from convdv_golden.numbers.floats import Floats
from convdv_golden.numbers.formats import Array, Arrays, DType
from convdv_golden.ops import quantised
from convdv_golden.ops.weighted import INTEGER_KEYS, QuantisedSums, WeightedSums, usual_out_dtype
from convdv_golden.ops.window import check_windows, padding_for_same
from convdv_golden.tensors.layouts import TensorSpec

from . import bounds, own_floats, results
from .job import ConvJob


class _Convolution(WeightedSums[ConvJob]):
    job_class = ConvJob
    required = (*Operation.required, "k", "filter")

    def shorthands(self, given: KeyValues) -> KeyValues:
        return padding_for_same(given)

    def resolve(self, keys: dict[str, Any]) -> dict[str, Any]:
        keys = super().resolve(keys)
        dtype = keys["dtype"]
        dy_dtype = keys.get("dy_dtype", dtype)
        if dy_dtype is not dtype and (dtype, dy_dtype) != (DType.E4M3, DType.E5M2):
            raise JobError(
                f"dy_dtype: may differ from dtype only as e5m2 beside e4m3, not as {dy_dtype} beside {dtype}"
            )
        return keys

    def check(self, job: ConvJob) -> None:
        if job.c % job.groups or job.k % job.groups:
            raise JobError(f"groups: {job.groups} must divide both c = {job.c} and k = {job.k}")
        if job.bias and job.op is Op.CONV_WGRAD:
            raise JobError(f"bias: only conv_fprop and conv_dgrad add a bias, not {job.op}")
        check_windows(job, may_be_empty=True)
        super().check(job)

    def macs(self, job: ConvJob) -> int:
        return job.n * math.prod(job.out_size) * job.k * math.prod(job.filter) * (job.c // job.groups)

    def measure(self, job: ConvJob, inputs: Arrays) -> tuple[Arrays, dict[str, int]]:
        accumulator = results.Accumulator(job)
        out = results.convolved(job, inputs, accumulator)
        figures = {} if job.dtype.is_float else {"sum_bits": accumulator.bits_needed}
        return {"out": out}, figures

    def bound(self, job: ConvJob, inputs: Arrays, accumulator: DType) -> Array:
        return bounds.error_bound(job, inputs, accumulator)

    def exact_sums(self, job: ConvJob, inputs: Arrays, accumulator: DType) -> Array:
        return bounds.exact_sums(job, inputs, accumulator)

    def float_results(self, job: ConvJob, inputs: Arrays, floats: Floats) -> Arrays:
        return {"out": own_floats.convolved(job, inputs, floats)}

    def float_bound(self, job: ConvJob, inputs: Arrays, floats: Floats, accumulator: DType) -> Array:
        return bounds.float_bound(job, inputs, floats, accumulator)


class _OfImages(_Convolution, QuantisedSums[ConvJob]):
    """Is the base of fprop and dgrad, whose results are images."""

    def check(self, job: ConvJob) -> None:
        super().check(job)
        if job.requant and job.split_k > 1 and job.split_k_mode == "serial":
            raise JobError('split_k: serial split-K cannot stand beside requant; set split_k_mode = "parallel"')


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

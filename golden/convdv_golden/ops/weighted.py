"""The keys and rules that convolutions and matrix products share: their types, accumulator and epilogue."""

from collections.abc import Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Annotated, Any, TypeVar

import numpy as np

from convdv_golden.errors import JobError
from convdv_golden.jobs.job import Operation
from convdv_golden.jobs.keys import CompareKey, FlagKey, Key, KeyValues, OperandTypeKey, read_operand_type
from convdv_golden.numbers.formats import WIDEST_INTEGER, Array, Arrays, DType, read_type
from convdv_golden.numbers.requant import check_parameter, check_within
from convdv_golden.tensors.layouts import TensorSpec

from . import quantised
from .quantised import RequantisedJob, ZeroPointKey
from .scales import AlphaKey, BetaKey, resolved_scales

USUAL_ACC_BITS = 32
INTEGER_KEYS = ("w_dtype", "x_zero", "w_zero", "acc_bits")


def usual_out_dtype(keys: KeyValues) -> DType:
    """Return the default of `out_dtype`."""
    dtype: DType = keys["dtype"]
    return dtype if keys.get("requant") else dtype.sum_type


OutTypeKey = Annotated[DType, Key(read_type, default=usual_out_dtype)]
OtherOperandTypeKey = Annotated[DType, Key(read_operand_type, default=itemgetter("dtype"))]


@dataclass(frozen=True, kw_only=True, repr=False)
class WeightedJob(RequantisedJob):
    """Holds a job whose results are sums of products: a `ConvJob` or a `MatmulJob`. Each attribute is a job key."""

    dtype: OperandTypeKey
    out_dtype: OutTypeKey
    alpha: AlphaKey
    beta: BetaKey
    bias: FlagKey
    relu: FlagKey
    compare: CompareKey
    # Only for integers
    w_dtype: OtherOperandTypeKey
    x_zero: ZeroPointKey
    w_zero: ZeroPointKey
    acc_bits: Annotated[int, Key.integer(2, WIDEST_INTEGER, default=USUAL_ACC_BITS)]


WeightedJobT = TypeVar("WeightedJobT", bound=WeightedJob)


class WeightedSums(Operation[WeightedJobT]):
    """Is the base of the operations that add up products. A subclass defines `measure`."""

    multiplies = True

    def result_types(self, dtype: DType) -> tuple[DType, ...]:
        if dtype.is_float:
            return tuple(other for other in DType.known() if other.is_float)
        return dtype.sum_type, dtype, DType.FLOAT32

    def resolve(self, keys: dict[str, Any]) -> dict[str, Any]:
        dtype = keys["dtype"]
        out_dtype = keys["out_dtype"]
        if not keys.get("requant") and out_dtype not in (allowed := self.result_types(dtype)):
            hint = "" if dtype.is_float or out_dtype.is_float else "; other integer types need requant"
            raise JobError(f"out_dtype: from {dtype} it must be one of {', '.join(allowed)}, not {out_dtype}{hint}")
        return keys | resolved_scales(keys, out_dtype)

    def compute(self, job: WeightedJobT, inputs: Arrays) -> Arrays:
        outputs, _ = self.measure(job, inputs)
        return outputs

    def adds_floats(self, job: WeightedJobT) -> bool:
        return job.dtype.is_float


class QuantisedSums(WeightedSums[WeightedJobT]):
    """Is the base of those among them that may have a bias, and be quantised: all but wgrad."""

    constrained = quantised.CHANNEL_PARAMETERS

    def check_given(self, given: KeyValues) -> None:
        quantised.check_given(given)

    def idle_keys(self, job: WeightedJobT) -> Mapping[str, str]:
        if job.dtype.is_float:
            return dict.fromkeys(("requant", *INTEGER_KEYS, *quantised.REQUANT_KEYS), f"integer jobs, not {job.dtype}")
        return quantised.idle_keys(job)

    def check(self, job: WeightedJobT) -> None:
        if job.dtype.is_float:
            return
        if job.w_dtype.is_float:
            raise JobError(f"w_dtype: must be an integer type, as dtype is, not {job.w_dtype}")
        if job.acc_bits > USUAL_ACC_BITS and not job.requant:
            raise JobError(f"acc_bits: {job.acc_bits} needs requant, since a plain sum is an int32")
        check_within("x_zero", job.x_zero, job.dtype.int_format)
        check_within("w_zero", job.w_zero, job.w_dtype.int_format)
        quantised.check_result(job, job.out_dtype)

    def parameters(self, job: WeightedJobT) -> tuple[TensorSpec, ...]:
        if not job.bias:
            return quantised.parameters(job)
        return quantised.channel_vector(job, "bias", _bias_type(job)), *quantised.parameters(job)

    def check_input(self, job: WeightedJobT, name: str, values: Array) -> None:
        check_parameter(name, values)

    def random_parameters(self, job: WeightedJobT, operands: Arrays, rng: np.random.Generator) -> Arrays | None:
        return quantised.random_parameters(job, operands, rng)


def _bias_type(job: WeightedJob) -> DType:
    if not job.requant:
        return job.out_dtype.epilogue_type
    return DType("int32" if job.acc_bits <= USUAL_ACC_BITS else "int64")

"""The two directions of pooling: their rules, tensors and results."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from convdv_golden.errors import JobError
from convdv_golden.jobs.job import Op, Operation
from convdv_golden.jobs.keys import KNOWN_OPERAND_TYPE, KeyValues, keys_of, own_keys
from convdv_golden.numbers.blocks import blockwise
from convdv_golden.numbers.floats import Floats
from convdv_golden.numbers.formats import Array, Arrays, DType, convert
from convdv_golden.numbers.requant import check_parameter, check_within, clamped, divided
from convdv_golden.ops import quantised
from convdv_golden.ops.window import check_windows, padding_for_same
from convdv_golden.tensors.layouts import Layout, TensorSpec

from . import bounds, own_floats
from .job import DequantisedJob, PoolJob
from .masks import check_mask, random_mask
from .sums import dequantised_means, divisors, max_and_mask, pool_sums, whole_sums

_SCALES = tuple(own_keys(DequantisedJob))
_ONLY_FORWARD = ("out_dtype", "mask", "rounding", "x_zero", "divide", *quantised.REQUANT_KEYS, *_SCALES)


class _Pooling(Operation[PoolJob]):
    job_class = PoolJob
    required = (*Operation.required, "pool", "filter", "stride")

    def shorthands(self, given: KeyValues) -> KeyValues:
        return padding_for_same(given)

    def check(self, job: PoolJob) -> None:
        check_windows(job, may_be_empty=False)

    def compute(self, job: PoolJob, inputs: Arrays) -> Arrays:
        return {"out": convert(pool_sums(job, inputs), job.dtype)}

    def bound(self, job: PoolJob, inputs: Arrays, accumulator: DType) -> Array:
        return bounds.error_bound(job, inputs, accumulator)

    def exact_sums(self, job: PoolJob, inputs: Arrays, accumulator: DType) -> Array:
        return bounds.exact_sums(job, inputs, accumulator)

    def float_results(self, job: PoolJob, inputs: Arrays, floats: Floats) -> Arrays:
        if not self.adds_floats(job):
            return self.compute(job, inputs)
        return {"out": floats.store(own_floats.pool_sums(job, inputs, floats), job.dtype)}

    def float_bound(self, job: PoolJob, inputs: Arrays, floats: Floats, accumulator: DType) -> Array:
        return bounds.float_bound(job, inputs, floats, accumulator)

    def _masks(self, job: PoolJob) -> tuple[TensorSpec, ...]:
        """Return the job's mask, if it has one. It is dense, whatever the job's layout and halos."""
        if job.pool != "max" or not job.mask:
            return ()
        no_halo = (0,) * len(job.size)
        return (replace(self.output_side(job, "mask"), dtype=DType.INT32, layout=Layout.NCHW, halo=no_halo),)


class PoolForward(_Pooling):
    """Takes the maximum or the average of each window of `x`."""

    name = Op.POOL_FWD
    keys = keys_of(PoolJob)
    constrained = quantised.CHANNEL_PARAMETERS

    def check_given(self, given: KeyValues) -> None:
        quantised.check_given(given)
        scales = [name for name in _SCALES if given.get(name)]
        if not scales or given.get("requant") != "float":
            return
        if len(scales) == 1:
            raise JobError(f"{scales[0]}: x_scale and out_scale go together; give both or neither")
        if "scale" in given or given.get("per_channel"):
            other = "scale" if "scale" in given else "per_channel"
            raise JobError(f"{other}: cannot stand beside x_scale and out_scale, which replace it")
        if given.get("overflow") == "wrap":
            raise JobError('x_scale: cannot stand beside overflow = "wrap"')

    def idle_keys(self, job: PoolJob) -> Mapping[str, str]:
        idle = {} if job.pool == "max" else {"mask": "max pooling"}
        if job.pool == "max" or job.dtype.is_float:
            idle |= dict.fromkeys(("requant", "rounding"), "averages of integers")
        elif job.requant:
            idle["rounding"] = "averages without requant"
        if not job.requant:
            idle |= dict.fromkeys(("out_dtype", "x_zero"), "convolutions, and averages with requant")
        if not job.requant or job.x_scale:
            idle["divide"] = "averages with requant, and without x_scale"
        if job.requant != "float":
            idle |= dict.fromkeys(_SCALES, 'averages with requant = "float"')
        elif job.x_scale:
            idle["scale"] = "averages without x_scale and out_scale"
        return idle | quantised.idle_keys(job)

    def check(self, job: PoolJob) -> None:
        super().check(job)
        if not job.dtype.is_float:
            check_within("x_zero", job.x_zero, job.dtype.int_format)
            quantised.check_result(job, job.out_dtype)

    def parameters(self, job: PoolJob) -> tuple[TensorSpec, ...]:
        return quantised.parameters(job)

    def other_results(self, job: PoolJob) -> tuple[TensorSpec, ...]:
        return self._masks(job)

    def check_input(self, job: PoolJob, name: str, values: Array) -> None:
        check_parameter(name, values)

    def random_parameters(self, job: PoolJob, operands: Arrays, rng: np.random.Generator) -> Arrays | None:
        return quantised.random_parameters(job, operands, rng)

    def compute(self, job: PoolJob, inputs: Arrays) -> Arrays:
        x = inputs["x"]
        if job.pool == "max":
            out, mask = max_and_mask(job, x)
            return {"out": out, "mask": mask} if job.mask else {"out": out}
        if job.out_scale and job.clamp:
            values = dequantised_means(job, x) / np.float32(job.out_scale) + np.float32(job.out_zero)
            return {"out": blockwise(partial(clamped, dtype=job.out_dtype, clamp=job.clamp), values)}
        if job.requant or job.rounding:
            sums = whole_sums(job, x)
            if rule := job.rounding or job.divide:
                sums = blockwise(partial(divided, rule=rule), sums, divisors(job, np.int64))
            if job.requant:
                return {"out": quantised.requantised(job, sums, inputs, job.out_dtype)}
            return {"out": sums.astype(job.dtype.holder)}
        return super().compute(job, inputs)

    def sum_length(self, job: PoolJob) -> int:
        return math.prod(axis.most_taps for axis in job.windows)

    def adds_floats(self, job: PoolJob) -> bool:
        return job.pool != "max" and not (job.requant or job.rounding)


_BACKWARD_KEYS = {**keys_of(PoolJob, without=_ONLY_FORWARD), "dtype": KNOWN_OPERAND_TYPE}


class PoolBackward(_Pooling):
    """Computes the gradient of the input from that of the output, `dy`, and for max pooling the `mask`."""

    name = Op.POOL_BWD
    keys = _BACKWARD_KEYS
    constrained = ("mask",)

    def takes(self, dtype: DType) -> bool:
        return dtype.is_float

    def resolve(self, keys: dict[str, Any]) -> dict[str, Any]:
        if not self.takes(keys["dtype"]):
            raise JobError(f"dtype: pool_bwd needs a float type, not {keys['dtype']}")
        return keys

    def operands(self, job: PoolJob) -> tuple[TensorSpec, ...]:
        return (self.output_side(job, "dy"),)

    def parameters(self, job: PoolJob) -> tuple[TensorSpec, ...]:
        return self._masks(job)

    def result(self, job: PoolJob) -> TensorSpec:
        return replace(self.input_side(job, "dx"), layout=job.out_layout)

    def check_input(self, job: PoolJob, name: str, values: Array) -> None:
        check_mask(job, values)

    def random_input(self, job: PoolJob, spec: TensorSpec, rng: np.random.Generator) -> Array:
        return random_mask(job, spec.shape, rng)

    def sum_length(self, job: PoolJob) -> int:
        return math.prod(axis.most_windows for axis in job.windows)

    def adds_floats(self, job: PoolJob) -> bool:
        return True

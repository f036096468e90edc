"""Max and average pooling, forward and backward."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any, get_args

import numpy as np

from convdv_golden.blocks import blockwise
from convdv_golden.bound import growth, operand_sizes, stored, width
from convdv_golden.errors import JobError
from convdv_golden.formats import Array, DType, convert, largest
from convdv_golden.job import Arrays, Job, Op, Operation, Pool, Rounding, spatial_axes
from convdv_golden.keys import DTYPE, OPERAND_DTYPE, RESULT_DTYPE, SEED, Key
from convdv_golden.layouts import Layout, TensorSpec
from convdv_golden.requant import check_parameter, clamped, divided
from convdv_golden.scaling import float32_of
from convdv_golden.schema import read_number, shown
from convdv_golden.windows import taps_inside

from . import quantised
from .pool_sums import check_mask, dequantised_means, divisors, max_and_mask, pool_sums, pool_terms, whole_sums
from .window import COMPARE, LAYOUT, OTHER_LAYOUT, WINDOW_KEYS, check_windows

_SCALES = ("x_scale", "out_scale")


def _read_scale(value: Any) -> float | None:
    """The limits keep every step finite and normal."""
    if value is None or (isinstance(value, str) and value == "none"):
        return None
    if not 2.0**-40 <= (scale := float32_of(read_number(value))) <= 2.0**40:
        raise JobError(f"must be from 2^-40 to 2^40, not {shown(value)}")
    return scale


_KEYS = {
    **{name: Operation.keys[name] for name in ("op", "n", "c", "size")},
    **WINDOW_KEYS,
    "dtype": DTYPE,
    "layout": LAYOUT,
    "out_layout": OTHER_LAYOUT,
    "pool": Key.choice(get_args(Pool)),
    "count_pad": Key.flag(default=True),
    "ceil_mode": Key.flag(default=False),
    "halo_in": Key.for_each_axis(0, default=0),
    "halo_out": Key.for_each_axis(0, default=0),
    "seed": SEED,
    "compare": COMPARE,
}
_FORWARD_KEYS = {
    **_KEYS,
    "dtype": OPERAND_DTYPE,
    "out_dtype": replace(RESULT_DTYPE, default=itemgetter("dtype")),
    "mask": Key.flag(default=True),
    "rounding": Key.choice_or_none(get_args(Rounding)),
    "x_zero": quantised.ZERO,
    **quantised.REQUANT_KEYS,
    **dict.fromkeys(_SCALES, Key(_read_scale, lambda _: None)),
}


class _Pooling(Operation):
    keys = _KEYS
    required = (*Operation.required, "pool", "filter", "stride")

    def check(self, job: Job) -> None:
        check_windows(job, may_be_empty=False)

    def compute(self, job: Job, inputs: Arrays) -> dict[str, Array]:
        return {"out": convert(pool_sums(job, inputs), job.dtype)}

    def bound(self, job: Job, inputs: Arrays, accumulator: DType) -> Array:
        def of_block(exact: Array, size: Array, terms: Array) -> Array:
            relative = growth(terms, accumulator)
            interval = stored(job, exact, exact, size, relative, accumulator)
            if job.op is Op.POOL_FWD:  # the sum may overflow before it is divided
                undivided = size * math.prod(job.filter) * (1 + relative)
                interval = interval._replace(unbounded=interval.unbounded | (undivided > largest(accumulator)))
            return width(job, interval)

        terms = np.broadcast_to(pool_terms(job, inputs), job.result.shape)
        size = pool_sums(job, {**inputs, **operand_sizes(job, inputs)}, np.float64)
        return blockwise(of_block, pool_sums(job, inputs, np.float64), size, terms, out=size)

    def _masks(self, job: Job) -> tuple[TensorSpec, ...]:
        if job.pool != "max" or not job.mask:
            return ()
        plain = (0,) * len(job.size)
        return (replace(self.output_side(job, "mask"), dtype=DType.INT32, layout=Layout.NCHW, halo=plain),)


class PoolForward(_Pooling):
    name = Op.POOL_FWD
    keys = _FORWARD_KEYS
    constrained = quantised.PARAMETERS

    def check_given(self, given: Mapping[str, Any]) -> None:
        quantised.check_given(given)
        if not (scales := [name for name in _SCALES if given.get(name)]) or given.get("requant") != "float":
            return
        if len(scales) == 1:
            raise JobError(f"{scales[0]}: x_scale and out_scale go together; give both or neither")
        if "scale" in given or given.get("per_channel"):
            other = "scale" if "scale" in given else "per_channel"
            raise JobError(f"{other}: cannot stand beside x_scale and out_scale, which replace it")
        if given.get("overflow") == "wrap":
            raise JobError('x_scale: cannot stand beside overflow = "wrap"')

    def idle_keys(self, job: Job) -> Mapping[str, str]:
        idle = {} if job.pool == "max" else {"mask": "max pooling"}
        if job.pool == "max" or job.dtype.is_float:
            idle |= dict.fromkeys(("requant", "rounding"), "averages of integers")
        elif job.requant:
            idle["rounding"] = "averages without requant"
        if not job.requant:
            idle |= dict.fromkeys(("out_dtype", "x_zero"), "convolutions, and averages with requant")
        if job.requant != "float":
            idle |= dict.fromkeys(_SCALES, 'averages with requant = "float"')
        elif job.x_scale:
            idle["scale"] = "averages without x_scale and out_scale"
        return idle | quantised.idle_keys(job)

    def check(self, job: Job) -> None:
        super().check(job)
        quantised.check(job)

    def parameters(self, job: Job) -> tuple[TensorSpec, ...]:
        return quantised.parameters(job)

    def check_input(self, job: Job, name: str, values: Array) -> None:
        check_parameter(name, values)

    def other_results(self, job: Job) -> tuple[TensorSpec, ...]:
        return self._masks(job)

    def sum_length(self, job: Job) -> int:
        return math.prod(axis.most_taps for axis in spatial_axes(job))

    def compute(self, job: Job, inputs: Arrays) -> dict[str, Array]:
        if job.out_scale and job.clamp:
            values = dequantised_means(job, inputs["x"]) / np.float32(job.out_scale) + np.float32(job.out_zero)
            return {"out": blockwise(partial(clamped, dtype=job.out_dtype, clamp=job.clamp), values)}
        if job.requant:
            return {"out": quantised.requantised(job, whole_sums(job, inputs["x"]), inputs)}
        if rule := job.rounding:
            means = blockwise(partial(divided, rule=rule), whole_sums(job, inputs["x"]), divisors(job, np.int64))
            return {"out": means.astype(job.dtype.holder)}
        if job.pool != "max":
            return super().compute(job, inputs)
        out, mask = max_and_mask(job, inputs["x"])
        return {"out": out, "mask": mask} if job.mask else {"out": out}

    def adds_floats(self, job: Job) -> bool:
        return job.pool != "max" and not (job.requant or job.rounding)


class PoolBackward(_Pooling):
    name = Op.POOL_BWD
    constrained = ("mask",)

    def resolve(self, keys: dict[str, Any]) -> dict[str, Any]:
        if not self.takes(keys["dtype"]):
            raise JobError(f"dtype: pool_bwd needs a float type, not {keys['dtype']}")
        return keys

    def takes(self, dtype: DType) -> bool:
        return dtype.is_float

    def operands(self, job: Job) -> tuple[TensorSpec, ...]:
        return (self.output_side(job, "dy"),)

    def parameters(self, job: Job) -> tuple[TensorSpec, ...]:
        return self._masks(job)

    def result(self, job: Job) -> TensorSpec:
        return replace(self.input_side(job, "dx"), dtype=job.out_dtype, layout=job.out_layout)

    def sum_length(self, job: Job) -> int:
        return math.prod(axis.most_windows for axis in spatial_axes(job))

    def adds_floats(self, job: Job) -> bool:
        return True

    def check_input(self, job: Job, name: str, values: Array) -> None:
        check_mask(job, values)

    def random_input(self, job: Job, spec: TensorSpec, rng: np.random.Generator) -> Array:
        """For each output, any input of its window."""
        mask = np.zeros(spec.shape, np.int32)
        for place, axis in enumerate(spatial_axes(job), start=1):
            first, count = (column.reshape(-1, *[1] * (len(job.size) - place)) for column in taps_inside(axis))
            mask *= axis.size
            mask += first.astype(np.int32) + axis.dilation * rng.integers(count, size=spec.shape, dtype=np.int32)
        return mask

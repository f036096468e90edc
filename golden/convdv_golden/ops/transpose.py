"""Packing channels or images into 4-byte vectors, and unpacking them."""

from typing import Any, get_args

import numpy as np

from convdv_golden.blocks import blockwise
from convdv_golden.errors import JobError
from convdv_golden.formats import Array, DType, convert
from convdv_golden.job import Arrays, Direction, Job, Op, Operation, Vector
from convdv_golden.keys import SEED, Key
from convdv_golden.layouts import VECTOR_BYTES, TensorSpec
from convdv_golden.scaling import SCALE_KEYS, blend, resolved_scales

_KEYS = {
    **{name: key for name, key in Operation.keys.items() if name != "seed"},
    **SCALE_KEYS,
    "vector": Key.choice(get_args(Vector), default="c"),
    "direction": Key.choice(get_args(Direction), default="forward"),
    "seed": SEED,
}


class Transpose(Operation):
    name = Op.TRANSPOSE
    keys = _KEYS

    def takes(self, dtype: DType) -> bool:
        return dtype.size < VECTOR_BYTES

    def resolve(self, keys: dict[str, Any]) -> dict[str, Any]:
        if not self.takes(keys["dtype"]):
            raise JobError(f"dtype: transpose needs a type of 8 or 16 bits, not {keys['dtype']}")
        return keys | resolved_scales(keys, keys["dtype"])

    def check(self, job: Job) -> None:
        if len(job.size) != 2:
            raise JobError(f"size: transpose is 2-D, so it must be [H, W], not {list(job.size)}")

    def operands(self, job: Job) -> tuple[TensorSpec, ...]:
        return (self.input_side(job, "x") if job.direction == "forward" else _packed_spec(job, "x"),)

    def result(self, job: Job) -> TensorSpec:
        return _packed_spec(job, "y") if job.direction == "forward" else self.input_side(job, "y")

    def compute(self, job: Job, inputs: Arrays) -> dict[str, Array]:
        x, prior = inputs["x"], inputs.get("prior")
        if job.direction == "backward":
            return {"out": _scaled(job, _unpacked(job, x), prior)}
        # Scaling before packing keeps the unused lanes at +0, whatever alpha and prior are.
        return {"out": _packed(job, _scaled(job, x, None if prior is None else _unpacked(job, prior)))}


def _packed_spec(job: Job, name: str) -> TensorSpec:
    lanes = VECTOR_BYTES // job.dtype.size
    outer, packed = (job.n, job.c) if job.vector == "c" else (job.c, job.n)
    axes = ("n", "c") if job.vector == "c" else ("c", "n")
    shape = (outer, -(-packed // lanes), *job.size, lanes)
    return TensorSpec(name, shape, (*axes, "h", "w", "v"), job.dtype, halo=(0, 0, 0))


def _packed(job: Job, plain: Array) -> Array:
    packed = np.zeros(job.result.shape, plain.dtype)
    lanes = packed.shape[-1]
    plain = plain if job.vector == "c" else plain.swapaxes(0, 1)
    for lane in range(lanes):
        members = plain[:, lane::lanes]
        packed[:, : members.shape[1], ..., lane] = members
    return packed


def _unpacked(job: Job, packed: Array) -> Array:
    plain = np.moveaxis(packed, -1, 2).reshape(len(packed), -1, *job.size)
    return np.array(plain[:, : job.c] if job.vector == "c" else plain[:, : job.n].swapaxes(0, 1), order="C")


def _scaled(job: Job, values: Array, prior: Array | None) -> Array:
    if job.alpha == 1 and job.beta == 0:
        return values

    def scale(values: Array, prior: Array | None) -> Array:
        blended = blend(values, job.alpha, job.beta, prior, DType.FLOAT32)
        return convert(blended if job.dtype.is_float else np.trunc(blended), job.dtype)

    return blockwise(scale, values, prior)

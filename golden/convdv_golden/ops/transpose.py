"""Packing channels or images into 4-byte vectors, and unpacking them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, TypedDict, Unpack, get_args

import numpy as np

from convdv_golden.errors import JobError
from convdv_golden.jobs.job import ImageJob, Op, Operation
from convdv_golden.jobs.keys import ExtentKey, Key, KnownOperandTypeKey, SizeKey, keys_of
from convdv_golden.jobs.results import compute
from convdv_golden.numbers.blocks import blockwise
from convdv_golden.numbers.epilogue import blend
from convdv_golden.numbers.floats import Floats
from convdv_golden.numbers.formats import Array, Arrays, DType, convert
from convdv_golden.tensors.layouts import VECTOR_BYTES, TensorSpec

from .on_arrays import images, job_on
from .scales import AlphaKey, BetaKey, blend_with, resolved_scales

Vector = Literal["c", "n"]
Direction = Literal["forward", "backward"]


@dataclass(frozen=True, kw_only=True, repr=False)
class TransposeJob(ImageJob):
    """Holds a job of `transpose`. Each attribute is the job key of its name."""

    n: ExtentKey
    c: ExtentKey
    size: SizeKey
    dtype: KnownOperandTypeKey
    alpha: AlphaKey
    beta: BetaKey
    vector: Annotated[Vector, Key.choice(get_args(Vector), default="c")]
    direction: Annotated[Direction, Key.choice(get_args(Direction), default="forward")]


class Transpose(Operation[TransposeJob]):
    """Packs [N, C, H, W] into vectors along C or N, or unpacks it, and may scale it on the way."""

    name = Op.TRANSPOSE
    job_class = TransposeJob
    keys = keys_of(TransposeJob)

    def takes(self, dtype: DType) -> bool:
        return dtype.size < VECTOR_BYTES

    def resolve(self, keys: dict[str, Any]) -> dict[str, Any]:
        if not self.takes(keys["dtype"]):
            raise JobError(f"dtype: transpose needs a type of 8 or 16 bits, not {keys['dtype']}")
        return keys | resolved_scales(keys, keys["dtype"])

    def check(self, job: TransposeJob) -> None:
        if len(job.size) != 2:
            raise JobError(f"size: transpose is 2-D, so it must be [H, W], not {list(job.size)}")

    def operands(self, job: TransposeJob) -> tuple[TensorSpec, ...]:
        return (self.input_side(job, "x") if job.direction == "forward" else _packed_spec(job, "x"),)

    def result(self, job: TransposeJob) -> TensorSpec:
        return _packed_spec(job, "y") if job.direction == "forward" else self.input_side(job, "y")

    def only_moves_bits(self, job: TransposeJob) -> bool:
        return job.alpha == 1 and job.beta == 0

    def compute(self, job: TransposeJob, inputs: Arrays) -> Arrays:
        def scale(values: Array, prior: Array | None) -> Array:
            blended = blend(values, job.alpha, job.beta, prior, DType.FLOAT32)
            return convert(blended if job.dtype.is_float else np.trunc(blended), job.dtype)

        if self.only_moves_bits(job):
            return {"out": _moved(job, inputs, lambda values, prior: values)}
        return {"out": _moved(job, inputs, partial(blockwise, scale))}

    def float_results(self, job: TransposeJob, inputs: Arrays, floats: Floats) -> Arrays:
        def scale(values: Array, prior: Array | None) -> Array:
            return floats.store(blend_with(floats, values, job.alpha, job.beta, prior), job.dtype)

        return {"out": _moved(job, inputs, scale)}


def _moved(job: TransposeJob, inputs: Arrays, scale: Callable[[Array, Array | None], Array]) -> Array:
    """Return the result. `scale` gets x and the prior unpacked, so that unused lanes stay +0 whatever it does."""
    prior = inputs.get("prior")
    if job.direction == "backward":
        return scale(_unpacked(job, inputs["x"]), prior)
    return _packed(job, scale(inputs["x"], None if prior is None else _unpacked(job, prior)))


def _packed_spec(job: TransposeJob, name: str) -> TensorSpec:
    lanes = VECTOR_BYTES // job.dtype.size
    outer_axis, packed_axis = ("n", "c") if job.vector == "c" else ("c", "n")
    lengths = {"n": job.n, "c": job.c}
    vectors = -(-lengths[packed_axis] // lanes)
    shape = (lengths[outer_axis], vectors, *job.size, lanes)
    return TensorSpec(name, shape, (outer_axis, packed_axis, "h", "w", "v"), job.dtype, halo=(0, 0, 0))


def _packed(job: TransposeJob, unpacked: Array) -> Array:
    packed = np.zeros(job.result.shape, unpacked.dtype)
    lanes = packed.shape[-1]
    if job.vector == "n":
        unpacked = unpacked.swapaxes(0, 1)
    for lane in range(lanes):
        members = unpacked[:, lane::lanes]
        packed[:, : members.shape[1], ..., lane] = members
    return packed


def _unpacked(job: TransposeJob, packed: Array) -> Array:
    with_unused_lanes = np.moveaxis(packed, -1, 2).reshape(len(packed), -1, *job.size)
    if job.vector == "c":
        return np.array(with_unused_lanes[:, : job.c], order="C")
    return np.array(with_unused_lanes[:, : job.n].swapaxes(0, 1), order="C")


class TransposeKeys(TypedDict, total=False):
    vector: Vector
    alpha: float
    beta: float


def transpose_forward(x: Array, dtype: DType, prior: Array | None = None, **keys: Unpack[TransposeKeys]) -> Array:
    """Pack an array into vectors of `v` elements and 4 bytes, without a job.

    Args:
        x: An array [N, C, H, W].
        dtype: The type of its elements, of 8 or 16 bits.
        prior: What the result held before, if `beta` is not 0.
        **keys: Keys of a `transpose` job.

    Returns:
        An array [N, C/v, H, W, v], or with `vector="n"` [C, N/v, H, W, v].
    """
    inputs = images(x=x, prior=prior)
    return compute(job_on(TransposeJob, Op.TRANSPOSE, x.shape, x, dtype=dtype, **keys), inputs)["out"]


def transpose_backward(
    x: Array, dtype: DType, shape: Sequence[int], prior: Array | None = None, **keys: Unpack[TransposeKeys]
) -> Array:
    """Unpack what `transpose_forward` gives into an array of `shape`, which is [N, C, H, W].

    The other arguments are as for `transpose_forward`.
    """
    inputs = images(x=x, prior=prior)
    job = job_on(TransposeJob, Op.TRANSPOSE, shape, x, dtype=dtype, direction="backward", **keys)
    return compute(job, inputs)["out"]

"""Batches of matrix products. Their arithmetic is that of the 1 x 1 convolution which has the same sums."""

from dataclasses import dataclass, replace
from typing import Annotated, Unpack

import numpy as np

from convdv_golden.errors import JobError
from convdv_golden.jobs.job import Op
from convdv_golden.jobs.keys import MAX_EXTENT, ExtentKey, FlagKey, Key, keys_of
from convdv_golden.jobs.making import make_job
from convdv_golden.jobs.results import compute
from convdv_golden.numbers.floats import Floats
from convdv_golden.numbers.formats import Array, Arrays, DType
from convdv_golden.tensors.layouts import Layout, TensorSpec

from .conv import ConvJob
from .on_arrays import WeightedKeys, usual_type, weighted_keys
from .weighted import QuantisedSums, WeightedJob


@dataclass(frozen=True, kw_only=True, repr=False)
class MatmulJob(WeightedJob):
    """Holds a job of `matmul`: y[b] = x[b] @ w[b]. Each attribute is the job key of its name.

    In logical order x is [batch, m, k], w is [batch, k, n] or with `shared_w` [1, k, n], and y is [batch, m, n].
    """

    m: ExtentKey
    n: ExtentKey
    k: ExtentKey
    batch: Annotated[int, Key.integer(1, MAX_EXTENT, default=1)]
    shared_w: FlagKey
    x_transposed: FlagKey
    w_transposed: FlagKey

    @property
    def w_matrices(self) -> int:
        """The number of matrices in w."""
        return 1 if self.shared_w else self.batch


class Matmul(QuantisedSums[MatmulJob]):
    """Multiplies each matrix of `x` by one of `w`."""

    name = Op.MATMUL
    job_class = MatmulJob
    keys = keys_of(MatmulJob)
    required = ("op", "m", "n", "k", "dtype")

    def operands(self, job: MatmulJob) -> tuple[TensorSpec, ...]:
        x = _matrices("x", job.dtype, job.x_transposed, b=job.batch, m=job.m, k=job.k)
        w = _matrices("w", job.w_dtype, job.w_transposed, b=job.w_matrices, k=job.k, n=job.n)
        return x, w

    def result(self, job: MatmulJob) -> TensorSpec:
        return _matrices("y", job.out_dtype, is_transposed=False, b=job.batch, m=job.m, n=job.n)

    def macs(self, job: MatmulJob) -> int:
        return job.batch * job.m * job.n * job.k

    def sum_length(self, job: MatmulJob) -> int:
        return job.k

    def measure(self, job: MatmulJob, inputs: Arrays) -> tuple[Arrays, dict[str, int]]:
        conv, arrays = _as_convolution(job, inputs)
        outputs, figures = conv.operation.measure(conv, arrays)
        return {"out": _as_matrices(job, outputs["out"])}, figures

    def bound(self, job: MatmulJob, inputs: Arrays, accumulator: DType) -> Array:
        conv, arrays = _as_convolution(job, inputs)
        return _as_matrices(job, conv.operation.bound(conv, arrays, accumulator))

    def exact_sums(self, job: MatmulJob, inputs: Arrays, accumulator: DType) -> Array:
        conv, arrays = _as_convolution(job, inputs)
        return _as_matrices(job, conv.operation.exact_sums(conv, arrays, accumulator))

    def float_results(self, job: MatmulJob, inputs: Arrays, floats: Floats) -> Arrays:
        conv, arrays = _as_convolution(job, inputs)
        return {"out": _as_matrices(job, conv.operation.float_results(conv, arrays, floats)["out"])}

    def float_bound(self, job: MatmulJob, inputs: Arrays, floats: Floats, accumulator: DType) -> Array:
        conv, arrays = _as_convolution(job, inputs)
        return _as_matrices(job, conv.operation.float_bound(conv, arrays, floats, accumulator))


def _matrices(name: str, dtype: DType, is_transposed: bool, **sizes: int) -> TensorSpec:
    """Return a batch of matrices. With three axes, the layout `nhwc` stores the last two swapped."""
    layout = Layout.NHWC if is_transposed else Layout.NCHW
    return TensorSpec(name, tuple(sizes.values()), tuple(sizes), dtype, layout, halo=(0,), channel_axis=2)


def _as_convolution(job: MatmulJob, inputs: Arrays) -> tuple[ConvJob, Arrays]:
    """Return the equal fprop and its inputs. It has a group for each matrix of w, and an image for each row of x."""
    groups = job.w_matrices
    smallest = make_job(op=Op.CONV_FPROP, n=1, c=1, k=1, size=[1, 1], filter=1, dtype=job.dtype)
    assert isinstance(smallest, ConvJob)
    # The job is valid, but its sizes may multiply out to more than `make_job` allows.
    arithmetic = {name: getattr(job, name) for name in keys_of(WeightedJob, without=("op",))}
    rows = job.batch // groups * job.m
    conv = replace(smallest, groups=groups, n=rows, c=groups * job.k, k=groups * job.n, **arithmetic)

    arrays = {}
    for name, values in inputs.items():
        if name == "w":
            arrays[name] = values.swapaxes(1, 2).reshape(conv.k, job.k, 1, 1)
        elif name in ("x", "prior"):
            arrays[name] = values.reshape(groups, conv.n, -1).swapaxes(0, 1).reshape(conv.n, -1, 1, 1)
        else:  # it has an entry for each channel
            arrays[name] = np.tile(values, groups)
    return conv, arrays


def _as_matrices(job: MatmulJob, images: Array) -> Array:
    """Return an array in the shape of the equal fprop's result as [batch, m, n]."""
    by_group = images.reshape(-1, job.w_matrices, job.n).swapaxes(0, 1)
    return np.ascontiguousarray(by_group).reshape(job.batch, job.m, job.n)


class MatmulKeys(WeightedKeys, total=False):
    dtype: DType | str


def matmul(x: Array, w: Array, **keys: Unpack[MatmulKeys]) -> Array:
    """Multiply matrices, without a job.

    Args:
        x: A matrix [M, K] or a batch [B, M, K]. An int8 array is taken as int8 and any other as float32, unless the
            keys say more.
        w: A batch [B, K, N], or one matrix [K, N] or [1, K, N] that serves all of x.
        **keys: Keys of a `matmul` job. `bias` is the array itself.

    Returns:
        y [B, M, N], or [M, N] if x is one matrix: the raw sums, unless the keys ask for more.
    """
    inputs = {}
    for name, values in (("x", x), ("w", w)):
        if values.ndim not in (2, 3):
            raise JobError(f"array '{name}': must have 2 or 3 axes, not shape {list(values.shape)}")
        inputs[name] = values if values.ndim == 3 else values[None]
    batch, m, k = inputs["x"].shape
    n = w.shape[-1]
    chosen, vectors = weighted_keys(keys, n, x, w)
    shape = {"batch": batch, "m": m, "n": n, "k": k, "shared_w": len(inputs["w"]) == 1}
    job = make_job(op=Op.MATMUL, **{"dtype": usual_type(x)} | chosen | shape)
    return compute(job, inputs | vectors)["out"].reshape(*x.shape[:-1], n)

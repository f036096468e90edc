"""A job, and the shapes that follow from it."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal

from .formats import DType
from .layouts import VECTOR_BYTES, Layout, TensorSpec
from .windows import Axis

Mode = Literal["cross", "conv"]
Pool = Literal["max", "avg"]
SplitKMode = Literal["serial", "parallel"]
Vector = Literal["c", "n"]
Direction = Literal["forward", "backward"]
Compare = Literal["exact", "bound"]

_PART_MULTIPLE = 4


class Op(StrEnum):
    """What a job computes."""

    CONV_FPROP = "conv_fprop"
    CONV_DGRAD = "conv_dgrad"
    CONV_WGRAD = "conv_wgrad"
    POOL_FWD = "pool_fwd"
    POOL_BWD = "pool_bwd"
    TRANSPOSE = "transpose"


CONV_OPS = (Op.CONV_FPROP, Op.CONV_DGRAD, Op.CONV_WGRAD)
POOL_OPS = (Op.POOL_FWD, Op.POOL_BWD)


@dataclass(frozen=True, kw_only=True)
class Job:
    """A valid job with every default filled in. Make one with `make_job`.

    The fields are the keys of a job file. Those of other operations hold values that change nothing.
    """

    op: Op
    n: int
    c: int
    k: int
    size: tuple[int, ...]
    dtype: DType
    out_dtype: DType
    dy_dtype: DType
    filter: tuple[int, ...]
    stride: tuple[int, ...]
    dilation: tuple[int, ...]
    pad: tuple[int, ...]
    pad_end: tuple[int, ...]
    groups: int
    mode: Mode
    layout: Layout
    filter_layout: Layout
    out_layout: Layout
    alpha: float
    beta: float
    bias: bool
    relu: bool
    split_k: int
    split_k_mode: SplitKMode
    pool: Pool
    count_pad: bool
    halo_in: tuple[int, ...]
    halo_out: tuple[int, ...]
    vector: Vector
    direction: Direction
    seed: int
    compare: Compare

    @property
    def is_conv(self) -> bool:
        return self.op in CONV_OPS

    @property
    def is_pool(self) -> bool:
        return self.op in POOL_OPS

    @property
    def out_size(self) -> tuple[int, ...]:
        """The spatial size of the forward output y."""
        return tuple(axis.out for axis in spatial_axes(self))

    @property
    def operands(self) -> tuple[TensorSpec, ...]:
        """The tensors that are multiplied, pooled or moved."""
        match self.op:
            case Op.CONV_FPROP:
                return _input_side(self, "x"), _filter(self, "w")
            case Op.CONV_DGRAD:
                return _output_side(self, "dy", self.dy_dtype), _filter(self, "w")
            case Op.CONV_WGRAD:
                return _output_side(self, "dy", self.dy_dtype), _input_side(self, "x")
            case Op.POOL_BWD:
                return (_output_side(self, "dy", self.dtype),)
            case Op.TRANSPOSE if self.direction == "backward":
                return (_packed(self, "x"),)
            case _:
                return (_input_side(self, "x"),)

    @property
    def inputs(self) -> dict[str, TensorSpec]:
        """Every array that the job reads, by name. `prior` shares the result's memory."""
        specs = list(self.operands)
        if self.bias:
            dtype = DType.INT32 if self.out_dtype is DType.INT32 else DType.FLOAT32
            specs.append(TensorSpec("bias", (self.k,), ("k",), dtype))
        if self.op is Op.POOL_BWD and self.pool == "max":
            specs.append(_mask(self))
        if self.beta != 0:
            specs.append(replace(self.result, name="prior"))
        return {spec.name: spec for spec in specs}

    @property
    def result(self) -> TensorSpec:
        """The main tensor that the job writes."""
        match self.op:
            case Op.CONV_FPROP | Op.POOL_FWD:
                return replace(_output_side(self, "y", self.out_dtype), layout=self.out_layout)
            case Op.CONV_DGRAD | Op.POOL_BWD:
                return replace(_input_side(self, "dx"), dtype=self.out_dtype, layout=self.out_layout)
            case Op.CONV_WGRAD:
                return replace(_filter(self, "dw"), dtype=self.out_dtype)
            case Op.TRANSPOSE:
                return _packed(self, "y") if self.direction == "forward" else _input_side(self, "y")

    @property
    def results(self) -> dict[str, TensorSpec]:
        """Every array that the job writes: `out`, and `mask` for forward max pooling."""
        if self.op is Op.POOL_FWD and self.pool == "max":
            return {"out": self.result, "mask": _mask(self)}
        return {"out": self.result}

    @property
    def macs(self) -> int:
        """The multiply-adds of a convolution, those on padding included; 0 for other operations."""
        if not self.is_conv:
            return 0
        return self.n * math.prod(self.out_size) * self.k * math.prod(self.filter) * (self.c // self.groups)

    @property
    def parts(self) -> tuple[range, ...]:
        """The split-K parts: ranges of a group's channels or, for wgrad, of the flattened output positions."""
        length = split_axis_length(self)
        step = -(-length // (self.split_k * _PART_MULTIPLE)) * _PART_MULTIPLE
        return tuple(range(start, min(start + step, length)) for start in range(0, length, step))


def spatial_axes(job: Job) -> tuple[Axis, ...]:
    """How the window moves along each spatial axis."""
    return tuple(map(Axis, job.size, job.filter, job.stride, job.dilation, job.pad, job.pad_end))


def split_axis_length(job: Job) -> int:
    """The length of the axis that split-K divides."""
    if job.op is Op.CONV_WGRAD:
        return job.n * math.prod(job.out_size)
    return (job.k if job.op is Op.CONV_DGRAD else job.c) // job.groups


def sum_length(job: Job) -> int:
    """An upper limit to the number of terms in one output."""
    if job.op is Op.CONV_WGRAD:
        return split_axis_length(job)
    if job.op in (Op.CONV_DGRAD, Op.POOL_BWD):
        taps = math.prod(axis.most_windows for axis in spatial_axes(job))
    else:
        taps = math.prod(axis.most_taps for axis in spatial_axes(job))
    return taps * split_axis_length(job) if job.is_conv else taps


def _input_side(job: Job, name: str) -> TensorSpec:
    axes = ("n", "c", *"dhw"[-len(job.size) :])
    return TensorSpec(name, (job.n, job.c, *job.size), axes, job.dtype, job.layout, job.halo_in)


def _output_side(job: Job, name: str, dtype: DType) -> TensorSpec:
    axes = ("n", "k" if job.is_conv else "c", *"zpq"[-len(job.size) :])
    return TensorSpec(name, (job.n, job.k, *job.out_size), axes, dtype, job.layout, job.halo_out)


def _filter(job: Job, name: str) -> TensorSpec:
    shape, axes = (job.k, job.c // job.groups, *job.filter), ("k", "c", *"trs"[-len(job.size) :])
    return TensorSpec(name, shape, axes, job.dtype, job.filter_layout, (0,) * len(job.size), is_filter=True)


def _mask(job: Job) -> TensorSpec:
    return replace(_output_side(job, "mask", DType.INT32), layout=Layout.NCHW, halo=(0,) * len(job.size))


def _packed(job: Job, name: str) -> TensorSpec:
    lanes = VECTOR_BYTES // job.dtype.size
    outer, packed = (job.n, job.c) if job.vector == "c" else (job.c, job.n)
    axes = ("n", "c") if job.vector == "c" else ("c", "n")
    shape = (outer, -(-packed // lanes), *job.size, lanes)
    return TensorSpec(name, shape, (*axes, "h", "w", "v"), job.dtype, halo=(0, 0, 0))

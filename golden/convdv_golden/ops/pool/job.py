"""The keys of pooling."""

from dataclasses import dataclass
from operator import itemgetter
from typing import Annotated, Literal, get_args

from convdv_golden.errors import JobError, shown
from convdv_golden.jobs.job import ImageJob, Job
from convdv_golden.jobs.keys import (
    CompareKey,
    ExtentKey,
    FlagKey,
    Key,
    LayoutKey,
    OperandTypeKey,
    OtherLayoutKey,
    SizeKey,
    no_value,
)
from convdv_golden.numbers.formats import DType, read_type
from convdv_golden.numbers.requant import Rounding
from convdv_golden.ops.quantised import RequantisedJob, ZeroPointKey
from convdv_golden.ops.window import PadEndKey, PadKey, PerAxisKey
from convdv_golden.tensors.windows import Axis
from convdv_golden.values import read_float32

Pool = Literal["max", "avg"]

_LARGEST_SCALE = 2.0**40  # with its reciprocal, it keeps every step finite and normal


def _read_scale(value: object) -> float | None:
    if value is None or (isinstance(value, str) and value == "none"):
        return None
    scale = read_float32(value)
    if not 1 / _LARGEST_SCALE <= scale <= _LARGEST_SCALE:
        raise JobError(f"must be from 2^-40 to 2^40, not {shown(value)}")
    return scale


_ScaleKey = Annotated[float | None, Key(_read_scale, default=no_value)]
_RoundingKey = Annotated[Rounding | None, Key.choice_or_none(get_args(Rounding))]
_HaloKey = Annotated[tuple[int, ...], Key.for_each_axis(0, default=0)]


@dataclass(frozen=True, kw_only=True, repr=False)
class DequantisedJob(Job):
    """Holds the scales of an average that is taken of real values, and then quantised again."""

    x_scale: _ScaleKey
    out_scale: _ScaleKey


@dataclass(frozen=True, kw_only=True, repr=False)
class PoolJob(RequantisedJob, DequantisedJob, ImageJob):
    """Holds a job of `pool_fwd` or `pool_bwd`. Each attribute is the job key of its name.

    The sizes are those of the forward direction in both. A key that `pool_bwd` lacks holds its default.
    """

    n: ExtentKey
    c: ExtentKey
    size: SizeKey
    filter: PerAxisKey
    stride: PerAxisKey
    dilation: PerAxisKey
    pad: PadKey
    pad_end: PadEndKey
    dtype: OperandTypeKey
    layout: LayoutKey
    out_layout: OtherLayoutKey
    pool: Annotated[Pool, Key.choice(get_args(Pool))]
    count_pad: Annotated[bool, Key.flag(default=True)]
    ceil_mode: FlagKey
    halo_in: _HaloKey
    halo_out: _HaloKey
    compare: CompareKey
    # Only forward
    out_dtype: Annotated[DType, Key(read_type, default=itemgetter("dtype"))]
    mask: Annotated[bool, Key.flag(default=True)]
    rounding: _RoundingKey
    x_zero: ZeroPointKey
    divide: _RoundingKey

    @property
    def windows(self) -> tuple[Axis, ...]:
        axes = map(Axis, self.size, self.filter, self.stride, self.dilation, self.pad, self.pad_end)
        return tuple(map(Axis.rounded_up, axes) if self.ceil_mode else axes)

"""The keys of a convolution."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, get_args

from convdv_golden.jobs.job import ImageJob, Op
from convdv_golden.jobs.keys import (
    MAX_EXTENT,
    ExtentKey,
    FlagKey,
    Key,
    LayoutKey,
    OperandTypeKey,
    OtherLayoutKey,
    SizeKey,
)
from convdv_golden.ops.scales import AlphaKey, BetaKey
from convdv_golden.ops.weighted import OtherOperandTypeKey, OutTypeKey, WeightedJob
from convdv_golden.ops.window import PadEndKey, PadKey, PerAxisKey
from convdv_golden.tensors.windows import Axis

Mode = Literal["cross", "conv"]
SplitKMode = Literal["serial", "parallel"]

MAX_SPLIT_K = 64
_PART_MULTIPLE = 4


@dataclass(frozen=True, kw_only=True, repr=False)
class ConvJob(WeightedJob, ImageJob):
    """Holds a job of `conv_fprop`, `conv_dgrad` or `conv_wgrad`. Each attribute is the job key of its name.

    The sizes are those of the forward direction in all three. A key that a direction lacks, as fprop does
    `dy_dtype` and wgrad the quantised keys, holds its default.
    """

    # Some keys of the base classes are repeated, since random jobs draw the keys in this order.
    n: ExtentKey
    c: ExtentKey
    k: ExtentKey
    size: SizeKey
    filter: PerAxisKey
    stride: PerAxisKey
    dilation: PerAxisKey
    pad: PadKey
    pad_end: PadEndKey
    groups: Annotated[int, Key.integer(1, MAX_EXTENT, default=1)]
    mode: Annotated[Mode, Key.choice(get_args(Mode), default="cross")]
    dtype: OperandTypeKey
    out_dtype: OutTypeKey
    dy_dtype: OtherOperandTypeKey
    layout: LayoutKey
    filter_layout: OtherLayoutKey
    out_layout: OtherLayoutKey
    alpha: AlphaKey
    beta: BetaKey
    bias: FlagKey
    relu: FlagKey
    split_k: Annotated[int, Key.integer(1, MAX_SPLIT_K, default=1)]
    split_k_mode: Annotated[SplitKMode, Key.choice(get_args(SplitKMode), default="serial")]

    @cached_property
    def windows(self) -> tuple[Axis, ...]:
        return tuple(map(Axis, self.size, self.filter, self.stride, self.dilation, self.pad, self.pad_end))

    @property
    def split_axis(self) -> range:
        """The axis that split-K divides: a group's channels or, for wgrad, the flattened output positions."""
        if self.op is Op.CONV_WGRAD:
            return range(self.n * math.prod(self.out_size))
        channels = self.c if self.op is Op.CONV_FPROP else self.k
        return range(channels // self.groups)

    @property
    def parts(self) -> tuple[range, ...]:
        """The split-K parts of `split_axis`. All but the last are a multiple of 4 long, and none is empty."""
        length = len(self.split_axis)
        step = -(-length // (self.split_k * _PART_MULTIPLE)) * _PART_MULTIPLE
        return tuple(range(start, min(start + step, length)) for start in range(0, length, step))

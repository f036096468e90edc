"""Holds one launch of the device, as the planner describes it. The manual explains the terms."""

from collections.abc import Iterator
from enum import IntEnum
from typing import Literal, NamedTuple

from convdv_golden import DType

from .nests import Access, Loops

# The rules of rounding, in the order of their codes.
Rule = Literal["floor", "toward_zero", "half_up", "half_away", "half_even", "double", "float"]

# With the bench's usual memory, 16 bursts in flight cover 34 cycles.
_CYCLES_A_BURST = 34 / 16


class EngineOp(IntEnum):
    """Names the operations of the registers."""

    MATMUL = 0
    COPY = 1
    PACK = 2
    SUM = 3
    MAX = 4
    AVG = 5
    MAX_BWD = 6
    AVG_BWD = 7
    ADD = 8
    DEPTHWISE = 9
    DEPTHWISE_WGRAD = 10


class Arithmetic(IntEnum):
    """Says what the epilogue does with a sum."""

    RAW = 0  # passes its bits
    CONVERT = 1  # converts it to the result's type
    WRAP = 2  # blends it in int32
    SCALE = 3  # blends it in float32


class Average(IntEnum):
    """Says how a pooling lane divides."""

    RECIPROCAL = 0
    EXACT = 1
    DEQUANTISED = 2


class Requant(NamedTuple):
    """Replaces the epilogue's arithmetic. The epilogue's `alpha` scales an int32 sum; `beta` adds to a float32 one."""

    rule: Rule
    clamp: tuple[int, int]
    zero: int = 0
    shift: int = 0
    alpha_address: int | None = None  # the address of an array with one for each channel
    shift_address: int = 0


class LaneSetup(NamedTuple):
    """Sets up the pooling lanes. A scale that is an int is a fixed-point multiplier."""

    whole: bool = False  # the lanes add integers
    average: Average = Average.RECIPROCAL
    counts_beside: bool = False  # the column operand holds each window's count
    left_shift: int = 0
    row_shift: int = 0
    col_shift: int = 0
    row_scale: float = 0
    col_scale: float = 0
    offset: float = 0


class Epilogue(NamedTuple):
    """Says how a sum becomes a result."""

    arithmetic: Arithmetic = Arithmetic.RAW
    sum_dtype: DType = DType.FLOAT32
    alpha: float = 1
    beta: float = 0
    bias_address: int | None = None
    relu: bool = False
    truncate: bool = False
    requant: Requant | None = None

    @property
    def reads_prior(self) -> bool:
        """Return whether it reads the value that a result replaces."""
        return self.beta != 0 and not self.requant

    @property
    def channel_arrays(self) -> int:
        """Return how many arrays it reads that have an entry for each channel."""
        arrays = 0 if self.bias_address is None else 1
        if self.requant and self.requant.alpha_address is not None:
            arrays += 1 if self.requant.rule == "float" else 2  # scales, or multipliers and shifts
        return arrays


class PlaneIndex(NamedTuple):
    """Gives each tap its index in the input plane, which a max pooling mask holds."""

    base: int
    rows: Loops
    taps: Loops


class Extent(NamedTuple):
    """Describes a window's taps, or its outputs: `count` in a row, `step` elements apart, over `rows` rows."""

    count: int  # type: ignore[assignment]  # hides tuple.count
    step: int
    rows: int


class Window(NamedTuple):
    """Describes the sliding window of a depthwise launch."""

    taps: Extent
    outputs: Extent
    strip: int = 1  # the windows that share each step
    members: int = 1  # the channels of a group


class Traffic(NamedTuple):
    """Counts the work of moving a slot or a tile. A piece takes a cycle, and lies within one beat."""

    pieces: float
    beats: float
    bursts: float

    def times(self, factor: float) -> "Traffic":
        """Return `factor` times as much."""
        return Traffic(self.pieces * factor, self.beats * factor, self.bursts * factor)

    @property
    def bus_cycles(self) -> float:
        """Return how long it keeps the bus busy, with the usual memory."""
        return max(self.beats, _CYCLES_A_BURST * self.bursts)


NO_TRAFFIC = Traffic(0, 0, 0)


class Loader(NamedTuple):
    """Sets up the loader of one operand."""

    access: Access
    panels: int  # in a slot
    pixels_inner: bool  # a piece runs along pixels, and not along channels
    piece_pixels: int
    piece_bytes: int  # the bytes of one pixel; a power of two
    traffic: Traffic  # roughly, of a mean slot


class Launch(NamedTuple):
    """Describes one run of the device, from its start to its interrupt.

    `result.pixels` goes with the rows and `result.channels` with the columns, or the other way if it is transposed.
    """

    op: EngineOp
    row_operand: Loader
    col_operand: Loader | None
    result: Access
    epilogue: Epilogue
    rows: int
    cols: int
    depth: int
    chunk: int  # the part of the depth that a slot holds
    steps: int  # the steps of the feed
    cycles: float  # estimated; until the planner has chosen, a lower bound
    fill: float  # the larger operand's size, as a share of its buffer
    worst_wait: int = 0  # cycles that may come on top of the estimate, for reciprocals
    block: int = 0  # the columns that stay on chip together; in a depthwise launch, the depth of a column slot
    window: int = 1  # the steps that go into one result of a pooling lane
    interleave: int = 1  # the windows that lie in a chunk element by element
    divisor: int = 0  # the divisor of an average; 0 if it differs from window to window
    live_cols: int | None = None  # if the tensor has fewer channels than the launch has columns
    zero_tail: bool = False  # the other columns are written as zeros
    mask_address: int | None = None
    plane_index: PlaneIndex | None = None
    lanes: LaneSetup = LaneSetup()
    sliding: Window | None = None
    skip: int = 0  # the elements of a line from one step to the next, if they are not read in order
    lane_waits: float = 0  # cycles that the pooling lanes are expected to spend on divisions and reciprocals
    repeats: int = 1  # the host starts it so often, each time with every tensor one group's stride further on

    @property
    def writes_mask(self) -> bool:
        """Return whether it writes a max pooling mask beside its result."""
        return self.op is EngineOp.MAX and self.mask_address is not None

    @property
    def groups(self) -> int:
        """Return how many matrices it computes, one after another."""
        return self.result.group.count

    def unrolled(self) -> Iterator["Launch"]:
        """Yield a launch for each of the repeats."""
        yield self._replace(repeats=1)
        for number in range(1, self.repeats):
            assert self.col_operand
            yield self._replace(
                row_operand=self.row_operand._replace(access=self.row_operand.access.groups_later(number)),
                col_operand=self.col_operand._replace(access=self.col_operand.access.groups_later(number)),
                result=self.result.groups_later(number),
                repeats=1,
            )

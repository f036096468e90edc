"""One launch of the device, as the planner describes it."""

from enum import IntEnum
from typing import NamedTuple

from convdv_golden import DType

from .loading import Loader
from .nests import Access, Loops


class EngineOp(IntEnum):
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
    RAW = 0
    CONVERT = 1
    WRAP = 2
    SCALE = 3


class Average(IntEnum):
    RECIPROCAL = 0
    EXACT = 1
    DEQUANTISED = 2


class Requant(NamedTuple):
    """In place of the epilogue's arithmetic. `alpha` scales an int32 sum, and `beta` adds to a float32 one."""

    rule: str
    clamp: tuple[int, int]
    zero: int = 0
    shift: int = 0
    alpha_address: int | None = None  # of one for each channel
    shift_address: int = 0


class LaneSetup(NamedTuple):
    """A scale that is an int is a multiplier."""

    whole: bool = False
    average: Average = Average.RECIPROCAL
    counts_beside: bool = False
    left_shift: int = 0
    row_shift: int = 0
    col_shift: int = 0
    row_scale: float = 0
    col_scale: float = 0
    offset: float = 0


class Epilogue(NamedTuple):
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
        return self.beta != 0 and not self.requant

    @property
    def channel_arrays(self) -> int:
        """How many arrays it reads that have an entry for each channel."""
        scales = self.requant and self.requant.alpha_address is not None and (1 if self.requant.rule == "float" else 2)
        return (self.bias_address is not None) + int(scales or 0)


class PlaneIndex(NamedTuple):
    base: int
    rows: Loops
    taps: Loops


class Extent(NamedTuple):
    """So many in a row, so many elements apart, and over so many rows."""

    count: int  # type: ignore[assignment]  # hides tuple.count
    step: int
    rows: int


class Window(NamedTuple):
    """Of a depthwise launch. `strip` windows share each step, and a group has `members` channels."""

    taps: Extent
    outputs: Extent
    strip: int = 1
    members: int = 1


class Launch(NamedTuple):
    """`result.pixels` goes with the rows and `result.channels` with the columns, or the other way if transposed."""

    op: EngineOp
    row_operand: Loader
    col_operand: Loader | None
    result: Access
    epilogue: Epilogue
    rows: int
    cols: int
    depth: int
    chunk: int
    steps: int  # of the feed
    cycles: float  # estimated; until the planner has chosen, a lower bound
    fill: float  # the larger operand's size, as a share of its buffer
    worst_wait: int = 0  # cycles that may come on top of the estimate, for reciprocals
    block: int = 0
    window: int = 1
    interleave: int = 1
    divisor: int = 0
    live_cols: int | None = None
    zero_tail: bool = False
    mask_address: int | None = None
    plane_index: PlaneIndex | None = None
    lanes: LaneSetup = LaneSetup()
    sliding: Window | None = None
    skip: int = 0
    lane_waits: float = 0  # cycles that the pooling lanes are expected to spend on divisions and reciprocals

    @property
    def writes_mask(self) -> bool:
        return self.op is EngineOp.MAX and self.mask_address is not None

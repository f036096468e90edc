"""The windows that the layers of real networks have, as constraints on a job."""

from convdv.device.values import Constraints, PerAxis, only_on
from convdv.stimulus.kinds import EXTENT_END
from convdv.stimulus.space import WIDTH_AXIS

_UNPADDED: Constraints = {"dims": [2], "dilation": [1], "pad": [0], "pad_end": [0]}
_LONG_ROWS = range(32, EXTENT_END)


def square(taps: int, stride: int, dilation: int = 1, dims: int = 2) -> list[Constraints]:
    """Return a square window with each usual padding: half the window, none, and TensorFlow's uneven one."""
    half = (taps - 1) * dilation // 2
    paddings = [(half, half), (0, 0)]
    if stride == 2 and half:
        paddings.append((half - 1, half))
    window = {"dims": [dims], "filter": [taps], "stride": [stride], "dilation": [dilation]}
    return [{**window, "pad": [pad], "pad_end": [pad_end]} for pad, pad_end in dict.fromkeys(paddings)]


def tiles(*sides: int) -> list[Constraints]:
    """Return windows that cut the input into squares."""
    return [{**_UNPADDED, "filter": [side], "stride": [side]} for side in sides]


def whole_planes(*sides: int) -> list[Constraints]:
    """Return windows that are as large as their input."""
    return [{**_UNPADDED, "filter": [side], "size": [side]} for side in sides]


def row(taps: int, stride: int) -> list[Constraints]:
    """Return a window over one long row, with half the window for padding and with none."""
    window: Constraints = {
        "dims": [2],
        "size": PerAxis(([1], _LONG_ROWS)),
        "filter": PerAxis(([1], [taps])),
        "dilation": [1],
        "stride": only_on(WIDTH_AXIS, [stride]),
    }
    paddings = [PerAxis(([0], [pad])) for pad in dict.fromkeys([(taps - 1) // 2, 0])]
    return [{**window, "pad": padding, "pad_end": padding} for padding in paddings]

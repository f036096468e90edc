"""The layers that real networks have. Devices have fast paths for them, which corner cases seldom take."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from random import Random

from convdv.device.limits import meets
from convdv.device.values import Constraints, PerAxis
from convdv_golden import Job, Layout, Op

from .kinds import CONVOLUTIONS, POOLINGS
from .shapes import has_shape
from .space import Space

Forms = Sequence[Constraints]
"""The ways to be one kind of layer."""

_SEVERAL = range(2, 65_536)
_DENSE: Constraints = {"groups": [1]}
_DEPTHWISE: Constraints = {"groups": _SEVERAL, "channels_per_group": [1], "filters_per_group": [1]}
_GROUPED: Constraints = {"groups": _SEVERAL, "channels_per_group": [2, 4, 8, 16], "filters_per_group": [2, 4, 8, 16]}
_NO_EPILOGUE: Constraints = {"alpha": [1], "beta": [0], "bias": [False], "relu": [False]}


def _square(taps: int, stride: int, dilation: int = 1, dims: int = 2) -> Iterator[Constraints]:
    """Yield a square window with each usual padding: half the window, none, and TensorFlow's uneven one."""
    half = (taps - 1) * dilation // 2
    paddings = [(half, half), (0, 0)]
    if stride == 2 and half:
        paddings.append((half - 1, half))
    for pad, pad_end in dict.fromkeys(paddings):
        window = {"filter": [taps], "stride": [stride], "dilation": [dilation], "pad": [pad], "pad_end": [pad_end]}
        yield {"dims": [dims], **window}


def _tiles(*sides: int) -> list[Constraints]:
    """Return windows that cut the input into squares."""
    unpadded = {"dims": [2], "dilation": [1], "pad": [0], "pad_end": [0]}
    return [{**unpadded, "filter": [side], "stride": [side]} for side in sides]


def _whole_planes(*sides: int) -> list[Constraints]:
    unpadded = {"dims": [2], "dilation": [1], "pad": [0], "pad_end": [0]}
    return [{**unpadded, "filter": [side], "size": [side]} for side in sides]


def _rows(taps: int, stride: int) -> Iterator[Constraints]:
    """Yield a window over one long row."""
    for pad in dict.fromkeys([(taps - 1) // 2, 0]):
        row = {"size": PerAxis(([1], range(32, 65_536))), "filter": PerAxis(([1], [taps])), "dilation": [1]}
        padding = dict.fromkeys(("pad", "pad_end"), PerAxis(([0], [pad])))
        yield {"dims": [2], **row, "stride": PerAxis((None, [stride])), **padding}  # type: ignore[dict-item]


def _of(channels: Constraints, *windows: Iterator[Constraints] | Forms) -> Forms:
    return [{**channels, **window} for forms in windows for window in forms]


_CONVOLUTIONS: dict[str, Forms] = {
    "3x3": _of(_DENSE, _square(3, 1)),
    "3x3_stride_2": _of(_DENSE, _square(3, 2)),
    "1x1": _of(_DENSE, _square(1, 1)),
    "1x1_stride_2": _of(_DENSE, _square(1, 2)),
    "5x5": _of(_DENSE, _square(5, 1), _square(5, 2)),
    "7x7": _of(_DENSE, _square(7, 1)),
    "dilated": _of(_DENSE, _square(3, 1, dilation=2), _square(3, 1, dilation=4)),
    "stem": _of({**_DENSE, "c": [3, 3, 1]}, _square(7, 2), _square(3, 2), _square(11, 4)),
    "patches": _of({**_DENSE, "c": range(3, 65_536)}, _tiles(2, 4, 8, 14, 16)),
    "fully_connected": _of(_DENSE, _whole_planes(1, 1, 1, 4, 7)),
    "long_1d": _of(_DENSE, _rows(3, 1), _rows(5, 1), _rows(9, 2)),
    "depthwise_3x3": _of(_DEPTHWISE, _square(3, 1)),
    "depthwise_stride_2": _of(_DEPTHWISE, _square(3, 2), _square(5, 2)),
    "depthwise_5x5": _of(_DEPTHWISE, _square(5, 1), _square(7, 1)),
    "grouped_3x3": _of(_GROUPED, _square(3, 1), _square(3, 2)),
    "3x3x3": _of(_DENSE, _square(3, 1, dims=3)),
}
_POOLS: dict[str, Forms] = {
    "2x2_stride_2": _tiles(2),
    "3x3_stride_2": list(_square(3, 2)),
    "3x3": list(_square(3, 1)),
    "tiles": _tiles(3, 4),
    "global": _whole_planes(4, 7, 8, 14),
    "long_1d": [*_rows(2, 2), *_rows(3, 2)],
}
_ELEMENTWISE: dict[str, Forms] = {"feature_map": [{"dims": [2], "c": range(8, 65_536, 8)}]}
_COMMONEST = ("3x3", "3x3", "1x1", "depthwise_3x3", "2x2_stride_2")  # these come more often than the others


def layers_of(op: Op) -> Mapping[str, Forms]:
    """Return the usual layers of an operation, by name."""
    if op in CONVOLUTIONS:
        return _CONVOLUTIONS
    return _POOLS if op in POOLINGS else _ELEMENTWISE


def layer_names(job: Job) -> list[str]:
    """Return the names of the usual layers that a job is."""
    return [name for name, forms in layers_of(job.op).items() if any(meets(job, form) for form in forms)]


def forms_within(space: Space, name: str) -> list[Space]:
    """Return the parts of a space in which every job is this layer."""
    parts = (space.within(form) for form in layers_of(space.op).get(name, ()))
    return [part for part in parts if part and has_shape(part)]


@cache
def _turns(op: Op) -> list[str]:
    return [*layers_of(op), *(name for name in _COMMONEST if name in layers_of(op))]


def as_a_layer(space: Space, rng: Random) -> Space | None:
    """Return a part of the space that is one of the usual layers, or None if it holds none."""
    turns = _turns(space.op)
    for name in rng.sample(turns, len(turns)):
        if forms := forms_within(space, name):
            return as_in_a_network(forms[0] if rng.random() < 0.4 else rng.choice(forms), rng)
    return None


def as_in_a_network(space: Space, rng: Random) -> Space:
    """Narrow the keys besides the window to those of real layers, as far as the space allows."""
    wanted: list[Constraints] = [{"mode": ["cross"]}, {"split_k": [1]}]
    if rng.random() < 0.8:
        multiple = rng.choice([8, 8, 16])
        wanted += [{key: range(multiple, 65_536, multiple)} for key in ("c", "k")]
    if rng.random() < 0.8:
        layout = rng.choice(list(Layout))
        wanted.append({key: [layout] for key in ("layout", "filter_layout", "out_layout")})
    if rng.random() < 0.3:
        wanted += [{key: values} for key, values in _NO_EPILOGUE.items()]
    for constraints in wanted:
        if (part := space.within(constraints)) and has_shape(part):
            space = part
    return space

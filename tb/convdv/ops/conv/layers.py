"""The convolutions that real networks have."""

from convdv.device.values import Constraints
from convdv.ops.shared.layer_forms import row, square, tiles, whole_planes
from convdv.stimulus.kinds import EXTENT_END, SEVERAL
from convdv.stimulus.operation import Layers

_DENSE: Constraints = {"groups": [1]}
_DEPTHWISE: Constraints = {"groups": SEVERAL, "channels_per_group": [1], "filters_per_group": [1]}
_GROUPED: Constraints = {"groups": SEVERAL, "channels_per_group": [2, 4, 8, 16], "filters_per_group": [2, 4, 8, 16]}


def _layer(channels: Constraints, *windows: list[Constraints]) -> list[Constraints]:
    """Return the forms of a layer that has these channels and any of these windows."""
    return [{**channels, **window} for forms in windows for window in forms]


LAYERS: Layers = {
    "3x3": _layer(_DENSE, square(3, stride=1)),
    "3x3_stride_2": _layer(_DENSE, square(3, stride=2)),
    "1x1": _layer(_DENSE, square(1, stride=1)),
    "1x1_stride_2": _layer(_DENSE, square(1, stride=2)),
    "5x5": _layer(_DENSE, square(5, stride=1), square(5, stride=2)),
    "7x7": _layer(_DENSE, square(7, stride=1)),
    "dilated": _layer(_DENSE, square(3, stride=1, dilation=2), square(3, stride=1, dilation=4)),
    "stem": _layer({**_DENSE, "c": [3, 3, 1]}, square(7, stride=2), square(3, stride=2), square(11, stride=4)),
    "patches": _layer({**_DENSE, "c": range(3, EXTENT_END)}, tiles(2, 4, 8, 14, 16)),
    "fully_connected": _layer(_DENSE, whole_planes(1, 1, 1, 4, 7)),
    "long_1d": _layer(_DENSE, row(3, stride=1), row(5, stride=1), row(9, stride=2)),
    "depthwise_3x3": _layer(_DEPTHWISE, square(3, stride=1)),
    "depthwise_stride_2": _layer(_DEPTHWISE, square(3, stride=2), square(5, stride=2)),
    "depthwise_5x5": _layer(_DEPTHWISE, square(5, stride=1), square(7, stride=1)),
    "grouped_3x3": _layer(_GROUPED, square(3, stride=1), square(3, stride=2)),
    "3x3x3": _layer(_DENSE, square(3, stride=1, dims=3)),
}

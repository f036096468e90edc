"""The windows of convolutions and pools, from their attributes."""

from collections.abc import Mapping, Sequence
from typing import Any

from convdv_golden.errors import JobError
from convdv_golden.tensors.windows import Axis, same_padding


def _steps(given: Mapping[str, Any], rank: int) -> tuple[Sequence[int], Sequence[int], Sequence[int]]:
    pads = given.get("pads") if given.get("auto_pad", b"NOTSET") in (b"NOTSET", b"") else None
    return given.get("strides") or [1] * rank, given.get("dilations") or [1] * rank, pads or [0] * 2 * rank


def forward_axes(given: Mapping[str, Any], size: Sequence[int], window: Sequence[int]) -> list[Axis]:
    strides, dilations, pads = _steps(given, len(size))
    axes = list(map(Axis, size, window, strides, dilations, pads, pads[len(size) :]))
    if (rule := given.get("auto_pad")) not in (b"SAME_UPPER", b"SAME_LOWER"):
        return axes
    if any((axis.size - 1) % axis.stride > axis.span for axis in axes):
        raise JobError("its stride makes auto_pad negative, and onnxruntime then moves the windows")
    order = 1 if rule == b"SAME_UPPER" else -1
    return [Axis(*axis[:4], *same_padding(*axis[:4])[::order]) for axis in axes]


def transposed_axes(
    given: Mapping[str, Any], size: Sequence[int], window: Sequence[int], result: Sequence[int]
) -> list[Axis]:
    """Those of the convolution from `result` to `size`, whose data gradient a ConvTranspose is."""
    strides, dilations, pads = _steps(given, len(size))
    extras = given.get("output_padding") or [0] * len(size)
    rule = given.get("auto_pad")
    axes = []
    for place, axis in enumerate(map(Axis, result, window, strides, dilations, pads, pads)):
        total = (size[place] - 1) * axis.stride + axis.span - axis.size
        pad = axis.pad
        if given.get("output_shape") or rule in (b"SAME_UPPER", b"SAME_LOWER"):
            pad = (max(0, total + extras[place]) + (rule != b"SAME_UPPER")) // 2
        # Less than a stride of output_padding needs no cropping.
        axes.append(axis._replace(pad=pad, pad_end=0 if -axis.stride < total - pad < 0 else total - pad))
    return axes


def window_keys(axes: Sequence[Axis]) -> dict[str, Any]:
    """The keys of a job, which has at least two axes."""
    axes = [*[Axis(1, 1, 1, 1, 0, 0)] * (2 - len(axes)), *axes]
    keys = ("size", "filter", "stride", "dilation", "pad", "pad_end")
    return {key: [getattr(axis, key) for axis in axes] for key in keys}

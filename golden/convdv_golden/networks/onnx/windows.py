"""The windows of convolutions and pools, from their attributes."""

from collections.abc import Mapping, Sequence
from typing import Any

from convdv_golden.errors import JobError
from convdv_golden.tensors.windows import Axis, same_padding

_SAME_UPPER = b"SAME_UPPER"
_SAME_LOWER = b"SAME_LOWER"
_UNIT_AXIS = Axis(size=1, filter=1, stride=1, dilation=1, pad=0, pad_end=0)


def _stated_axes(given: Mapping[str, Any], size: Sequence[int], window: Sequence[int]) -> list[Axis]:
    """Return the windows as the attributes state them. With an `auto_pad` they have no padding yet."""
    rank = len(size)
    strides = given.get("strides") or (1,) * rank
    dilations = given.get("dilations") or (1,) * rank
    has_own_pads = given.get("auto_pad", b"NOTSET") in (b"NOTSET", b"") and given.get("pads")
    pads = given["pads"] if has_own_pads else (0,) * (2 * rank)
    return list(map(Axis, size, window, strides, dilations, pads[:rank], pads[rank:]))


def forward_axes(given: Mapping[str, Any], size: Sequence[int], window: Sequence[int]) -> list[Axis]:
    """Return the windows of a convolution or a pool with the `given` attributes."""
    axes = _stated_axes(given, size, window)
    rule = given.get("auto_pad")
    if rule not in (_SAME_UPPER, _SAME_LOWER):
        return axes
    if any((axis.size - 1) % axis.stride > axis.span for axis in axes):
        raise JobError("its stride makes auto_pad negative, and onnxruntime then moves the windows")
    padded = []
    for axis in axes:
        less, more = same_padding(axis.size, axis.filter, axis.stride, axis.dilation)
        pad, pad_end = (less, more) if rule == _SAME_UPPER else (more, less)
        padded.append(axis._replace(pad=pad, pad_end=pad_end))
    return padded


def transposed_axes(
    given: Mapping[str, Any], size: Sequence[int], window: Sequence[int], result: Sequence[int]
) -> list[Axis]:
    """Return the windows of the convolution from `result` to `size`, whose data gradient a ConvTranspose is."""
    output_padding = given.get("output_padding") or (0,) * len(size)
    rule = given.get("auto_pad")
    axes = []
    for number, axis in enumerate(_stated_axes(given, result, window)):
        total = (size[number] - 1) * axis.stride + axis.span - axis.size
        pad = axis.pad
        if given.get("output_shape") or rule in (_SAME_UPPER, _SAME_LOWER):
            shared = max(0, total + output_padding[number])
            pad = shared // 2 if rule == _SAME_UPPER else (shared + 1) // 2
        pad_end = total - pad
        if -axis.stride < pad_end < 0:  # less than a stride of output_padding needs no cropping
            pad_end = 0
        axes.append(axis._replace(pad=pad, pad_end=pad_end))
    return axes


def window_keys(axes: Sequence[Axis]) -> dict[str, list[int]]:
    """Return the keys of a job with these windows. A job has at least two axes."""
    padded = list(axes)
    while len(padded) < 2:
        padded.insert(0, _UNIT_AXIS)
    keys = ("size", "filter", "stride", "dilation", "pad", "pad_end")
    return {key: [getattr(axis, key) for axis in padded] for key in keys}

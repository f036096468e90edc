"""Reads oneDNN's problem descriptors, such as `mb1ic64ih56oc64kh3ph1n"layer*3"`.

A descriptor is a row of entries, and then perhaps `n` and a name. `mb` is the batch, `ic` and `oc` are the channels,
and `g` the groups. Any other entry is a quantity and an axis, so `kh` is the kernel's height.
"""

import math
import re
from collections.abc import Mapping

from convdv.core.errors import note
from convdv.files.names import printable
from convdv.flows.profile.problem import Draft, Place
from convdv.flows.profile.window import Window, window_keys
from convdv_golden import JobError, shown

_Axis = Mapping[str, int]  # its entries, by the letter of their quantity
_Axes = Mapping[str, _Axis]  # by the axis's letter

_INPUT, _OUTPUT, _KERNEL, _STRIDE, _PAD, _DILATION = _QUANTITIES = tuple("iokspd")
# One entry of `mb1_ic64ih56kh3`, such as `ic64`.
_ENTRY = re.compile(r"_*(?P<key>mb|ic|oc|g|[iokspd][dhw])(?P<value>-?[0-9]{1,18})(?![0-9])_*")
_LEAST = {_INPUT: 1, _OUTPUT: 1, _STRIDE: 1, _DILATION: 0}  # oneDNN counts dilation from 0
_UNUSED_AXIS = {_INPUT: 1, _KERNEL: 1}  # the height of a problem with one axis
_DEFAULT_BATCH = 2
_REPEATED_NAME = re.compile(r"(?P<name>.*)\*(?P<repeats>[0-9]+)")
_REPEAT_COUNT = re.compile(r"0{0,11}[1-9][0-9]{0,8}")
_DECONVOLUTION_NAME = re.compile(r"deconv\w*:")  # as oneDNN names its own


def is_descriptor(word: str) -> bool:
    """Return whether a word starts with two entries."""
    first = _ENTRY.match(word)
    return first is not None and _ENTRY.match(word, first.end()) is not None


def read_descriptor(word: str, place: Place, driver: str | None) -> Draft:
    """Return a descriptor's problem.

    Args:
        word: The descriptor.
        place: Where it stands.
        driver: conv, deconv or pool. Without one, the descriptor itself has to tell.
    """
    entries, label = _read_entries(word)
    _check_channels(entries, driver)
    axes = _axes(entries)
    name, repeats = _read_label(label)
    shape = {"n": entries.get("mb", _DEFAULT_BATCH), "c": entries["ic"]}
    if "oc" not in entries:
        windows = [_window(letter, axis, is_transposed=False) for letter, axis in axes.items()]
        return Draft(name or place.name, place.origin, "pool", shape | window_keys(windows), repeats=repeats)

    is_transposed = driver == "deconv" if driver else _seems_transposed(name, axes, place)
    windows = [_window(letter, axis, is_transposed) for letter, axis in axes.items()]
    for letter, window in zip(axes, windows, strict=True):
        _check_end(letter, window, is_transposed)
    if is_transposed:
        shape |= {"c": entries["oc"], "k": entries["ic"]}
    else:
        shape["k"] = entries["oc"]
    shape["groups"] = entries.get("g", 1)
    keys = shape | window_keys(windows)
    return Draft(name or place.name, place.origin, "conv", keys, repeats=repeats, transposed=is_transposed)


def _read_entries(word: str) -> tuple[dict[str, int], str]:
    """Return the numbers of a descriptor, and the text after its `n`."""
    entries: dict[str, int] = {}
    position = 0
    while entry := _ENTRY.match(word, position):
        key = entry["key"]
        value = int(entry["value"])
        if entries.setdefault(key, value) != value:
            raise JobError(f"{key} is given as both {entries[key]} and {entry['value']}")
        position = entry.end()
    rest = word[position:]
    if not entries or (rest and not rest.startswith("n")):
        raise JobError(f"expected an entry such as ic64 or kh3, or n and a name, at {shown(rest)}")
    return entries, rest.removeprefix("n")


def _check_channels(entries: Mapping[str, int], driver: str | None) -> None:
    if "ic" not in entries:
        raise JobError("ic is missing")
    if "oc" not in entries and ("g" in entries or driver in ("conv", "deconv")):
        raise JobError("oc is missing")
    if "oc" in entries and driver == "pool":
        raise JobError("a pooling has no oc")


def _read_label(label: str) -> tuple[str, int]:
    """Return a problem's name and how often it repeats, from a label such as `"layer*3"`."""
    if label.count('"') % 2:
        raise JobError(f"the name {shown(label)} lacks a quote")
    name = label.replace('"', "")
    repeated = _REPEATED_NAME.fullmatch(name)
    if not repeated:
        return name, 1
    if not _REPEAT_COUNT.fullmatch(repeated["repeats"]):
        raise JobError(f"the repeat count must be from 1 to 999,999,999, not {shown(repeated['repeats'])}")
    return repeated["name"], int(repeated["repeats"])


def _axes(entries: Mapping[str, int]) -> _Axes:
    """Return the problem's axes. One that is left out copies the one before it."""
    depth = _axis(entries, "d")
    height = _axis(entries, "h")
    width = _axis(entries, "w")
    if _adds_nothing(height, depth):
        height = {}
    if _adds_nothing(width, height or depth):
        width = {}
    if not (depth or height or width):
        raise JobError("there is no size, such as ih")
    if depth and width and not height:
        raise JobError("there are entries for d and w, but none for h")
    if depth:
        return {"d": depth, "h": height or depth, "w": width or height or depth}
    return {"h": height or _UNUSED_AXIS, "w": width or height}


def _axis(entries: Mapping[str, int], letter: str) -> _Axis:
    """Return an axis's entries, or none if all of them have the values that stand for "not given"."""
    axis = {quantity: entries[quantity + letter] for quantity in _QUANTITIES if quantity + letter in entries}
    is_used = any(value != (1 if quantity == _STRIDE else 0) for quantity, value in axis.items())
    return axis if is_used else {}


def _adds_nothing(axis: _Axis, before: _Axis) -> bool:
    """Return whether an axis has no size, and says nothing that a copy of the one before it would not."""
    return _INPUT not in axis and axis.items() <= before.items()


def _window(letter: str, axis: _Axis, is_transposed: bool) -> Window:
    """Return an axis's window. For a deconvolution it is that of the convolution from its output back to its input."""
    for quantity in (_INPUT, _KERNEL):
        if quantity not in axis:
            raise JobError(f"{quantity}{letter} is missing")
    for quantity, least in _LEAST.items():
        if axis.get(quantity, least) < least:
            raise JobError(f"{quantity}{letter} must be at least {least}, not {axis[quantity]}")
    pad = axis.get(_PAD, 0)
    window = Window(axis[_INPUT], axis[_KERNEL], axis.get(_STRIDE, 1), axis.get(_DILATION, 0) + 1, pad, pad)
    if _OUTPUT not in axis:
        return window._replace(size=window.transposed_size) if is_transposed else window

    size, out_size = (axis[_OUTPUT], axis[_INPUT]) if is_transposed else (axis[_INPUT], axis[_OUTPUT])
    if _PAD not in axis:  # benchdnn then shares the padding between both ends
        pad = math.trunc(((out_size - 1) * window.stride - size + window.span) / 2)
    return window._replace(size=size, pad=pad).with_out_size(out_size)


def _seems_transposed(name: str, axes: _Axes, place: Place) -> bool:
    """Return whether a descriptor that no driver is named for is a deconvolution's."""
    if _DECONVOLUTION_NAME.match(name):
        return True
    if _fits_only_a_deconvolution(axes):
        hint = "if the whole file holds those, put --deconv at its top"
        note(printable(f"{place.origin}: read as a deconvolution; {hint}"))
        return True
    return False


def _fits_only_a_deconvolution(axes: _Axes) -> bool:
    """Return whether the output outgrows what a convolution could give, and is just what a deconvolution gives."""
    outgrows_convolution = False
    fits_deconvolution = True
    for letter, axis in axes.items():
        forward = _window(letter, axis, is_transposed=False)
        backward = _window(letter, axis, is_transposed=True)
        if backward.size > forward.size and forward.pad_end >= forward.span:
            outgrows_convolution = True
        has_out_size = _OUTPUT in axis or axis is _UNUSED_AXIS
        if not (has_out_size and backward.pad >= 0 and backward.has_usual_end):
            fits_deconvolution = False
    return outgrows_convolution and fits_deconvolution


def _check_end(letter: str, window: Window, is_transposed: bool) -> None:
    """Refuse a layer whose output size shows that it was misread.

    oneDNN's own lists crop, and add a few windows of padding alone, so only a layer that is mostly such is refused.
    """
    windows_on_input = -(-(window.size + window.pad) // window.stride)
    is_mostly_padding = window.out_size > 2 * windows_on_input
    if is_mostly_padding and (window.pad_end > window.pad or window.stride > 1):
        kind = "deconvolution" if is_transposed else "convolution"
        other_driver = "--conv" if is_transposed else "--deconv"
        raise JobError(
            f"o{letter} needs an end padding of {window.pad_end}, which no real {kind} has; "
            f"check the sizes and s{letter}, or put {other_driver} before it"
        )
    is_mostly_cropped = window.pad_end <= -window.size // 2 - window.stride
    if is_transposed and is_mostly_cropped:
        raise JobError(
            f"o{letter} is far more than this deconvolution gives; if it is a convolution, put --conv before it"
        )

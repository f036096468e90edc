"""oneDNN's problem descriptors, such as `mb1ic64ih56oc64kh3ph1n"layer*3"`."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from convdv.core.errors import note
from convdv.files.names import printable
from convdv.flows.profile.problem import Draft, end_padding, is_usual_end
from convdv_golden import JobError, shown

_ENTRY = re.compile(r"_*(mb|ic|oc|g|[iokspd][dhw])(-?[0-9]{1,18})(?![0-9])_*")
_LETTERS = "iokspd"
_UNUSED_AXIS = {"i": 1, "k": 1}

_Axes = Mapping[str, Mapping[str, int]]


class _Window(NamedTuple):
    size: int
    filter: int
    stride: int
    dilation: int
    pad: int
    pad_end: int

    @property
    def span(self) -> int:
        return (self.filter - 1) * self.dilation + 1

    @property
    def is_usual(self) -> bool:
        return self.pad >= 0 and is_usual_end(self.pad_end, self.span, self.stride, self.pad)


def is_descriptor(word: str) -> bool:
    first = _ENTRY.match(word)
    return first is not None and _ENTRY.match(word, first.end()) is not None


def read_descriptor(word: str, fallback: str, origin: str, driver: str | None) -> Draft:
    """`driver` is conv, deconv or pool. Without one, the descriptor itself has to tell."""
    values, label = _entries(word)
    if "ic" not in values:
        raise JobError("ic is missing")
    if "oc" not in values and ("g" in values or driver in ("conv", "deconv")):
        raise JobError("oc is missing")
    if "oc" in values and driver == "pool":
        raise JobError("a pooling has no oc")
    axes, (name, repeats) = _axes(values), _name(label)
    if driver is None and "oc" in values and re.match(r"deconv\w*:", name):  # as oneDNN names its own
        driver = "deconv"
    transposed = driver == "deconv"
    if driver is None and "oc" in values and _only_transposed(axes):
        note(printable(f"{origin}: read as a deconvolution; if the whole file holds those, put --deconv at its top"))
        transposed = True
    windows = {letter: _window(letter, axis, transposed) for letter, axis in axes.items()}
    counts = {"n": values.get("mb", 2), "c": values["ic"]}
    if "oc" in values:
        for letter, window in windows.items():
            _check_end(letter, window, transposed)
        c, k = (values["oc"], values["ic"]) if transposed else (values["ic"], values["oc"])
        counts |= {"c": c, "k": k, "groups": values.get("g", 1)}
    shape = counts | dict(zip(_Window._fields, zip(*windows.values(), strict=True), strict=True))
    return Draft(
        name or fallback, origin, "conv" if "oc" in values else "pool", shape, repeats=repeats, transposed=transposed
    )


def _entries(word: str) -> tuple[dict[str, int], str]:
    """The numbers of a descriptor, and the text after its `n`."""
    values: dict[str, int] = {}
    index = 0
    while entry := _ENTRY.match(word, index):
        if values.setdefault(entry[1], int(entry[2])) != int(entry[2]):
            raise JobError(f"{entry[1]} is given as both {values[entry[1]]} and {entry[2]}")
        index = entry.end()
    if not values or word[index : index + 1] not in ("", "n"):
        raise JobError(f"expected an entry such as ic64 or kh3, or n and a name, at {shown(word[index:])}")
    return values, word[index + 1 :]


def _name(label: str) -> tuple[str, int]:
    if label.count('"') % 2:
        raise JobError(f"the name {shown(label)} lacks a quote")
    name = label.replace('"', "")
    if not (repeated := re.fullmatch(r"(.*)\*([0-9]+)", name)):
        return name, 1
    if not re.fullmatch(r"0*[1-9][0-9]{0,8}", repeated[2][:20]):
        raise JobError(f"the repeat count must be from 1 to 999,999,999, not {shown(repeated[2])}")
    return repeated[1], int(repeated[2])


def _axes(values: Mapping[str, int]) -> _Axes:
    """Each axis's entries by their first letter. An axis that is left out copies the one before it."""
    d, h, w = ({key: values[key + axis] for key in _LETTERS if key + axis in values} for axis in "dhw")
    d, h, w = (axis if _is_used(axis) else {} for axis in (d, h, w))
    if _only_repeats(h, d):
        h = {}
    if _only_repeats(w, h or d):
        w = {}
    if not (d or h or w):
        raise JobError("there is no size, such as ih")
    if d and w and not h:
        raise JobError("there are entries for d and w, but none for h")
    if d:
        return {"d": d, "h": h or d, "w": w or h or d}
    return {"h": h or _UNUSED_AXIS, "w": w or h}


def _is_used(axis: Mapping[str, int]) -> bool:
    return any(value != (1 if key == "s" else 0) for key, value in axis.items())


def _only_repeats(axis: Mapping[str, int], before: Mapping[str, int]) -> bool:
    """An axis with no size, whose entries say nothing that the copy would not."""
    return "i" not in axis and axis.items() <= before.items()


def _window(letter: str, axis: Mapping[str, int], transposed: bool) -> _Window:
    """Of a deconvolution, the window of the convolution that leads from its output back to its input."""
    if missing := [key + letter for key in "ik" if key not in axis]:
        raise JobError(f"{missing[0]} is missing")
    for key, least in (("i", 1), ("o", 1), ("s", 1), ("d", 0)):
        if axis.get(key, least) < least:
            raise JobError(f"{key}{letter} must be at least {least}, not {axis[key]}")
    size, out, stride, dilation = axis["i"], axis.get("o"), axis.get("s", 1), axis.get("d", 0) + 1
    span = (axis["k"] - 1) * dilation + 1
    pad = pad_end = axis.get("p", 0)
    if transposed:
        size, out = out or (size - 1) * stride + span - 2 * pad, size
    if out and "o" in axis:
        pad = axis.get("p", math.trunc(((out - 1) * stride - size + span) / 2))
        pad_end = end_padding(size, span, stride, pad, out)
    return _Window(size, axis["k"], stride, dilation, pad, pad_end)


def _only_transposed(axes: _Axes) -> bool:
    """Whether the output outgrows what a convolution could give, and is just what a deconvolution gives."""
    pairs = [(_window(letter, axis, False), _window(letter, axis, True)) for letter, axis in axes.items()]
    outgrows = any(back.size > plain.size and plain.pad_end >= plain.span for plain, back in pairs)
    return (
        outgrows
        and all("o" in axis or axis is _UNUSED_AXIS for axis in axes.values())
        and all(back.is_usual for _, back in pairs)
    )


def _check_end(letter: str, window: _Window, transposed: bool) -> None:
    """oneDNN's own lists crop, and add a few windows of padding alone. A layer that is mostly such is misread."""
    outputs = (window.size + window.pad + window.pad_end - window.span) // window.stride + 1
    reaching = -(-(window.size + window.pad) // window.stride)
    if outputs > 2 * reaching and (window.pad_end > window.pad or window.stride > 1):
        kind, other = ("deconvolution", "--conv") if transposed else ("convolution", "--deconv")
        raise JobError(
            f"o{letter} needs an end padding of {window.pad_end}, which no real {kind} has; "
            f"check the sizes and s{letter}, or put {other} before it"
        )
    if transposed and window.pad_end <= -window.size // 2 - window.stride:
        raise JobError(
            f"o{letter} is far more than this deconvolution gives; if it is a convolution, put --conv before it"
        )

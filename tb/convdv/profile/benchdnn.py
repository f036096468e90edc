"""benchdnn's shapes files: descriptors such as `mb1ic64ih56oc64kh3ph1n"layer*3"`."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from convdv_golden import JobError
from convdv_golden.keys import shown

from .problem import Draft, Refused, end_padding

_ENTRY = re.compile(r"_*(mb|ic|oc|g|[iokspd][dhw])(-?[0-9]{1,18})(?![0-9])_*")
_WORD = re.compile(r'#.*|(?:"[^"]*"|[^\s#])+')
_LETTERS = "iokspd"
_UNUSED_AXIS = {"i": 1, "k": 1}


def has_descriptors(lines: Sequence[str]) -> bool:
    return any(_ENTRY.match(word) for line in lines for word in _words(line))


def read_shapes(path: Path, lines: Sequence[str]) -> Iterator[Draft | Refused]:
    for number, line in enumerate(lines, start=1):
        name, origin, words = f"{path.name}:{number}", f"{path}:{number}", _words(line)
        try:
            yield from [_draft(word, name, origin) for word in words]
        except JobError as error:
            yield Refused(name, origin, str(error))


def _words(line: str) -> list[str]:
    return [word for word in _WORD.findall(line) if not word.startswith("#")]


def _draft(word: str, fallback: str, origin: str) -> Draft:
    values, label = _entries(word)
    if "ic" not in values:
        raise JobError("ic is missing")
    if "g" in values and "oc" not in values:
        raise JobError("oc is missing")
    windows = [_window(letter, axis) for letter, axis in _axes(values).items()]
    shape = {key: tuple(window[key] for window in windows) for key in windows[0]}
    counts = {"n": values.get("mb", 2), "c": values["ic"]}
    if "oc" in values:
        counts |= {"k": values["oc"], "groups": values.get("g", 1)}
    name, repeats = _name(label)
    return Draft(name or fallback, origin, "conv" if "oc" in values else "pool", counts | shape, repeats=repeats)


def _entries(word: str) -> tuple[dict[str, int], str]:
    """The numbers of a descriptor, and the text after its `n`."""
    if word.startswith("-"):
        raise JobError(f"{shown(word)} is an option, and only shapes are read; give types and directions as flags")
    values: dict[str, int] = {}
    place = 0
    while entry := _ENTRY.match(word, place):
        if values.setdefault(entry[1], int(entry[2])) != int(entry[2]):
            raise JobError(f"{entry[1]} is given as both {values[entry[1]]} and {entry[2]}")
        place = entry.end()
    if not values or word[place : place + 1] not in ("", "n"):
        raise JobError(f"expected an entry such as ic64 or kh3, or n and a name, at {shown(word[place:])}")
    return values, word[place + 1 :]


def _name(label: str) -> tuple[str, int]:
    if label.count('"') % 2:
        raise JobError(f"the name {shown(label)} lacks a quote")
    name = label.replace('"', "")
    if not (repeated := re.fullmatch(r"(.*)\*([0-9]+)", name)):
        return name, 1
    if not re.fullmatch(r"0*[1-9][0-9]{0,8}", repeated[2][:20]):
        raise JobError(f"the repeat count must be from 1 to 999,999,999, not {shown(repeated[2])}")
    return repeated[1], int(repeated[2])


def _axes(values: Mapping[str, int]) -> dict[str, Mapping[str, int]]:
    """Each axis's entries by their first letter. An axis that is left out copies the one before it."""
    d, h, w = ({key: values[key + axis] for key in _LETTERS if key + axis in values} for axis in "dhw")
    d, h, w = (axis if _is_used(axis) else {} for axis in (d, h, w))
    if not (d or h or w):
        raise JobError("there is no size, such as ih")
    if d and w and not h:
        raise JobError("there are entries for d and w, but none for h")
    if d:
        return {"d": d, "h": h or d, "w": w or h or d}
    return {"h": h or _UNUSED_AXIS, "w": w or h}


def _is_used(axis: Mapping[str, int]) -> bool:
    return any(value != (1 if key == "s" else 0) for key, value in axis.items())


def _window(letter: str, axis: Mapping[str, int]) -> dict[str, int]:
    if missing := [key + letter for key in "ik" if key not in axis]:
        raise JobError(f"{missing[0]} is missing")
    for key, least in (("o", 1), ("d", 0)):
        if axis.get(key, least) < least:
            raise JobError(f"{key}{letter} must be at least {least}, not {axis[key]}")
    size, stride, dilation = axis["i"], axis.get("s", 1), axis.get("d", 0) + 1
    span = (axis["k"] - 1) * dilation + 1
    pad = pad_end = axis.get("p", 0)
    if "o" in axis:
        pad = axis.get("p", math.trunc(((axis["o"] - 1) * stride - size + span) / 2))
        pad_end = end_padding(size, span, stride, pad, axis["o"])
    return {"size": size, "filter": axis["k"], "stride": stride, "dilation": dilation, "pad": pad, "pad_end": pad_end}

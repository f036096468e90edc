"""Reads the lines that oneDNN prints under ONEDNN_VERBOSE, one for each primitive that it runs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from convdv.core.errors import note
from convdv.files.names import printable
from convdv.flows.profile.problem import ACTIVATION, FILTER, OUTPUT, Direction, Draft, Place, Refused, Settings
from convdv.flows.profile.values import read_choice
from convdv_golden import JobError, Layout, located

from .commands import is_comment, note_commented_out
from .descriptor import is_descriptor, read_descriptor
from .onednn_types import bias_keys, read_onednn_type, read_pooling

_RECORD_START = re.compile(
    r"""(?:onednn|dnnl|mkldnn)_verbose,
    (?:[^,]*,){0,3}?       # some releases have a version, a time stamp or the word `primitive` here
    exec(?::external)?,
    (?:[cg]pu[^,]*,)?      # and the engine here
    (?P<primitive>\w+),""",
    re.VERBOSE,
)
_TENSOR = re.compile(r"\b(?:diff_)?(?P<name>src|wei|dst|bia)[_:](?P<type>\w+):\w*:\w+:(?P<tag>\w*)")
_RELU_ALONE = re.compile(r"attr-post-ops:eltwise_relu[ ,]")
_POST_OPS = re.compile(r"post[-_]ops")

_DRIVERS = {"convolution": "conv", "deconvolution": "deconv", "pooling": "pool", "pooling_v2": "pool"}
_DIRECTIONS: dict[str, Direction] = {
    "forward_training": "fprop",
    "forward_inference": "fprop",
    "backward_data": "dgrad",
    "backward_weights": "wgrad",
}
_ROLES = {"src": ACTIVATION, "wei": FILTER, "dst": OUTPUT}
_LAYOUTS_BY_TAG = {
    **dict.fromkeys(("abc", "abcd", "abcde"), Layout.NCHW),
    **dict.fromkeys(("acb", "acdb", "acdeb"), Layout.NHWC),
}


class _Tensor(NamedTuple):
    type: str
    tag: str  # oneDNN's name for its layout


def has_problems(lines: Sequence[str]) -> bool:
    """Return whether the lines tell of a convolution or a pooling that ran."""
    primitives = (primitive for line in lines if not is_comment(line) for primitive, _ in _records_in(line))
    return any(primitive in _DRIVERS for primitive in primitives)


def read_problems(path: Path, lines: Sequence[str]) -> Iterator[Draft | Refused]:
    """Yield a problem for each convolution, deconvolution and pooling that ran."""
    other_primitives = set()
    for number, line in enumerate(lines, start=1):
        for primitive, record in _records_in(line):
            place = Place.of_line(path, number)
            if primitive not in _DRIVERS:
                other_primitives.add(primitive)
            elif is_comment(line):
                note_commented_out(place)
            else:
                try:
                    yield _read_record(place, _DRIVERS[primitive], record)
                except JobError as error:
                    yield place.refused(error)
    if other_primitives:
        note(printable(f"{path}: primitives that are left out: {', '.join(sorted(other_primitives))}"))


def _records_in(line: str) -> Iterator[tuple[str, str]]:
    """Return each primitive's name and the text after it. Threads may print two on one line."""
    _, *pieces = _RECORD_START.split(line)
    return zip(pieces[::2], pieces[1::2], strict=True)


def _read_record(place: Place, driver: str, record: str) -> Draft:
    """Read the fields after a primitive's name: its implementation and direction first, and the time last."""
    fields = [field.strip() for field in record.split(",")]
    descriptor = next(filter(is_descriptor, fields[2:-1]), None)  # only one that the time follows is surely whole
    if descriptor is None:
        raise JobError("the line is cut short or wrapped: it does not end in a shape and a time")
    draft = read_descriptor(descriptor, place, driver)
    with located("the direction"):
        direction = read_choice(fields[1], _DIRECTIONS)

    matches = (match for match in _TENSOR.finditer(record) if match["type"] != "undef")
    tensors = {match["name"]: _Tensor(match["type"], match["tag"]) for match in matches}
    types = {role: read_onednn_type(tensors[name].type) for name, role in _ROLES.items() if name in tensors}
    layouts = _layouts(tensors)

    keys: dict[str, object] = {}
    if driver == "pool":
        algorithm = next((field.removeprefix("alg:") for field in fields if field.startswith("alg:")), "")
        with located("alg"):
            keys |= read_pooling(algorithm)
    elif "bia" in tensors and direction == "fprop":
        keys |= bias_keys(draft)
    if driver != "pool" and _RELU_ALONE.search(record):
        keys["relu"] = True
    elif _POST_OPS.search(record):
        note("oneDNN's post-ops, other than a plain ReLU, are left out")

    has_both_layouts = ACTIVATION in layouts and OUTPUT in layouts
    return replace(draft, settings=Settings((direction,), types, layouts, keys), converts_dy=has_both_layouts)


def _layouts(tensors: Mapping[str, _Tensor]) -> dict[str, Layout]:
    """Return the layouts of the input and the output, by role, where a job has the same."""
    layouts = {}
    for name in ("src", "dst"):
        if name not in tensors:
            continue
        if tensors[name].tag in _LAYOUTS_BY_TAG:
            layouts[_ROLES[name]] = _LAYOUTS_BY_TAG[tensors[name].tag]
        else:
            note("oneDNN's blocked layouts are not kept; --Activation=:LAYOUT chooses one")
    return layouts

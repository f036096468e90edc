"""The lines that oneDNN prints under ONEDNN_VERBOSE, one for each primitive that it runs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from convdv.core.errors import note
from convdv.files.names import printable
from convdv.flows.profile.arguments import named
from convdv.flows.profile.problem import ACTIVATION, FILTER, OUTPUT, Draft, Kind, Refused, Settings
from convdv_golden import JobError, Layout, located

from .commands import is_comment
from .descriptor import is_descriptor, read_descriptor
from .onednn_types import POOLINGS, forward_bias, read_type

# A version, a time stamp, the word `primitive` and the engine are there or not, by release.
_RUN = re.compile(r"(?:onednn|dnnl|mkldnn)_verbose,(?:[^,]*,){0,3}?exec(?::external)?,(?:[cg]pu[^,]*,)?(\w+),")
_DRIVERS = {"convolution": "conv", "deconvolution": "deconv", "pooling": "pool", "pooling_v2": "pool"}
_DIRECTIONS: dict[str, Kind] = {
    "forward_training": "fprop",
    "forward_inference": "fprop",
    "backward_data": "dgrad",
    "backward_weights": "wgrad",
}
_TENSOR = re.compile(r"\b(?:diff_)?(src|wei|dst|bia)[_:](\w+):\w*:\w+:(\w*)")
_ROLES = {"src": ACTIVATION, "wei": FILTER, "dst": OUTPUT}
_LAYOUTS = dict.fromkeys(("abc", "abcd", "abcde"), Layout.NCHW) | dict.fromkeys(("acb", "acdb", "acdeb"), Layout.NHWC)


def has_primitives(lines: Sequence[str]) -> bool:
    return any(run[1] in _DRIVERS for line in lines for run in _RUN.finditer(line) if not is_comment(line))


def read_verbose(path: Path, lines: Sequence[str]) -> Iterator[Draft | Refused]:
    others = set()
    for number, line in enumerate(lines, start=1):
        name, origin = f"{path.name}:{number}", f"{path}:{number}"
        pieces = _RUN.split(line)  # threads may print two on one line
        for primitive, rest in zip(pieces[1::2], pieces[2::2], strict=True):
            if primitive not in _DRIVERS:
                others.add(primitive)
            elif is_comment(line):
                note(f"{printable(origin)}: left out, since the line starts with #")
            else:
                try:
                    yield _draft(name, origin, _DRIVERS[primitive], rest)
                except JobError as error:
                    yield Refused(name, origin, str(error))
    if others:
        note(printable(f"{path}: primitives that are left out: {', '.join(sorted(others))}"))


def _draft(name: str, origin: str, driver: str, text: str) -> Draft:
    fields = [field.strip() for field in text.split(",")]
    descriptor = next(filter(is_descriptor, fields[2:-1]), None)  # the time follows it, so it is whole
    if descriptor is None:
        raise JobError("the line is cut short or wrapped: it does not end in a shape and a time")
    draft = read_descriptor(descriptor, name, origin, driver)
    with located("the direction"):
        kind = named(_DIRECTIONS, fields[1])
    tensors = {tensor: (dtype, tag) for tensor, dtype, tag in _TENSOR.findall(text) if dtype != "undef"}
    types = {role: read_type(tensors[tensor][0]) for tensor, role in _ROLES.items() if tensor in tensors}
    tags = {_ROLES[tensor]: tag for tensor, (_, tag) in tensors.items() if tensor in ("src", "dst")}
    layouts = {role: _LAYOUTS[tag] for role, tag in tags.items() if tag in _LAYOUTS}
    if len(layouts) < len(tags):
        note("oneDNN's blocked layouts are not kept; --Activation=:LAYOUT chooses one")
    keys: dict[str, Any] = {}
    if driver == "pool":
        with located("alg"):
            keys |= named(POOLINGS, next((field[4:] for field in fields if field.startswith("alg:")), ""))
    elif "bia" in tensors and kind == "fprop":
        keys |= forward_bias(draft)
    if driver != "pool" and re.search(r"attr-post-ops:eltwise_relu[ ,]", text):
        keys["relu"] = True
    elif re.search("post[-_]ops", text):
        note("oneDNN's post-ops, other than a plain ReLU, are left out")
    return replace(draft, settings=Settings((kind,), types, layouts, keys), repacked=len(layouts) == 2)

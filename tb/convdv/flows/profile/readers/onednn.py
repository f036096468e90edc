"""Reads the lines that oneDNN prints under ONEDNN_VERBOSE, one for each primitive that it runs."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from convdv.core.errors import note
from convdv.files.names import printable
from convdv.flows.profile.problem import ACTIVATION, FILTER, OUTPUT, Direction, Draft, Place, Refused, Settings
from convdv.flows.profile.values import read_choice
from convdv_golden import DType, JobError, Layout, located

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
_MATMUL_SHAPES = re.compile(r"(?P<src>[0-9]{1,18}(x[0-9]{1,18})+):(?P<wei>[0-9]{1,18}(x[0-9]{1,18})+)(:[0-9x]+)?")
_CUT_SHORT = "the line is cut short or wrapped: it does not end in a shape and a time"
_RELU_ALONE = re.compile(r"attr-post-ops:eltwise_relu[ ,]")
_POST_OPS = re.compile(r"post[-_]ops")

_DRIVERS = {
    "convolution": "conv",
    "deconvolution": "deconv",
    "pooling": "pool",
    "pooling_v2": "pool",
    "matmul": "matmul",
}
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
    """Return whether the lines tell of a convolution, a pooling or a matmul that ran."""
    primitives = (primitive for line in lines if not is_comment(line) for primitive, _ in _records_in(line))
    return any(primitive in _DRIVERS for primitive in primitives)


def read_problems(path: Path, lines: Sequence[str]) -> Iterator[Draft | Refused]:
    """Yield a problem for each convolution, deconvolution, pooling and matmul that ran."""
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
    if driver == "matmul":
        return _read_matmul(place, fields, record)
    descriptor = next(filter(is_descriptor, fields[2:-1]), None)  # only one that the time follows is surely whole
    if descriptor is None:
        raise JobError(_CUT_SHORT)
    draft = read_descriptor(descriptor, place, driver)
    with located("the direction"):
        direction = read_choice(fields[1], _DIRECTIONS)

    tensors = _tensors(record)
    layouts = _layouts(tensors)

    keys: dict[str, object] = {}
    if driver == "pool":
        algorithm = next((field.removeprefix("alg:") for field in fields if field.startswith("alg:")), "")
        with located("alg"):
            keys |= read_pooling(algorithm)
    elif "bia" in tensors and direction == "fprop":
        keys |= bias_keys(draft)
    keys |= _post_op_keys(record, takes_relu=driver != "pool")

    has_both_layouts = ACTIVATION in layouts and OUTPUT in layouts
    return replace(draft, settings=Settings((direction,), _types(tensors), layouts, keys), converts_dy=has_both_layouts)


def _read_matmul(place: Place, fields: Sequence[str], record: str) -> Draft:
    """Read a matmul, whose shapes are written as in `2x128x64:2x64x128`."""
    shapes = next(filter(None, map(_MATMUL_SHAPES.fullmatch, fields[2:-1])), None)
    if not shapes:
        raise JobError(_CUT_SHORT)
    *x_batch, m, k = map(int, shapes["src"].split("x"))
    *w_batch, w_rows, n = map(int, shapes["wei"].split("x"))
    shared_w = x_batch != w_batch
    if w_rows != k or (shared_w and math.prod(w_batch) != 1):
        raise JobError(f"{shapes[0]}: the weights must have k rows, and either the batch of the source or none")

    tensors = _tensors(record)
    keys: dict[str, object] = {"shared_w": shared_w, "bias": "bia" in tensors, **_post_op_keys(record, takes_relu=True)}
    for name, key in (("src", "x_transposed"), ("wei", "w_transposed")):
        tag = tensors[name].tag if name in tensors else ""
        if tag.isalpha() and tag.islower():  # its letters are the axes, the fastest last
            keys[key] = tag[-1] != max(tag)
        else:
            note("oneDNN's blocked matrices are profiled as dense rows")
    shape = {"batch": math.prod(x_batch), "m": m, "n": n, "k": k}
    return Draft(place.name, place.origin, "gemm", shape, Settings(types=_types(tensors), keys=keys))


def _tensors(record: str) -> dict[str, _Tensor]:
    matches = (match for match in _TENSOR.finditer(record) if match["type"] != "undef")
    return {match["name"]: _Tensor(match["type"], match["tag"]) for match in matches}


def _types(tensors: Mapping[str, _Tensor]) -> dict[str, DType]:
    return {role: read_onednn_type(tensors[name].type) for name, role in _ROLES.items() if name in tensors}


def _post_op_keys(record: str, takes_relu: bool) -> dict[str, object]:
    if takes_relu and _RELU_ALONE.search(record):
        return {"relu": True}
    if _POST_OPS.search(record):
        note("oneDNN's post-ops, other than a plain ReLU, are left out")
    return {}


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

"""MIOpenDriver commands, wherever they stand in a log or a script."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from convdv.core.errors import note
from convdv.files.names import printable
from convdv.flows.profile.arguments import POOLS, named, read_layout, whole
from convdv.flows.profile.problem import ACTIVATION, FILTER, OUTPUT, ROLES, Draft, Kind, Refused, Settings, end_padding
from convdv_golden import DType, JobError, Layout, located, shown

from .commands import command_lines, is_comment, words_of
from .miopen_flags import CONV_FLAGS, POOL_FLAGS, given_flags

_DRIVER = re.compile(r"MIOpenDriver(?:\.exe)?[\"']?:?(?=\s|$)")
_SUFFIXES = {"": DType.FLOAT32, "fp16": DType.FLOAT16, "bfp16": DType.BFLOAT16, "int8": DType.INT8}
_COMMANDS = {family + suffix: (family, dtype) for family in ("conv", "pool") for suffix, dtype in _SUFFIXES.items()}
_KINDS: tuple[Kind, ...] = ("fprop", "dgrad", "wgrad")
_LAYOUT_FLAGS = {ACTIVATION: "in_layout", OUTPUT: "out_layout", FILTER: "fil_layout"}
_FLAG = "|".join(
    re.escape(word)
    for flags in (CONV_FLAGS, POOL_FLAGS)
    for name, flag in flags.items()
    for word in (f"--{name}", f"-{flag.letter or '-' + name}")
)
_GOES_ON = re.compile(rf"\s*(?:(?:{_FLAG})(?:\s|$)|(?:{'|'.join(_COMMANDS)})\s+-)")
# Flags after a log's prefix or the end of a number, with no command before them.
_STRAY = re.compile(rf"(?:\[[^]]*\]|[^A-Za-z[])*?(?<!\S)(?:{_FLAG})\s+\w")
_LIBRARY = re.compile(r"MIOpen(\(\w+\))?: Command|Pooling_logging_cmd")


def has_commands(lines: Sequence[str]) -> bool:
    return any(_commands(line) for _, line in command_lines(lines, _DRIVER, _GOES_ON) if not is_comment(line))


def read_log(path: Path, lines: Sequence[str]) -> Iterator[Draft | Refused]:
    joined = list(command_lines(lines, _DRIVER, _GOES_ON))
    for (number, line), (_, following) in itertools.pairwise([*joined, (0, "")]):
        name, origin = f"{path.name}:{number}", f"{path}:{number}"
        if _is_stray(line):
            yield Refused(name, origin, "holds flags but no command; put each command on one line")
        for command, *words in _commands(line):
            if is_comment(line):
                note(f"{printable(origin)}: left out, since the line starts with #")
                continue
            try:
                if _is_stray(following):
                    raise JobError("the command seems to go on in the next line; put it on one line")
                with located("the MIOpenDriver command"):
                    family, dtype = named(_COMMANDS, command)
                if family == "conv":
                    yield _conv(name, origin, dtype, words)
                else:
                    yield _pool(name, origin, dtype, words, logged=bool(_LIBRARY.search(line)))
            except JobError as error:
                yield Refused(name, origin, str(error))


def _is_stray(line: str) -> bool:
    return not (is_comment(line) or _DRIVER.search(line)) and _STRAY.match(line) is not None


def _commands(line: str) -> list[list[str]]:
    """The words of each command. A sentence that only mentions the driver has none."""
    return [
        words
        for words in map(words_of, _DRIVER.split(line)[1:])
        if words and not words[0].startswith("-")
        if words[0] in _COMMANDS or any(re.match(r"--?[A-Za-z]", word) for word in words[1:3])
    ]


def _number(flags: Mapping[str, str], name: str) -> int:
    with located(f"--{name}"):
        return whole(flags[name])


def _per_axis(flags: Mapping[str, str], prefix: str, axes: int) -> tuple[int, ...]:
    return tuple(_number(flags, f"{prefix}_{letter}") for letter in "dhw"[-axes:])


def _kinds(flags: Mapping[str, str], possible: Sequence[Kind]) -> tuple[Kind, ...]:
    mask, every = _number(flags, "forw"), (1 << len(possible)) - 1
    if not 0 <= mask <= every:
        raise JobError(f"--forw: must be from 0 to {every}, not {mask}")
    return tuple(kind for bit, kind in enumerate(possible) if (mask or every) >> bit & 1)


def _conv(name: str, origin: str, dtype: DType, words: Sequence[str]) -> Draft:
    flags = {key: flag.default for key, flag in CONV_FLAGS.items()} | given_flags(words, CONV_FLAGS)
    if (axes := _number(flags, "spatial_dim")) not in (2, 3):
        raise JobError(f"--spatial_dim: must be 2 or 3, not {axes}")
    counts = {"n": "batchsize", "c": "in_channels", "k": "out_channels", "groups": "group_count"}
    window = {"size": "in", "filter": "fil", "stride": "conv_stride", "dilation": "dilation", "pad": "pad"}
    shape: dict[str, Any] = {key: _number(flags, flag) for key, flag in counts.items()}
    shape |= {key: _per_axis(flags, prefix, axes) for key, prefix in window.items()}
    shape["groups"] = shape["groups"] or 1  # as the driver takes -g 0
    with located("--mode"):
        transposed = named({"conv": False, "trans": True}, flags["mode"])
    if transposed:
        shape = _untransposed(shape, _per_axis(flags, "trans_output_pad", axes))
    layouts = {}
    for role, flag in _LAYOUT_FLAGS.items():
        with located(f"--{flag}"):
            layouts[role] = read_layout(flags[flag])
    types = dict.fromkeys(ROLES, dtype) if dtype.is_float else {}  # int8 to int32 is every direction's default
    settings = Settings(_kinds(flags, _KINDS), types, layouts, {"bias": True} if _number(flags, "bias") else {})
    return Draft(name, origin, "conv", shape, settings, transposed=transposed, repacked=True)


def _untransposed(shape: Mapping[str, Any], extra: Sequence[int]) -> dict[str, Any]:
    """The convolution that leads from a transposed one's output back to its input."""
    sizes, ends = [], []
    for index, letter in enumerate("DHW"[-len(extra) :]):
        given, taps, stride, dilation, pad = (
            shape[key][index] for key in ("size", "filter", "stride", "dilation", "pad")
        )
        span = (taps - 1) * dilation + 1
        if given < 1 or extra[index] < 0:
            raise JobError(f"along {letter}, the input's size must be at least 1, and the output padding at least 0")
        if (size := (given - 1) * stride + span - 2 * pad + extra[index]) < 1:
            raise JobError(f"the transposed convolution's output is empty: its size along {letter} is {size}")
        sizes.append(size)
        ends.append(end_padding(size, span, stride, pad, given))
    return {**shape, "c": shape["k"], "k": shape["c"], "size": tuple(sizes), "pad_end": tuple(ends)}


def _pool(name: str, origin: str, dtype: DType, words: Sequence[str], logged: bool) -> Draft:
    given = given_flags(words, POOL_FLAGS)
    if "x" in given.get("in_w", "") and "input" not in given:  # -W has become the short form of --input
        given["input"] = given.pop("in_w")
    if logged and given.get("forw") == "0":  # the library's way to log a backward call
        given["forw"] = "2"
    flags = {key: flag.default for key, flag in POOL_FLAGS.items()} | given
    older = ("batchsize", "in_channels", "in_h", "in_w")
    if "input" not in given:
        sizes, layout = [_number(flags, key) for key in older], Layout.NCHW
    elif given.keys() & older:
        raise JobError("the input's size is given both by --input and by -n, -c, -H or -W")
    else:
        with located("--input"):
            sizes, layout = _tensor(given["input"])
    n, c, *size = sizes
    window = {"filter": "win", "stride": "pool_stride", "pad": "pad"}
    shape = {"n": n, "c": c, "size": tuple(size)} | {key: _per_axis(flags, it, len(size)) for key, it in window.items()}
    with located("--mode"):
        keys = named(POOLS, flags["mode"])
    settings = Settings(_kinds(flags, _KINDS[:2]), {ACTIVATION: dtype}, {ACTIVATION: layout}, keys)
    return Draft(name, origin, "pool", shape, settings)


def _tensor(text: str) -> tuple[list[int], Layout]:
    """Sizes such as `1x3x8x8`, then perhaps a comma and a layout's name or the strides."""
    lengths, _, request = text.partition(",")
    sizes = [whole(part) for part in lengths.split("x")]
    if len(sizes) not in (4, 5):
        raise JobError(f"must be NxCxHxW or NxCxDxHxW, not {shown(lengths)}")
    if not request[:1].isdigit():
        return sizes, read_layout(request or "nchw")
    strides, axes = [whole(part) for part in request.split("x")], range(len(sizes))
    for layout, nesting in ((Layout.NCHW, list(axes)), (Layout.NHWC, [0, *axes[2:], 1])):
        packed = {axis: math.prod(sizes[inner] for inner in nesting[index + 1 :]) for index, axis in enumerate(nesting)}
        if len(strides) == len(sizes) and all(sizes[axis] == 1 or strides[axis] == packed[axis] for axis in axes):
            return sizes, layout
    raise JobError(f"the strides {shown(request)} are those of neither packed NCHW nor packed NHWC")

"""Reads MIOpenDriver commands, wherever they stand in a log or a script."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from convdv.flows.profile.arguments import POOLS
from convdv.flows.profile.problem import (
    ACTIVATION,
    FILTER,
    OUTPUT,
    ROLES,
    Direction,
    Draft,
    JobKeys,
    Place,
    Refused,
    Settings,
)
from convdv.flows.profile.values import read_choice, read_integer, read_layout
from convdv.flows.profile.window import Window, window_keys, windows_in
from convdv_golden import DType, JobError, Layout, located, shown

from .commands import Line, calls_in, command_lines, is_comment, note_commented_out
from .miopen_flags import CONV_FLAGS, POOL_FLAGS, given_flags, spellings, with_defaults

_Flags = Mapping[str, str]

_TYPE_SUFFIXES = {"": DType.FLOAT32, "fp16": DType.FLOAT16, "bfp16": DType.BFLOAT16, "int8": DType.INT8}
_COMMANDS = {
    family + suffix: (family, dtype) for family in ("conv", "pool") for suffix, dtype in _TYPE_SUFFIXES.items()
}
# `--forw` has a bit for each of these, from the lowest.
_CONV_DIRECTIONS: tuple[Direction, ...] = ("fprop", "dgrad", "wgrad")
_POOL_DIRECTIONS: tuple[Direction, ...] = ("fprop", "dgrad")
_LAYOUT_FLAGS = {ACTIVATION: "in_layout", OUTPUT: "out_layout", FILTER: "fil_layout"}
_POOL_SIZE_FLAGS = ("batchsize", "in_channels", "in_h", "in_w")  # later releases have `--input` in their place

_PROGRAM = re.compile(r"MIOpenDriver(?:\.exe)?[\"']?:?(?=\s|$)")
_ANY_FLAG = "|".join(map(re.escape, [*spellings(CONV_FLAGS), *spellings(POOL_FLAGS)]))
_ANY_COMMAND = "|".join(_COMMANDS)
_CONTINUATION = re.compile(rf"\s*(?:(?:{_ANY_FLAG})(?:\s|$)|(?:{_ANY_COMMAND})\s+-)")
# A flag and its value, with nothing before them but a log's [prefix] or the end of a number.
_STRAY_FLAGS = re.compile(rf"(?:\[[^]]*\]|[^A-Za-z[])*?(?<!\S)(?:{_ANY_FLAG})\s+\w")
_LOGGED_BY_LIBRARY = re.compile(r"MIOpen(\(\w+\))?: Command|Pooling_logging_cmd")


def has_problems(lines: Sequence[str]) -> bool:
    """Return whether the lines hold a command that is not commented out."""
    texts = (line.text for line in command_lines(lines, _PROGRAM, _CONTINUATION))
    return any(_commands_in(text) for text in texts if not is_comment(text))


def read_problems(path: Path, lines: Sequence[str]) -> Iterator[Draft | Refused]:
    """Yield the problem of each command."""
    end_of_file = Line(0, "")
    for line, next_line in itertools.pairwise([*command_lines(lines, _PROGRAM, _CONTINUATION), end_of_file]):
        place = Place.of_line(path, line.number)
        if _has_stray_flags(line.text):
            yield place.refused("holds flags but no command; put each command on one line")
        for words in _commands_in(line.text):
            if is_comment(line.text):
                note_commented_out(place)
            elif _has_stray_flags(next_line.text):
                yield place.refused("the command seems to go on in the next line; put it on one line")
            else:
                try:
                    yield _read_command(place, words, line.text)
                except JobError as error:
                    yield place.refused(error)


def _has_stray_flags(line: str) -> bool:
    if is_comment(line) or _PROGRAM.search(line):
        return False
    return _STRAY_FLAGS.match(line) is not None


def _commands_in(line: str) -> list[list[str]]:
    return [words for words in calls_in(line, _PROGRAM) if _is_command(words)]


def _is_command(words: Sequence[str]) -> bool:
    """Return whether the words after the driver's name are a command, even an unknown one, and not a sentence."""
    if not words or words[0].startswith("-"):
        return False
    return words[0] in _COMMANDS or any(re.match(r"--?[A-Za-z]", word) for word in words[1:3])


def _read_command(place: Place, words: Sequence[str], line: str) -> Draft:
    command, *arguments = words
    with located("the MIOpenDriver command"):
        family, dtype = read_choice(command, _COMMANDS)
    if family == "conv":
        return _conv(place, dtype, with_defaults(given_flags(arguments, CONV_FLAGS), CONV_FLAGS))
    given = given_flags(arguments, POOL_FLAGS)
    if _LOGGED_BY_LIBRARY.search(line) and given.get("forw") == "0":  # the library's way to log a backward call
        given["forw"] = "2"
    return _pool(place, dtype, given)


def _integer(flags: _Flags, name: str) -> int:
    with located(f"--{name}"):
        return read_integer(flags[name])


def _per_axis(flags: _Flags, prefix: str, axes: int) -> tuple[int, ...]:
    return tuple(_integer(flags, f"{prefix}_{letter}") for letter in "dhw"[-axes:])


def _directions(flags: _Flags, possible: tuple[Direction, ...]) -> tuple[Direction, ...]:
    mask = _integer(flags, "forw")
    all_bits = (1 << len(possible)) - 1
    if not 0 <= mask <= all_bits:
        raise JobError(f"--forw: must be from 0 to {all_bits}, not {mask}")
    if mask == 0:
        return possible
    return tuple(direction for bit, direction in enumerate(possible) if mask & (1 << bit))


def _conv(place: Place, dtype: DType, flags: _Flags) -> Draft:
    """Return the problem of an MIOpenDriver convolution command."""
    axes = _integer(flags, "spatial_dim")
    if axes not in (2, 3):
        raise JobError(f"--spatial_dim: must be 2 or 3, not {axes}")
    shape: JobKeys = {
        "n": _integer(flags, "batchsize"),
        "c": _integer(flags, "in_channels"),
        "k": _integer(flags, "out_channels"),
        "groups": _integer(flags, "group_count") or 1,  # as the driver takes -g 0
        "size": _per_axis(flags, "in", axes),
        "filter": _per_axis(flags, "fil", axes),
        "stride": _per_axis(flags, "conv_stride", axes),
        "dilation": _per_axis(flags, "dilation", axes),
        "pad": _per_axis(flags, "pad", axes),
    }
    with located("--mode"):
        is_transposed = read_choice(flags["mode"], {"conv": False, "trans": True})
    if is_transposed:
        shape = _mirror_image(shape, _per_axis(flags, "trans_output_pad", axes))

    layouts = {}
    for role, flag in _LAYOUT_FLAGS.items():
        with located(f"--{flag}"):
            layouts[role] = read_layout(flags[flag])
    settings = Settings(
        directions=_directions(flags, _CONV_DIRECTIONS),
        types=dict.fromkeys(ROLES, dtype) if dtype.is_float else {},  # int8 to int32 is every direction's default
        layouts=layouts,
        keys={"bias": True} if _integer(flags, "bias") else {},
    )
    return Draft(place.name, place.origin, "conv", shape, settings, transposed=is_transposed, converts_dy=True)


def _mirror_image(shape: JobKeys, output_pads: Sequence[int]) -> JobKeys:
    """Return the shape of the convolution that leads from a transposed one's output back to its input."""
    windows = windows_in({**shape, "pad_end": shape["pad"]})
    letters = "DHW"[-len(windows) :]
    mirrored: list[Window] = []
    for letter, window, output_pad in zip(letters, windows, output_pads, strict=True):
        if window.size < 1 or output_pad < 0:
            raise JobError(f"along {letter}, the input's size must be at least 1, and the output padding at least 0")
        out_size = window.transposed_size + output_pad
        if out_size < 1:
            raise JobError(f"the transposed convolution's output is empty: its size along {letter} is {out_size}")
        mirrored.append(window._replace(size=out_size).with_out_size(window.size))
    return {**shape, "c": shape["k"], "k": shape["c"], **window_keys(mirrored)}


def _pool(place: Place, dtype: DType, given: _Flags) -> Draft:
    """Return the problem of an MIOpenDriver pooling command."""
    flags = with_defaults(given, POOL_FLAGS)
    (batch, channels, *size), layout = _pool_input(given)
    shape = {
        "n": batch,
        "c": channels,
        "size": tuple(size),
        "filter": _per_axis(flags, "win", len(size)),
        "stride": _per_axis(flags, "pool_stride", len(size)),
        "pad": _per_axis(flags, "pad", len(size)),
    }
    with located("--mode"):
        keys = read_choice(flags["mode"], POOLS)
    settings = Settings(_directions(flags, _POOL_DIRECTIONS), {ACTIVATION: dtype}, {ACTIVATION: layout}, keys)
    return Draft(place.name, place.origin, "pool", shape, settings)


def _pool_input(given: _Flags) -> tuple[list[int], Layout]:
    """Return the sizes and the layout of a pooling's input, from the flags of any release."""
    given = dict(given)
    if "input" not in given and "x" in given.get("in_w", ""):  # later releases have -W as the short form of --input
        given["input"] = given.pop("in_w")
    if "input" not in given:
        flags = with_defaults(given, POOL_FLAGS)
        return [_integer(flags, name) for name in _POOL_SIZE_FLAGS], Layout.NCHW
    if given.keys() & _POOL_SIZE_FLAGS:
        raise JobError("the input's size is given both by --input and by -n, -c, -H or -W")
    with located("--input"):
        return _read_tensor(given["input"])


def _read_tensor(text: str) -> tuple[list[int], Layout]:
    """Read sizes such as `1x3x8x8`, which a comma and either a layout's name or the strides may follow."""
    sizes_text, _, layout_text = text.partition(",")
    sizes = [read_integer(part) for part in sizes_text.split("x")]
    if len(sizes) not in (4, 5):
        raise JobError(f"must be NxCxHxW or NxCxDxHxW, not {shown(sizes_text)}")
    if not layout_text[:1].isdigit():
        return sizes, read_layout(layout_text or "nchw")

    strides = [read_integer(part) for part in layout_text.split("x")]
    n_axis, c_axis, *spatial_axes = range(len(sizes))
    if _is_packed(sizes, strides, [n_axis, c_axis, *spatial_axes]):
        return sizes, Layout.NCHW
    if _is_packed(sizes, strides, [n_axis, *spatial_axes, c_axis]):
        return sizes, Layout.NHWC
    raise JobError(f"the strides {shown(layout_text)} are those of neither packed NCHW nor packed NHWC")


def _is_packed(sizes: Sequence[int], strides: Sequence[int], order: Sequence[int]) -> bool:
    """Return whether the strides lay a tensor out without gaps, with its axes in this order from the outermost."""
    if len(strides) != len(sizes):
        return False
    for position, axis in enumerate(order):
        packed_stride = math.prod(sizes[inner] for inner in order[position + 1 :])
        if sizes[axis] != 1 and strides[axis] != packed_stride:
            return False
    return True

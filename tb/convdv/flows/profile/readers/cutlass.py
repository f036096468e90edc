"""Reads cutlass_profiler commands, wherever they stand in a log or a script."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from convdv.core.errors import note
from convdv.files.names import printable
from convdv.flows.profile.arguments import ACCUMULATORS, FLAG_SETTINGS, SHAPE, SPELLINGS
from convdv.flows.profile.problem import Draft, Place, Refused
from convdv.flows.profile.values import read_word
from convdv_golden import JobError, did_you_mean, located, shown

from .commands import Line, calls_in, command_lines, is_comment, note_commented_out, unquoted
from .flags import flag_drafts, flag_settings, read_flags

_PROGRAM = re.compile(r"cutlass_profiler(?:\.exe)?[\"']?(?=\s|$)")
_CONTINUATION = re.compile(r"\s*--[A-Za-z]")

# Each spelling of a flag, with the argument that it sets.
_ARGUMENTS = {
    **{f"--{name}": name for name in (*SHAPE, *FLAG_SETTINGS, "operation", "accum")},
    **{f"--{spelling}": name for name, spelling in SPELLINGS.items()},
    "--accumulator-type": "accum",
    "--split-k-mode": "split_k_mode",
    "--split-k-slices": "split_k_slices",
    "--epilogue::alpha": "alpha",
    "--epilogue::beta": "beta",
}
# These choose a GPU's kernel, or say how the profiler runs.
_IRRELEVANT_FLAG = re.compile(
    r"""--(
        (ignore-)?kernels | (cta|cluster|warps|inst)_[mnk] | stages | op_class | (min|max)_cc
        | iterator_algorithm | eq_gemm_provider | gemm_kind | raster_order | swizzle_size
        | (verification|profiling|warmup|sleep|save|report|workspace|junit|sort)-[\w-]+
        | providers | output | append | tags | verbose | devices? | dist | seed | epsilon | mode
    )""",
    re.VERBOSE,
)
_SIGNS_OF_A_PROBLEM = {"operation", "m", "h", "w", "c", "conv_kind"}


def has_problems(lines: Sequence[str]) -> bool:
    """Return whether the lines hold a command that is not commented out."""
    return any(not is_comment(line.text) for line, _ in _commands(lines))


def read_problems(path: Path, lines: Sequence[str]) -> Iterator[Draft | Refused]:
    """Yield the problems of each command."""
    for line, words in _commands(lines):
        place = Place.of_line(path, line.number)
        if is_comment(line.text):
            note_commented_out(place)
            continue
        try:
            yield from _read_command(place, words)
        except JobError as error:
            yield place.refused(error)


def _commands(lines: Sequence[str]) -> Iterator[tuple[Line, list[str]]]:
    """Yield each command's line and its arguments. A sentence that only mentions the profiler is no command."""
    for line in command_lines(lines, _PROGRAM, _CONTINUATION):
        for words in calls_in(line.text, _PROGRAM):
            if words and words[0].startswith("--") and "--help" not in words:
                yield line, words


def _read_command(place: Place, words: Sequence[str]) -> list[Draft]:
    """Return the problems of one cutlass_profiler command."""
    texts = {}
    unused = []
    for word in words:
        flag, _, text = word.partition("=")
        if flag in _ARGUMENTS:
            texts[_ARGUMENTS[flag]] = unquoted(text)
        else:
            unused.append(flag)
    if not texts.keys() & _SIGNS_OF_A_PROBLEM:
        raise JobError("is no convolution or GEMM: it has neither --operation nor --h, --w, --c or --m")

    operation = None
    if "operation" in texts:
        with located("--operation"):
            operation = read_word(texts.pop("operation"), ("conv2d", "conv3d", "gemm"))
    if "accum" in texts:
        with located("--accumulator-type"):
            read_word(texts.pop("accum"), ACCUMULATORS)
    _check_unused(unused)

    flags = read_flags(texts)
    shapes = list(flag_drafts(flags, operation))
    drafts = []
    for shape in shapes:
        name = f"{place.name} {shape.name}" if len(shapes) > 1 else place.name
        drafts += [replace(shape, name=name, origin=place.origin, settings=choice) for choice in flag_settings(flags)]
    return drafts


def _check_unused(flags: Sequence[str]) -> None:
    """Refuse a flag that might change the problem, and tell the user of the others."""
    for flag in flags:
        if not _IRRELEVANT_FLAG.fullmatch(flag):
            hint = did_you_mean(flag, [f"--{name}" for name in _ARGUMENTS.values()])
            raise JobError(f"unknown flag {shown(flag)}{hint}")
    if flags:
        note(printable(f"flags of cutlass_profiler that are not used: {', '.join(flags)}"))

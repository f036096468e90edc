"""cutlass_profiler commands, wherever they stand in a log or a script."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from convdv.core.errors import note
from convdv.files.names import printable
from convdv.flows.profile.arguments import ACCUMULATORS, SETTINGS, SHAPE, SPELLINGS, named
from convdv.flows.profile.problem import Draft, Refused
from convdv_golden import JobError, did_you_mean, located, shown

from .commands import command_lines, is_comment, words_of
from .flags import choices, flag_drafts, read_flags

_PROFILER = re.compile(r"cutlass_profiler(?:\.exe)?[\"']?(?=\s|$)")
_GOES_ON = re.compile(r"\s*--[A-Za-z]")
_NAMES = {name: name for name in (*SHAPE, *SETTINGS, "operation")} | {it: name for name, it in SPELLINGS.items()}
_NAMES |= {"accum": "accum", "accumulator-type": "accum", "split-k-mode": "split_k_mode"}
_NAMES |= {"split-k-slices": "split_k_slices", "epilogue::alpha": "alpha", "epilogue::beta": "beta"}
# Flags that choose a GPU's kernel, or say how the profiler runs.
_NO_MATTER = re.compile(
    r"(ignore-)?kernels|(cta|cluster|warps|inst)_[mnk]|stages|op_class|(min|max)_cc|iterator_algorithm|eq_gemm_provider"
    r"|(verification|profiling|warmup|sleep|save|report|workspace|junit|sort)-[\w-]+"
    r"|providers|output|append|tags|verbose|devices?|dist|seed|epsilon|mode"
)


def has_profiler_commands(lines: Sequence[str]) -> bool:
    return any(not is_comment(line) for _, line, _ in _commands(lines))


def read_profiler_commands(path: Path, lines: Sequence[str]) -> Iterator[Draft | Refused]:
    for number, line, words in _commands(lines):
        name, origin = f"{path.name}:{number}", f"{path}:{number}"
        if is_comment(line):
            note(f"{printable(origin)}: left out, since the line starts with #")
            continue
        try:
            yield from _drafts(name, origin, words)
        except JobError as error:
            yield Refused(name, origin, str(error))


def _commands(lines: Sequence[str]) -> Iterator[tuple[int, str, list[str]]]:
    for number, line in command_lines(lines, _PROFILER, _GOES_ON):
        for words in map(words_of, _PROFILER.split(line)[1:]):
            if words and words[0].startswith("--") and "--help" not in words:
                yield number, line, words


def _drafts(name: str, origin: str, words: Sequence[str]) -> list[Draft]:
    given = [word.partition("=")[::2] for word in words]
    texts = {_NAMES[flag[2:]]: text.strip("\"'") for flag, text in given if flag[:2] == "--" and flag[2:] in _NAMES}
    if "operation" not in texts and not texts.keys() & {"h", "w", "c", "conv_kind"}:
        raise JobError("is no convolution: it has neither --operation=conv2d nor --h, --w or --c")
    with located("--operation"):
        operation = (
            named({"conv2d": "conv2d", "conv3d": "conv3d"}, texts.pop("operation")) if "operation" in texts else None
        )
    with located("--accumulator-type"):
        named(dict.fromkeys(ACCUMULATORS), texts.pop("accum", ACCUMULATORS[0]))
    unused = [flag for flag, _ in given if flag[:2] != "--" or flag[2:] not in _NAMES]
    if unknown := [flag for flag in unused if not _NO_MATTER.fullmatch(flag[2:])]:
        raise JobError(
            f"unknown flag {shown(unknown[0])}{did_you_mean(unknown[0], [f'--{it}' for it in _NAMES.values()])}"
        )
    if unused:
        note(printable(f"flags of cutlass_profiler that are not used: {', '.join(unused)}"))
    space = read_flags(texts)
    drafts = list(flag_drafts(space, operation))
    return [
        replace(draft, name=f"{name} {draft.name}" if len(drafts) > 1 else name, origin=origin, settings=settings)
        for draft in drafts
        for settings in choices(space)
    ]

"""Reads benchdnn's input files: descriptors, options for the descriptors after them, and `--batch=` of other files."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from convdv.core.errors import note
from convdv.files.names import printable
from convdv.flows.profile.problem import ACTIVATION, FILTER, OUTPUT, Direction, Draft, Place, Refused, Settings
from convdv.flows.profile.values import read_choice, read_integer
from convdv_golden import DType, JobError, located, shown

from .commands import ends_in_backslash, logical_lines
from .descriptor import is_descriptor, read_descriptor
from .onednn_types import bias_keys, read_onednn_type, read_pooling
from .text import read_lines

_COMMENT_OR_WORD = re.compile(r'#.*|(?:"[^"]*"|[^\s#])+')
_BETWEEN_TYPES = re.compile(r":|(?<=[0-9])(?=[suf][0-9]|bf)")
_INCLUDE = "--batch="
_DEEPEST_INCLUDE = 20
_DRIVERS = ("--conv", "--deconv", "--pool")
_OPTIONS = ("--mb", "--dir", "--dt", "--cfg", "--alg")
_IRRELEVANT_OPTION = re.compile(
    r"--([swd]?tag|attr-.*|bia[-_]dt|(skip-)?impl|engine|mode.*|fast-ref.*|allow-.*|max-ms-per-prb)|-v[0-9]+"
)
_DIRECTIONS: dict[str, Direction] = {
    "fwd_b": "fprop",  # with a bias
    "fwd_d": "fprop",
    "fwd_i": "fprop",
    "bwd_d": "dgrad",
    "bwd_w": "wgrad",
    "bwd_wb": "wgrad",
}


def has_problems(lines: Sequence[str]) -> bool:
    """Return whether the lines hold a descriptor, or include another file."""
    for words in map(_words, lines):
        if any(map(is_descriptor, words)):
            return True
        if words and words[0].startswith("-") and any(map(_included_name, words)):
            return True
    return False


def read_problems(path: Path, lines: Sequence[str]) -> Iterator[Draft | Refused]:
    """Yield the problems of a file, and of those that it includes."""
    # oneDNN keeps its deconvolutions apart by the name of the file or its folder.
    holds_deconvolutions = _is_named_deconv(path) or path.resolve().parent.name == "deconv"
    return _Reader("deconv" if holds_deconvolutions else None, {}).read([path], lines)


class _Reader:
    """Reads files word by word. The driver and the options stay in force, also after the end of an included file."""

    def __init__(self, driver: str | None, options: Mapping[str, str]) -> None:
        self._driver = driver
        self._options = dict(options)

    def read(self, paths: Sequence[Path], lines: Sequence[str]) -> Iterator[Draft | Refused]:
        """Yield the problems in the lines of the last path, which the paths before it include."""
        for number, text in logical_lines(lines):
            place = Place.of_line(paths[-1], number)
            if ends_in_backslash(lines[number - 1]):  # the break may lie within a comma list
                text = re.sub(r",\s+", ",", text)
            try:
                for word in _words(text):
                    if _included_name(word):
                        yield from self._include(word, paths)
                    elif word.startswith("-"):
                        self._set_option(word)
                    else:
                        yield from self._variants(read_descriptor(word, place, self._driver))
            except JobError as error:
                yield place.refused(error)

    def _include(self, word: str, paths: Sequence[Path]) -> Iterator[Draft | Refused]:
        path = _find_included(_included_name(word), paths)
        with located(word):
            lines = read_lines(path)
        # A driver that only the file's name implies ends with that file.
        reader = _Reader("deconv", self._options) if _is_named_deconv(path) and not self._driver else self
        return reader.read([*paths, path], lines)

    def _set_option(self, word: str) -> None:
        flag, _, value = word.partition("=")
        if flag in _DRIVERS:
            self._driver = flag.removeprefix("--")
            self._options = {}
        elif flag == "--reset":
            self._options = {}
        elif flag in _OPTIONS:
            self._options["--dt" if flag == "--cfg" else flag] = value
        elif _IRRELEVANT_OPTION.fullmatch(flag):
            note(printable(f"benchdnn's option {flag} is not used"))
        else:
            known = ", ".join(("--batch", "--reset", *_DRIVERS, *_OPTIONS))
            raise JobError(f"{shown(word)} is an option that is not read; these are: {known}")

    def _variants(self, draft: Draft) -> Iterator[Draft | Refused]:
        """Yield the problem under each combination of the options, which may be comma lists."""
        flags = ["--mb", "--dir", "--dt"]
        if draft.family == "pool":
            flags.append("--alg")
        value_lists = [dict.fromkeys(self._options.get(flag, "").split(",")) for flag in flags]
        for values in itertools.product(*value_lists):
            options = {flag: value for flag, value in zip(flags, values, strict=True) if value}
            try:
                yield _with_options(draft, options)
            except JobError as error:
                yield Refused(draft.name, draft.origin, str(error))


def _words(line: str) -> list[str]:
    return [word for word in _COMMENT_OR_WORD.findall(line) if not word.startswith("#")]


def _is_named_deconv(path: Path) -> bool:
    return "deconv" in path.name.lower()


def _included_name(word: str) -> str:
    """Return the name of the file that a word includes, or an empty string."""
    return word.removeprefix(_INCLUDE).strip('"') if word.startswith(_INCLUDE) else ""


def _find_included(name: str, paths: Sequence[Path]) -> Path:
    """Look for a file beside those that lead to it, then in benchdnn's own folders, and then in the current one."""
    beside = [path.parent for path in reversed(paths)]
    two_folders_above = paths[0].resolve().parents[1:3]
    candidates = (folder / name for folder in (*beside, *two_folders_above, Path()))
    try:
        found = next(filter(Path.is_file, candidates), None)
    except OSError as error:
        raise JobError(f"--batch: {shown(name)} cannot be read: {error.strerror}") from None
    if found is None:
        raise JobError(f"--batch: there is no file {shown(name)} in {paths[-1].parent} or the current folder")
    if len(paths) > _DEEPEST_INCLUDE or any(map(found.samefile, paths)):
        raise JobError(f"--batch: {shown(name)} includes itself, or lies more than {_DEEPEST_INCLUDE} files deep")
    return found


def _with_options(draft: Draft, options: Mapping[str, str]) -> Draft:
    """Return the problem under one value of each option."""
    with located("--mb"):
        batch = read_integer(options.get("--mb", "0")) or draft.shape["n"]
    directions: tuple[Direction, ...] = ()
    types: dict[str, DType] = {}
    keys: dict[str, object] = {}
    if "--dir" in options:
        with located("--dir"):
            directions = (read_choice(options["--dir"], _DIRECTIONS),)
        if options["--dir"].lower() == "fwd_b" and draft.family == "conv":
            keys |= bias_keys(draft)
    if "--alg" in options:
        with located("--alg"):
            keys |= read_pooling(options["--alg"])
    if "--dt" in options:
        roles = (ACTIVATION, OUTPUT) if draft.family == "pool" else (ACTIVATION, FILTER, OUTPUT)
        with located("--dt"):
            types = _read_types(options["--dt"], roles)
    return replace(draft, shape={**draft.shape, "n": batch}, settings=Settings(directions, types, keys=keys))


def _read_types(text: str, roles: Sequence[str]) -> dict[str, DType]:
    """Read one type for all tensors, or one for each: `s8:s8:s32`, which older releases write as `s8s8s32`."""
    types = [read_onednn_type(name) for name in _BETWEEN_TYPES.split(text)]
    if len(types) == 1:
        return dict.fromkeys(roles, types[0])
    if len(types) != len(roles):
        raise JobError(f"must be one type or {len(roles)}, not {shown(text)}")
    return dict(zip(roles, types, strict=True))

"""benchdnn's input files: descriptors, the options that hold for those after them, and `--batch=` of other files."""

import itertools
import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from convdv.core.errors import note
from convdv.files.names import printable
from convdv.flows.profile.arguments import named, whole
from convdv.flows.profile.problem import ACTIVATION, FILTER, OUTPUT, Draft, Kind, Refused, Settings
from convdv_golden import DType, JobError, located, shown

from .commands import joined
from .descriptor import is_descriptor, read_descriptor
from .onednn_types import POOLINGS, forward_bias, read_type
from .text import read_lines

_WORD = re.compile(r'#.*|(?:"[^"]*"|[^\s#])+')
_DEEPEST = 20
_DRIVERS = ("--conv", "--deconv", "--pool")
_DIRECTIONS: dict[str, Kind] = {
    **dict.fromkeys(("fwd_b", "fwd_d", "fwd_i"), "fprop"),
    "bwd_d": "dgrad",
    **dict.fromkeys(("bwd_w", "bwd_wb"), "wgrad"),
}
_READ = ("--mb", "--dir", "--dt", "--cfg", "--alg")
_NO_MATTER = re.compile(
    r"--([swd]?tag|attr-.*|bia[-_]dt|(skip-)?impl|engine|mode.*|fast-ref.*|allow-.*|max-ms-per-prb)|-v[0-9]+"
)

_Options = Mapping[str, str]


def has_descriptors(lines: Sequence[str]) -> bool:
    words = (words for line in lines if (words := _words(line)))
    return any(any(map(is_descriptor, it)) or (it[0][0] == "-" and any(map(_included, it))) for it in words)


def read_shapes(path: Path, lines: Sequence[str]) -> Iterator[Draft | Refused]:
    """oneDNN keeps its deconvolutions apart by the name of the file or its folder."""
    transposed = "deconv" in path.name.lower() or path.resolve().parent.name == "deconv"
    yield from _read([path], lines, {"driver": "deconv"} if transposed else {})


def _read(paths: Sequence[Path], lines: Sequence[str], options: _Options) -> Generator[Draft | Refused, None, _Options]:
    """Reads the last of `paths`, which the others include. Its options stay in force after it."""
    for number, line in joined(lines):
        name, origin = f"{paths[-1].name}:{number}", f"{paths[-1]}:{number}"
        try:
            for word in _words(re.sub(r",\s+", ",", line) if lines[number - 1].rstrip().endswith("\\") else line):
                if included := _included(word):
                    path = _find(included, paths)
                    with located(word):
                        inner = read_lines(path)
                    if "deconv" in path.name.lower() and "driver" not in options:
                        yield from _read([*paths, path], inner, {**options, "driver": "deconv"})
                    else:
                        options = yield from _read([*paths, path], inner, options)
                elif word.startswith("-"):
                    options = _with_option(options, word)
                else:
                    yield from _variants(read_descriptor(word, name, origin, options.get("driver")), origin, options)
        except JobError as error:
            yield Refused(name, origin, str(error))
    return options


def _words(line: str) -> list[str]:
    return [word for word in _WORD.findall(line) if not word.startswith("#")]


def _included(word: str) -> str:
    return word.removeprefix("--batch=").strip('"') if word.startswith("--batch=") else ""


def _find(name: str, paths: Sequence[Path]) -> Path:
    """Beside the files that lead here, then from benchdnn's own folder or the current one."""
    folders = [*(path.parent for path in reversed(paths)), *paths[0].resolve().parents[1:3], Path()]
    try:
        found = next((folder / name for folder in folders if (folder / name).is_file()), None)
    except OSError as error:
        raise JobError(f"--batch: {shown(name)} cannot be read: {error.strerror}") from None
    if found is None:
        raise JobError(f"--batch: there is no file {shown(name)} in {paths[-1].parent} or the current folder")
    if len(paths) > _DEEPEST or any(found.samefile(path) for path in paths):
        raise JobError(f"--batch: {shown(name)} includes itself, or lies more than {_DEEPEST} files deep")
    return found


def _with_option(options: _Options, word: str) -> _Options:
    flag, _, value = word.partition("=")
    if flag in _DRIVERS:
        return {"driver": flag[2:]}
    if flag == "--reset":
        return {key: it for key, it in options.items() if key == "driver"}
    if flag in _READ:
        return {**options, flag.replace("cfg", "dt"): value}
    if not _NO_MATTER.fullmatch(flag):
        read = ", ".join(("--batch", "--reset", *_DRIVERS, *_READ))
        raise JobError(f"{shown(word)} is an option that is not read; these are: {read}")
    note(printable(f"benchdnn's option {flag} is not used"))
    return options


def _variants(draft: Draft, origin: str, options: _Options) -> Iterator[Draft | Refused]:
    """Each option may be a list, and benchdnn runs their product."""
    flags = ["--mb", "--dir", "--dt", *(["--alg"] if draft.family == "pool" else [])]
    for point in itertools.product(*(dict.fromkeys(options.get(flag, "").split(",")) for flag in flags)):
        try:
            yield _variant(draft, {flag: text for flag, text in zip(flags, point, strict=True) if text})
        except JobError as error:
            yield Refused(draft.name, origin, str(error))


def _variant(draft: Draft, options: _Options) -> Draft:
    keys: dict[str, Any] = {}
    with located("--mb"):
        batch = whole(options.get("--mb", "0")) or draft.shape["n"]
    with located("--dir"):
        kinds = (named(_DIRECTIONS, options["--dir"]),) if "--dir" in options else ()
    if options.get("--dir", "").lower() == "fwd_b" and draft.family == "conv":
        keys |= forward_bias(draft)
    with located("--alg"):
        keys |= named(POOLINGS, options["--alg"]) if "--alg" in options else {}
    with located("--dt"):
        types = _types(options["--dt"], draft.family == "pool") if "--dt" in options else {}
    return replace(draft, shape={**draft.shape, "n": batch}, settings=Settings(kinds, types, {}, keys))


def _types(text: str, pooling: bool) -> dict[str, DType]:
    """One type for all, or one a tensor: `s8:s8:s32`, which older releases write as `s8s8s32`."""
    roles = (ACTIVATION, OUTPUT) if pooling else (ACTIVATION, FILTER, OUTPUT)
    types = [read_type(name) for name in re.split(r":|(?<=[0-9])(?=[suf][0-9]|bf)", text)]
    if len(types) not in (1, len(roles)):
        raise JobError(f"must be one type or {len(roles)}, not {shown(text)}")
    return dict(zip(roles, itertools.cycle(types)))

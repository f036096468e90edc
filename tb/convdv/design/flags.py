"""Reads those of Verilator's flags that say what the design is, which other tools need too."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

_INCLUDE_FLAG = re.compile(r"(\+incdir\+|-I)(.+)")
_PARAMETER_FLAG = re.compile(r"--?(?:G|pvalue\+)(\w+)=(.*)", re.DOTALL)
_MACRO_FLAG = re.compile(r"--?[DU](\w+)")
_VERILOG_SUFFIX_FLAG = re.compile(r"\+(?:1364-|verilog)(1995|2001|2005)ext\+\.?(.+)")


class ParameterFlags(NamedTuple):
    """Holds flags, split into the parameters that they set and the rest."""

    values: dict[str, str]
    other_flags: list[str]


def include_folders_in(flag: str, start: Path) -> list[tuple[str, str]]:
    """Return the option and the name for each folder that a `+incdir+` or `-I` flag names. Other words name none."""
    found = _INCLUDE_FLAG.fullmatch(flag)
    if not found:
        return []
    option, value = found.groups()
    # `+incdir+` takes a list joined by "+", but a folder's own name may hold one too.
    if option == "-I" or (start / value).is_dir():
        return [(option, value)]
    return [(option, name) for name in value.strip("+").split("+")]


def search_folder_flags(flags: Sequence[str]) -> Iterator[str]:
    """Yield the folders that `-y`, `+incdir+` and `-I` name, in their order."""
    for previous, flag in pairwise(("", *flags)):
        if previous == "-y":
            yield flag
        else:
            yield from (name for _, name in include_folders_in(flag, Path()))


def library_suffixes(flags: Sequence[str]) -> list[str]:
    """Return the suffixes that `+libext+` adds."""
    return [suffix for flag in flags if flag.startswith("+libext+") for suffix in _listed(flag)]


def macro_flags(flags: Sequence[str]) -> Iterator[str]:
    """Yield a `-D` or `-U` flag for each macro that the flags set."""
    for flag in flags:
        if flag.startswith("+define+"):
            yield from (f"-D{macro}" for macro in _listed(flag))
        elif _MACRO_FLAG.match(flag):
            yield f"-{flag.lstrip('-')}"


def without_macros(flags: Sequence[str], names: Collection[str]) -> Iterator[str]:
    """Yield the flags without what they say of these macros."""
    for flag in flags:
        if flag.startswith("+define+"):
            kept = [macro for macro in _listed(flag) if macro.partition("=")[0] not in names]
            if kept:
                yield "+".join(["+define", *kept])
        elif not ((macro := _MACRO_FLAG.match(flag)) and macro[1] in names):
            yield flag


def parameter_flags(flags: Sequence[str]) -> ParameterFlags:
    """Split off the flags that set a parameter of the top module."""
    split = ParameterFlags({}, [])
    for flag in flags:
        if setting := _PARAMETER_FLAG.fullmatch(flag):
            split.values[setting[1]] = setting[2]
        else:
            split.other_flags.append(flag)
    return split


def verilog_years(arguments: Sequence[str]) -> dict[str, str]:
    """Return the files that a flag such as `+1364-2005ext+v` makes Verilog, each with the year of its standard."""
    years = {f".{found[2]}": found[1] for found in map(_VERILOG_SUFFIX_FLAG.fullmatch, arguments) if found}
    files = [word for word in arguments if not word.startswith(("-", "+"))]
    return {file: years[Path(file).suffix] for file in files if Path(file).suffix in years}


def _listed(flag: str) -> list[str]:
    """Return the values of a flag such as `+define+A+B`."""
    return [value for value in flag.split("+")[2:] if value]

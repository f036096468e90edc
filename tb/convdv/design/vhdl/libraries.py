"""Sorts a design's VHDL files into libraries."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from convdv.core.errors import SetupError
from convdv.design.file_kinds import read_source
from convdv.design.vhdl_syntax import read_vhdl


class Libraries(NamedTuple):
    """Holds the files of each library, and the name of the one in which an entity is run."""

    files: dict[str, list[Path]]
    own: str


def libraries_of(files: Sequence[Path], declared: Mapping[str, Sequence[Path]], entity: str) -> Libraries:
    """Return the adapter's `vhdl_libraries`, and all other files as each further library that the code names."""
    parsed = {file: read_vhdl(read_source(file)) for file in files}
    libraries = {name.lower(): list(members) for name, members in declared.items()}
    others = [file for file in files if not any(file in members for members in libraries.values())]
    undeclared = sorted({name for file in parsed.values() for name in file.libraries} - libraries.keys())
    # With one such name, `work` is that library, so that both give the very same types.
    usual = undeclared[0] if len(undeclared) == 1 else "work"
    for name in {usual, *undeclared}:
        libraries[name] = [*libraries.get(name, ()), *others]

    for members in libraries.values():
        first_files: dict[str, Path] = {}
        for file in members:
            for unit in parsed[file].units:
                if first_files.setdefault(unit, file) != file:
                    raise SetupError(
                        f"{first_files[unit]} and {file} both declare {unit}; leave one out,"
                        " or give each its library in the adapter's `vhdl_libraries`"
                    )
    holders = [name for name in (usual, *libraries) if any(entity in parsed[file].entities for file in libraries[name])]
    return Libraries(dict(sorted(libraries.items())), holders[0])

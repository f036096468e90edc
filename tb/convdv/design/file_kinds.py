"""Tells the kinds of a design's files apart, and reads them."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from convdv.core.errors import SetupError

C_HEADERS = (".h", ".hpp")
HDL_HEADERS = (".svh", ".vh")
_NOT_HDL = (*C_HEADERS, ".c", ".cc", ".cpp", ".cxx", ".hh", ".vlt", ".py", ".a", ".o", ".so")
_PACKAGE = Path(__file__).parents[1]


def is_hdl(name: str) -> bool:
    """Return whether a file holds Verilog, SystemVerilog or VHDL. Projects give those all sorts of suffixes."""
    is_versioned_library = ".so." in name
    return not (name.endswith(_NOT_HDL) or is_versioned_library)


def is_vhdl(file: Path) -> bool:
    """Return whether a file holds VHDL."""
    return file.suffix.lower() in (".vhd", ".vhdl")


def is_verilog(name: str) -> bool:
    """Return whether a file holds Verilog or SystemVerilog."""
    return is_hdl(name) and not is_vhdl(Path(name))


def is_the_benchs(file: Path) -> bool:
    """Return whether a file is convdv's own."""
    return _PACKAGE in file.parents


def names_a_file(path: Path) -> bool:
    """Return whether there is such a file. The path may be any word of a source, even one too long for a name."""
    return os.path.isfile(path)  # noqa: PTH113 - Path.is_file raises for such a word


def names_a_folder(path: Path) -> bool:
    """Return whether there is such a folder. The path may be any word, as for `names_a_file`."""
    return os.path.isdir(path)  # noqa: PTH112


def read_source(file: Path) -> bytes:
    """Return a file's bytes, or raise SetupError."""
    try:
        return file.read_bytes()
    except OSError as error:
        raise SetupError(f"cannot read the source {file}: {error.strerror}") from error


def digest_of(files: Iterable[Path]) -> str:
    """Return a hash of the files' names and contents, which is the same wherever they lie."""
    hashes = sorted((file.name, hashlib.sha256(read_source(file)).hexdigest()) for file in files)
    return hashlib.sha256(repr(hashes).encode()).hexdigest()

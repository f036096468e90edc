"""Finds the names under which GTKWave knows the signals of an FST. It silently drops a trace with any other name.

pywellen leaves out a signal's range and respells the elements of arrays, so this reads the file's own hierarchy.
"""

import io
import re
import struct
from pathlib import Path

import lz4.block

_LENGTH = struct.Struct(">Q")
_BLOCK_HEADER = struct.Struct(">BQ")  # a block's kind, and its length from the start of this length
_LZ4_HIERARCHY = 6  # the kind of block in which Verilator stores the names
_INTEGER_TYPES = (1, 24, 25, 26)  # integer, int, shortint and longint, which GTKWave names without a range

# Text ends in a zero byte, and a number in its first byte below 0x80.
_ENTRY = re.compile(
    rb"""
      \xfe . (?P<scope>[^\0]*)\0 [^\0]*\0                                # a scope's kind, name and module
    | (?P<scope_end>\xff)
    | \xfc .. [^\0]*\0 [\x80-\xff]*.                                     # an attribute
    | \xfd                                                               # its end
    | (?P<type>.) . (?P<variable>[^\0]*)\0 [\x80-\xff]*. [\x80-\xff]*.   # type, direction, name, width and alias
    """,
    re.DOTALL | re.VERBOSE,
)
_ARRAY_ELEMENT = re.compile(rb".+(?P<index>\[-?\d+\])")
_RANGE_OF_ONE_BIT = re.compile(rb"\[(-?\d+):\1\]")


def gtkwave_names(path: Path) -> dict[str, str]:
    """Return GTKWave's name for each of pywellen's, such as `top.words.words[1][31:0]` for `top.words.[1]`."""
    names = {}
    scopes: list[bytes] = []
    for entry in _ENTRY.finditer(_read_hierarchy(path)):
        if entry["scope"] is not None:
            scopes.append(entry["scope"])
        elif entry["scope_end"]:
            scopes.pop()
        elif entry["type"]:
            name, _, bit_range = entry["variable"].partition(b" ")
            is_integer = ord(entry["type"]) in _INTEGER_TYPES
            bit_range = b"" if is_integer else _RANGE_OF_ONE_BIT.sub(rb"[\1]", bit_range)
            element = _ARRAY_ELEMENT.fullmatch(name)
            pywellen_name = element["index"] if element else name
            names[_path(*scopes, pywellen_name)] = _path(*scopes, name + bit_range)
    return names


def _path(*parts: bytes) -> str:
    return b".".join(parts).decode(errors="replace")


def _read_hierarchy(path: Path) -> bytes:
    """Return the file's list of scopes and signals. It is empty unless that is stored as Verilator stores it."""
    with path.open("rb") as file:
        while len(header := file.read(_BLOCK_HEADER.size)) == _BLOCK_HEADER.size:
            kind, length = _BLOCK_HEADER.unpack(header)
            body_length = length - _LENGTH.size
            if kind == _LZ4_HIERARCHY:
                body = file.read(body_length)
                (unpacked_length,) = _LENGTH.unpack_from(body)
                return bytes(lz4.block.decompress(body[_LENGTH.size :], uncompressed_size=unpacked_length))
            file.seek(body_length, io.SEEK_CUR)
    return b""

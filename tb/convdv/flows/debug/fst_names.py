"""The names under which GTKWave knows the signals of an FST. It silently drops a trace with any other name.

pywellen leaves out a signal's range and respells the elements of arrays, so this reads the file's own hierarchy.
"""

import io
import re
import struct
from collections.abc import Iterator
from pathlib import Path

_BLOCK_START = struct.Struct(">BQ")  # its kind, and its length without that byte
_LZ4_HIERARCHY = 6
_INTEGERS = (1, 24, 25, 26)  # integer, int, shortint and longint, which GTKWave names without a range
_ELEMENT = re.compile(rb".+(?P<index>\[-?\d+\])")
_ENTRY = re.compile(
    rb"\xfe.(?P<scope>[^\0]*)\0[^\0]*\0"
    rb"|(?P<up>\xff)"
    rb"|\xfc..[^\0]*\0[\x80-\xff]*.|\xfd"  # an attribute, and its end
    rb"|(?P<kind>.).(?P<name>[^\0]*)\0[\x80-\xff]*.[\x80-\xff]*.",
    re.DOTALL,
)


def gtkwave_names(path: Path) -> dict[str, str]:
    """By pywellen's names: its `top.words.[1]` is `top.words.words[1][31:0]`."""
    names = {}
    scopes: list[bytes] = []
    for entry in _ENTRY.finditer(_hierarchy(path)):
        if entry["scope"] is not None:
            scopes.append(entry["scope"])
        elif entry["up"]:
            scopes.pop()
        elif entry["kind"]:
            name, _, bits = entry["name"].partition(b" ")
            bits = b"" if entry["kind"][0] in _INTEGERS else re.sub(rb"\[(-?\d+):\1\]", rb"[\1]", bits)
            element = _ELEMENT.fullmatch(name)
            names[_joined(*scopes, element["index"] if element else name)] = _joined(*scopes, name + bits)
    return names


def _joined(*parts: bytes) -> str:
    return b".".join(parts).decode(errors="replace")


def _hierarchy(path: Path) -> bytes:
    """Empty unless it is stored as Verilator stores it."""
    with path.open("rb") as file:
        while len(start := file.read(_BLOCK_START.size)) == _BLOCK_START.size:
            kind, length = _BLOCK_START.unpack(start)
            if kind == _LZ4_HIERARCHY:
                return _expanded(file.read(length - 8)[8:])  # after its expanded length
            file.seek(length - 8, io.SEEK_CUR)
    return b""


def _expanded(block: bytes) -> bytes:
    """An LZ4 block: runs of literal bytes, each followed by a copy of earlier output."""
    source, out = iter(block), bytearray()
    for token in source:
        out.extend(next(source) for _ in range(_length(token >> 4, source)))
        if distance := next(source, 0) | next(source, 0) << 8:
            count, start = _length(token & 15, source) + 4, len(out) - distance
            out += (out[start : start + count] * (count // distance + 1))[:count]
    return bytes(out)


def _length(length: int, source: Iterator[int]) -> int:
    more = length == 15
    while more:
        length += (byte := next(source))
        more = byte == 255
    return length

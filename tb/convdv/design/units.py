"""Cuts modules and packages out of HDL files. What stays keeps its lines."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from .hdl_text import without_comments

_UNIT = re.compile(
    rb"(?<![\w$`\\])(?<!virtual )(module|package|interface|program|checker|primitive)\s+(?:automatic\s+|static\s+)?"
    rb"(\w+)\s*(?:[#(;`]|import\b).*?\bend\1\b(?:\s*:\s*\w+)?",
    re.DOTALL,
)
_BIND = re.compile(rb"^[ \t]*bind\s[^;]*;", re.MULTILINE)
# What may be a macro, a package, an instance's module or a port's interface.
_USE = re.compile(rb"`(\w+)|\b(\w+)(?=\s*(?:::|#|`|\.\w+\s+\w|\s\\?\w+\s*[(\[,)]))")
_DECLARATION = re.compile(rb"\b(?:typedef|parameter|localparam|function|task)\b")


def is_hdl(name: str) -> bool:
    return not name.endswith((".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".vlt", ".py", ".a", ".o", ".so"))


def is_the_benchs(file: Path) -> bool:
    return Path(__file__).parents[1] in file.parents


def without_wrappers(text: bytes) -> bytes:
    """Without the modules that hold a part of the harness, and without what is bound into the design."""
    bare = without_comments(text)
    wrappers = [it for it in _UNIT.finditer(bare) if re.search(rb"\bconvdv_\w+\s*(?:#|::|\w+\s*\()", it[0])]
    return _blanked(text, [*wrappers, *_BIND.finditer(bare)])


def needed_around(texts: Mapping[Path, bytes], top: str, module: str) -> dict[Path, bytes]:
    """What `top` needs of the files, once something else stands for `module`."""
    bare = {file: without_comments(text) for file, text in texts.items()}
    units = {file: list(_UNIT.finditer(text)) for file, text in bare.items()}
    outside = {file: _BIND.sub(b"", _UNIT.sub(b"", text)) for file, text in bare.items()}
    wanted, more = set[bytes](), {top.encode()} - {module.encode()}
    files: list[Path] = []
    while more:
        wanted |= more
        files = [
            file
            for file in texts
            if wanted & {*(it[2] for it in units[file]), *re.findall(rb"`define\s+(\w+)", bare[file])}
            or _DECLARATION.search(outside[file])
        ]
        kept = [part for file in files for part in (outside[file], *(it[0] for it in units[file] if it[2] in wanted))]
        more = {macro or name for part in kept for macro, name in _USE.findall(part)} - wanted - {module.encode()}
    headers = [file for file in texts if wanted and not units[file] and outside[file].strip()]
    return {
        file: _blanked(text, [*(it for it in units[file] if it[2] not in wanted), *_BIND.finditer(bare[file])])
        for file, text in texts.items()
        if file in files or file in headers
    }


def _blanked(text: bytes, parts: Collection[re.Match[bytes]]) -> bytes:
    cut = bytearray(text)
    for part in parts:
        cut[part.start() : part.end()] = re.sub(rb"[^\n]", b" ", part[0])
    return bytes(cut)

"""Hides from GHDL the code that a design cannot reach, since an error in it would refuse the design too.

The vendors' tools accept more than GHDL does, so such errors are common in testbenches and spare architectures.
"""

import re
from collections.abc import Mapping

from convdv.design.vhdl_syntax import CONTEXT_ITEMS, ENCODING, syntax_tree, text_of

_GAP = r"(?:\s|--[^\r\n]*[\r\n]|/\*(?s:.*?)\*/)"
_NAME = r"(?:\w+|\\[^\r\n]*\\)"  # with extended identifiers
_WORD = re.compile(r"\w+")
# Both patterns also match in comments, which only keeps more code. They look ahead, so that no match hides another.
# This finds the units that a file declares or completes.
_UNIT = re.compile(
    rf"\b(?=(?:entity|package(?:{_GAP}+body)?|context|configuration){_GAP}+({_NAME}){_GAP}+(?:is|of)\b"
    rf"|architecture{_GAP}+{_NAME}{_GAP}+of{_GAP}+(?:{_NAME}{_GAP}*\.{_GAP}*)?({_NAME}))"
)
# These are the ways to choose an architecture, as in `entity work.fifo(small)` and a configuration's `for small`.
_CHOICE = re.compile(rf"(?:\(|\bfor\b)(?={_GAP}*(\w+))")


def used_code(top: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the files that the VHDL text `top` may need, with their unused architectures blanked. No line moves."""
    texts = {name: text.decode(ENCODING).lower() for name, text in files.items()}
    units = {name: {"".join(found) for found in _UNIT.findall(text)} for name, text in texts.items()}
    named = set(_WORD.findall(top.lower()))
    named.update(unit for found in units.values() for unit in found if not _WORD.fullmatch(unit))
    used: set[str] = set()
    while more := [name for name in files.keys() - used if units[name] & named or not units[name]]:
        used.update(more)
        named.update(word for name in more for word in _WORD.findall(texts[name]))
    chosen = {word for name in used for word in _CHOICE.findall(texts[name])}
    return {name: _without_spare_architectures(text, chosen) for name, text in files.items() if name in used}


def _without_spare_architectures(text: bytes, chosen: set[str]) -> bytes:
    """Blank each architecture that nothing chooses, if a later one in the file is its entity's default."""
    root = syntax_tree(text)
    if root.has_error:  # the bounds of its units are then not certain
        return text
    result = bytearray(text)
    items = [item for unit in root.children for item in unit.named_children if not item.is_extra]
    has_default = set()
    is_spare = False
    for item in reversed(items):
        if item.type == "architecture_definition":
            label, entity = [text_of(part).lower() for part in item.named_children if not part.is_extra][:2]
            is_plain = label.isidentifier() and entity.isidentifier()  # in an extended identifier, case matters
            is_spare = is_plain and entity in has_default and label not in chosen
            has_default.add(entity)
        elif item.type not in CONTEXT_ITEMS:  # an architecture's own clauses go too, or the next unit would get them
            is_spare = False
        if is_spare:
            result[item.start_byte : item.end_byte] = re.sub(rb"[^\r\n]", b" ", text[item.start_byte : item.end_byte])
    return bytes(result)

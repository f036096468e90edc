"""The little that convdv reads of HDL itself."""

import re

_STRING = rb'"(?:\\.|[^"\\\n])*"'
_STRING_OR_COMMENT = re.compile(_STRING + rb"|//[^\n]*|/\*.*?\*/", re.DOTALL)
_DIRECTIVE = re.compile(rb"`define(?:\\\r?\n|[^\n])*|`(?:ifdef|ifndef|elsif|undef)\s+\w+|`else|`endif")


def without_comments(text: bytes) -> bytes:
    """All else keeps its line and column."""
    return _STRING_OR_COMMENT.sub(lambda it: it[0] if it[0][:1] == b'"' else re.sub(rb"[^\n]", b" ", it[0]), text)


def strings(text: bytes) -> set[bytes]:
    return {found[1:-1].removesuffix(b"`") for found in re.findall(_STRING, text)}


def holds_only_macros(text: bytes) -> bool:
    return not _DIRECTIVE.sub(b"", without_comments(text)).strip()

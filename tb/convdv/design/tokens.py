"""Reads one file of Verilog with slang's lexer. That sees every branch of an `ifdef`, and expands no macro."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from .slang import MOST_LEXER_ERRORS, cached

_READS_A_FILE = ("$readmemh", "$readmemb", "$fopen")
_WRITES_OUTPUT = (
    *("$writememh", "$writememb", "$dumpfile", "$display", "$fdisplay", "$write", "$fwrite"),
    *("$info", "$warning", "$error", "$fatal"),
)
_WRITING_MODE = re.compile(r'"[wa][b+]*"')  # the mode of $fopen
_DIRECTIVES_WITH_A_NAME = ("`ifdef", "`ifndef", "`elsif", "`undef")
# slang takes text, and counts its UTF-8. With one ASCII character for each byte, its offsets are the file's.
_TO_ASCII = bytes(byte if 0 < byte < 128 else ord("_") for byte in range(256))


class HdlFile(NamedTuple):
    """Holds what a file names, under any macros."""

    includes: list[str]  # as they are written
    includes_by_macro: bool  # whether it has an `include whose name a macro gives
    strings: set[str]  # but for those that it prints, includes, or opens for writing
    reads_files: bool  # while it runs
    modules: list[str]  # the modules that it declares
    macros_set: list[str]  # by `define or `undef
    macros_used: set[str]
    holds_only_macros: bool


class _Token(NamedTuple):
    text: str
    start: int
    starts_line: bool


@lru_cache(maxsize=1024)
def read_hdl_file(text: bytes) -> HdlFile:
    """Return what a file names."""
    return cached(_read, text)


@lru_cache(maxsize=64)
def without_comments(text: bytes) -> bytes:
    """Return the text with spaces in place of its comments. All else keeps its line and column."""
    code = bytearray(blanked(text))
    for token in _tokens(text):
        data = os.fsencode(token.text)
        code[token.start : token.start + len(data)] = data
    return bytes(code)


def blanked(text: bytes) -> bytes:
    """Return as many spaces as the text has bytes, with its line ends left in place."""
    return b"\n".join(b" " * len(line) for line in text.split(b"\n"))


def _tokens(text: bytes) -> list[_Token]:
    """Split a file into tokens with slang's lexer."""
    from pyslang import BumpAllocator, Diagnostics, SourceManager
    from pyslang.parsing import Lexer, LexerOptions, TokenKind

    # The lexer does not own these, so they need names for as long as it runs.
    manager = SourceManager()
    allocator = BumpAllocator()
    diagnostics = Diagnostics()
    options = LexerOptions()
    options.maxErrors = MOST_LEXER_ERRORS
    without_mark = text.removeprefix(codecs.BOM_UTF8).rjust(len(text))
    buffer = manager.assignText(without_mark.translate(_TO_ASCII).decode())
    lexer = Lexer(buffer, allocator, diagnostics, manager, options)
    tokens = []
    while (token := lexer.lex()).kind != TokenKind.EndOfFile:
        start = token.location.offset
        tokens.append(_Token(os.fsdecode(text[start : start + len(token.rawText)]), start, not token.isOnSameLine))
    return tokens


def _read(text: bytes) -> HdlFile:
    """Collect what convdv needs to know of one file from its tokens."""
    tokens = _tokens(text)
    words = [token.text for token in tokens]

    def words_after(*keywords: str) -> list[str]:
        return [words[index + 1] for index, word in enumerate(words[:-1]) if word in keywords]

    includes = []
    for index, word in enumerate(words[:-1]):
        if word == "`include" and (name := _quoted(text, tokens, index + 1)):
            includes.append(name)
    return HdlFile(
        includes=includes,
        includes_by_macro=any(word.startswith("`") for word in words_after("`include")),
        strings=set(_strings(text, tokens)),
        reads_files=any(word in _READS_A_FILE for word in words),
        modules=words_after("module"),
        macros_set=words_after("`define", "`undef"),
        macros_used={word[1:] for word in words if word.startswith("`")},
        holds_only_macros=_holds_only_macros(tokens),
    )


def _quoted(text: bytes, tokens: Sequence[_Token], index: int) -> str | None:
    """Return what stands between the quotes that open at a token: "", the `"`" of a macro, or the <> of an include."""
    opening = tokens[index]
    if opening.text.startswith('"'):
        return opening.text.strip('"')
    closing = {"<": b">", '`"': b'`"'}.get(opening.text)
    start = opening.start + len(opening.text)
    if not closing or (end := text.find(closing, start)) < 0:
        return None
    return os.fsdecode(text[start:end])


def _strings(text: bytes, tokens: Sequence[_Token]) -> Iterator[str]:
    """Yield the strings that may name a file which the design reads."""
    skipped_until = 0
    is_in_macro_string = False
    for index, token in enumerate(tokens):
        if token.text == '`"':
            is_in_macro_string = not is_in_macro_string
        if index < skipped_until:
            continue
        if token.text == "`include":
            skipped_until = index + 2
        elif token.text in _WRITES_OUTPUT or token.text == "$fopen":
            call = _call_at(tokens, index)
            if token.text != "$fopen" or _opens_for_writing(call):
                skipped_until = index + len(call)
        elif token.text.startswith('"') or (token.text == '`"' and is_in_macro_string):
            yield _quoted(text, tokens, index) or ""


def _call_at(tokens: Sequence[_Token], first: int) -> list[str]:
    """Return the words of a call, from its name to its closing parenthesis."""
    words = [tokens[first].text]
    depth = 0
    for index in range(first + 1, len(tokens)):
        word = tokens[index].text
        if word == ";" or (depth == 0 and word != "("):
            break
        words.append(word)
        if word == "(":
            depth += 1
        elif word == ")":
            depth -= 1
    return words


def _opens_for_writing(call: Sequence[str]) -> bool:
    """Return whether a call of `$fopen` has a mode that writes, or no mode."""
    return "," not in call or bool(_WRITING_MODE.fullmatch(call[-2]))


def _holds_only_macros(tokens: Sequence[_Token]) -> bool:
    previous = ""
    is_in_definition = False
    for token in tokens:
        if token.starts_line and previous != "\\":
            is_in_definition = False
        if token.text == "`define":
            is_in_definition = True
        is_directive = token.text in (*_DIRECTIVES_WITH_A_NAME, "`else", "`endif")
        if not (is_in_definition or is_directive or previous in _DIRECTIVES_WITH_A_NAME):
            return False
        previous = token.text
    return True

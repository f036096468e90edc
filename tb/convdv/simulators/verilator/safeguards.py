"""Keeps what the user's HDL says from reaching the bench's checks. Only the build's copy of a file is changed."""

import re
from collections.abc import Collection
from dataclasses import replace

from convdv.core.errors import SetupError
from convdv.design.file_kinds import is_hdl, is_the_benchs
from convdv.design.flag_rules import BENCH_MACRO_PREFIX, is_waived
from convdv.design.snapshot import Snapshot
from convdv.design.tokens import read_hdl_file

from .assertion_control import as_plain_checks

# The warnings that diagnostics.py turns into errors. Without a rule, lint_off hides them too.
_NEEDED = rb"(?:WIDTH(?:EXPAND|TRUNC)?|PINMISSING|USER(?:ERROR|FATAL))\b"
_LINT_COMMENT = re.compile(rb"(?<=verilator)\s+lint_off\s+" + _NEEDED, re.IGNORECASE)
_LINT_COMMAND = re.compile(
    rb"^[ \t]*lint_off\b(?:(?!.*-rule\b)|(?=.*-rule\s+" + _NEEDED + rb")).*", re.MULTILINE | re.IGNORECASE
)


def safeguarded(snapshot: Snapshot) -> Snapshot:
    """Return the snapshot as Verilator gets it, or raise SetupError if a source redefines a part of the bench."""
    hdl = {name: text for name, text in snapshot.contents.items() if is_hdl(name) or name.endswith(".vlt")}
    bench = {name: text for name, text in hdl.items() if is_the_benchs(snapshot.origins[name])}
    changed = {}
    for name in hdl.keys() - bench.keys():
        if taken := _redefined_name(hdl[name], bench.values()):
            raise SetupError(f"{snapshot.origins[name]} redefines {taken}, which is the bench's")
        changed[name] = _with_needed_warnings(hdl[name])
    if is_waived("assertions_stay_on", snapshot.arguments):
        changed |= {name: as_plain_checks(text) for name, text in bench.items()}
    return replace(snapshot, contents=snapshot.contents | changed)


def _redefined_name(text: bytes, bench: Collection[bytes]) -> str | None:
    """Return a macro or a module of the bench's that a file defines too."""
    if b"convdv_" not in text.lower():
        return None
    file = read_hdl_file(text)
    for macro in file.macros_set:
        if macro.startswith(BENCH_MACRO_PREFIX):
            return macro
    for module in file.modules:
        if module.startswith("convdv_") and any(module in read_hdl_file(own).modules for own in bench):
            return module
    return None


def _with_needed_warnings(text: bytes) -> bytes:
    text = _LINT_COMMENT.sub(lambda found: re.sub(rb"(?i)lint_off", b"lint_on ", found[0]), text)
    return _LINT_COMMAND.sub(b"", text) if b"`verilator_config" in text else text

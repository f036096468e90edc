"""Keeps what the user's HDL says from reaching the bench's checks. Only the build's copy of a file is changed."""

import re
from dataclasses import replace

from convdv.core.errors import SetupError
from convdv.design.flags import is_waived
from convdv.design.hdl_text import without_comments
from convdv.design.snapshot import Snapshot
from convdv.design.units import is_hdl, is_the_benchs

from .assertion_control import as_plain_checks

# The warnings that diagnostics.py turns into errors. Without a rule, lint_off hides them too.
_NEEDED = rb"(?:WIDTH(?:EXPAND|TRUNC)?|PINMISSING|USER(?:ERROR|FATAL))\b"
_LINT_COMMENT = re.compile(rb"(?<=verilator)\s+lint_off\s+" + _NEEDED, re.IGNORECASE)
_LINT_COMMAND = re.compile(
    rb"^[ \t]*lint_off\b(?:(?!.*-rule\b)|(?=.*-rule\s+" + _NEEDED + rb")).*", re.MULTILINE | re.IGNORECASE
)
_BENCH_MACRO = re.compile(rb"`(?:define|undef)\s+(CONVDV_\w+)")
_BENCH_MODULE = re.compile(rb"\bmodule\s+(convdv_\w+)")


def safeguarded(snapshot: Snapshot) -> Snapshot:
    """Return the snapshot as Verilator gets it, or raise SetupError if a source redefines a part of the bench."""
    hdl = {name: text for name, text in snapshot.contents.items() if is_hdl(name) or name.endswith(".vlt")}
    bench = {name: text for name, text in hdl.items() if is_the_benchs(snapshot.origins[name])}
    bench_modules = {module for text in bench.values() for module in _BENCH_MODULE.findall(text)}
    changed = {}
    for name in hdl.keys() - bench.keys():
        code = without_comments(hdl[name])
        if taken := [*_BENCH_MACRO.findall(code), *bench_modules.intersection(_BENCH_MODULE.findall(code))]:
            raise SetupError(f"{snapshot.origins[name]} redefines {taken[0].decode()}, which is the bench's")
        changed[name] = _with_needed_warnings(hdl[name])
    if is_waived("assertions_stay_on", snapshot.arguments):
        changed |= {name: as_plain_checks(text) for name, text in bench.items()}
    return replace(snapshot, contents=snapshot.contents | changed)


def _with_needed_warnings(text: bytes) -> bytes:
    text = _LINT_COMMENT.sub(lambda found: re.sub(rb"(?i)lint_off", b"lint_on ", found[0]), text)
    return _LINT_COMMAND.sub(b"", text) if b"`verilator_config" in text else text

"""Keeps assertions on. Verilator has one switch for all of them, whatever scope an `$assertoff` names."""

import re
from pathlib import Path

from convdv.core.errors import SetupError, waiver_hint
from convdv.design.snapshot import Snapshot
from convdv.design.tokens import without_comments

# Verilator asks its library this before each assertion, in every cycle.
_QUESTION = re.compile(
    rb"vlSymsp->_vm_contextp__->assertCtlGet\(VerilatedAssertCtlQuery::ASSERT_CTL_(?:FAIL_)?ON,\s*[1-9]\d*,\s*[1-9]\d*\)"
)
# What $assertoff and its kin become, and what a design's own C++ may call. Controls 3 and 8 only switch on.
_SWITCH = re.compile(rb"assertCtl\s*\((?!\s*[38]U?\s*,)|assertOnClear\s*\(|assertOn\s*\(\s*(?!true\b)[^)\s]")
_SWITCH_AS_WRITTEN = re.compile(rb"\$assert(?:off|kill|control|failoff)\b|\bassert(?:Ctl|On|OnClear)\s*\(")
_IMMEDIATE_ASSERTION = re.compile(rb"\bassert(\s*\([^;]*?\))(?=\s*else\b)")


def keep_assertions_on(work: Path, snapshot: Snapshot) -> None:
    """Raise SetupError if the C++ in `work` can switch assertions off. Otherwise spare it from asking."""
    sources = [file for file in work.rglob("*") if file.suffix in (".cpp", ".cc", ".cxx", ".c", ".h", ".hpp")]
    if any(_SWITCH.search(file.read_bytes()) for file in sources if file.is_file()):
        raise SetupError(
            f"{_first_switch(snapshot)} switches assertions off, and Verilator does that for the whole design,"
            f" whatever the scope. Remove it, or use `disable iff`; {waiver_hint('assertions_stay_on')}"
        )
    for file in work.glob("Vtop*.cpp"):
        text, count = _QUESTION.subn(b"1U", file.read_bytes())
        if count:
            file.write_bytes(text)


def as_plain_checks(hdl: bytes) -> bytes:
    """Return the HDL with each `assert (c) else` as `if (c); else`, which no switch reaches."""
    return _IMMEDIATE_ASSERTION.sub(rb"if\1;", hdl)


def _first_switch(snapshot: Snapshot) -> str:
    """Return the place and the name of the first call that switches assertions off, for a message."""
    for name, text in snapshot.contents.items():
        code = without_comments(text)
        if found := _SWITCH_AS_WRITTEN.search(code):
            line = code.count(b"\n", 0, found.start()) + 1
            call = found[0].decode().rstrip("( ")
            return f"{snapshot.origins[name]}:{line}: {call}"
    return "the design"

"""Verilator calls its library before each assertion, in every cycle, to ask whether it is switched on."""

import re
from pathlib import Path

_QUESTION = re.compile(
    rb"vlSymsp->_vm_contextp__->assertCtlGet\(VerilatedAssertCtlQuery::ASSERT_CTL_(?:FAIL_)?ON,\s*[1-9]\d*,\s*[1-9]\d*\)"
)
# What $assertoff and its kin become, and what a design's own C++ may call.
_SWITCH = re.compile(rb"assert(?:Ctl|OnSet|OnClear)\s*\(|assertOn\s*\(\s*[^)\s]")


def assume_assertions_on(work: Path) -> None:
    """Answers that in the C++ that Verilator wrote to `work`, unless something there could switch one off."""
    sources = [file for file in work.rglob("*") if file.suffix in (".cpp", ".cc", ".cxx", ".c", ".h", ".hpp")]
    if any(_SWITCH.search(file.read_bytes()) for file in sources if file.is_file()):
        return
    for file in work.glob("Vtop*.cpp"):
        text, count = _QUESTION.subn(b"1U", file.read_bytes())
        if count:
            file.write_bytes(text)

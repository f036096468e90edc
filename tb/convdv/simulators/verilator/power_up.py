"""Edits the C++ that Verilator wrote, where it has no option for what must happen at power-up.

It zeroes registers of two-state types, such as `bit` and `int`. In the C++ their types are resolved, and `LOCATIONS`
makes it say where each was declared.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from convdv.design.file_kinds import is_the_benchs
from convdv.design.snapshot import Snapshot
from convdv.design.tokens import without_comments

LOCATIONS = ("--decorations", "node")
_LOCATION = re.compile(r"/\*(?P<file>[^*\n]+):(?P<line>\d+) 0x[\da-f]+\*/")
_MEMBER = re.compile(r"(?:/\*(?P<left>-?\d+):(?P<right>-?\d+)\*/[^;]*|__struct__\d+[^;]*)\s(?P<name>\w+);")
_OUTPUT = re.compile(r"VL_OUT\w*\((?P<name>\w+),(?P<left>-?\d+),(?P<right>-?\d+)")
_FUNCTION = re.compile(r"^\w[^\n;]*?\b(?P<name>Vtop\w*)\([^\n;]*\{\n.*?^\}", re.MULTILINE | re.DOTALL)
_RUNS_ONCE = re.compile(r"ctor_var_reset|eval_static|eval_initial")
_OWNER = r"(?:vlSelfRef\.|vlSelf->|vlSymsp->\w+\.)(?:\w+->)*"
_ASSIGNMENT = re.compile(rf"[;{{}}]\s*(?://.*\s*)*{_OWNER}(\w+)")
_WRITING_CALL = re.compile(r"\b(?:VL_ASSIGN\w*|VL_\w+_W[A-Z]*|commit)\([^;]*")  # any of its arguments may be the target
_TARGET = r"(?P<target>vlSelf(?:->|Ref\.)(?P<name>\w+)(?:\[__Vi\d+\]|\.(?P<field>\w+))*)"
_ZEROINGS = (
    re.compile(rf"{_TARGET}\s*=\s*0(?:U|ULL)?;"),
    re.compile(rf"VL_ZERO_RESET_W\(\d+,\s*{_TARGET}\);"),
)
_RUNS_ON_CHANGES = re.compile(r"_(?:ico|act|nba)(?:_|$)")
# The first reset begins after one step of time or 1 ps, whichever is longer.
_RESET_HAS_BEGUN = "VL_TIME_Q() > std::max(1.0, std::pow(10.0, -12 - Verilated::timeprecision()))"
_REPORT = re.compile(
    r'VL_WRITEF_NX\((?P<message>"\[%0t\] %%(?:Error|Fatal): (?:\\.|[^"\\])*")[^;]*;\s*VL_STOP_MT\([^;]*;'
)


class _Declaration(NamedTuple):
    """Locates a declaration in the user's source."""

    source: bytes  # the whole file, or nothing if it is not in the snapshot
    line: int

    def code(self) -> str:
        """Return its line without comments."""
        lines = without_comments(self.source).split(b"\n")
        return lines[self.line - 1].decode("latin-1") if 0 < self.line <= len(lines) else ""


class _Member(NamedTuple):
    """Describes a variable of a module, or a field of an unpacked struct."""

    bits: int  # the width of one element
    declaration: _Declaration | None  # None for the bench's and Verilator's own


def randomise_two_state_registers(work: Path, snapshot: Snapshot) -> None:
    """Edit the C++ in `work`. A register is a variable of the user's that is written outside `initial` blocks."""
    sources = {
        Path(name).name: text for name, text in snapshot.contents.items() if not is_the_benchs(snapshot.origins[name])
    }
    bench = {Path(name).name for name in snapshot.contents} - sources.keys()
    classes = {file.stem: dict(_members(_read(file), sources, bench)) for file in work.glob("Vtop*.h")}
    code = {file: _LOCATION.sub("", _read(file)) for file in work.glob("Vtop*.cpp")}
    written = set(_written(code.values()))
    for file, text in code.items():
        edited = _FUNCTION.sub(lambda function: _randomised(function, classes, written), text)
        file.write_text(edited, encoding="latin-1")


def wait_for_the_reset(work: Path) -> None:
    """Keep combinational assertions quiet at power-up, when the state is random and the reset is still inactive.

    One that is never evaluated again, such as a check of parameters, is left as it is.
    """
    code = {file: _read(file) for file in work.glob("Vtop*.cpp")}
    functions = [function for text in code.values() for function in _FUNCTION.finditer(text)]
    repeated = {
        report["message"]
        for function in functions
        if _RUNS_ON_CHANGES.search(function["name"])
        for report in _REPORT.finditer(function[0])
    }

    def guarded(report: re.Match[str]) -> str:
        return f"if ({_RESET_HAS_BEGUN}) {{ {report[0]} }}" if report["message"] in repeated else report[0]

    def edited(function: re.Match[str]) -> str:
        return function[0] if _RUNS_ONCE.search(function["name"]) else _REPORT.sub(guarded, function[0])

    for file, text in code.items():
        file.write_text(_FUNCTION.sub(edited, text), encoding="latin-1")


def remove_locations(work: Path) -> None:
    """Delete the comments that `LOCATIONS` adds. They hold addresses, so ccache would never know a file again."""
    for file in (*work.glob("Vtop*.h"), *work.glob("Vtop*.cpp")):
        file.write_text(_LOCATION.sub("", _read(file)), encoding="latin-1")


def _read(file: Path) -> str:
    return file.read_text(encoding="latin-1")


def _members(header: str, sources: Mapping[str, bytes], bench: set[str]) -> Iterator[tuple[str, _Member]]:
    """Yield the members that a C++ header declares, by name. `sources` and `bench` go by their files' names."""
    declaration = None
    for line in header.splitlines():
        for location in _LOCATION.finditer(line):  # it is given only where it changes
            file = Path(location["file"]).name
            is_the_users = file not in bench and file != "verilated_std.sv"
            declaration = _Declaration(sources.get(file, b""), int(location["line"])) if is_the_users else None
        if member := _MEMBER.search(line) or _OUTPUT.search(line):
            bits = abs(int(member["left"] or 0) - int(member["right"] or 0)) + 1
            yield member["name"], _Member(bits, None if _is_verilators(member["name"]) else declaration)


def _is_verilators(name: str) -> bool:
    return any("__V" in part or part.startswith("_V") for part in re.split("__DOT__|__PVT__|__Vhsh", name))


def _written(code: Iterable[str]) -> Iterator[str]:
    """Yield the names of the members that are written after power-up."""
    for text in code:
        for function in _FUNCTION.finditer(text):
            if not _RUNS_ONCE.search(function["name"]):
                yield from _ASSIGNMENT.findall(function[0])
                yield from re.findall(rf"{_OWNER}(\w+)", " ".join(_WRITING_CALL.findall(function[0])))


def _randomised(function: re.Match[str], classes: Mapping[str, Mapping[str, _Member]], written: set[str]) -> str:
    """Return a C++ function with a random value in place of each zero that it gives a register."""
    # A variable of a named block is zeroed among the initialisers, and any other in the constructor.
    among_initialisers = "___eval_static" in function["name"]
    owner = re.split("___eval_static|___ctor_var_reset", function["name"])[0]

    def random_instead(zeroing: re.Match[str]) -> str:
        name = zeroing["name"]
        member = classes[owner].get(name)
        if not member or member.declaration is None or name not in written:
            return zeroing[0]
        own_name = re.split("__DOT__|__PVT__", name)[-1]
        declaration = member.declaration.code()
        is_pointer = re.search(rf"\bchandle\b[^;]*\b{own_name}\b", declaration)
        has_no_initial_value = re.search(rf"\b{own_name}\s*(\[[^=;]*\]\s*)?[,;]", declaration)
        if is_pointer or (among_initialisers and not has_no_initial_value):
            return zeroing[0]
        bits = member.bits
        if field := zeroing["field"]:  # of two fields of one name, the narrower fits both
            bits = min((members[field].bits for members in classes.values() if field in members), default=0)
        return _random_value(zeroing["target"], bits) if bits else zeroing[0]

    text = function[0]
    if owner in classes:
        for pattern in _ZEROINGS:
            text = pattern.sub(random_instead, text)
    return text


def _random_value(target: str, bits: int) -> str:
    """Return what Verilator writes for a `logic`, which follows the seed and gives zeros in a zero state."""
    salt = hashlib.sha256(target.encode()).hexdigest()[:16]
    seeds = f"VL_MURMUR64_HASH(vlSelf->vlNamep), 0x{salt}ULL"
    if bits > 64:
        return f"VL_SCOPED_RAND_RESET_W({bits}, {target}, {seeds});"
    return f"{target} = VL_SCOPED_RAND_RESET_{'Q' if bits > 32 else 'I'}({bits}, {seeds});"

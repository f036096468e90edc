"""Finds, among Verilator's many warnings, those that make a simulation meaningless, and explains some errors."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from convdv.core.errors import SetupError, note, waiver_hint
from convdv.design.cells import VERILOG_ADVICE
from convdv.design.description import Design
from convdv.design.file_kinds import is_the_benchs
from convdv.design.flag_rules import is_waived
from convdv.design.outline import Instantiation, Item, read_outline
from convdv.design.slang import VERILATOR_MACROS, Span
from convdv.design.snapshot import Snapshot
from convdv.harness.wrapper import DEVICE_INSTANCE
from convdv.tools.runner import excerpt, last_lines

NEEDED_WARNINGS = tuple(
    f"-Wwarn-{code}" for code in ("WIDTHEXPAND", "WIDTHTRUNC", "PINMISSING", "USERERROR", "USERFATAL")
)
_INSTANCE_FLAG = "-DCONVDV_INSTANCE="
_ERROR = re.compile(r"^%Error|\berror:|undefined reference")
_ERROR_PLACE = re.compile(r"^%Error[\w-]*: (?:Internal Error: )?([^:\n]+):(\d+)", re.M)
_WARNING = re.compile(r"^%Warning-(?P<code>\w+): (?P<file>[^:\n]+):(?P<line>\d+):(?P<column>\d+): (?P<text>.*)", re.M)
_PORT_WIDTH = re.compile(
    r"port connection '(?P<port>\w+)' expects (?P<wanted>\d+) bits .*"
    r" connection's (?P<kind>\w+).* generates (?P<given>\d+)"
)
_CUT_WIRE = re.compile(
    r"Operator ASSIGNW expects (?P<wanted>\d+) bits .* RHS's VAR\w*REF '(?P<wire>\w+)' generates (?P<given>\d+)"
)
_MISSING_MODULE = re.compile(r":\d+: Cannot find file containing module: '(\w+)'")
# Verilator's search is in the copy of the sources, so its paths would mean nothing to the user.
_SEARCH_PATHS = re.compile(r"^ +\.\.\. Looked in:\n(?: +\S+\n)*", re.M)
_MISSING_INPUT = re.compile(r"missing pin: '(\w+_n?i)'")
# The bench's modules that a wrapper connects to the device.
_BENCH_MODULE = re.compile(r"convdv_(\w*harness|\w+_host|\w+_port|axi_attributes|extra_clock)")
_DATA_PORTS = ("axi_wdata_i", "axi_wstrb_i", "axi_rdata_o")
_WORD_PORTS = ("wdata_i", "rdata_o", "be_i", "data_i", "r_data_o")
_ADDRESS_PORTS = ("axi_awaddr_i", "axi_araddr_i", "addr_i", "add_i")


class _Warning(NamedTuple):
    code: str
    file: str  # as the snapshot names it
    line: int
    column: int
    text: str


class _Connection(NamedTuple):
    """Describes a port whose wire has another width."""

    port: str
    port_bits: int
    wire_bits: int


class _Places:
    """Says what stands at the place of a warning. The design is parsed only once that is asked."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._line_starts: dict[str, list[int]] = {}

    def bench_module(self, warning: _Warning) -> str | None:
        """Return which of convdv's modules is instantiated there. The user's own may have ports of the same names."""
        statement = self._instantiation(warning)
        return statement.module if statement and _BENCH_MODULE.fullmatch(statement.module) else None

    def is_the_device(self, warning: _Warning) -> bool:
        """Return whether the device is instantiated there."""
        statement = self._instantiation(warning)
        names = statement.names if statement else []
        return any(f"{_INSTANCE_FLAG}{name}" in self._snapshot.arguments for name in names)

    def is_in_wrapper(self, warning: _Warning) -> bool:
        """Return whether the place is in a module of the user's that holds one of the bench's."""
        items = [item for item in self._items if self._holds(item.span, warning)]
        if not items or is_the_benchs(self._snapshot.origins[warning.file]):
            return False
        return any(_BENCH_MODULE.fullmatch(statement.module) for statement in items[-1].instantiations)

    @cached_property
    def _items(self) -> list[Item]:
        return read_outline(self._snapshot.for_slang(VERILATOR_MACROS)).items

    def _instantiation(self, warning: _Warning) -> Instantiation | None:
        statements = (statement for item in self._items for statement in item.instantiations)
        around = [statement for statement in statements if self._holds(statement.span, warning)]
        return around[-1] if around else None

    def _holds(self, span: Span, warning: _Warning) -> bool:
        """Return whether a span starts before the warning and reaches its line, along which a macro shifts columns."""
        if span.file != warning.file:
            return False
        if span.file not in self._line_starts:
            line_ends = re.finditer(rb"\n", self._snapshot.contents.get(span.file, b""))
            self._line_starts[span.file] = [0, *(line_end.end() for line_end in line_ends)]
        starts = self._line_starts[span.file]
        if not 0 < warning.line <= len(starts):  # a `line directive has moved it
            return False
        line_start = starts[warning.line - 1]
        return span.start < line_start + warning.column and span.end > line_start


def naming_flags(design: Design) -> tuple[str, ...]:
    """Return the macros that name the top module and the device's instance."""
    instance = (design.instance or DEVICE_INSTANCE).rpartition(".")[2]
    return f"-DCONVDV_TOP={design.top}", f"{_INSTANCE_FLAG}{instance}"


def check_elaboration(log: Path, snapshot: Snapshot) -> None:
    """Raise SetupError for a design that refuses its parameters, or that is wired wrongly."""
    places = _Places(snapshot)
    checks_widths = not is_waived("wire_widths", snapshot.arguments)
    faults = []
    wrong_widths = []
    for where, warning in _warnings(log.read_text(errors="replace") if log.is_file() else "", snapshot):
        if warning.code == "USERWARN":
            note(f"{where}: $warning: {warning.text}")
        elif fault := _refusal(warning) or _open_input(warning, places) or _unworkable_width(warning, places):
            faults.append(f"{where}: {fault}")
        elif checks_widths and (fault := _wrong_width(warning, places)):
            wrong_widths.append(f"{where}: {fault}")
    if faults or wrong_widths:
        listed = "".join(f"\n  {fault}" for fault in dict.fromkeys(faults + wrong_widths))
        if wrong_widths:
            listed += f"\nGive each wire its port's width, or write the slice or the cast; {waiver_hint('wire_widths')}"
        raise SetupError(f"the design cannot be simulated as it is:{listed}\nThe full log is {log}")


def refusals_in(output: str, snapshot: Snapshot) -> list[str]:
    """Describe each `$error` and `$fatal` at elaboration that Verilator has printed."""
    return [f"{where}: {fault}" for where, warning in _warnings(output, snapshot) if (fault := _refusal(warning))]


def _warnings(output: str, snapshot: Snapshot) -> Iterator[tuple[str, _Warning]]:
    """Yield each warning, after its place in the user's files."""
    for found in _WARNING.finditer(output):
        warning = _Warning(found["code"], found["file"], int(found["line"]), int(found["column"]), found["text"])
        yield f"{snapshot.with_original_names(warning.file)}:{warning.line}", warning


def _refusal(warning: _Warning) -> str | None:
    """Describe a `$error` or `$fatal` at elaboration."""
    task = {"USERERROR": "$error", "USERFATAL": "$fatal"}.get(warning.code)
    return f"{task}: {warning.text}" if task else None


def _open_input(warning: _Warning, places: _Places) -> str | None:
    """Describe an input of the bench's that is not connected."""
    missing = _MISSING_INPUT.search(warning.text)
    if missing and (module := places.bench_module(warning)):
        return f"the input {missing[1]} of {module} is not connected; tie it off if it is unused"
    return None


def _unworkable_width(warning: _Warning, places: _Places) -> str | None:
    """Describe a wire with which a memory port cannot work, whatever the adapter waives."""
    connection = _connection(warning)
    if not connection or not (module := places.bench_module(warning)):
        return None
    port, port_bits, wire_bits = connection
    text = f"the port {port} of {module} has {port_bits} bits, and is connected to {wire_bits}"
    if port in _DATA_PORTS:
        return f"{text}; BusBytes must be the width of the device's bus"
    if port in _WORD_PORTS:
        return f"{text}; DataBytes must be the width of the device's words"
    if port in _ADDRESS_PORTS and wire_bits < port_bits:
        return f"{text}; tensors may lie at any {port_bits}-bit address, unless AddrBits says less"
    return None


def _wrong_width(warning: _Warning, places: _Places) -> str | None:
    """Describe any other wire between the wrapper, the bench and the device that changes its width."""
    cut = _CUT_WIRE.search(warning.text)
    if cut and warning.code == "WIDTHTRUNC" and places.is_in_wrapper(warning):
        return f"{cut['wire']} has {cut['given']} bits, and is assigned to {cut['wanted']}"
    connection = _connection(warning)
    if not connection:
        return None
    sizes = f"has {connection.port_bits} bits, and is connected to {connection.wire_bits}"
    if module := places.bench_module(warning):
        return f"the port {connection.port} of {module} {sizes}"
    if places.is_in_wrapper(warning) or places.is_the_device(warning):
        return f"the port {connection.port} {sizes}"
    return None


def _connection(warning: _Warning) -> _Connection | None:
    """Return the port of which a warning says that it is connected to another width, unless to a constant."""
    found = _PORT_WIDTH.search(warning.text)
    if not found or found["kind"] == "CONST":
        return None
    return _Connection(found["port"], int(found["wanted"]), int(found["given"]))


def explained_errors(output: str, snapshot: Snapshot) -> str:
    """Return the first errors that Verilator or the compiler printed, with the user's paths and any advice."""
    lines = _SEARCH_PATHS.sub("", output).splitlines()
    first = next((index for index, line in enumerate(lines) if _ERROR.search(line)), None)
    errors = snapshot.with_original_names(excerpt(last_lines(lines) if first is None else lines[first:]))
    return errors + _advice(errors)


def error_places(output: str, snapshot: Snapshot) -> list[tuple[Path, int]]:
    """Return the user's file and the line of each error that Verilator printed."""
    places = _ERROR_PLACE.findall(output)
    return [(snapshot.origins[name], int(line)) for name, line in places if name in snapshot.origins]


def _advice(errors: str) -> str:
    """Return a line to put after Verilator's errors, if it is known what the design needs."""
    if missing := _MISSING_MODULE.search(errors):
        return f"\nThe sources have no module {missing[1]}. {VERILOG_ADVICE}"
    if re.search(r"Can't find definition of .*'glbl[.']", errors):
        return (
            "\nXilinx's glbl is a second top module, and Verilator runs only one. List glbl.v in `sources`, and put"
            " the instance `glbl glbl ();` into your top module or into a wrapper around it."
        )
    if "%Error-BLKANDNBLK" in errors:
        return (
            "\nIf the two assignments never write the same bits, as with two fields of a struct,"
            ' add "-Wno-BLKANDNBLK" to `flags`.'
        )
    return ""

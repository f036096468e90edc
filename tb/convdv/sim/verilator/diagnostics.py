"""Finds, among Verilator's many warnings, those that make a simulation meaningless, and explains some errors."""

import re
from pathlib import Path

from ...core.errors import SetupError, note
from ..design.hdl_text import without_comments
from ..design.snapshot import Snapshot

WIRING_WARNINGS = ("-Wwarn-WIDTHEXPAND", "-Wwarn-WIDTHTRUNC", "-Wwarn-PINMISSING")
_WARNING = re.compile(r"^%Warning-(?P<code>\w+): (?P<file>[^:\n]+):(?P<line>\d+):(?P<column>\d+): (?P<text>.*)", re.M)
_WIDTH = re.compile(r"port connection '(\w+)' expects (\d+) bits .* connection's (\w+).* generates (\d+)")
_MISSING_INPUT = re.compile(r"missing pin: '(\w+_n?i)'")
_BENCH_MODULE = re.compile(
    rb"\bconvdv_(?:(?:bare_)?harness|(?:axil|apb)_host|(?:axi|sram|obi|tcdm)_port|axi_attributes|extra_clock)\b"
)
_DEVICE = re.compile(rb"\bu_device(?=\s*\()")  # as `convdv init` names it
_DATA_PORTS = ("axi_wdata_i", "axi_wstrb_i", "axi_rdata_o")
_WORD_PORTS = ("wdata_i", "rdata_o", "be_i", "data_i", "r_data_o")
_ADDRESS_PORTS = ("axi_awaddr_i", "axi_araddr_i", "addr_i", "add_i")


def check_elaboration(log: Path, snapshot: Snapshot) -> None:
    """Raises for a design that refuses its parameters, or that cannot work with the harness as it is wired."""
    faults = []
    for warning in _WARNING.finditer(log.read_text(errors="replace") if log.is_file() else ""):
        where = f"{snapshot.with_original_names(warning['file'])}:{warning['line']}"
        if warning["code"] in ("USERERROR", "USERFATAL"):
            faults.append(f"{where}: ${warning['code'].removeprefix('USER').lower()}: {warning['text']}")
        elif warning["code"] == "USERWARN":
            note(f"{where}: $warning: {warning['text']}")
        elif (missing := _MISSING_INPUT.search(warning["text"])) and (module := _bench_module(warning, snapshot)):
            note(f"{where}: the input {missing[1]} of {module} is not connected")
        elif (width := _WIDTH.search(warning["text"])) and (module := _bench_module(warning, snapshot)):
            port, wanted, is_constant, given = width[1], int(width[2]), width[3] == "CONST", int(width[4])
            text = f"{where}: the port {port} of {module} has {wanted} bits, and is connected to {given}"
            if port in _DATA_PORTS and not is_constant:
                faults.append(f"{text}; BusBytes must be the width of the device's bus")
            elif port in _WORD_PORTS and not is_constant:
                faults.append(f"{text}; DataBytes must be the width of the device's words")
            elif port in _ADDRESS_PORTS and given < wanted and not is_constant:
                faults.append(f"{text}; tensors may lie at any {wanted}-bit address, unless AddrBits says less")
            elif not is_constant:
                note(text)
        elif width and width[3] != "CONST" and _instantiated(_DEVICE, warning, snapshot):
            note(f"{where}: the device's port {width[1]} has {width[2]} bits, and is connected to {width[4]}")
    if faults:
        listed = "".join(f"\n  {fault}" for fault in dict.fromkeys(faults))
        raise SetupError(f"the design cannot be simulated as it is:{listed}\nThe full log is {log}")


def advice(errors: str) -> str:
    """A line to put after Verilator's errors, if it is known what the design needs."""
    if "Interfaced port on top level module" in errors:
        return (
            "\nVerilator takes no top module with an interface port. Write a wrapper module that has plain ports and"
            " holds the interface and your module, add it to `sources`, and name it in `top`."
        )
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


def _bench_module(warning: re.Match[str], snapshot: Snapshot) -> str | None:
    """Which of convdv's modules is instantiated there. The user's own may have ports of the same names."""
    return _instantiated(_BENCH_MODULE, warning, snapshot)


def _instantiated(name: re.Pattern[bytes], warning: re.Match[str], snapshot: Snapshot) -> str | None:
    lines = without_comments(snapshot.contents.get(warning["file"], b"")).split(b"\n")[: int(warning["line"])]
    statement = b"\n".join([*lines[:-1], lines[-1][: int(warning["column"])]]).rpartition(b";")[2]
    return found[0].decode() if (found := name.search(statement)) else None

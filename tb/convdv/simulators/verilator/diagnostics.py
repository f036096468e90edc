"""Finds, among Verilator's many warnings, those that make a simulation meaningless, and explains some errors."""

import re
from functools import lru_cache
from pathlib import Path

from convdv.core.errors import SetupError, note, waiver_hint
from convdv.design.description import Design
from convdv.design.flags import is_waived
from convdv.design.hdl_text import without_comments
from convdv.design.snapshot import Snapshot
from convdv.design.units import is_the_benchs
from convdv.tools.runner import excerpt, last_lines

NEEDED_WARNINGS = tuple(
    f"-Wwarn-{code}" for code in ("WIDTHEXPAND", "WIDTHTRUNC", "PINMISSING", "USERERROR", "USERFATAL")
)
_ERROR = re.compile(r"^%Error|\berror:|undefined reference")
_INSTANCE_FLAG = "-DCONVDV_INSTANCE="
_WARNING = re.compile(r"^%Warning-(?P<code>\w+): (?P<file>[^:\n]+):(?P<line>\d+):(?P<column>\d+): (?P<text>.*)", re.M)
_WIDTH = re.compile(r"port connection '(\w+)' expects (\d+) bits .* connection's (\w+).* generates (\d+)")
_CUT_WIRE = re.compile(r"Operator ASSIGNW expects (\d+) bits .* RHS's VAR\w*REF '(\w+)' generates (\d+)")
_MISSING_INPUT = re.compile(r"missing pin: '(\w+_n?i)'")
_BENCH_MODULE = re.compile(
    rb"\bconvdv_(?:(?:bare_)?harness|(?:axil|apb)_host|(?:axi|sram|obi|tcdm)_port|axi_attributes|extra_clock)\b"
)
_DATA_PORTS = ("axi_wdata_i", "axi_wstrb_i", "axi_rdata_o")
_WORD_PORTS = ("wdata_i", "rdata_o", "be_i", "data_i", "r_data_o")
_ADDRESS_PORTS = ("axi_awaddr_i", "axi_araddr_i", "addr_i", "add_i")


def naming_flags(design: Design) -> tuple[str, ...]:
    """Return the macros that name the top module and the device's instance."""
    instance = (design.instance or "u_device").rpartition(".")[2]  # `convdv init` gives that name
    return f"-DCONVDV_TOP={design.top}", f"{_INSTANCE_FLAG}{instance}"


def check_elaboration(log: Path, snapshot: Snapshot) -> None:
    """Raise SetupError for a design that refuses its parameters, or that is wired wrongly."""
    faults, widths = [], []
    for warning in _WARNING.finditer(log.read_text(errors="replace") if log.is_file() else ""):
        where = f"{snapshot.with_original_names(warning['file'])}:{warning['line']}"
        if warning["code"] in ("USERERROR", "USERFATAL"):
            faults.append(f"{where}: ${warning['code'].removeprefix('USER').lower()}: {warning['text']}")
        elif warning["code"] == "USERWARN":
            note(f"{where}: $warning: {warning['text']}")
        elif (missing := _MISSING_INPUT.search(warning["text"])) and (module := _bench_module(warning, snapshot)):
            faults.append(f"{where}: the input {missing[1]} of {module} is not connected; tie it off if it is unused")
        elif unworkable := _unworkable_width(warning, snapshot):
            faults.append(f"{where}: {unworkable}")
        elif not is_waived("wire_widths", snapshot.arguments) and (width := _wrong_width(warning, snapshot)):
            widths.append(f"{where}: {width}")
    if faults or widths:
        listed = "".join(f"\n  {fault}" for fault in dict.fromkeys(faults + widths))
        if widths:
            listed += f"\nGive each wire its port's width, or write the slice or the cast; {waiver_hint('wire_widths')}"
        raise SetupError(f"the design cannot be simulated as it is:{listed}\nThe full log is {log}")


def _unworkable_width(warning: re.Match[str], snapshot: Snapshot) -> str | None:
    """Describe a wire with which a memory port cannot work, whatever the adapter waives."""
    width = _WIDTH.search(warning["text"])
    if not width or width[3] == "CONST" or not (module := _bench_module(warning, snapshot)):
        return None
    port, wanted, given = width[1], int(width[2]), int(width[4])
    text = f"the port {port} of {module} has {wanted} bits, and is connected to {given}"
    if port in _DATA_PORTS:
        return f"{text}; BusBytes must be the width of the device's bus"
    if port in _WORD_PORTS:
        return f"{text}; DataBytes must be the width of the device's words"
    if port in _ADDRESS_PORTS and given < wanted:
        return f"{text}; tensors may lie at any {wanted}-bit address, unless AddrBits says less"
    return None


def _wrong_width(warning: re.Match[str], snapshot: Snapshot) -> str | None:
    """Describe any other wire between the wrapper, the bench and the device that changes its width."""
    if (cut := _CUT_WIRE.search(warning["text"])) and warning["code"] == "WIDTHTRUNC":
        return f"{cut[2]} has {cut[3]} bits, and is assigned to {cut[1]}" if _is_in_wrapper(warning, snapshot) else None
    width = _WIDTH.search(warning["text"])
    if not width or width[3] == "CONST":
        return None
    sizes = f"has {width[2]} bits, and is connected to {width[4]}"
    if module := _bench_module(warning, snapshot):
        return f"the port {width[1]} of {module} {sizes}"
    if _is_in_wrapper(warning, snapshot) or _is_on_the_device(warning, snapshot):
        return f"the port {width[1]} {sizes}"
    return None


def explained_errors(output: str, snapshot: Snapshot) -> str:
    """Return the first errors that Verilator or the compiler printed, with the user's paths and any advice."""
    lines = output.splitlines()
    first = next((index for index, line in enumerate(lines) if _ERROR.search(line)), None)
    errors = snapshot.with_original_names(excerpt(last_lines(lines) if first is None else lines[first:]))
    return errors + advice(errors)


def advice(errors: str) -> str:
    """Return a line to put after Verilator's errors, if it is known what the design needs."""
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
    before, _ = _code_around(warning, snapshot)
    return found[0].decode() if (found := _BENCH_MODULE.search(before.rpartition(b";")[2])) else None


def _is_on_the_device(warning: re.Match[str], snapshot: Snapshot) -> bool:
    before, _ = _code_around(warning, snapshot)
    instances = re.findall(r"(\w+)\s*\(", before.rpartition(b";")[2].decode("latin-1"))
    return any(f"{_INSTANCE_FLAG}{name}" in snapshot.arguments for name in instances)


def _is_in_wrapper(warning: re.Match[str], snapshot: Snapshot) -> bool:
    """A wrapper is a module of the user's that holds one of the bench's."""
    before, after = _code_around(warning, snapshot)
    module = before.rpartition(b"endmodule")[2] + after.partition(b"endmodule")[0]
    return bool(_BENCH_MODULE.search(module)) and not is_the_benchs(snapshot.origins[warning["file"]])


def _code_around(warning: re.Match[str], snapshot: Snapshot) -> tuple[bytes, bytes]:
    """Return the file's text before the warning's place, and after it."""
    code = _code_of(snapshot.contents.get(warning["file"], b""))
    lines_above = code.split(b"\n")[: int(warning["line"]) - 1]
    place = sum(len(line) + 1 for line in lines_above) + int(warning["column"])
    return code[:place], code[place:]


_code_of = lru_cache(maxsize=8)(without_comments)  # a file may have thousands of warnings

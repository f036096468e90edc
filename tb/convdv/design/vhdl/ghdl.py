"""Turns one VHDL entity into Verilog with GHDL, and caches that by what went into it."""

import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from convdv.core.errors import SetupError
from convdv.tools.cache import entry_for, fill_once
from convdv.tools.runner import excerpt, run_tool

from .file_kinds import read_source
from .ghdl_repairs import repaired

ENCODING = "latin-1"  # VHDL's own character set
_STANDARDS = ("08", "93c")  # in the order in which they are tried
_REPAIRS = Path(__file__).with_name("ghdl_repairs.py")
_UNBOUND = "is not bound"


def synthesised(files: Sequence[Path], entity: str, generics: Mapping[str, str], library: str) -> str:
    """Return the Verilog of an entity, which is its last module. The files may come in any order."""
    program = shutil.which("ghdl")
    if not program:
        raise SetupError(
            f"{files[0]} is VHDL, which needs GHDL 2.0 or newer on PATH. Install it with `apt install ghdl`,"
            " `dnf install ghdl`, or from https://github.com/ghdl/ghdl/releases"
        )
    origins = {f"{index}_{re.sub(r'[^A-Za-z0-9_.]', '_', file.name)}": file for index, file in enumerate(files)}
    contents = {name: read_source(file) for name, file in origins.items()}
    # A netlist keeps no assertion's severity, so one that only reports would end the simulation.
    arguments = ["-fsynopsys", "-frelaxed", "--no-formal", f"--work={library}"]
    arguments += [f"-g{name}={value}" for name, value in sorted(generics.items())]
    arguments += [*origins, "-e", entity]
    key = (arguments, contents, program, Path(program).stat().st_mtime_ns, read_source(_REPAIRS))
    netlist = entry_for("vhdl", repr(key)) / "netlist.v"

    def fill() -> None:
        for name, text in contents.items():
            netlist.with_name(name).write_bytes(text)
        netlist.write_text(_netlist(program, arguments, netlist.parent, origins), encoding=ENCODING)

    fill_once(netlist.parent, fill)
    return netlist.read_text(encoding=ENCODING)


def _netlist(program: str, arguments: list[str], folder: Path, origins: Mapping[str, Path]) -> str:
    """Return GHDL's netlist under the first standard of VHDL that it can read the files in."""
    complaints = []

    def synthesise(standard: str, language: str) -> str:
        """Return the netlist in a language, or nothing if GHDL fails."""
        product = folder / "printed.txt"
        command = [program, "synth", f"--std={standard}", f"--out={language}", *arguments]
        finished = run_tool(command, folder, stdout=product)
        printed = product.read_text(encoding=ENCODING)
        # An unbound component would be an empty module, whose outputs are random.
        if finished.status or _UNBOUND in finished.output or not printed:
            complaints.append(finished.output or printed)
            return ""
        return printed

    for standard in _STANDARDS:
        if verilog := synthesise(standard, "verilog"):
            return repaired(verilog, synthesise(standard, "raw-vhdl"))
    raise SetupError(f"GHDL could not synthesise {arguments[-1]}:\n{_explained(complaints[0], origins)}")


def _explained(complaint: str, origins: Mapping[str, Path]) -> str:
    """Return GHDL's errors without its notes, with the user's names of the files, and with any advice."""
    errors = re.sub(r"^.*:note:.*\n(.*\n\s*\^\n)?", "", complaint, flags=re.MULTILINE)
    errors = re.sub(r"^[\w.]+(?=:)", lambda name: str(origins.get(name[0], name[0])), errors, flags=re.MULTILINE)
    text = excerpt(errors.strip().splitlines())
    if _UNBOUND in errors:
        text += "\nList each component's VHDL among the sources; VHDL cannot instantiate Verilog."
    return text

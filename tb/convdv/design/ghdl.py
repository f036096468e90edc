"""Turns one VHDL entity into Verilog with GHDL, and caches that by what went into it."""

import hashlib
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from convdv.core.errors import SetupError
from convdv.tools.tether import tethered
from convdv.tools.toolchain import cache_folder

from .ghdl_repairs import repaired
from .snapshot import read_source

_STANDARDS = ("08", "93c")
_ERROR_LINES = 12
_REPAIRS = Path(__file__).with_name("ghdl_repairs.py")


def synthesised(files: Sequence[Path], entity: str, generics: Mapping[str, str], library: str) -> str:
    """The files may come in any order. The entity is the last module."""
    if not (program := shutil.which("ghdl")):
        raise SetupError(
            f"{files[0]} is VHDL, which needs GHDL 2.0 or newer on PATH. Install it with `apt install ghdl`,"
            " `dnf install ghdl`, or from https://github.com/ghdl/ghdl/releases"
        )
    copies = {f"{index}_{re.sub(r'[^A-Za-z0-9_.]', '_', file.name)}": file for index, file in enumerate(files)}
    contents = {name: read_source(file) for name, file in copies.items()}
    # A netlist keeps no assertion's severity, so one that only reports would end the simulation.
    options = ["-fsynopsys", "-frelaxed", "--no-formal", f"--work={library}"]
    arguments = [*options, *(f"-g{name}={value}" for name, value in sorted(generics.items())), *copies, "-e", entity]
    key = (arguments, contents, program, Path(program).stat().st_mtime_ns, read_source(_REPAIRS))
    cached = _cached(repr(key), "netlist.v")
    if not cached.is_file():
        _write(cached, _netlist(program, arguments, contents, copies))
    return cached.read_text(encoding="latin-1")


def stored(text: str, name: str) -> Path:
    """A file of the cache that holds the text."""
    path = _cached(text, name)
    if not path.is_file() or path.read_text(encoding="latin-1") != text:
        _write(path, text)
    return path


def _netlist(program: str, arguments: list[str], contents: Mapping[str, bytes], copies: Mapping[str, Path]) -> str:
    with tempfile.TemporaryDirectory(prefix="convdv-") as folder:
        for name, data in contents.items():
            Path(folder, name).write_bytes(data)

        def run(standard: str, language: str) -> tuple[str | None, str]:
            command = [program, "synth", f"--std={standard}", f"--out={language}", *arguments]
            pipe = subprocess.PIPE
            with tethered(command, cwd=folder, stdout=pipe, stderr=pipe, encoding="latin-1") as process:
                text, said = process.communicate()
            # An unbound component would be an empty module, whose outputs are random.
            fails = process.returncode or "is not bound" in said
            return None if fails else text, said if said or not fails else text

        complaints = []
        for standard in _STANDARDS:
            verilog, said = run(standard, "verilog")
            if verilog:
                return repaired(verilog, run(standard, "raw-vhdl")[0] or "")
            complaints.append(said)
    said = re.sub(r"^.*:note:.*\n(.*\n\s*\^\n)?", "", complaints[0], flags=re.M)
    said = re.sub(r"^[\w.]+(?=:)", lambda it: str(copies.get(it[0], it[0])), said, flags=re.M)
    lines = "\n".join(f"  {line}" for line in said.strip().splitlines()[:_ERROR_LINES])
    hint = "\nList each component's VHDL among the sources; VHDL cannot instantiate Verilog." * ("not bound" in said)
    raise SetupError(f"GHDL could not synthesise {arguments[-1]}:\n{lines}{hint}")


def _cached(key: str, name: str) -> Path:
    return cache_folder() / "vhdl" / hashlib.sha256(key.encode()).hexdigest()[:20] / name


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        Path(folder, path.name).write_text(text, encoding="latin-1")
        Path(folder, path.name).replace(path)  # atomic, so half a netlist is never found

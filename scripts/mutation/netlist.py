"""One netlist that holds every mutant, as a folder that the bench takes for the device's sources."""

import hashlib
import logging
import re
from collections.abc import Iterable
from pathlib import Path

from yosys_input import read_command

from conv_accel_dv.configs import CONFIGS
from convdv.sim.design.file_lists import read_file_list
from convdv.sim.tools.toolchain import run_yosys, yosys

from .mutants import Mutant, parse_mutants

log = logging.getLogger("convdv")

CONFIG = "tiny"
PLUSARG = "mutant"
_SELECT_BITS = 16
MOST_MUTANTS = (1 << _SELECT_BITS) - 1
# Drops the logic that synthesis would drop, but keeps words and memories, which simulate much faster than gates.
_PREPARE = "proc; opt_clean; opt -fine -mux_undef -undriven; wreduce; opt_clean -purge; opt; memory_collect"
# The RTL's names would gather whole structs in wires thousands of bits wide, which Verilator is slow to copy.
_FOR_SPEED = "rename -hide w:*; opt_clean -purge; pmuxtree; bwmuxmap; splitnets -driver; opt_clean -purge"


def make_netlist(rtl: Path, count: int, seed: int, parent: Path) -> Path:
    """The netlist's folder, which is named for all that went into it and made only if it is missing."""
    draw = [read_command(rtl, CONFIGS[CONFIG]), _PREPARE, "rename -enumerate -pattern cell% c:*"]
    draw.append(f"write_rtlil sound.il; mutate -list {count} -seed {seed} -ctrl mutant {_SELECT_BITS} 1 -o mutants.ys")
    plant = ["script mutants.ys", "rename conv_accel mutants", _FOR_SPEED, "write_verilog -noattr mutants.v"]
    script, tool = "; ".join([*draw, *plant]), yosys()
    sources = {file.relative_to(rtl): file.read_bytes() for file in read_file_list(rtl / "conv_accel.f")}
    folder = parent / f"netlist-{digest([script.encode(), tool.version.encode(), *sources.values()])}"
    if (folder / "conv_accel.f").exists():
        return folder

    log.info("Planting %d mutants with Yosys %s", count, tool.version)
    for name, content in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    run_yosys(script, folder)
    (folder / "wrapper.sv").write_text(wrapper((folder / "mutants.v").read_text(), CONFIGS[CONFIG].parameters))
    (folder / "conv_accel.f").write_text("mutants.v\nwrapper.sv\n")  # last, since it marks the folder as whole
    return folder


def read_mutants(folder: Path) -> list[Mutant]:
    return parse_mutants((folder / "mutants.ys").read_text())


def wrapper(netlist: str, parameters: Iterable[str]) -> str:
    """A `conv_accel` around the netlist. It takes the parameters that the bench sets, and ignores them."""
    ports = re.findall(r"^  (input|output) (\[\d+:0\] )?(\w+);", netlist, re.MULTILINE)
    declared = ",\n".join(f"    {way} logic {width}{name}" for way, width, name in ports if name != "mutant")
    return (
        f"module conv_accel #({', '.join(f'parameter {name} = 0' for name in parameters)}) (\n{declared}\n);\n"
        f"  logic [{_SELECT_BITS - 1}:0] mutant;\n"
        f'  initial if (!$value$plusargs("{PLUSARG}=%d", mutant)) mutant = 0;\n'
        "  mutants u_mutants (.*);\n"
        "endmodule\n"
    )


def digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:12]

"""Makes one netlist that holds every mutant, each behind a switch of its own."""

import hashlib
import logging
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from convdv.core.errors import SetupError
from convdv.design.netlist import NETLIST_MODULE, Rtl, synthesised
from convdv.design.yosys_json import Netlist, Signal, Value, initial_value, read_netlist, write_netlist
from convdv.tools.cache import fill_once
from convdv.tools.yosys import run_yosys

from .mutants import Mutant, parse_mutants

log = logging.getLogger("convdv")

_SWITCHES = "convdv_mutants.txt"  # in the simulator's folder
# Drops the logic that synthesis would drop, but keeps words and memories, which simulate much faster than gates.
_PREPARE = (
    "proc; opt_clean; opt -fine -mux_undef -undriven; wreduce; opt_clean -purge; opt; memory_collect; "
    f"rename -enumerate -pattern cell% c:*; rename -top {NETLIST_MODULE}; write_rtlil sound.il"
)
# The RTL's names would gather whole structs in wires thousands of bits wide, which Verilator is slow to copy.
_FOR_SPEED = "rename -hide w:*; opt_clean -purge; pmuxtree; bwmuxmap; splitnets -driver; opt_clean -purge"
_FOR_SIMULATION = "design -push-copy; delete -input w:convdv_mutant_*; write_verilog -noattr planted.v; design -pop"
_FOR_PROOFS = "dffunmap; bmuxmap; demuxmap; opt_clean -purge; write_json mutants.json"
_CLOCKED_READ_PIN = re.compile(r" -cell (?P<memory>\S+) -port RD_(?:EN|CLK|ARST|SRST) -portbit (?P<port>\d+)")


class Planted(NamedTuple):
    """Holds the mutants, and the files of their netlist."""

    mutants: list[Mutant]
    verilog: Path
    cells: Path  # the same netlist as Yosys's JSON, with the switches as inputs
    sound: Path  # without faults, and with the cells' names


def plant(rtl: Rtl, count: int, seed: int) -> Planted:
    """Return a netlist with the faults that Yosys draws. None is dropped, but a small design may have fewer."""
    sound = synthesised(rtl, _PREPARE) / "sound.il"
    draw = f"read_rtlil ../sound.il; mutate -list {count} -seed {seed} -o drawn.ys"
    folder = sound.with_name(f"mutants-{digest([draw.encode(), Path(__file__).read_bytes()])}")

    def fill() -> None:
        log.info("Planting %d mutants", count)
        run_yosys(draw, folder)
        _plant_drawn(folder)

    fill_once(folder, fill)
    return Planted(_drawn(folder), folder / "convdv_mutants.v", folder / "mutants.json", sound)


def switch_on(numbers: Collection[int], count: int, folder: Path) -> None:
    """Switch some of the planted mutants on, for the next simulator that starts in the folder."""
    lines = ["1\n" if number in numbers else "0\n" for number in range(1, count + 1)]
    (folder / _SWITCHES).write_text("".join(lines))


def digest(parts: Iterable[bytes]) -> str:
    """Return a short hash of the parts, in their order."""
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:16]


def _drawn(folder: Path) -> list[Mutant]:
    return parse_mutants((folder / "drawn.ys").read_text(errors="replace"))


def _plant_drawn(folder: Path) -> None:
    """Write the netlists with the faults in drawn.ys, from sound.il in the folder above."""
    mutants = _drawn(folder)
    if not mutants:
        raise SetupError("the device has no logic to mutate: synthesis leaves no cell that reaches an output")
    commands = (folder / "drawn.ys").read_text(errors="replace").splitlines()
    run_yosys("read_rtlil ../sound.il; write_json sound.json", folder)
    sound = read_netlist(folder / "sound.json", NETLIST_MODULE)
    lines = [_planting(command, mutant, sound) for command, mutant in zip(commands, mutants, strict=True)]
    (folder / "plant.ys").write_text("".join(f"{line}\n" for line in lines))
    read = "read_rtlil ../sound.il; script plant.ys"
    if sound.initial_values():
        run_yosys(f"{read}; write_json planted.json", folder)
        _restore_initial_values(sound, folder / "planted.json")
        read = "read_json planted.json"
    run_yosys(f"{read}; {_FOR_SPEED}; {_FOR_SIMULATION}; {_FOR_PROOFS}", folder)
    (folder / "convdv_mutants.v").write_text(_with_switches((folder / "planted.v").read_text(), mutants))
    (folder / "planted.v").unlink()


def _planting(command: str, mutant: Mutant, sound: Netlist) -> str:
    """Return the command that plants a fault behind its switch.

    Yosys also draws pins that only a clocked read port has. On any other port such a fault is no change, and Yosys
    would stop at it, so the mutant gets its switch alone.
    """
    fault = re.split(" -(?:wire|src) ", command)[0]  # the rest holds the user's names
    if found := _CLOCKED_READ_PIN.search(fault):
        clocked_ports = sound.cells[found["memory"]].number("RD_CLK_ENABLE")
        if not (clocked_ports >> int(found["port"])) & 1:
            return f"add -input {mutant.switch} 1"
    return f"{fault} -ctrl {mutant.switch} 1 1"


def _restore_initial_values(sound: Netlist, planted_file: Path) -> None:
    """Give each register its initial value again, which belongs to a wire that a fault at its output moves it off."""
    planted = read_netlist(planted_file, NETLIST_MODULE)
    values = sound.initial_values()
    planted.remove_initial_values()
    for name, cell in sound.cells.items():
        if cell.is_register:
            attributes: dict[str, Value] = {"init": initial_value(cell.connections["Q"], values)}
            planted.netnames[f"{name}_state"] = Signal(planted.cells[name].connections["Q"], attributes=attributes)
    write_netlist(planted_file, NETLIST_MODULE, planted)


def _with_switches(netlist: str, mutants: Sequence[Mutant]) -> str:
    """Return the netlist's Verilog with its switches read from a file when the simulator starts."""
    # Verilator would merge a gated clock with its gate, and take all the logic of the enable for clocks.
    for clock in set(re.findall(r"always @\((?:pos|neg)edge (_\d+_)\b", netlist)):
        netlist = netlist.replace(f"  wire {clock};", f"  wire {clock} /*verilator public_flat_rd*/;")
    lines = [
        f"reg convdv_switches [1:{len(mutants)}];",
        f'initial $readmemb("{_SWITCHES}", convdv_switches);',
        *(f"assign {mutant.switch} = convdv_switches[{mutant.number}];" for mutant in mutants),
    ]
    return netlist.rpartition("endmodule")[0] + "".join(f"  {line}\n" for line in lines) + "endmodule\n"

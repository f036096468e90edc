"""One netlist that holds every mutant, each behind a switch of its own."""

import hashlib
import json
import logging
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from convdv.core.errors import SetupError
from convdv.design.netlist import NETLIST_MODULE, Rtl, synthesised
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


class Planted(NamedTuple):
    mutants: list[Mutant]
    verilog: Path
    cells: Path  # the same netlist as Yosys's JSON, with the switches as inputs
    sound: Path  # without faults, and with the cells' names


def plant(rtl: Rtl, count: int, seed: int) -> Planted:
    """Yosys chooses the faults, and none is dropped. A small design may have fewer than `count`."""
    sound = synthesised(rtl, _PREPARE) / "sound.il"
    draw = f"read_rtlil ../sound.il; mutate -list {count} -seed {seed} -o drawn.ys"
    folder = sound.with_name(f"mutants-{digest(it.encode() for it in (draw, Path(__file__).read_text()))}")
    with FileLock(f"{folder}.lock"):
        if not (folder / ".complete").exists():
            log.info("Planting %d mutants", count)
            folder.mkdir(exist_ok=True)
            run_yosys(draw, folder)
            _plant_drawn(folder)
            (folder / ".complete").touch()
    return Planted(_drawn(folder), folder / "convdv_mutants.v", folder / "mutants.json", sound)


def switch_on(numbers: Collection[int], count: int, folder: Path) -> None:
    """For the next simulator that starts in the folder."""
    (folder / _SWITCHES).write_text("".join(f"{int(number in numbers)}\n" for number in range(1, count + 1)))


def digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:16]


def _drawn(folder: Path) -> list[Mutant]:
    return parse_mutants((folder / "drawn.ys").read_text(errors="replace"))


def _plant_drawn(folder: Path) -> None:
    if not (mutants := _drawn(folder)):
        raise SetupError("the device has no logic to mutate: synthesis leaves no cell that reaches an output")
    commands = (folder / "drawn.ys").read_text(errors="replace").splitlines()
    faults = [re.split(" -(?:wire|src) ", command)[0] for command in commands]  # the rest holds the user's names
    lines = [f"{fault} -ctrl {mutant.switch} 1 1\n" for fault, mutant in zip(faults, mutants, strict=True)]
    (folder / "plant.ys").write_text("".join(lines))
    read = "read_rtlil ../sound.il; script plant.ys"
    if b"attribute \\init " in (folder.parent / "sound.il").read_bytes():
        run_yosys("read_rtlil ../sound.il; write_json sound.json; script plant.ys; write_json planted.json", folder)
        _restore_initial_values(folder / "sound.json", folder / "planted.json")
        read = "read_json planted.json"
    run_yosys(f"{read}; {_FOR_SPEED}; {_FOR_SIMULATION}; {_FOR_PROOFS}", folder)
    (folder / "convdv_mutants.v").write_text(_with_switches((folder / "planted.v").read_text(), mutants))
    (folder / "planted.v").unlink()


def _restore_initial_values(sound_file: Path, planted_file: Path) -> None:
    """An initial value belongs to a wire, and a fault at a register's output moves the register to a new one."""
    sound = json.loads(sound_file.read_bytes())["modules"][NETLIST_MODULE]
    design = json.loads(planted_file.read_bytes())
    planted = design["modules"][NETLIST_MODULE]
    values: dict[int, str] = {}
    for net in sound["netnames"].values():
        pairs = zip(net["bits"], reversed(net["attributes"].get("init", "")), strict=False)
        values |= {bit: value for bit, value in pairs if value in "01"}
    for net in planted["netnames"].values():
        net["attributes"].pop("init", None)
    for name, cell in sound["cells"].items():
        if outputs := cell["connections"].get("Q"):
            value = "".join(values.get(bit, "x") for bit in reversed(outputs))
            bits = planted["cells"][name]["connections"]["Q"]
            planted["netnames"][f"{name}_state"] = {"bits": bits, "attributes": {"init": value}}
    planted_file.write_text(json.dumps(design))


def _with_switches(netlist: str, mutants: Sequence[Mutant]) -> str:
    # Verilator would merge a gated clock with its gate, and take all the logic of the enable for clocks.
    for clock in set(re.findall(r"always @\((?:pos|neg)edge (_\d+_)\b", netlist)):
        netlist = netlist.replace(f"  wire {clock};", f"  wire {clock} /*verilator public_flat_rd*/;")
    lines = [
        f"reg convdv_switches [1:{len(mutants)}];",
        f'initial $readmemb("{_SWITCHES}", convdv_switches);',
        *(f"assign {mutant.switch} = convdv_switches[{mutant.number}];" for mutant in mutants),
    ]
    return netlist.rpartition("endmodule")[0] + "".join(f"  {line}\n" for line in lines) + "endmodule\n"

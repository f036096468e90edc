"""Maps conv_accel to generic gates with Yosys, and prints each module's cells, SRAM bits and longest logic path."""

import argparse
import json
import logging
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from yosys_input import read_command

from conv_accel_dv.configs import CONFIGS
from convdv.core.errors import SetupError
from convdv.tools.toolchain import yosys
from convdv.tools.yosys import run_yosys

RTL = Path(__file__).resolve().parent.parent / "rtl"
# Two-input gates, 2:1 multiplexers and flip-flops. Only the SRAM module stays a memory.
MAPPING = (
    "proc; opt -fast; wreduce; alumacc; opt; memory -nomap; memory_map sram$* %n; "
    "techmap; opt -fast; abc -script +strash;balance;map; opt_clean"
)
_MODULE = re.compile(r"^module (\S+)\n(.*?)^end\n", re.MULTILINE | re.DOTALL)
# The module of an instance in RTLIL, as in `  cell \fifo`.
_CHILD = re.compile(r"(?<=^  cell )\\\S+", re.MULTILINE)
_MADE_UP_NAME = re.compile(r"\$\S*\d\S*")


class Design(NamedTuple):
    """Holds the distinct modules, children first and the top last."""

    bodies: dict[str, str]  # in RTLIL
    instances: Counter[str]


class Block(NamedTuple):
    """Describes one instance's own logic, without that of the modules in it."""

    name: str
    instances: int
    cells: int
    flip_flops: int
    sram_bits: int
    longest_path: int  # in gates


def elaborate(config: str, folder: Path) -> str:
    """Return a configuration as RTLIL, with its hierarchy."""
    netlist = folder / "elaborated.il"
    run_yosys(f'{read_command(RTL, CONFIGS[config], keep_hierarchy=True)}; write_rtlil "{netlist}"', RTL)
    return netlist.read_text()


def merge_equal_modules(rtlil: str) -> Design:
    """Return the design with equal modules as one. `read_slang` makes a module for every instance."""
    bodies = dict(_MODULE.findall(rtlil))
    design = Design({}, Counter())
    first_with: dict[str, str] = {}

    def merged(name: str) -> str:
        body = _CHILD.sub(lambda child: merged(child[0]), bodies[name])
        first = first_with.setdefault(_anonymous(body), name)
        design.bodies.setdefault(first, body)
        design.instances[first] += 1
        return first

    children = set(_CHILD.findall(rtlil))
    merged(next(name for name in bodies if name not in children))
    return design


def _anonymous(body: str) -> str:
    """Return a module's body with the names that Yosys made up numbered afresh. Cell types stay."""
    numbers: dict[str, int] = {}
    kinds = re.findall(r"^  cell (\S+)", body, re.MULTILINE)
    return repr(kinds) + _MADE_UP_NAME.sub(lambda name: f"${numbers.setdefault(name[0], len(numbers))}", body)


def synthesise(design: Design, folder: Path) -> None:
    """Map the design to gates, and leave Yosys's reports in the folder."""
    (folder / "merged.il").write_text("".join(f"module {name}\n{body}end\n" for name, body in design.bodies.items()))
    # Without the selection, a path would run through a module inside as if that were one gate.
    reports = "tee -q -o cells.json stat -json; tee -q -o paths.txt ltp -noff w:* t:$_*"
    whole = "hierarchy -auto-top; flatten; tee -q -o whole.txt ltp -noff"
    run_yosys(f"read_rtlil merged.il; {MAPPING}; {reports}; {whole}", folder)


def read_blocks(design: Design, folder: Path) -> list[Block]:
    """Return the figures of each module, from the reports that `synthesise` has left."""
    counts = json.loads((folder / "cells.json").read_text())["modules"]
    paths = dict(re.findall(r"path in (\S+) \(length=(-?\d+)\)", (folder / "paths.txt").read_text()))
    return [
        _block(name, design, counts[name]["num_cells_by_type"], int(paths[name.lstrip("\\")])) for name in design.bodies
    ]


def _block(name: str, design: Design, cells: dict[str, int], path: int) -> Block:
    gates = {kind: count for kind, count in cells.items() if kind.startswith("$_")}
    flip_flops = sum(count for kind, count in gates.items() if "DFF" in kind)
    memories = re.findall(r"^  memory width (\d+) size (\d+)", design.bodies[name], re.MULTILINE)
    module = name.lstrip("\\").partition("$")[0]
    bits = sum(int(width) * int(words) for width, words in memories) if module == "sram" else 0
    return Block(module, design.instances[name], sum(gates.values()), flip_flops, bits, max(path, 0))


def print_table(blocks: list[Block]) -> None:
    """Print a row for each module of the source, summed over its instances."""
    print(f"{'module':<20}{'instances':>10}{'cells':>12}{'flip-flops':>12}{'SRAM bits':>12}{'longest path':>14}")
    for name in sorted({block.name for block in blocks}):
        same = [block for block in blocks if block.name == name]
        print(f"{name:<20}{_sums(same)}{max(block.longest_path for block in same):>14}")
    print(f"{'total':<20}{_sums(blocks)}")


def _sums(blocks: list[Block]) -> str:
    keys = ("cells", "flip_flops", "sram_bits")
    sums = (sum(block.instances * getattr(block, key) for block in blocks) for key in keys)
    return f"{sum(block.instances for block in blocks):>10}" + "".join(f"{value:>12,}" for value in sums)


def print_whole_path(report: str) -> None:
    """Print the longest path of the flattened design, from the report of Yosys's `ltp`."""
    length = re.findall(r"length=(\d+)", report)[0]
    print(f"\nThe longest path across modules has {length} gates. Its named signals, by depth:")
    for depth, signal in re.findall(r"^ *(\d+|ff): \\(\S+)", report, re.MULTILINE):
        print(f"{depth:>6}  {signal}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", choices=CONFIGS, default="default")
    config = parser.parse_args().config
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            design = merge_equal_modules(elaborate(config, folder))
            print(f"{config}: mapping {len(design.bodies)} distinct modules with Yosys {yosys().version}", flush=True)
            synthesise(design, folder)
            print_table(read_blocks(design, folder))
            print_whole_path((folder / "whole.txt").read_text())
    except SetupError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())

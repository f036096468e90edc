"""Refuses netlists that one step a cycle would misrepresent."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from .workspace import NotProved

Bit = int | str  # a net's number, or "0" or "1"
Cell = dict[str, Any]
CLOCK_PINS = ("CLK", "TRG")
_REGISTERS = ("$dff", "$adff", "$aldff")


def place(name: str, cell: Cell) -> str:
    """Return a cell's file and line, without the folder, which Yosys gives from a temporary one."""
    return found[0] if (found := re.search(r"[^/]+?:\d+", cell["attributes"].get("src", ""))) else name


def is_register(cell: Cell) -> bool:
    """Return whether the cell holds state."""
    return "Q" in cell["connections"]


def cone(cells: dict[str, Cell], bits: Iterable[Bit]) -> dict[str, Cell]:
    """Return the cells on which the bits depend, in any cycle."""
    drivers = {bit: name for name, cell in cells.items() for bit in _bits(cell, "output")}
    found: set[str] = set()
    stack = list(bits)
    while stack:
        name = drivers.get(stack.pop())
        if name and name not in found:
            found.add(name)
            stack += _bits(cells[name], "input")
    return {name: cell for name, cell in cells.items() if name in found}


def refuse_other_state(cells: dict[str, Cell]) -> None:
    """Raise NotProved unless all state is in flip-flops, whose asynchronous resets load constants."""
    for name, cell in cells.items():
        if is_register(cell) and "CLK" not in cell["connections"]:
            raise NotProved("undecided", f"undecided: {place(name, cell)} is a latch, which proofs cannot model")
        loads_a_signal = any(isinstance(bit, int) for bit in cell["connections"].get("AD", ()))
        if is_register(cell) and (cell["type"] not in _REGISTERS or loads_a_signal):
            cause = "has an asynchronous load, or both set and reset, which proofs cannot model"
            raise NotProved("undecided", f"undecided: {place(name, cell)} {cause}")


def refuse_clock_as_data(cells: dict[str, Cell], clocks: Collection[Bit]) -> None:
    """Raise NotProved if a cell reads a clock's level, since a step has only one value for it."""
    for name, cell in cells.items():
        if any(bit in clocks for bit in _bits(cell, "input", CLOCK_PINS)):
            raise NotProved("undecided", f"undecided: {place(name, cell)} uses the clock as data")


def _bits(cell: Cell, direction: str, left_out: Collection[str] = ()) -> list[Bit]:
    pins = [pin for pin, found in cell["port_directions"].items() if found == direction and pin not in left_out]
    return [bit for pin in pins for bit in cell["connections"][pin]]

"""Refuses netlists that one step a cycle would misrepresent."""

from collections.abc import Collection, Mapping

from convdv.design.yosys_json import Bit, Cell

from .workspace import undecided

_CLOCK_PINS = ("CLK", "TRG")  # the clock pins of a register, and of a check
_FLIP_FLOPS = ("$dff", "$adff", "$aldff")


def place(name: str, cell: Cell) -> str:
    """Return a cell's file and line for a message, or else its name."""
    return cell.place() or name


def refuse_other_state(cells: Mapping[str, Cell]) -> None:
    """Raise NotProved unless all state is in flip-flops, whose asynchronous resets load constants."""
    for name, cell in cells.items():
        if not cell.is_register:
            continue
        if "CLK" not in cell.connections:
            raise undecided(f"{place(name, cell)} is a latch, which proofs cannot model")
        loads_a_signal = any(isinstance(bit, int) for bit in cell.connections.get("AD", ()))
        if cell.type not in _FLIP_FLOPS or loads_a_signal:
            cause = "has an asynchronous load, or both set and reset, which proofs cannot model"
            raise undecided(f"{place(name, cell)} {cause}")


def refuse_clock_as_data(cells: Mapping[str, Cell], clocks: Collection[Bit]) -> None:
    """Raise NotProved if a cell reads a clock's level, since a step has only one value for it."""
    for name, cell in cells.items():
        if any(bit in clocks for bit in cell.bits("input", without=_CLOCK_PINS)):
            raise undecided(f"{place(name, cell)} uses the clock as data")

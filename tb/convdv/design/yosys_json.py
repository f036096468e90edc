"""Reads, edits and writes a flat netlist in the JSON of Yosys's `write_json`."""

import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

Bit = int | str  # a net's number, or one of "0", "1", "x" and "z"
Value = str | int  # the value of a parameter or an attribute. Yosys writes a number as its bits, the highest first.


class Signal(msgspec.Struct, omit_defaults=True):
    """Holds a named vector of bits, the lowest first: a wire, or a port."""

    bits: list[Bit]
    direction: str = ""  # the direction of a port: input, output or inout
    attributes: dict[str, Value] = {}
    offset: int = 0
    upto: int = 0
    signed: int = 0


class Cell(msgspec.Struct, omit_defaults=True):
    """Holds an operator, a register, a memory or a check. Yosys's manual gives each type's pins and parameters."""

    type: str
    connections: dict[str, list[Bit]]  # by pin
    port_directions: dict[str, str] = {}
    parameters: dict[str, Value] = {}
    attributes: dict[str, Value] = {}

    @property
    def is_register(self) -> bool:
        """Whether it is a flip-flop or a latch."""
        return "Q" in self.connections

    def number(self, parameter: str, default: int = 0) -> int:
        """Return a parameter that is a number."""
        value = self.parameters.get(parameter, default)
        return value if isinstance(value, int) else int(value.strip() or "0", 2)

    def pins(self, direction: str) -> dict[str, list[Bit]]:
        """Return the bits of each input or output pin."""
        return {pin: bits for pin, bits in self.connections.items() if self.port_directions[pin] == direction}

    def bits(self, direction: str, without: Collection[str] = ()) -> list[Bit]:
        """Return the bits of all input or output pins, but for those named in `without`."""
        return [bit for pin, bits in self.pins(direction).items() if pin not in without for bit in bits]

    def place(self) -> str | None:
        """Return the file and line that it came from, without the folder, which may be a temporary one."""
        found = re.search(r"[^/]+?:\d+", str(self.attributes.get("src", "")))
        return found[0] if found else None


class Driver(NamedTuple):
    """Says which output of which cell drives a bit."""

    cell: Cell
    pin: str
    position: int  # in that pin


class Netlist(msgspec.Struct, dict=True):
    """Holds one module."""

    ports: dict[str, Signal]
    cells: dict[str, Cell]
    netnames: dict[str, Signal]
    attributes: dict[str, Value] = {}
    memories: dict[str, object] = {}

    def __post_init__(self) -> None:
        numbers = (bit for wire in self.netnames.values() for bit in wire.bits if isinstance(bit, int))
        self.__dict__["last_number"] = max(numbers, default=1)

    def ports_of(self, direction: str) -> dict[str, Signal]:
        """Return the ports of one direction."""
        return {name: port for name, port in self.ports.items() if port.direction == direction}

    def initial_values(self) -> dict[Bit, str]:
        """Return "0" or "1" for each register's bit that has a value at power-up."""
        values = {}
        for wire in self.netnames.values():
            for bit, value in zip(wire.bits, reversed(str(wire.attributes.get("init", ""))), strict=False):
                if value in "01":
                    values[bit] = value
        return values

    def remove_initial_values(self) -> None:
        """Take the values at power-up from all wires."""
        for wire in self.netnames.values():
            wire.attributes.pop("init", None)

    def cone(self, bits: Iterable[Bit], passes: Callable[[Cell], bool] = lambda cell: True) -> dict[str, Cell]:
        """Return the cells on which the bits depend, in any cycle. The search ends at a cell that fails `passes`."""
        drivers = {bit: name for name, cell in self.cells.items() if passes(cell) for bit in cell.bits("output")}
        found: set[str] = set()
        waiting = list(bits)
        while waiting:
            name = drivers.get(waiting.pop())
            if name and name not in found:
                found.add(name)
                waiting += self.cells[name].bits("input")
        return {name: cell for name, cell in self.cells.items() if name in found}

    def add_wire(self, width: int, name: str | None = None, **attributes: Value) -> list[Bit]:
        """Add a wire of new bits, and return those."""
        bits: list[Bit] = [self._new_number() for _ in range(width)]
        self.netnames[name or f"$convdv_wire{self._new_number()}"] = Signal(bits, attributes=attributes)
        return bits

    def add_cell(self, cell: Cell) -> None:
        """Add a cell under a new name."""
        self.cells[f"$convdv_cell{self._new_number()}"] = cell

    def _new_number(self) -> int:
        self.__dict__["last_number"] += 1
        return int(self.__dict__["last_number"])


class _File(msgspec.Struct):
    modules: dict[str, Netlist]


def read_netlist(path: Path, module: str | None = None) -> Netlist:
    """Return a module of a file. Without a name, the file must have only one."""
    modules = msgspec.json.decode(path.read_bytes(), type=_File).modules
    if module:
        return modules[module]
    (only,) = modules.values()
    return only


def write_netlist(path: Path, module: str, netlist: Netlist) -> None:
    """Write a file for Yosys's `read_json`, with the netlist as the module of that name."""
    path.write_bytes(msgspec.json.encode(_File({module: netlist})))


def initial_value(bits: list[Bit], values: dict[Bit, str]) -> str:
    """Return the `init` attribute of a wire of these bits, from the result of `Netlist.initial_values`."""
    return "".join(values.get(bit, "x") for bit in reversed(bits))

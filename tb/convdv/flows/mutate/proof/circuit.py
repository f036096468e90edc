"""The netlist that was simulated, as gates between variables: inputs, switches, registers, and all that is opaque.

A bit that a memory, a latch or an unusual cell gives is opaque: any value, of which is known only what it depends on.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from .aig import FALSE, TRUE, Aig
from .cells import BITWISE, WORDWISE, word_of

_Cell = dict[str, Any]
_Bit = int | str  # a net's number, or one of 0, 1, x and z
_DEEPEST = 100_000  # calls
_PURE = {*BITWISE, *WORDWISE, "$mux", "$div", "$mod", "$pow", "$shift", "$shiftx", "$eqx", "$nex"}


class UnmodelledError(Exception):
    """The netlist has something about which the model would not be sound."""


class Circuit:
    """Variables go by their nodes. Only what reaches an output is built.

    In a design with one clock, whose gates rest high, a step is a cycle, and `steps` has each register's next value.
    In any other, registers are opaque too, and depend on their clocks as on their data.
    """

    def __init__(self, path: Path, switches: Collection[str]) -> None:
        (module,) = json.loads(path.read_bytes())["modules"].values()
        self.aig = Aig()
        self.causes: dict[int, list[int]] = {}  # if these are the same in two designs at all times, so is the variable
        self.steps: dict[int, int] = {}
        self._drivers: dict[_Bit, tuple[_Cell, str, int]] = {}
        self._values: dict[_Bit, int | None] = {"0": FALSE, "1": TRUE}
        self._pending: list[tuple[int, _Cell, str, int]] = []
        cells, ports = list(module["cells"].values()), module["ports"]
        values = [net["attributes"].get("init", "") for net in module["netnames"].values()]
        values += [cell["parameters"].get("INIT", "") for cell in cells]
        self.has_initial_values = any(value.strip("x") for value in values)
        if any(port["direction"] == "inout" for port in ports.values()):
            raise UnmodelledError("it has an inout port")
        for cell in cells:
            self._add_drivers(cell)
        inputs = {name: port["bits"] for name, port in ports.items() if port["direction"] == "input"}
        self.inputs = {name: [self._value(bit) >> 1 for bit in bits] for name, bits in inputs.items()}
        self.switches = {self.inputs[name][0] for name in switches}
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _DEEPEST))
        self.outputs = [self._value(bit) for it in ports.values() if it["direction"] == "output" for bit in it["bits"]]
        self._tick = self._clocking([cell for cell in cells if cell["type"] not in _PURE])
        while self._pending:
            node, *driver = self._pending.pop()
            self.causes[node] = list(self._causes(node, *driver))  # type: ignore[arg-type]
        self.readers = defaultdict[int, list[int]](list)
        for node, pair in enumerate(self.aig.nodes):
            for literal in pair or ():
                self.readers[literal >> 1].append(node)

    def reached(self, nodes: Collection[int], known: set[int]) -> None:
        """Adds the nodes, and the gates that they reach, to `known`."""
        stack = list(nodes)
        while stack:
            if (node := stack.pop()) not in known:
                known.add(node)
                stack += self.readers.get(node, ())

    def _add_drivers(self, cell: _Cell) -> None:
        if not cell["type"].startswith("$") or cell["type"] == "$tribuf":
            raise UnmodelledError(f"it has a cell of the type {cell['type']}")
        for port, bits in cell["connections"].items():
            for index, bit in enumerate(bits if cell["port_directions"][port] == "output" else ()):
                if bit in self._drivers:
                    raise UnmodelledError("a net has two drivers")
                self._drivers[bit] = cell, port, index

    def _value(self, bit: _Bit) -> int:
        if bit in ("x", "z"):
            return self.aig.variable()
        if bit not in self._values:
            self._values[bit] = None
            self._values[bit] = self._driven(*self._drivers[bit]) if bit in self._drivers else self.aig.variable()
        if (value := self._values[bit]) is None:
            raise UnmodelledError("it has a combinational loop")
        return value

    def _driven(self, cell: _Cell, port: str, index: int) -> int:
        kind, pins = cell["type"], cell["connections"]
        is_signed = _number(cell, "A_SIGNED") == 1 and (kind.endswith(("shl", "shr")) or _number(cell, "B_SIGNED", 1))
        if kind == "$mux":
            return self.aig.choose(
                self._value(pins["S"][0]), self._value(pins["B"][index]), self._value(pins["A"][index])
            )
        if kind in BITWISE:
            a, b = (
                it[index] if index < len(it) else it[-1] if is_signed and it else "0"
                for it in (pins["A"], pins.get("B", ()))
            )
            return BITWISE[kind](self.aig, self._value(a), self._value(b))
        if kind in WORDWISE:
            left, right = ([self._value(bit) for bit in pins.get(name, ())] for name in "AB")
            word = word_of(self.aig, kind, left, right, bool(is_signed), len(pins["Y"]))
            self._values.update(zip(pins["Y"], word, strict=True))
            return word[index]
        if kind in _PURE or kind == "$mem_v2":  # these pass values on at once, so they can close a loop
            for bit in (it for name in ("A", "B", "RD_ADDR") for it in _of_port(cell, name, index)):
                self._value(bit)
        self._pending.append(((variable := self.aig.variable()) >> 1, cell, port, index))
        return variable

    def _clocking(self, cells: list[_Cell]) -> Callable[[_Bit], int] | None:
        """If all state moves at one clock's rising edge: whether a net, which may be gated, has that edge."""
        if not all(map(_is_plain, cells)):
            return None
        nets = {bit for cell in cells for name in ("CLK", "WR_CLK") for bit in cell["connections"].get(name, ())}
        aig, clocks = self.aig, {net: self._value(net) for net in nets}
        inputs = {node for nodes in self.inputs.values() for node in nodes} - self.switches
        for root in inputs.intersection(aig.cone(clocks.values())):

            def given(level: int, is_sound: bool, root: int = root) -> Callable[[int], int]:
                off = self.switches if is_sound else ()
                return aig.copier(aig, lambda node: level if node == root else FALSE if node in off else 2 * node)

            if all(literal == TRUE for literal in map(given(TRUE, True), clocks.values())):
                # A mutant that lets a gate fall while the clock is high must not pass for the sound design.
                self.outputs += [literal ^ 1 for literal in map(given(TRUE, False), clocks.values())]
                low = given(FALSE, False)
                return {net: low(literal) ^ 1 for net, literal in clocks.items()}.__getitem__
        return None

    def _causes(self, node: int, cell: _Cell, port: str, index: int) -> Iterator[int]:
        pins, aig = cell["connections"], self.aig
        if self._tick and cell["type"] == "$dff":
            self.steps[node] = aig.choose(self._tick(pins["CLK"][0]), self._value(pins["D"][index]), 2 * node)
            yield self.steps[node]
        elif cell["type"] == "$mem_v2" and _is_plain(cell):
            yield from map(self._value, _of_port(cell, "RD_ADDR", index))
            width, address = _number(cell, "WIDTH"), _number(cell, "ABITS")
            for writer, clock in enumerate(pins["WR_CLK"]):
                enable, data = (self._value(pins[it][writer * width + index % width]) for it in ("WR_EN", "WR_DATA"))
                enable = aig.both(enable, self._tick(clock)) if self._tick else enable
                where = map(self._value, pins["WR_ADDR"][writer * address :][:address])
                yield from (aig.both(enable, it) for it in (TRUE, data, *where))
                yield from () if self._tick else (self._value(clock),)
        else:
            for name, bits in pins.items():
                if cell["port_directions"][name] == "input":
                    is_by_bit = port == "Q" and name in ("D", "AD", "SET", "CLR")
                    yield from map(self._value, [bits[index]] if is_by_bit else bits)


def _number(cell: _Cell, parameter: str, default: int = 0) -> int:
    value = cell["parameters"].get(parameter)
    return default if value is None else int(value.strip() or "0", 2)


def _of_port(cell: _Cell, name: str, index: int) -> list[_Bit]:
    """Of a memory's addresses, only that of the port which reads bit `index`, if it reads without a clock."""
    bits: list[_Bit] = cell["connections"].get(name, [])
    if name != "RD_ADDR" or not bits:
        return bits
    reader, address = index // _number(cell, "WIDTH"), _number(cell, "ABITS")
    return [] if _number(cell, "RD_CLK_ENABLE") >> reader & 1 else bits[reader * address :][:address]


def _is_plain(cell: _Cell) -> bool:
    """A register of the rising edge, or a memory that is written at it and read at any time."""
    if cell["type"] != "$mem_v2":
        return cell["type"] == "$dff" and _number(cell, "CLK_POLARITY") == 1
    writers = (1 << _number(cell, "WR_PORTS")) - 1
    rises = _number(cell, "WR_CLK_ENABLE") & _number(cell, "WR_CLK_POLARITY") & writers
    return rises == writers and not _number(cell, "RD_CLK_ENABLE")

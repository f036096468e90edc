"""Models the netlist that was simulated as gates between variables: inputs, switches, registers and opaque bits.

A bit that a memory, a latch or an unusual cell gives is opaque: any value, of which is known only what it depends on.
"""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from convdv.design.gated_clocks import gates_of, tie_clock
from convdv.design.yosys_json import Bit, Cell, Driver, Netlist, read_netlist

from .aig import FALSE, TRUE, Aig, inverse, literal_of, node_of
from .cells import BITWISE, WORDWISE, word_of

_DEEPEST_RECURSION = 100_000
_COMBINATIONAL = {*BITWISE, *WORDWISE, "$mux", "$div", "$mod", "$pow", "$shift", "$shiftx", "$eqx", "$nex"}
_MEMORY = "$mem_v2"
_PINS_WITH_A_BIT_FOR_EACH_OUTPUT = ("D", "AD", "SET", "CLR")  # the pins of a register


class UnmodelledError(Exception):
    """The netlist has something about which the model would not be sound."""


class Circuit:
    """Holds the model. Variables go by their nodes, and only what reaches an output is built.

    In a design with one clock, whose gates rest high, a step is a cycle. In any other, registers are opaque too, and
    depend on their clocks as on their data.

    Attributes:
        inputs: The variables of each input port.
        switches: The variables that turn the faults on.
        outputs: The literals that must be the same in the sound design and in a mutant.
        causes: Literals for each variable. If those are the same in two designs at all times, so is the variable.
        steps: The next value of each register, if a step is a cycle.
        readers: The gates that read each node.
    """

    def __init__(self, path: Path, switches: Collection[str]) -> None:
        """Read a netlist in Yosys's JSON, whose inputs of the names in `switches` turn the faults on."""
        netlist = read_netlist(path)
        if netlist.ports_of("inout"):
            raise UnmodelledError("it has an inout port")
        self.aig = Aig()
        self.causes: dict[int, list[int]] = {}
        self.steps: dict[int, int] = {}
        self._drivers: dict[Bit, Driver] = {}
        self._values: dict[Bit, int | None] = {"0": FALSE, "1": TRUE}  # None while one is being built
        self._without_causes: list[tuple[int, Driver]] = []
        memories_have_values = any(str(cell.parameters.get("INIT", "")).strip("x") for cell in netlist.cells.values())
        self.has_initial_values = bool(netlist.initial_values()) or memories_have_values

        self._add_drivers(netlist.cells.values())
        self.inputs = {
            name: [node_of(self._value(bit)) for bit in port.bits] for name, port in netlist.ports_of("input").items()
        }
        self.switches = {self.inputs[name][0] for name in switches}
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _DEEPEST_RECURSION))
        self.outputs = [self._value(bit) for port in netlist.ports_of("output").values() for bit in port.bits]
        self._has_edge = self._edges(netlist)
        while self._without_causes:
            node, driver = self._without_causes.pop()
            self.causes[node] = list(self._causes(node, driver))

        self.readers = defaultdict[int, list[int]](list)
        for node, pair in enumerate(self.aig.nodes):
            for literal in pair or ():
                self.readers[node_of(literal)].append(node)

    def reached_from(self, nodes: Collection[int]) -> set[int]:
        """Return the nodes, and the gates that they reach."""
        reached = set()
        stack = list(nodes)
        while stack:
            node = stack.pop()
            if node not in reached:
                reached.add(node)
                stack += self.readers.get(node, ())
        return reached

    def _add_drivers(self, cells: Iterable[Cell]) -> None:
        for cell in cells:
            if not cell.type.startswith("$") or cell.type == "$tribuf":
                raise UnmodelledError(f"it has a cell of the type {cell.type}")
            for pin, bits in cell.pins("output").items():
                for position, bit in enumerate(bits):
                    if bit in self._drivers:
                        raise UnmodelledError("a net has two drivers")
                    self._drivers[bit] = Driver(cell, pin, position)

    def _value(self, bit: Bit) -> int:
        """Return the literal of a bit of the netlist, with the gates behind it built."""
        if bit in ("x", "z"):
            return self.aig.variable()
        if bit not in self._values:
            self._values[bit] = None
            self._values[bit] = self._driven(self._drivers[bit]) if bit in self._drivers else self.aig.variable()
        value = self._values[bit]
        if value is None:
            raise UnmodelledError("it has a combinational loop")
        return value

    def _driven(self, driver: Driver) -> int:
        """Return the literal for the bit that a cell drives."""
        cell, _, position = driver
        pins = cell.connections
        if cell.type == "$mux":
            select = self._value(pins["S"][0])
            return self.aig.choose(select, self._value(pins["B"][position]), self._value(pins["A"][position]))
        if cell.type in BITWISE:
            a = self._value(_operand_bit(cell, "A", position))
            b = self._value(_operand_bit(cell, "B", position))
            return BITWISE[cell.type](self.aig, a, b)
        if cell.type in WORDWISE:
            left = [self._value(bit) for bit in pins["A"]]
            right = [self._value(bit) for bit in pins.get("B", ())]
            word = word_of(self.aig, cell.type, left, right, _is_signed(cell), len(pins["Y"]))
            self._values.update(zip(pins["Y"], word, strict=True))
            return word[position]
        if cell.type in _COMBINATIONAL or cell.type == _MEMORY:  # these pass values on at once, so can close a loop
            for bit in (*pins.get("A", ()), *pins.get("B", ()), *_read_address(cell, position)):
                self._value(bit)
        variable = self.aig.variable()
        self._without_causes.append((node_of(variable), driver))
        return variable

    def _edges(self, netlist: Netlist) -> dict[Bit, int]:
        """Return, for each clock, a literal for its rising in a step. Return none unless a step is a cycle."""
        stateful = [cell for cell in netlist.cells.values() if cell.type not in _COMBINATIONAL]
        if not all(map(_moves_at_rising_edge, stateful)):
            return {}
        clocks = {bit for cell in stateful for pin in ("CLK", "WR_CLK") for bit in cell.connections.get(pin, ())}
        clock_logic = netlist.cone(clocks, passes=lambda cell: cell.type in _COMBINATIONAL)
        sources = set(self.aig.cone(map(self._value, clocks))) - self.switches
        inputs = [bit for port in netlist.ports_of("input").values() for bit in port.bits]
        when_sound = self.aig.copier(self.aig, lambda node: FALSE if node in self.switches else literal_of(node))
        for main_clock in (bit for bit in inputs if node_of(self._value(bit)) in sources):
            gates = gates_of(main_clock, clock_logic)
            high = tie_clock(netlist, gates, main_clock, "1")
            self._add_drivers(high.cells)
            while_high = [self._value(high.copy_of(clock)) for clock in clocks]
            if all(when_sound(literal) == TRUE for literal in while_high):
                # A mutant that lets a gate fall while the clock is high must not pass for the sound design.
                self.outputs += map(inverse, while_high)
                low = tie_clock(netlist, gates, main_clock, "0")
                self._add_drivers(low.cells)
                return {clock: inverse(self._value(low.copy_of(clock))) for clock in clocks}
        return {}

    def _causes(self, node: int, driver: Driver) -> Iterator[int]:
        """Yield the literals that the bit which a cell drives depends on."""
        cell, output_pin, position = driver
        pins = cell.connections
        if self._has_edge and cell.type == "$dff":
            data = self._value(pins["D"][position])
            self.steps[node] = self.aig.choose(self._has_edge[pins["CLK"][0]], data, literal_of(node))
            yield self.steps[node]
        elif cell.type == _MEMORY and _moves_at_rising_edge(cell):
            yield from map(self._value, _read_address(cell, position))
            for writer in range(len(pins["WR_CLK"])):
                yield from self._causes_in_write_port(cell, writer, position)
        else:
            for pin, bits in cell.pins("input").items():
                is_by_bit = output_pin == "Q" and pin in _PINS_WITH_A_BIT_FOR_EACH_OUTPUT
                yield from map(self._value, [bits[position]] if is_by_bit else bits)

    def _causes_in_write_port(self, memory: Cell, writer: int, position: int) -> Iterator[int]:
        """Yield what one port writes to the column of a bit that is read. Data and address count only while it does."""
        pins = memory.connections
        width = memory.number("WIDTH")
        column = writer * width + position % width
        clock = pins["WR_CLK"][writer]
        enable = self._value(pins["WR_EN"][column])
        if self._has_edge:
            enable = self.aig.both(enable, self._has_edge[clock])
        else:
            yield self._value(clock)
        yield enable
        for bit in (pins["WR_DATA"][column], *_address(memory, "WR_ADDR", writer)):
            yield self.aig.both(enable, self._value(bit))


def _is_signed(cell: Cell) -> bool:
    """Return whether a cell extends its operands by their signs. A shift's distance has no say in that."""
    is_shift = cell.type.endswith(("shl", "shr"))
    return cell.number("A_SIGNED") == 1 and (is_shift or bool(cell.number("B_SIGNED", default=1)))


def _operand_bit(cell: Cell, pin: str, position: int) -> Bit:
    """Return a bit of an operand, which is extended as far as needed."""
    bits = cell.connections.get(pin, [])
    if position < len(bits):
        return bits[position]
    return bits[-1] if bits and _is_signed(cell) else "0"


def _address(memory: Cell, pin: str, port: int) -> list[Bit]:
    bits = memory.number("ABITS")
    return memory.connections[pin][port * bits : (port + 1) * bits]


def _read_address(cell: Cell, position: int) -> list[Bit]:
    """Return the address of the port that gives a bit of a memory's output, if that port reads without a clock."""
    if not cell.connections.get("RD_ADDR"):
        return []
    reader = position // cell.number("WIDTH")
    is_clocked = (cell.number("RD_CLK_ENABLE") >> reader) & 1
    return [] if is_clocked else _address(cell, "RD_ADDR", reader)


def _moves_at_rising_edge(cell: Cell) -> bool:
    """Return whether a cell is a register of the rising edge, or a memory written at it and read at any time."""
    if cell.type != _MEMORY:
        return cell.type == "$dff" and cell.number("CLK_POLARITY") == 1
    all_writers = (1 << cell.number("WR_PORTS")) - 1
    rising_writers = cell.number("WR_CLK_ENABLE") & cell.number("WR_CLK_POLARITY") & all_writers
    return rising_writers == all_writers and not cell.number("RD_CLK_ENABLE")

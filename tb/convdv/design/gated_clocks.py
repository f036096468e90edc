"""Models gated clocks for proofs, in which one step is one cycle of the main clock.

A gated clock must rest high, as `clock || !enable` does. Then it can rise only together with the main clock, and does
so just when it was low while the main clock was low. So two copies of the gates say all about it:

- With the main clock tied to 1, it must be 1. A proof that cannot show this has no model of the design.
- With the main clock tied to 0, it is 1 just in the cycles in which its registers keep their values.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Literal, NamedTuple

import msgspec

from .yosys_json import Bit, Cell, Netlist


class TiedGates(NamedTuple):
    """Holds a copy of the gates, in which the main clock is a constant."""

    cells: list[Cell]
    copies: dict[Bit, Bit]  # the copies of the main clock and of the gates' outputs

    def copy_of(self, clock: Bit) -> Bit:
        """Return what a clock is in the copy. One that does not depend on the main clock is itself."""
        return self.copies.get(clock, clock)


def gates_of(main_clock: Bit, candidates: Mapping[str, Cell]) -> dict[str, Cell]:
    """Return the cells that the main clock reaches, going only through the given combinational cells."""
    readers = defaultdict(list)
    for name, cell in candidates.items():
        for bit in cell.bits("input"):
            readers[bit].append(name)
    gates: dict[str, Cell] = {}
    waiting = [main_clock]
    while waiting:
        for name in readers[waiting.pop()]:
            if name not in gates:
                gates[name] = candidates[name]
                waiting += gates[name].bits("output")
    return gates


def tie_clock(netlist: Netlist, gates: Mapping[str, Cell], main_clock: Bit, level: Literal["0", "1"]) -> TiedGates:
    """Add to a netlist a copy of its clock gates, with a constant in place of the main clock."""
    outputs = [bit for gate in gates.values() for bit in gate.bits("output")]
    tied = TiedGates([], {main_clock: level})
    if outputs:
        tied.copies.update(zip(outputs, netlist.add_wire(len(outputs)), strict=True))
    for gate in gates.values():
        connections = {pin: [tied.copy_of(bit) for bit in bits] for pin, bits in gate.connections.items()}
        tied.cells.append(msgspec.structs.replace(gate, connections=connections))
        netlist.add_cell(tied.cells[-1])
    return tied

"""Turns a design with assertions into a circuit of gates and flip-flops, with an output for each assertion and cover.

No later step can then drop one, as an optimiser may drop a check that it takes for trivial.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from convdv.core.errors import suggest
from convdv.design.gated_clocks import gates_of, tie_clock
from convdv.design.yosys_json import Bit, Cell, Netlist, Signal, initial_value
from convdv.device.proofs import ProtocolProof

from .clocking import place, refuse_clock_as_data, refuse_other_state
from .hdl import Hdl
from .workspace import NotProved, undecided

HITS = "proof_hits"  # the output: which assertions fail, and then which goals are reached


class Checks(NamedTuple):
    """Holds the names of the checks of each kind."""

    asserts: list[str]
    assumes: list[str]
    covers: list[str]


class Instrumented(NamedTuple):
    """Says what the circuit's outputs mean, and which of the design's bits its inputs and registers are."""

    checks: Checks
    goals: list[str]  # the covers, and then an assertion for each condition under which some are checked
    inputs: dict[str, list[Bit]]  # the ports, and then whatever is undriven or unknown
    registers: dict[str, list[Bit]]
    initialised: set[Bit]
    ports: dict[str, list[Bit]]  # the design's own inputs
    nets: dict[str, list[Bit]]  # the design's own names


class _Builder:
    """Adds logic to a netlist. Each method returns the output of what it has added."""

    def __init__(self, netlist: Netlist) -> None:
        self.netlist = netlist

    def gate(self, kind: str, left: Bit, right: Bit) -> Bit:
        """Add one of Yosys's gates: AND, OR, XOR, or ANDNOT and ORNOT, which invert `right`."""
        output = self.netlist.add_wire(1)
        self.netlist.add_cell(Cell(f"$_{kind}_", {"A": [left], "B": [right], "Y": output}))
        return output[0]

    def any(self, bits: Sequence[Bit]) -> Bit:
        result: Bit = "0"
        for bit in bits:
            result = self.gate("OR", result, bit)
        return result

    def choose(self, select: Bit, then: list[Bit], otherwise: list[Bit], output: list[Bit] | None = None) -> list[Bit]:
        output = output or self.netlist.add_wire(len(then))
        connections = {"S": [select], "B": then, "A": otherwise, "Y": output}
        self.netlist.add_cell(Cell("$mux", connections, parameters={"WIDTH": len(then)}))
        return output

    def flip_flop(self, clock: Bit, data: Bit, output: Bit) -> None:
        self.netlist.add_cell(Cell("$_DFF_P_", {"C": [clock], "D": [data], "Q": [output]}))


def instrument(netlist: Netlist, proof: ProtocolProof, hdl: Hdl) -> Instrumented:
    """Change a netlist in place, so that its only output is `HITS`."""
    nets = {name: wire.bits for name, wire in netlist.netnames.items()}
    own_inputs = netlist.ports_of("input")
    statements = {name: cell for name, cell in netlist.cells.items() if cell.type == "$check"}
    checks = _sorted_out({_label(name, cell): _kind(name, cell, hdl) for name, cell in statements.items()}, proof)
    by_label = {_label(name, cell): cell for name, cell in statements.items()}
    used = {label: by_label[label] for labels in checks for label in labels}
    watched = [bit for cell in used.values() for pin in ("A", "EN", "TRG") for bit in cell.connections[pin]]
    netlist.cells = netlist.cone(watched)
    refuse_other_state(netlist.cells)

    clock = _input_bit(netlist, proof.clock)
    reset = _input_bit(netlist, proof.reset)
    netlist.ports = own_inputs | _unknowns_as_inputs(netlist)
    inputs = {name: port.bits for name, port in netlist.ports.items()}
    initial_values = netlist.initial_values()
    netlist.remove_initial_values()
    builder = _Builder(netlist)
    registers = _put_on_one_clock(builder, clock, used, initial_values)
    out_of_reset = builder.gate("XOR", reset, "1" if proof.reset_level else "0")
    goals = _add_hits(builder, checks, used, clock, out_of_reset)
    ports = {name: port.bits for name, port in own_inputs.items()}
    return Instrumented(checks, goals, inputs, registers, set(initial_values), ports, nets)


def _add_hits(builder: _Builder, checks: Checks, cells: Mapping[str, Cell], clock: Bit, out_of_reset: Bit) -> list[str]:
    """Add the output `HITS`, and return the names of its goals."""
    netlist = builder.netlist

    def enable(label: str) -> Bit:
        return cells[label].connections["EN"][0]

    def holds(label: str) -> Bit:
        return builder.gate("AND", enable(label), cells[label].connections["A"][0])

    def fails(label: str) -> Bit:
        return builder.gate("ANDNOT", enable(label), cells[label].connections["A"][0])

    # A trace is void unless it began with a reset, and has kept every assumption.
    (started,) = netlist.add_wire(1, "proof_started", init="0")
    (was_void,) = netlist.add_wire(1, "proof_was_void", init="0")
    began_without_reset = builder.gate("ANDNOT", out_of_reset, started)
    is_void = builder.any([was_void, began_without_reset, *map(fails, checks.assumes)])
    builder.flip_flop(clock, "1", started)
    builder.flip_flop(clock, is_void, was_void)

    # In the first cycle the reset has not yet acted.
    is_ignored = builder.gate("ORNOT", is_void, started)
    reached = [holds(label) for label in checks.covers]
    first_assertion_under = {enable(label): label for label in reversed(checks.asserts)}
    reached += [builder.gate("AND", condition, out_of_reset) for condition in first_assertion_under]
    failed = [fails(label) for label in checks.asserts]
    hits = [builder.gate("ANDNOT", bit, is_ignored) for bit in (*failed, *reached)]
    netlist.ports[HITS] = Signal(hits, "output")
    return [*checks.covers, *first_assertion_under.values()]


def _label(name: str, check: Cell) -> str:
    """Return a check's label. One that has none goes by its place, with Yosys's number to tell instances apart."""
    return f"the check {name} at {place(name, check)}" if name.startswith("$") else name


def _kind(name: str, check: Cell, hdl: Hdl) -> str:
    """Return assert, assume, cover or the like. What a submodule assumes is its parent's duty, and so is proved."""
    kind = str(check.parameters["FLAVOR"])
    label = None if name.startswith("$") else name
    if kind == "assume" and not hdl.is_in_top(label, place(name, check)):
        return "assert"
    return kind


def _sorted_out(kinds: Mapping[str, str], proof: ProtocolProof) -> Checks:
    """Return what is proved, assumed and covered, from the kind of each check and the proof's lists."""

    def of_kind(wanted: str) -> list[str]:
        return sorted(label for label, kind in kinds.items() if kind == wanted)

    asserts = of_kind("assert")
    assumes = of_kind("assume")
    covers = of_kind("cover")
    if others := sorted(kinds.keys() - {*asserts, *assumes, *covers, *proof.skips}):
        raise undecided(f"{others[0]} is a liveness property, which cannot be proved here")
    proved = [label for label in asserts if label not in (*proof.assumes, *proof.skips)]
    lost = [label for label in proof.asserts if label not in proved]
    lost += [label for label in (*proof.assumes, *proof.skips) if label not in kinds or label in covers]
    lost += [label for label in proof.covers if label not in covers]
    if lost:
        listing = ("found", ", ".join(sorted(kinds)) or "none")
        raise NotProved("vacuous", f"these did not reach the solver: {', '.join(lost)}", listing)
    if not proved:
        raise NotProved("vacuous", f"nothing to prove: {proof.top} has no assertion that is not assumed or skipped")
    return Checks(proved, sorted({*assumes, *proof.assumes} - {*proof.skips}), list(proof.covers))


def _input_bit(netlist: Netlist, name: str) -> Bit:
    inputs = netlist.ports_of("input")
    if name not in inputs or len(inputs[name].bits) != 1:
        raise undecided(f"there is no one-bit input '{name}'{suggest(name, inputs)}")
    return inputs[name].bits[0]


def _unknowns_as_inputs(netlist: Netlist) -> dict[str, Signal]:
    """Remove the cells that may give anything, and return ports in their place, so that a trace has their values."""
    names = [name for name, cell in netlist.cells.items() if cell.type == "$anyseq"]
    words = [netlist.cells.pop(name).connections["Y"] for name in names]
    return {f"proof_unknown{index}": Signal(bits, "input") for index, bits in enumerate(words)}


def _put_on_one_clock(
    builder: _Builder, clock: Bit, checks: Mapping[str, Cell], initial_values: dict[Bit, str]
) -> dict[str, list[Bit]]:
    """Put every register and check on the main clock, and return the design's bits for the name of each register."""
    cells = {**builder.netlist.cells, **checks}
    is_stopped = _stopped_clocks(builder.netlist, cells, clock)
    registers: dict[str, list[Bit]] = {}
    for name, cell in cells.items():
        pin = "CLK" if cell.is_register else "TRG"
        own_clocks = cell.connections.get(pin)
        if not own_clocks:
            continue
        if len(own_clocks) > 1 or own_clocks[0] not in is_stopped or not cell.number(f"{pin}_POLARITY"):
            cause = "is not on the clock's rising edge, nor behind a gate of the form `clock || !enable`"
            raise undecided(f"{place(name, cell)} {cause}")
        stopped = is_stopped[own_clocks[0]]
        if cell.is_register:
            wire = f"proof_state{len(registers)}"
            registers[wire] = cell.connections["Q"]
            _make_ungated(builder, cell, clock, stopped, wire, initial_value(registers[wire], initial_values))
        elif stopped != "0":
            cell.connections["EN"] = [builder.gate("ANDNOT", cell.connections["EN"][0], stopped)]
    return registers


def _stopped_clocks(netlist: Netlist, cells: Mapping[str, Cell], clock: Bit) -> dict[Bit, Bit]:
    """Return, for the main clock and each gated one, a bit that says that it has no edge in this cycle.

    Only ORs of two bits are taken for gates. Those rest high, and cannot glitch while the clock is high.
    """
    ors = {name: cell for name, cell in cells.items() if cell.type in ("$or", "$logic_or")}
    gates = gates_of(clock, {name: cell for name, cell in ors.items() if len(cell.bits("input")) == 2})
    clocks = {clock, *(gate.connections["Y"][0] for gate in gates.values())}
    if any(clocks.issuperset(gate.bits("input")) for gate in gates.values()):
        raise undecided("a gate joins two clocks")
    refuse_clock_as_data({name: cell for name, cell in cells.items() if name not in gates}, clocks)
    while_low = tie_clock(netlist, gates, clock, "0")
    return {net: while_low.copy_of(net) for net in clocks}


def _make_ungated(builder: _Builder, register: Cell, clock: Bit, stopped: Bit, wire: str, initial: str) -> None:
    """Make a register a `$dff` on the main clock, whose state is the wire of that name.

    An asynchronous reset shows at once, and is stored even while the register's clock is stopped.
    """
    pins = register.connections
    reset_pin = next((pin for pin in ("ARST", "ALOAD") if pin in pins), None)
    state = builder.netlist.add_wire(len(pins["Q"])) if reset_pin else pins["Q"]
    builder.netlist.netnames[wire] = Signal(state, attributes={"init": initial})
    next_state = pins["D"] if stopped == "0" else builder.choose(stopped, state, pins["D"])
    if reset_pin:
        reset_value: list[Bit] = pins.get("AD") or list(reversed(str(register.parameters["ARST_VALUE"])))
        is_active = builder.gate("XOR", pins[reset_pin][0], "0" if register.number(f"{reset_pin}_POLARITY") else "1")
        next_state = builder.choose(is_active, reset_value, next_state)
        builder.choose(is_active, reset_value, state, output=pins["Q"])
    register.type = "$dff"
    register.parameters = {"WIDTH": len(state), "CLK_POLARITY": 1}
    register.connections = {"CLK": [clock], "D": next_state, "Q": state}
    register.port_directions = {}

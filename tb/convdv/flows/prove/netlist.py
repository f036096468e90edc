"""Turns a design with assertions into a plain circuit, with an output bit for each assertion and cover.

No later step can then drop one, as an optimiser may drop a check that it takes for trivial.
"""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from convdv.core.errors import suggest
from convdv.device.proofs import ProtocolProof

from .clocking import Bit, Cell, cone, is_register, place, refuse_clock_as_data, refuse_other_state
from .hdl import Hdl
from .workspace import NotProved

HITS = "proof_hits"  # the output: which assertions fail, and then which goals are reached


class Checks(NamedTuple):
    """The names of the checks of each kind."""

    asserts: list[str]
    assumes: list[str]
    covers: list[str]


class Instrumented(NamedTuple):
    """What the circuit's outputs mean, and which of the design's bits its inputs and registers are."""

    checks: Checks
    goals: list[str]  # the covers, and then an assertion for each condition under which some are checked
    inputs: dict[str, list[Bit]]  # the ports, and then whatever is undriven or unknown
    registers: dict[str, list[Bit]]
    initialised: set[Bit]
    ports: dict[str, Any]  # the design's own inputs
    nets: dict[str, Any]  # the design's own names


class _Circuit:
    """A module in Yosys's JSON."""

    def __init__(self, module: dict[str, Any]) -> None:
        self.module, self.cells = module, module["cells"]
        nets = [bit for net in module["netnames"].values() for bit in net["bits"] if isinstance(bit, int)]
        self._numbers = count(max(nets, default=1) + 1)

    def net(self, name: str | None = None, **attributes: str) -> Bit:
        return self.word(1, name, **attributes)[0]

    def add(self, kind: str, **pins: Bit) -> None:
        connections = {pin: [bit] for pin, bit in pins.items()}
        self.cells[f"$proof_cell{next(self._numbers)}"] = {"type": f"$_{kind}_", "connections": connections}

    def gate(self, kind: str, a: Bit, b: Bit) -> Bit:
        self.add(kind, A=a, B=b, Y=(result := self.net()))
        return result

    def word(self, width: int, name: str | None = None, **attributes: str) -> list[Bit]:
        bits: list[Bit] = [next(self._numbers) for _ in range(width)]
        self.module["netnames"][name or f"$proof_net{bits[0]}"] = {"bits": bits, "attributes": attributes}
        return bits

    def choose(self, select: Bit, then: list[Bit], otherwise: list[Bit], result: list[Bit] | None = None) -> list[Bit]:
        result = result or self.word(len(then))
        connections = {"S": [select], "B": then, "A": otherwise, "Y": result}
        cell = {"type": "$mux", "parameters": {"WIDTH": len(then)}, "connections": connections}
        self.cells[f"$proof_cell{next(self._numbers)}"] = cell
        return result

    def any(self, bits: Sequence[Bit]) -> Bit:
        result: Bit = "0"
        for bit in bits:
            result = self.gate("OR", result, bit)
        return result

    def input(self, name: str) -> Bit:
        inputs = {key: it["bits"] for key, it in self.module["ports"].items() if it["direction"] == "input"}
        if len(inputs.get(name, ())) != 1:
            raise NotProved("undecided", f"undecided: there is no one-bit input '{name}'{suggest(name, inputs)}")
        bit: Bit = inputs[name][0]
        return bit


def instrument(module: dict[str, Any], proof: ProtocolProof, hdl: Hdl) -> Instrumented:
    """Change the module in place."""
    nets = dict(module["netnames"])
    ports = {name: port for name, port in module["ports"].items() if port["direction"] == "input"}
    statements = {name: cell for name, cell in module["cells"].items() if cell["type"] == "$check"}
    found = {_label(name, cell): cell for name, cell in statements.items()}
    checks = _sorted_out({_label(name, cell): _kind(name, cell, hdl) for name, cell in statements.items()}, proof)
    used = {name: found[name] for names in checks for name in names}
    read = [bit for cell in used.values() for pin in ("A", "EN", "TRG") for bit in cell["connections"][pin]]
    module["cells"] = cone(module["cells"], read)
    refuse_other_state(module["cells"])

    circuit = _Circuit(module)
    clock, reset = circuit.input(proof.clock), circuit.input(proof.reset)
    module["ports"] = ports | _unknowns_as_inputs(circuit)
    inputs = {name: port["bits"] for name, port in module["ports"].items()}
    initial = _take_initial_values(module)
    registers = _on_one_clock(circuit, clock, used, initial)

    def when(name: str, kind: str) -> Bit:
        return circuit.gate(kind, found[name]["connections"]["EN"][0], found[name]["connections"]["A"][0])

    # A trace counts as long as it began with a reset, and has kept every assumption.
    started, was_void = circuit.net("proof_started", init="0"), circuit.net("proof_was_void", init="0")
    out_of_reset = circuit.gate("XOR", reset, str(int(bool(proof.reset_level))))
    no_reset = circuit.gate("ANDNOT", out_of_reset, started)
    void = circuit.any([was_void, no_reset, *(when(name, "ANDNOT") for name in checks.assumes)])
    circuit.add("DFF_P", C=clock, D="1", Q=started)
    circuit.add("DFF_P", C=clock, D=void, Q=was_void)

    # In the first cycle the reset has not yet acted.
    idle = circuit.gate("ORNOT", void, started)
    reached = [when(name, "AND") for name in checks.covers]
    conditions = {found[name]["connections"]["EN"][0]: name for name in reversed(checks.asserts)}
    reached += [circuit.gate("AND", condition, out_of_reset) for condition in conditions]
    failed = [when(name, "ANDNOT") for name in checks.asserts]
    hits = [circuit.gate("ANDNOT", bit, idle) for bit in (*failed, *reached)]
    module["ports"][HITS] = {"direction": "output", "bits": hits}
    return Instrumented(checks, [*checks.covers, *conditions.values()], inputs, registers, set(initial), ports, nets)


def _label(name: str, check: Cell) -> str:
    """One that has none goes by its place, with Yosys's number to tell instances apart."""
    return f"the check {name} at {place(name, check)}" if name.startswith("$") else name


def _kind(name: str, check: Cell, hdl: Hdl) -> str:
    """What a submodule assumes is its parent's duty, and so is proved."""
    kind: str = check["parameters"]["FLAVOR"]
    if kind == "assume" and not hdl.is_in_top(None if name.startswith("$") else name, place(name, check)):
        return "assert"
    return kind


def _sorted_out(flavours: dict[str, str], proof: ProtocolProof) -> Checks:
    asserts, assumes, covers = (
        sorted(name for name, flavour in flavours.items() if flavour == kind) for kind in ("assert", "assume", "cover")
    )
    if others := sorted(flavours.keys() - {*asserts, *assumes, *covers, *proof.skips}):
        raise NotProved("undecided", f"undecided: {others[0]} is a liveness property, which cannot be proved here")
    proved = [name for name in asserts if name not in (*proof.assumes, *proof.skips)]
    lost = [name for name in proof.asserts if name not in proved]
    lost += [name for name in (*proof.assumes, *proof.skips) if name not in flavours or name in covers]
    lost += [name for name in proof.covers if name not in covers]
    if lost:
        listing = ("found", ", ".join(sorted(flavours)) or "none")
        raise NotProved("vacuous", f"these did not reach the solver: {', '.join(lost)}", listing)
    if not proved:
        raise NotProved("vacuous", f"nothing to prove: {proof.top} has no assertion that is not assumed or skipped")
    return Checks(proved, sorted({*assumes, *proof.assumes} - {*proof.skips}), list(proof.covers))


def _unknowns_as_inputs(circuit: _Circuit) -> dict[str, Any]:
    """Return ports in place of the cells that may give anything, so that a trace has their values."""
    names = [name for name, cell in circuit.cells.items() if cell["type"] == "$anyseq"]
    words = [circuit.cells.pop(name)["connections"]["Y"] for name in names]
    return {f"proof_unknown{index}": {"direction": "input", "bits": bits} for index, bits in enumerate(words)}


def _take_initial_values(module: dict[str, Any]) -> dict[Bit, str]:
    values = {}
    for net in module["netnames"].values():
        for bit, value in zip(net["bits"], reversed(net["attributes"].pop("init", "")), strict=False):
            if value in "01":
                values[bit] = value
    return values


def _on_one_clock(
    circuit: _Circuit, clock: Bit, checks: dict[str, Cell], initial: dict[Bit, str]
) -> dict[str, list[Bit]]:
    """Make every register a plain flip-flop, and return the design's bits for the name of each.

    What is clocked by `clock || rest` acts at the clock's rising edge unless `rest`.
    """
    cells = circuit.cells | checks
    rests: dict[Bit, Bit] = {clock: "0"}
    gates = [cell["connections"] for cell in cells.values() if cell["type"] in ("$or", "$logic_or")]
    while new := dict(_gated(circuit, gates, rests)):
        rests |= new
    if any(pins["A"][0] in rests and pins["B"][0] in rests for pins in gates):
        raise NotProved("undecided", "undecided: a gate joins two clocks")
    is_gate = {name: cell["connections"].get("Y", [""])[0] in rests for name, cell in cells.items()}
    refuse_clock_as_data({name: cell for name, cell in cells.items() if not is_gate[name]}, rests)
    registers: dict[str, list[Bit]] = {}
    for name, cell in cells.items():
        pins, pin = cell["connections"], "CLK" if is_register(cell) else "TRG"
        if not pins.get(pin):
            continue
        if len(pins[pin]) > 1 or pins[pin][0] not in rests or not int(cell["parameters"][f"{pin}_POLARITY"], 2):
            cause = "is not on the clock's rising edge, nor behind a gate of the form `clock || !enable`"
            raise NotProved("undecided", f"undecided: {place(name, cell)} {cause}")
        rest = rests[pins[pin][0]]
        if pin == "CLK":
            wire = f"proof_state{len(registers)}"
            registers[wire] = pins["Q"]
            value = "".join(initial.get(bit, "x") for bit in reversed(pins["Q"]))
            _make_plain(circuit, cell, clock, rest, wire, value)
        elif rest != "0":
            pins["EN"] = [circuit.gate("ANDNOT", pins["EN"][0], rest)]
    return registers


def _make_plain(circuit: _Circuit, cell: Cell, clock: Bit, rest: Bit, wire: str, initial: str) -> None:
    """An asynchronous reset shows at once, and is stored even while the register's clock is stopped."""
    pins, parameters = cell["connections"], cell["parameters"]
    reset = next((pin for pin in ("ARST", "ALOAD") if pin in pins), None)
    stored = circuit.word(len(pins["Q"])) if reset else pins["Q"]
    circuit.module["netnames"][wire] = {"bits": stored, "attributes": {"init": initial}}
    following = pins["D"] if rest == "0" else circuit.choose(rest, stored, pins["D"])
    if reset:
        value = pins.get("AD") or list(reversed(parameters["ARST_VALUE"]))
        is_active = circuit.gate("XOR", pins[reset][0], "0" if int(parameters[f"{reset}_POLARITY"], 2) else "1")
        following = circuit.choose(is_active, value, following)
        circuit.choose(is_active, value, stored, pins["Q"])
    cell["type"] = "$dff"
    cell["parameters"] = {"WIDTH": len(stored), "CLK_POLARITY": 1}
    cell["connections"] = {"CLK": [clock], "D": following, "Q": stored}
    del cell["port_directions"]


def _gated(circuit: _Circuit, gates: Sequence[Cell], rests: dict[Bit, Bit]) -> Iterator[tuple[Bit, Bit]]:
    for pins in gates:
        for source, other in (("A", "B"), ("B", "A")):
            if len(pins["A"]) == len(pins["B"]) == 1 and pins[source][0] in rests and pins["Y"][0] not in rests:
                yield pins["Y"][0], circuit.gate("OR", rests[pins[source][0]], pins[other][0])

"""Turns a design with assertions into a plain circuit, with an output bit for each assertion and cover.

No later step can then drop one, as an optimiser may drop a check that it takes for trivial.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from ..core.errors import suggest
from ..core.proofs import ProtocolProof
from .workspace import NotProved

Bit = int | str  # a net's number, or "0" or "1"
Cell = dict[str, Any]
HITS = "proof_hits"  # the output: which assertions fail, and then which covers are reached
_ANY_CHECK = "any assertion"


class Checks(NamedTuple):
    """Names. Those of `asserts` and `covers` are in the order of their output bits."""

    asserts: list[str]
    assumes: list[str]
    covers: list[str]


class _Circuit:
    """A module in Yosys's JSON."""

    def __init__(self, module: dict[str, Any]) -> None:
        self.module, self.cells = module, module["cells"]
        nets = [bit for net in module["netnames"].values() for bit in net["bits"] if isinstance(bit, int)]
        self._numbers = count(max(nets, default=1) + 1)

    def net(self, name: str | None = None, **attributes: str) -> Bit:
        bit = next(self._numbers)
        self.module["netnames"][name or f"$proof_net{bit}"] = {"bits": [bit], "attributes": attributes}
        return bit

    def add(self, kind: str, **pins: Bit) -> None:
        connections = {pin: [bit] for pin, bit in pins.items()}
        self.cells[f"$proof_cell{next(self._numbers)}"] = {"type": f"$_{kind}_", "connections": connections}

    def gate(self, kind: str, a: Bit, b: Bit) -> Bit:
        self.add(kind, A=a, B=b, Y=(result := self.net()))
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


def instrument(module: dict[str, Any], proof: ProtocolProof) -> Checks:
    """Changes the module in place."""
    circuit = _Circuit(module)
    clock, reset = circuit.input(proof.clock), circuit.input(proof.reset)
    _ungate(circuit, clock)
    names = [name for name, cell in circuit.cells.items() if cell["type"] == "$check"]
    found = {_label(name, circuit.cells[name]): circuit.cells.pop(name) for name in names}
    checks = _sorted_out({name: cell["parameters"]["FLAVOR"] for name, cell in found.items()}, proof)

    def when(name: str, kind: str) -> Bit:
        return circuit.gate(kind, found[name]["connections"]["EN"][0], found[name]["connections"]["A"][0])

    # A trace counts as long as it began with a reset, and has kept every assumption.
    started, was_void = circuit.net("proof_started", init="0"), circuit.net("proof_was_void", init="0")
    no_reset = circuit.gate("ANDNOT", circuit.gate("XOR", reset, str(int(bool(proof.reset_level)))), started)
    void = circuit.any([was_void, no_reset, *(when(name, "ANDNOT") for name in checks.assumes)])
    circuit.add("DFF_P", C=clock, D="1", Q=started)
    circuit.add("DFF_P", C=clock, D=void, Q=was_void)

    # In the first cycle the reset has not yet acted.
    idle = circuit.gate("ORNOT", void, started)
    reached = [when(name, "AND") for name in checks.covers]
    reached.append(circuit.any([found[name]["connections"]["EN"][0] for name in checks.asserts]))
    module["ports"] = {name: port for name, port in module["ports"].items() if port["direction"] == "input"}
    hits = [circuit.gate("ANDNOT", bit, idle) for bit in (*(when(it, "ANDNOT") for it in checks.asserts), *reached)]
    module["ports"][HITS] = {"direction": "output", "bits": hits}
    return checks._replace(covers=[*checks.covers, _ANY_CHECK])


def _label(name: str, check: Cell) -> str:
    """One that has none goes by its place, with Yosys's number to tell instances apart."""
    return f"the check {name} at {_place(name, check)}" if name.startswith("$") else name


def _place(name: str, cell: Cell) -> str:
    """Without the file's folder, which Yosys gives from a temporary one."""
    return found[0] if (found := re.search(r"[^/]+?:\d+", cell["attributes"].get("src", ""))) else name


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


def _ungate(circuit: _Circuit, clock: Bit) -> None:
    """Puts all on one clock. What is clocked by `clock || rest` acts at the clock's rising edge unless `rest`."""
    rests: dict[Bit, Bit] = {clock: "0"}
    gates = [cell["connections"] for cell in circuit.cells.values() if cell["type"] in ("$or", "$logic_or")]
    while new := dict(_gated(circuit, gates, rests)):
        rests |= new
    for name, cell in list(circuit.cells.items()):
        pins, pin = cell["connections"], {"$dff": "CLK", "$check": "TRG"}.get(cell["type"])
        if not (pin and pins[pin]):
            continue
        if len(pins[pin]) > 1 or pins[pin][0] not in rests or not int(cell["parameters"][f"{pin}_POLARITY"], 2):
            where = _place(name, cell)
            cause = "is not on the clock's rising edge, nor behind a gate of the form `clock || !enable`"
            raise NotProved("undecided", f"undecided: {where} {cause}")
        rest = rests[pins[pin][0]]
        if pin == "TRG":
            pins["EN"] = [circuit.gate("ANDNOT", pins["EN"][0], rest)]
        elif rest != "0":
            cell["type"], pins["CLK"], pins["EN"] = "$dffe", [clock], [rest]
            cell["parameters"]["EN_POLARITY"] = "0"


def _gated(circuit: _Circuit, gates: Sequence[Cell], rests: dict[Bit, Bit]) -> Iterator[tuple[Bit, Bit]]:
    for pins in gates:
        for source, other in (("A", "B"), ("B", "A")):
            if len(pins["A"]) == len(pins["B"]) == 1 and pins[source][0] in rests and pins["Y"][0] not in rests:
                yield pins["Y"][0], circuit.gate("OR", rests[pins[source][0]], pins[other][0])

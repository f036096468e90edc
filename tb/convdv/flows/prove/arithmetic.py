"""Proves a claim about a module's ports for all inputs."""

import re
from collections.abc import Sequence

from convdv.design.yosys_json import Netlist, read_netlist
from convdv.device.proofs import ArithmeticProof

from .clocking import refuse_clock_as_data, refuse_other_state
from .hdl import Hdl
from .samples import RANDOM_SAMPLES, Edge, Sample, Sampler
from .simulation import SIMULATION_CHECK, disagreement
from .smt import satisfy, unrolled
from .sources import TOP, Sources, reading
from .workspace import NotProved, Workspace, undecided, vacuous

_MULTIPLIER = re.compile(r"(\(_ BitVec (\d+)\)) \(bvmul ")


def prove_arithmetic(proof: ArithmeticProof, sources: Sources, space: Workspace) -> dict[str, int]:
    """Return what was proved, in numbers, or raise `NotProved`."""
    space.yosys(
        *reading(proof, sources, space),
        *("chformal -remove", "delete t:$print", "opt_clean", "write_json design.json"),
        *("async2sync", "dffunmap", "opt_clean", "write_smt2 design.smt2"),
    )
    hdl = Hdl(proof, space)
    hdl.refuse_what_yosys_misreads()
    netlist = read_netlist(space.folder / "design.json", TOP)
    sampler = Sampler(proof, hdl, netlist, _clock_edge(proof, netlist), space)
    claim = _Claim(proof, sources.spec.read_text() if sources.spec else "", sampler, space)

    claim.prove()
    witnesses = claim.reach_covers()
    claim.refuse_if_given()
    metrics = {"cases": len(proof.cases) + 1, "covers": len(proof.covers)}
    if SIMULATION_CHECK in space.waived:
        return metrics
    # A cover may also need a certain state or unknown bit, which the simulator is not given.
    has_hidden_inputs = any(cell.is_register or cell.type == "$anyseq" for cell in netlist.cells.values())
    claim.confirm_in_simulation(witnesses, check_covers=not has_hidden_inputs)
    return metrics | {"random_inputs": RANDOM_SAMPLES}


class _Claim:
    """Holds a proof's design and terms as SMT-LIB. Each public method is a step, which may raise `NotProved`."""

    def __init__(self, proof: ArithmeticProof, spec: str, sampler: Sampler, space: Workspace) -> None:
        self._proof = proof
        self._sampler = sampler
        self._space = space
        self._covers = proof.covers or {"given": "true"}
        self._violation = [proof.given, f"(not {proof.claim})"]

        design = unrolled((space.folder / "design.smt2").read_text(), proof.cycles)
        self._inputs = design.inputs
        body = _MULTIPLIER.sub(r"\1 (product\2 ", design.text) + f"\n{spec}"
        terms = [body, proof.claim, proof.given, proof.expected or "", *proof.cases, *proof.covers.values()]
        widths = list(dict.fromkeys(re.findall(r"\(product(\d+)\s", " ".join(terms))))
        self._exact_design = _real_products(widths) + body
        self._opaque_design = _opaque_products(widths) + body
        self._ports_alone = _real_products(widths) + sampler.declarations() + spec

        without_comments = re.sub(r";.*", "", f"{proof.claim}\n{spec}")
        named = set(re.findall(r"[^\s()|]+", without_comments))
        if not any(port.strip("|") in named for port in design.outputs):
            raise NotProved("vacuous", f"nothing to prove: the claim names no output of {proof.top}")
        # The terms that a counterexample shows. Of a pipeline's many, it shows only those that the proof names.
        self._shown = {}
        for port in (*design.inputs, *design.outputs):
            name = port.strip("|")
            if not proof.cycles or name in named or name in proof.given:
                self._shown[name] = port
        if proof.expected:
            self._shown["expected"] = proof.expected

    def prove(self) -> None:
        """Show that no input violates the claim."""
        proof = self._proof
        remaining_case = f"(not (or false false {' '.join(proof.cases)}))"
        cases = [*proof.cases, remaining_case]
        # What holds for any function holds for the product. A counterexample counts only with the real one.
        if proof.opaque_products and satisfy(self._space, self._opaque_design, self._violation, cases) is None:
            return
        wanted = [*self._inputs, *self._shown.values()]
        values = satisfy(self._space, self._exact_design, self._violation, cases, wanted)
        if values is None:
            return
        details = list(zip(self._shown, values[len(self._inputs) :], strict=True))
        if SIMULATION_CHECK not in self._space.waived:
            details.append(("checked", self._simulated_verdict(self._sample(values))))
        raise NotProved("counterexample", f"the claim of {proof.name} is false", *details)

    def reach_covers(self) -> list[Sample]:
        """Return an input that reaches each cover."""
        witnesses = []
        for name, cover in self._covers.items():
            values = satisfy(self._space, self._exact_design, [self._proof.given], [cover], self._inputs)
            if values is None:
                raise vacuous(f"no input reaches the cover {name}")
            witnesses.append(self._sample(values))
        return witnesses

    def refuse_if_given(self) -> None:
        """Show that some other design would violate the claim."""
        if satisfy(self._space, self._ports_alone, self._violation, ["true"]) is None:
            raise vacuous(f"wherever `given` holds, so does the claim, whatever {self._proof.top} does")

    def confirm_in_simulation(self, witnesses: Sequence[Sample], check_covers: bool) -> None:
        """Show that Verilator's outputs keep the claim, for the covers' inputs and for random ones."""
        samples = self._sampler.completed([*witnesses, *self._sampler.varied(witnesses)])
        values = self._met_by_any(self._violation, samples)
        if values is not None:
            ports = ", ".join(f"{name} = {value}" for name, value in zip(self._shown, values, strict=True))
            raise disagreement(f"the claim is false for {ports}")
        if check_covers:
            for (name, cover), sample in zip(self._covers.items(), samples, strict=False):
                if self._met_by_any([self._proof.given, cover], [sample]) is None:
                    raise disagreement(f"the input for the cover {name} does not reach it")

    def _simulated_verdict(self, counterexample: Sample) -> str:
        try:
            values = self._met_by_any(self._violation, self._sampler.completed([counterexample]))
        except NotProved as error:
            return f"not in Verilator; {error}"
        if values is None:
            return "it is true in Verilator, so it may need an unknown bit"
        return "it is false in Verilator too"

    def _met_by_any(self, conditions: Sequence[str], samples: Sequence[Sample]) -> list[str] | None:
        """Return the values of the shown terms for a sample that meets all the conditions, or None."""
        goals = [self._sampler.as_term(sample) for sample in samples]
        return satisfy(self._space, self._ports_alone, conditions, goals, list(self._shown.values()))

    def _sample(self, values: Sequence[str]) -> Sample:
        """Return the inputs, from values that start with theirs."""
        return {term: int(value, 16) for term, value in zip(self._inputs, values, strict=False)}


def _real_products(widths: Sequence[str]) -> str:
    definition = "(define-fun product{0} ((a (_ BitVec {0})) (b (_ BitVec {0}))) (_ BitVec {0}) (bvmul a b))\n"
    return "".join(map(definition.format, widths))


def _opaque_products(widths: Sequence[str]) -> str:
    declaration = "(declare-fun product{0} ((_ BitVec {0}) (_ BitVec {0})) (_ BitVec {0}))\n"
    return "".join(map(declaration.format, widths))


def _clock_edge(proof: ArithmeticProof, netlist: Netlist) -> Edge | None:
    """Return the edge at which the registers move. SMT-LIB steps all of them, which suits only one ungated clock."""
    if netlist.ports_of("inout"):
        raise undecided(f"{proof.top} has an inout port")
    inputs = {bit for port in netlist.ports_of("input").values() for bit in port.bits}
    cells = netlist.cone(bit for port in netlist.ports.values() for bit in port.bits)
    refuse_other_state(cells)
    registers = [cell for cell in cells.values() if cell.is_register]
    edges = {Edge(cell.connections["CLK"][0], cell.number("CLK_POLARITY")) for cell in registers}
    if len(edges) > 1 or any(edge.clock not in inputs for edge in edges):
        raise undecided(f"the registers of {proof.top} do not share one ungated clock")
    refuse_clock_as_data(cells, [edge.clock for edge in edges])
    return next(iter(edges), None)

"""Proves a claim about a module's ports for all inputs."""

import json
import re
from typing import Any

from convdv.device.proofs import ArithmeticProof

from .clocking import Bit, cone, is_register, refuse_clock_as_data, refuse_other_state
from .hdl import Hdl
from .samples import RANDOM_SAMPLES, Sample, Sampler
from .simulation import CHECK, disagreement
from .smt import satisfy, unrolled
from .sources import Sources, reading
from .workspace import NotProved, Workspace

_MULTIPLIER = re.compile(r"(\(_ BitVec (\d+)\)) \(bvmul ")


def prove_arithmetic(proof: ArithmeticProof, sources: Sources, space: Workspace) -> dict[str, int]:
    """Return what was proved, in numbers, or raise `NotProved`."""
    written = ("write_json design.json", "async2sync", "dffunmap", "opt_clean", "write_smt2 design.smt2")
    space.yosys(*reading(proof, sources, space), "chformal -remove", "delete t:$print", "opt_clean", *written)
    hdl = Hdl(proof, space)
    hdl.refuse_what_yosys_misreads()
    module = json.loads((space.folder / "design.json").read_text())["modules"]["top"]
    sampler = Sampler(proof, hdl, module["ports"], _clock(proof, module))
    design = unrolled((space.folder / "design.smt2").read_text(), proof.cycles)
    spec = sources.spec.read_text() if sources.spec else ""
    body = _MULTIPLIER.sub(r"\1 (product\2 ", design.text) + f"\n{spec}"
    terms = " ".join([body, proof.claim, proof.given, proof.expected or "", *proof.cases, *proof.covers.values()])
    exact, opaque = (_products(terms, is_opaque) + body for is_opaque in (False, True))
    words = set(re.findall(r"[^\s()|]+", re.sub(r";.*", "", f"{proof.claim}\n{spec}")))
    if not any(port.strip("|") in words for port in design.outputs):
        raise NotProved("vacuous", f"nothing to prove: the claim names no output of {proof.top}")

    shown = {port.strip("|"): port for port in (*design.inputs, *design.outputs)}
    shown = {name: port for name, port in shown.items() if name in words or name in proof.given or not proof.cycles}
    shown |= {"expected": proof.expected} if proof.expected else {}
    facts = [proof.given, f"(not {proof.claim})"]
    cases = [*proof.cases, f"(not (or false false {' '.join(proof.cases)}))"]
    # What holds for any function holds for the product. A counterexample counts only with the real one.
    is_proved = proof.opaque_products and satisfy(space, opaque, facts, cases) is None
    ports_alone = _products(terms, False) + sampler.declarations() + spec

    def inputs_of(values: list[str]) -> Sample:
        return {term: int(value, 16) for term, value in zip(design.inputs, values, strict=False)}

    def is_possible(conditions: list[str], samples: list[Sample]) -> list[str] | None:
        goals = [sampler.as_term(sample) for sample in samples]
        return satisfy(space, ports_alone, conditions, goals, list(shown.values()))

    wanted = [*design.inputs, *shown.values()]
    if not is_proved and (values := satisfy(space, exact, facts, cases, wanted)) is not None:
        details = list(zip(shown, values[len(design.inputs) :], strict=True))
        if CHECK not in space.waived:
            try:
                is_false = is_possible(facts, sampler.completed([inputs_of(values)], space)) is not None
                outcome = "false in Verilator too" if is_false else "true in Verilator, so it may need an unknown bit"
                details.append(("checked", f"it is {outcome}"))
            except NotProved as error:
                details.append(("checked", f"not in Verilator; {error}"))
        raise NotProved("counterexample", f"the claim of {proof.name} is false", *details)

    covers, witnesses = proof.covers or {"given": "true"}, []
    for name, cover in covers.items():
        if (values := satisfy(space, exact, [proof.given], [cover], design.inputs)) is None:
            raise NotProved("vacuous", f"vacuous: no input reaches the cover {name}")
        witnesses.append(inputs_of(values))
    if satisfy(space, ports_alone, facts, ["true"]) is None:
        raise NotProved("vacuous", f"vacuous: wherever `given` holds, so does the claim, whatever {proof.top} does")
    metrics = {"cases": len(proof.cases) + 1, "covers": len(proof.covers)}
    if CHECK in space.waived:
        return metrics

    samples = sampler.completed([*witnesses, *sampler.varied(witnesses)], space)
    if (values := is_possible(facts, samples)) is not None:
        ports = ", ".join(f"{name} = {value}" for name, value in zip(shown, values, strict=True))
        raise disagreement(f"the claim is false for {ports}")
    # A cover may also need a certain state or unknown bit, which the simulator is not given.
    if not any(is_register(cell) or cell["type"] == "$anyseq" for cell in module["cells"].values()):
        for (name, cover), sample in zip(covers.items(), samples, strict=False):
            if is_possible([proof.given, cover], [sample]) is None:
                raise disagreement(f"the input for the cover {name} does not reach it")
    return metrics | {"random_inputs": RANDOM_SAMPLES}


def _products(text: str, is_opaque: bool) -> str:
    sorts = {bits: f"(_ BitVec {bits})" for bits in re.findall(r"\(product(\d+)\s", text)}
    if is_opaque:
        return "".join(f"(declare-fun product{bits} ({sort} {sort}) {sort})\n" for bits, sort in sorts.items())
    return "".join(
        f"(define-fun product{bits} ((a {sort}) (b {sort})) {sort} (bvmul a b))\n" for bits, sort in sorts.items()
    )


def _clock(proof: ArithmeticProof, module: dict[str, Any]) -> tuple[Bit, int] | None:
    """Return the clock and its level after the edge. SMT-LIB steps every register, which suits only one plain clock."""
    ports = module["ports"].values()
    if any(port["direction"] == "inout" for port in ports):
        raise NotProved("undecided", f"undecided: {proof.top} has an inout port")
    inputs = {bit for port in ports if port["direction"] == "input" for bit in port["bits"]}
    cells = cone(module["cells"], [bit for port in ports for bit in port["bits"]])
    refuse_other_state(cells)
    flops = [cell for cell in cells.values() if is_register(cell)]
    edges = {(cell["connections"]["CLK"][0], int(cell["parameters"]["CLK_POLARITY"], 2)) for cell in flops}
    if len(edges) > 1 or any(clock not in inputs for clock, _ in edges):
        raise NotProved("undecided", f"undecided: the registers of {proof.top} do not share one ungated clock")
    refuse_clock_as_data(cells, [clock for clock, _ in edges])
    return next(iter(edges), None)

"""Proves a claim about a module's ports for all inputs."""

import json
import re

from ..core.proofs import ArithmeticProof
from .smt import satisfy, unrolled
from .sources import Sources, reading
from .workspace import NotProved, Workspace

_MULTIPLIER = re.compile(r"(\(_ BitVec (\d+)\)) \(bvmul ")


def prove_arithmetic(proof: ArithmeticProof, sources: Sources, space: Workspace) -> dict[str, int]:
    """What was proved, in numbers. Raises `NotProved`."""
    written = ("write_json design.json", "write_smt2 design.smt2")
    space.yosys(*reading(proof, sources, space), "chformal -remove", "delete t:$print", "opt_clean", *written)
    _check_clocks(proof, space)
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
    if not is_proved and (values := satisfy(space, exact, facts, cases, list(shown.values()))) is not None:
        raise NotProved("counterexample", f"the claim of {proof.name} is false", *zip(shown, values, strict=True))
    for name, cover in (proof.covers or {"given": "true"}).items():
        if satisfy(space, exact, [proof.given], [cover]) is None:
            raise NotProved("vacuous", f"vacuous: no input reaches the cover {name}")
    return {"cases": len(proof.cases) + 1, "covers": len(proof.covers)}


def _products(text: str, is_opaque: bool) -> str:
    sorts = {bits: f"(_ BitVec {bits})" for bits in re.findall(r"\(product(\d+)\s", text)}
    if is_opaque:
        return "".join(f"(declare-fun product{bits} ({sort} {sort}) {sort})\n" for bits, sort in sorts.items())
    return "".join(
        f"(define-fun product{bits} ((a {sort}) (b {sort})) {sort} (bvmul a b))\n" for bits, sort in sorts.items()
    )


def _check_clocks(proof: ArithmeticProof, space: Workspace) -> None:
    """SMT-LIB steps every register in every cycle, which is true only of one plain clock."""
    top = json.loads((space.folder / "design.json").read_text())["modules"]["top"]
    flops = [cell for cell in top["cells"].values() if "CLK" in cell["connections"]]
    edges = {(cell["connections"]["CLK"][0], int(cell["parameters"]["CLK_POLARITY"], 2)) for cell in flops}
    inputs = {bit for port in top["ports"].values() if port["direction"] == "input" for bit in port["bits"]}
    if len(edges) > 1 or any(clock not in inputs for clock, _ in edges):
        raise NotProved("undecided", f"undecided: the registers of {proof.top} do not share one ungated clock")

"""Proves a module's assertions for every cycle: by induction if they are inductive together, and else by PDR."""

import json
import re
import shutil
from collections.abc import Container

from ..core.proofs import ProtocolProof
from .netlist import HITS, Checks, instrument
from .smt import satisfy, unrolled
from .sources import Sources, reading
from .workspace import NotProved, Workspace

_ASSERTED = re.compile(r"Output +(\d+) (?:of miter \S+ )?was (?:trivially )?asserted in frame +(\d+)")
_SEARCH = "bmc3 -F 40 -T 20"  # finds a short counterexample sooner than PDR does
_COVER_CYCLES = 300


def prove_protocol(proof: ProtocolProof, sources: Sources, space: Workspace) -> dict[str, int]:
    """What was proved, in numbers. Raises `NotProved`."""
    space.yosys(*reading(proof, sources, space, proof.black_boxes), "delete t:$print", "write_json design.json")
    design = json.loads((space.folder / "design.json").read_text())
    checks = instrument(design["modules"]["top"], proof)
    (space.folder / "circuit.json").write_text(json.dumps({"modules": {"top": design["modules"]["top"]}}))
    with space.log.open("a") as log:
        for kind, names in (*checks._asdict().items(), ("skips", proof.skips)):
            log.writelines(f"{kind}: {name}\n" for name in names)
    space.yosys(
        *("read_json circuit.json", "dffunmap", "opt_clean", "opt_expr -fine", "opt_merge -keepdc", "wreduce -keepdc"),
        *("opt_clean", "check -assert", "write_smt2 circuit.smt2"),
        *("aigmap", "techmap", "aigmap", "opt_clean", "write_rtlil gates.il"),
        "write_aiger -zinit -no-startoffset -map gates.aim gates.aig",
    )
    if not _is_inductive(checks, space):
        _search(_SEARCH, proof, checks, space)
        if "Property proved" not in _search("pdr", proof, checks, space):
            raise NotProved("undecided", "undecided: PDR gave no answer")
    _reach_covers(checks, space)
    return {"assertions": len(checks.asserts), "assumptions": len(checks.assumes), "covers": len(proof.covers)}


def _is_inductive(checks: Checks, space: Workspace) -> bool:
    """Whether no cycle in which all hold, reachable or not, leads to one in which any fails.

    That is a whole proof, since none can fail in the first cycle, which is the reset.
    """
    circuit, last = unrolled((space.folder / "circuit.smt2").read_text(), 1), len(checks.asserts) - 1
    all_hold = f"(= ((_ extract {last} 0) {HITS}@0) (_ bv0 {last + 1}))"
    fails = [f"(= ((_ extract {bit} {bit}) {HITS}@1) #b1)" for bit in range(last + 1)]
    if (values := satisfy(space, circuit.text, [all_hold], fails, [f"{HITS}@1"])) is None:
        return True
    with space.log.open("a") as log:
        log.writelines(
            f"not inductive: {it}\n" for bit, it in enumerate(checks.asserts) if int(values[0], 16) >> bit & 1
        )
    return False


def _search(engine: str, proof: ProtocolProof, checks: Checks, space: Workspace) -> str:
    """What the engine said, unless it found a counterexample."""
    said = space.abc(*_only(range(len(checks.asserts)), checks), engine, "write_cex -a trace.aiw")
    if not (found := _ASSERTED.search(said)):
        return said
    summary = f"{checks.asserts[int(found[1])]} fails in cycle {found[2]}, where cycle 0 is the reset"
    try:
        replay = f"sim -hdlname -r trace.aiw -map gates.aim -clock {proof.clock} -vcd trace.vcd"
        space.yosys("read_rtlil gates.il", replay)
    except NotProved as error:
        raise NotProved("counterexample", summary, ("waves", f"none; {error}")) from None
    shutil.copyfile(space.folder / "trace.vcd", space.waves)
    raise NotProved("counterexample", summary, ("waves", str(space.waves)))


def _reach_covers(checks: Checks, space: Workspace) -> None:
    for output, name in enumerate(checks.covers, len(checks.asserts)):  # ABC can crash when it looks for all at once
        said = space.abc(*_only([output], checks), "scleanup", f"bmc3 -F {_COVER_CYCLES}")
        if not _ASSERTED.search(said):
            raise NotProved("vacuous", f"vacuous: no trace of {_COVER_CYCLES} cycles reaches {name}")


def _only(outputs: Container[int], checks: Checks) -> list[str]:
    """ABC's commands for the circuit with its other outputs held at 0."""
    others = [output for output in range(len(checks.asserts) + len(checks.covers)) if output not in outputs]
    return ["read gates.aig", "strash", *(f"zeropo -s -N {output}" for output in others), "strash"]

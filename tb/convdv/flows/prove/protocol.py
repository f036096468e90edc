"""Proves a module's assertions for every cycle: by induction if they are inductive together, and else by PDR."""

import json
import re
import shutil
from collections.abc import Container

from convdv.core.errors import waiver_hint
from convdv.device.proofs import ProtocolProof

from .hdl import Hdl
from .netlist import HITS, Checks, Instrumented, instrument
from .replay import Replayer
from .simulation import CHECK, Trace, disagreement
from .smt import satisfy, unrolled
from .sources import Sources, reading
from .workspace import NotProved, Workspace

_ASSERTED = re.compile(r"Output +(\d+) (?:of miter \S+ )?was (?:trivially )?asserted in frame +(\d+)")
_SEARCH = "bmc3 -F 40 -T 20"  # finds a short counterexample sooner than PDR does
_GOAL_SEARCHES = ("bmc3 -F 300 -T 60", "pdr -T 60", "bmc3 -F 5000 -T 60")
_REACHABILITY = "unreached_assertions"


def prove_protocol(proof: ProtocolProof, sources: Sources, space: Workspace) -> dict[str, int]:
    """Return what was proved, in numbers, or raise `NotProved`."""
    space.yosys(*reading(proof, sources, space, proof.black_boxes), "delete t:$print", "write_json design.json")
    hdl = Hdl(proof, space)
    hdl.refuse_what_yosys_misreads()
    module = json.loads((space.folder / "design.json").read_text())["modules"]["top"]
    circuit = instrument(module, proof, hdl)
    checks = circuit.checks
    (space.folder / "circuit.json").write_text(json.dumps({"modules": {"top": module}}))
    with space.log.open("a") as log:
        for kind, names in (*checks._asdict().items(), ("skips", proof.skips)):
            log.writelines(f"{kind}: {name}\n" for name in names)
    space.yosys(
        *("read_json circuit.json", "opt_clean", "opt_expr -fine", "opt_merge -keepdc", "wreduce -keepdc"),
        *("opt_clean", "check -assert", "write_smt2 circuit.smt2"),
        *("aigmap", "techmap", "aigmap", "opt_clean", "write_rtlil gates.il"),
        "write_aiger -zinit -no-startoffset -map gates.aim gates.aig",
    )
    replayer = Replayer(proof, hdl, circuit, space)
    if not _is_inductive(checks, space):
        for engine in (_SEARCH, "pdr"):
            said = space.abc(*_only(range(len(checks.asserts)), circuit), engine, "write_cex -a trace.aiw")
            if found := _ASSERTED.search(said):
                summary = f"{checks.asserts[int(found[1])]} fails in cycle {found[2]}, where cycle 0 is the reset"
                raise _counterexample(summary, proof, replayer, space)
        if "Property proved" not in said:
            raise NotProved("undecided", "undecided: PDR gave no answer")
    traces = _reach_goals(circuit, replayer, space)
    metrics = {"assertions": len(checks.asserts), "assumptions": len(checks.assumes), "covers": len(proof.covers)}
    if proof.skips:
        metrics["skipped"] = len(proof.skips)
    if CHECK not in space.waived:
        metrics["random_cycles"] = replayer.confirm(traces)
    return metrics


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


def _counterexample(summary: str, proof: ProtocolProof, replayer: Replayer, space: Workspace) -> NotProved:
    """Return the failure, with its waves and with what a simulator makes of it."""
    details = []
    if CHECK not in space.waived:
        try:
            if replayer.fails_too(replayer.last_trace()):
                details.append(("checked", "it fails in Verilator too"))
            elif replayer.can_set_every_bit():
                return disagreement(f"it is not so that {summary}")
            else:
                details.append(("checked", "it does not fail in Verilator, so it may need an unknown bit"))
        except NotProved as error:
            details.append(("checked", f"not in Verilator; {error}"))
    try:
        replay = f"sim -hdlname -r trace.aiw -map gates.aim -clock {proof.clock} -vcd trace.vcd"
        space.yosys("read_rtlil gates.il", replay)
    except NotProved as error:
        return NotProved("counterexample", summary, ("waves", f"none; {error}"), *details)
    shutil.copyfile(space.folder / "trace.vcd", space.waves)
    return NotProved("counterexample", summary, ("waves", str(space.waves)), *details)


def _reach_goals(circuit: Instrumented, replayer: Replayer, space: Workspace) -> dict[str, Trace]:
    """Return a trace to each cover, and to each assertion out of reset."""
    traces = {}
    for output, name in enumerate(circuit.goals, len(circuit.checks.asserts)):
        if _is_reached(output, circuit, space):  # ABC can crash when it looks for all at once
            traces[name] = replayer.last_trace()
        elif name in circuit.checks.covers:
            raise NotProved("vacuous", f"vacuous: no trace was found that reaches {name}")
        elif _REACHABILITY not in space.waived:
            advice = f"list it in `skips` if it does not apply to these parameters, or {waiver_hint(_REACHABILITY)}"
            summary = f"vacuous: no trace was found that reaches the assertion {name} out of reset"
            raise NotProved("vacuous", summary, ("note", advice))
    if not traces.keys() - circuit.checks.covers:
        raise NotProved("vacuous", "vacuous: no trace was found that reaches any assertion out of reset")
    return traces


def _is_reached(output: int, circuit: Instrumented, space: Workspace) -> bool:
    for engine in _GOAL_SEARCHES:
        said = space.abc(*_only([output], circuit), "scleanup", engine, "write_cex -a trace.aiw")
        if _ASSERTED.search(said):
            return True
        if "Property proved" in said:
            break
    return False


def _only(outputs: Container[int], circuit: Instrumented) -> list[str]:
    """Return ABC's commands for the circuit with its other outputs held at 0."""
    others = [output for output in range(len(circuit.checks.asserts) + len(circuit.goals)) if output not in outputs]
    return ["read gates.aig", "strash", *(f"zeropo -s -N {output}" for output in others), "strash"]

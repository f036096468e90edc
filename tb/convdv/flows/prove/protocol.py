"""Proves a module's assertions for every cycle: by induction if they are inductive together, and else by PDR."""

import re
import shutil
from collections.abc import Container

from convdv.core.errors import waiver_hint
from convdv.design.yosys_json import read_netlist, write_netlist
from convdv.device.proofs import ProtocolProof

from .hdl import Hdl
from .instrument import HITS, Checks, Instrumented, instrument
from .replay import Replayer
from .simulation import SIMULATION_CHECK, Trace, disagreement
from .smt import satisfy, unrolled
from .sources import TOP, Sources, reading
from .workspace import NotProved, Workspace, undecided, vacuous

_ASSERTED = re.compile(
    r"Output +(?P<output>\d+) (?:of miter \S+ )?was (?:trivially )?asserted in frame +(?P<cycle>\d+)"
)
_SEARCH = "bmc3 -F 40 -T 20"  # finds a short counterexample sooner than PDR does
_GOAL_SEARCHES = ("bmc3 -F 300 -T 60", "pdr -T 60", "bmc3 -F 5000 -T 60")
_REACHABILITY = "unreached_assertions"


def prove_protocol(proof: ProtocolProof, sources: Sources, space: Workspace) -> dict[str, int]:
    """Return what was proved, in numbers, or raise `NotProved`."""
    space.yosys(*reading(proof, sources, space, proof.black_boxes), "delete t:$print", "write_json design.json")
    hdl = Hdl(proof, space)
    hdl.refuse_what_yosys_misreads()
    netlist = read_netlist(space.folder / "design.json", TOP)
    circuit = instrument(netlist, proof, hdl)
    checks = circuit.checks
    write_netlist(space.folder / "circuit.json", TOP, netlist)
    for kind, names in (*checks._asdict().items(), ("skips", proof.skips)):
        space.write_log(f"{kind}: {name}" for name in names)
    space.yosys(
        *("read_json circuit.json", "opt_clean", "opt_expr -fine", "opt_merge -keepdc", "wreduce -keepdc"),
        *("opt_clean", "check -assert", "write_smt2 circuit.smt2"),
        *("aigmap", "techmap", "aigmap", "opt_clean", "write_rtlil gates.il"),
        "write_aiger -zinit -no-startoffset -map gates.aim gates.aig",
    )
    replayer = Replayer(proof, hdl, circuit, space)
    if not _is_inductive(checks, space):
        _prove_by_reachability(proof, circuit, replayer, space)
    traces = _reach_goals(circuit, replayer, space)
    metrics = {"assertions": len(checks.asserts), "assumptions": len(checks.assumes), "covers": len(proof.covers)}
    if proof.skips:
        metrics["skipped"] = len(proof.skips)
    if SIMULATION_CHECK not in space.waived:
        metrics["random_cycles"] = replayer.confirm(traces)
    return metrics


def _is_inductive(checks: Checks, space: Workspace) -> bool:
    """Return whether no cycle in which all assertions hold, reachable or not, leads to one in which any fails.

    That is a whole proof, since none can fail in the first cycle, which is the reset.
    """
    two_cycles = unrolled((space.folder / "circuit.smt2").read_text(), 1)
    count = len(checks.asserts)
    all_hold = f"(= ((_ extract {count - 1} 0) {HITS}@0) (_ bv0 {count}))"
    fails = [f"(= ((_ extract {bit} {bit}) {HITS}@1) #b1)" for bit in range(count)]
    values = satisfy(space, two_cycles.text, [all_hold], fails, [f"{HITS}@1"])
    if values is None:
        return True
    hits = int(values[0], 16)
    space.write_log(f"not inductive: {name}" for bit, name in enumerate(checks.asserts) if (hits >> bit) & 1)
    return False


def _prove_by_reachability(proof: ProtocolProof, circuit: Instrumented, replayer: Replayer, space: Workspace) -> None:
    """Raise NotProved unless no state that can be reached from a reset fails an assertion."""
    asserts = circuit.checks.asserts
    for engine in (_SEARCH, "pdr"):
        printed = space.abc(*_only(range(len(asserts)), circuit), engine, "write_cex -a trace.aiw")
        if found := _ASSERTED.search(printed):
            summary = f"{asserts[int(found['output'])]} fails in cycle {found['cycle']}, where cycle 0 is the reset"
            raise _counterexample(summary, proof, replayer, space)
    if "Property proved" not in printed:
        raise undecided("PDR gave no answer")


def _counterexample(summary: str, proof: ProtocolProof, replayer: Replayer, space: Workspace) -> NotProved:
    """Return the failure, with its waves and with what a simulator makes of it."""
    details = []
    if SIMULATION_CHECK not in space.waived:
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
            raise vacuous(f"no trace was found that reaches {name}")
        elif _REACHABILITY not in space.waived:
            advice = f"list it in `skips` if it does not apply to these parameters, or {waiver_hint(_REACHABILITY)}"
            raise vacuous(f"no trace was found that reaches the assertion {name} out of reset", ("note", advice))
    if not traces.keys() - circuit.checks.covers:
        raise vacuous("no trace was found that reaches any assertion out of reset")
    return traces


def _is_reached(output: int, circuit: Instrumented, space: Workspace) -> bool:
    """Return whether ABC has found, and written, a trace that sets an output."""
    for engine in _GOAL_SEARCHES:
        printed = space.abc(*_only([output], circuit), "scleanup", engine, "write_cex -a trace.aiw")
        if _ASSERTED.search(printed):
            return True
        if "Property proved" in printed:
            break
    return False


def _only(outputs: Container[int], circuit: Instrumented) -> list[str]:
    """Return ABC's commands for the circuit with its other outputs held at 0."""
    others = [output for output in range(len(circuit.checks.asserts) + len(circuit.goals)) if output not in outputs]
    return ["read gates.aig", "strash", *(f"zeropo -s -N {output}" for output in others), "strash"]

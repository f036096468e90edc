"""Proofs that a solver would accept, and that are not true of the design."""

import pytest

from convdv import ArithmeticProof, ProtocolProof
from convdv.flows.prove import simulation
from convdv.flows.prove.runner import Task, prove_all
from convdv.flows.prove.sources import Sources

SUBMODULE = "module part (input clk_i, x); {} assume property (@(posedge clk_i) x); endmodule\n"
CHECK = "holds : assert property (@(posedge clk_i) disable iff (!rst_ni) {});"
CLEARED = (
    "logic q; wire gated = clk_i || !a;"
    "always_ff @(posedge gated or negedge rst_ni) if (!rst_ni) q <= 0; else q <= 1;"
    "logic used; always_ff @(posedge clk_i) used <= rst_ni && (used || a);"
)
# `a` follows `phase` a moment after each edge, and the pulse between them clears `kept`.
GLITCH = (
    "logic phase, kept; wire clear = rst_ni && phase != a; always_ff @(posedge clk_i) phase <= rst_ni && !phase;"
    "always_ff @(posedge clk_i or posedge clear) if (clear) kept <= 0; else if (!rst_ni) kept <= 1;"
    "assume property (@(posedge clk_i) !rst_ni || a == phase);"
)
NO_SIMULATION = ("proof_simulation",)


def outcome(folder, proof, text, waived=NO_SIMULATION):
    (folder / "block.sv").write_text(text)
    task = Task(proof, Sources((folder / "block.sv",), (), (), None), "", waived)
    ((_, result),) = prove_all([task], folder, 1, 300)
    return f"{result.failure.kind}: {result.failure.summary}" if result.failure else "proved"


def protocol(folder, body, others="", waived=NO_SIMULATION, **fields):
    text = f"{others}module block (input clk_i, rst_ni, a, b);\n{body}\nendmodule\n"
    return outcome(folder, ProtocolProof("block", "block", [], **fields), text, waived)


def arithmetic(folder, body, waived=NO_SIMULATION, **fields):
    text = f"module block (input a, b, output logic y); {body} endmodule\n"
    return outcome(folder, ArithmeticProof("block", "block", [], claim="(= y a)", **fields), text, waived)


@pytest.mark.parametrize("label", ["needs :", ""])
def test_a_submodules_assumption_is_proved(tmp_path, label):
    body = f"part u (.clk_i, .x(a));\n assume property (@(posedge clk_i) b); {CHECK.format('b')}"
    assert protocol(tmp_path, body, SUBMODULE.format(label)).startswith("counterexample")
    assert protocol(tmp_path, body.replace("x(a)", "x(b)"), SUBMODULE.format(label)) == "proved"


def test_a_submodules_assumption_is_given_if_it_is_listed(tmp_path):
    body = f"part u (.clk_i, .x(a)); {CHECK.format('a')}"
    assert protocol(tmp_path, body, SUBMODULE.format("needs :"), assumes=["u.needs"]) == "proved"


@pytest.mark.parametrize(
    ("body", "says"),
    [
        (CHECK.format("1") + "always @(posedge clk_i) if (a && !a) dead : assert (b);", "assertion dead out of reset"),
        ("assert property (@(posedge clk_i) disable iff (rst_ni) !rst_ni);", "out of reset"),
        ("assume property (@(posedge clk_i) !rst_ni); assert property (@(posedge clk_i) !rst_ni);", "out of reset"),
        (f"{CHECK.format('1')}\n`ifdef FORMAL\n assert property (@(posedge clk_i) a);\n`endif", "counterexample"),
        ("default disable iff (b);" + CHECK.format("1"), "default disable iff"),
        ("logic q; always_latch if (a) q = b;" + CHECK.format("q"), "is a latch"),
        ("logic q; always_ff @(posedge clk_i) q <= a;" + CHECK.format("!$isunknown(q)"), "undecided"),
        (CHECK.format("a !== 1'bx"), "X or Z"),
        ("logic q; always_ff @(posedge clk_i) q <= clk_i;" + CHECK.format("q"), "clock as data"),
        (
            CLEARED + "logic ever = 0; always @(posedge clk_i) if (used && q) ever <= 1;" + CHECK.format("!ever || q"),
            "counterexample",
        ),
    ],
)
def test_an_unfaithful_or_empty_proof_fails(tmp_path, body, says):
    assert says in protocol(tmp_path, body)


def test_reachability_can_be_waived(tmp_path):
    body = CHECK.format("1") + "always @(posedge clk_i) if (a && !a) dead : assert (b);"
    assert protocol(tmp_path, body, waived=(*NO_SIMULATION, "unreached_assertions")) == "proved"


@pytest.mark.parametrize("waived", [NO_SIMULATION, pytest.param((), marks=pytest.mark.slow)])
def test_a_reset_acts_behind_a_closed_gate(tmp_path, waived):
    assert protocol(tmp_path, CLEARED + CHECK.format("q == (used && rst_ni)"), waived=waived) == "proved"


@pytest.mark.slow
def test_a_cover_replays_with_its_power_up_state_and_its_black_box(tmp_path):
    body = (
        "logic [7:0] words [3], seen; box u (.y(seen)); always_ff @(posedge clk_i) if (a) words[b] <= 0;"
        "rare : cover property (@(posedge clk_i) words[0] == 77 && words[1] == 5 && seen == 201);"
    )
    box = "module box (output [7:0] y); assign y = 0; endmodule\n"
    assert protocol(tmp_path, body + CHECK.format("1"), box, (), covers=["rare"], black_boxes=["box"]) == "proved"


@pytest.mark.parametrize(
    "check",
    [CHECK.format("kept"), pytest.param("always_comb if (rst_ni) holds : assert (kept);", marks=pytest.mark.slow)],
)
@pytest.mark.slow
def test_the_simulator_sees_what_the_netlist_hides(tmp_path, check):
    assert protocol(tmp_path, GLITCH + check) == "proved"
    assert "in Verilator, holds fails" in protocol(tmp_path, GLITCH + check, waived=())


@pytest.mark.slow
def test_a_claim_must_hold_in_the_simulator(tmp_path, monkeypatch):
    faithful = simulation.for_verilator
    monkeypatch.setattr(simulation, "for_verilator", lambda *given: faithful(*given).replace("y = a", "y = b"))
    assert "in Verilator, the claim is false" in arithmetic(tmp_path, "assign y = a;", ())


def test_a_claim_that_is_given_is_vacuous(tmp_path):
    assert arithmetic(tmp_path, "assign y = b;", given="(= a y)").startswith("vacuous")


def test_arithmetic_has_no_latches(tmp_path):
    assert "is a latch" in arithmetic(tmp_path, "always_latch if (b) y = a;")

"""A user's device with proofs, by the command and in a plan."""

import json
import shutil

import pytest

from commands import CHECKOUT, convdv, entries

HDL = """
module mean (input logic [7:0] a, b, output logic [7:0] y);
  assign y = (a & b) + ((a ^ b) >> 1);
endmodule

module credits (input logic clk, rst, take, give);
  logic [2:0] count, takes;
  logic slow_clk;
  assign slow_clk = clk || !(take || rst);
  always_ff @(posedge clk) count <= rst ? 3'd4 : count - 3'(take) + 3'(give);
  always_ff @(posedge slow_clk) takes <= rst ? '0 : takes + 1;
  logic [2:0] gives;
  always_ff @(posedge clk or posedge rst) if (rst) gives <= '0; else gives <= gives + 3'(give);
  is_fair : assert property (@(posedge clk) disable iff (rst) !(take && count == 0) && !(give && count == 4));
  adds_up : assert property (@(posedge clk) disable iff (rst) count <= 4 && count == 3'(4 + gives - takes));
  runs_dry : cover property (@(posedge clk) disable iff (rst) count == 0);
  overflows : cover property (@(posedge clk) disable iff (rst) count == 5);
endmodule

module falling (input logic clk, rst, d);
  logic q;
  always_ff @(negedge clk) q <= d;
  holds : assert property (@(posedge clk) disable iff (rst) q == d);
endmodule

module picks #(parameter int Step = 0) (input logic [2:0] a, input logic [5:0] b, output logic [1:0] y, q);
  assign y = b[a+:2] + 2'(Step);
  assign q = 2'(b / a);
endmodule

module shorted (input wire a, b, output wire y);
  assign y = a;
  assign y = b;
endmodule

module unnamed (input logic clk, rst, a);
  assert property (@(posedge clk) disable iff (rst) a);
endmodule

module plain (input logic clk, rst);
endmodule
"""
MEAN = "((_ extract 8 1) (bvadd (concat #b0 a) (concat #b0 b)))"
PLAN = """
version = 1
[[proofs]]
name = "formal"
[[feature]]
name = "Proofs"
tests = ["formal"]
[[suite.smoke.runs]]
tests = ["formal"]
"""


def arithmetic(claim=f"(= y {MEAN})", more="", top="mean"):
    return f"ArithmeticProof('mean', '{top}', ['blocks.sv'], claim='{claim}', {more})"


def protocol(more="assumes=['is_fair'], covers=['runs_dry']", top="credits"):
    return f"ProtocolProof('credits', '{top}', ['blocks.sv'], clock='clk', reset='rst', reset_level=1, {more})"


@pytest.fixture
def run(tmp_path):
    """Runs a command on a device with these proofs. Unless they are `simulated`, no proof compiles its module."""
    shutil.copytree(CHECKOUT / "examples/line_buffer", tmp_path, dirs_exist_ok=True)
    (tmp_path / "blocks.sv").write_text(HDL)
    (tmp_path / "plan.toml").write_text(PLAN)
    adapter = (tmp_path / "device.py").read_text()

    def run(proofs, *arguments, simulated=False):
        declared = f"from convdv import ArithmeticProof, ProtocolProof\nLineBuffer.proofs = [{', '.join(proofs)}]\n"
        waiver = "" if simulated else "LineBuffer.skip_checks = {'proof_simulation': 'no compiler here'}\n"
        (tmp_path / "device.py").write_text(adapter + declared + waiver)
        return convdv(*(arguments or ["prove"]), "--device", "device.py", "--out", "out", cwd=tmp_path)

    return run


with_and_without_simulation = pytest.mark.parametrize("simulated", [False, pytest.param(True, marks=pytest.mark.slow)])


@with_and_without_simulation
def test_true_claims_are_proved(run, tmp_path, simulated):
    outcome = run([arithmetic(), protocol()], simulated=simulated)
    assert outcome.status == 0, outcome.out
    assert [entry["status"] for entry in entries(tmp_path / "out")] == ["passed", "passed"]
    assert "PROVED credits: assertions 1, assumptions 1, covers 1" in outcome.out


@with_and_without_simulation
def test_a_select_and_a_quotient_are_proved_where_they_are_known(run, simulated):
    wide = "(concat #b000 a)"
    claim = f"(= (concat y q) (concat ((_ extract 1 0) (bvlshr b {wide})) ((_ extract 1 0) (bvudiv b {wide}))))"
    more = "given='(and (bvugt a #b000) (bvult a #b101))', parameters={'Step': 4}"
    assert run([arithmetic(claim, more, "picks")], simulated=simulated).status == 0


@pytest.mark.parametrize(
    ("proof", "kind", "says"),
    [
        (arithmetic("(bvule y #xfe)", "cases=['(= a #x00)']"), "counterexample", "0xff"),  # outside every case
        (arithmetic(more="given='(bvult a #x00)'"), "vacuous", "no input reaches"),
        (arithmetic("(= a a)"), "vacuous", "names no output"),
        (arithmetic("(= y nonsense)"), "undecided", "nonsense"),
        (arithmetic("(= y #b00)", "given='(= a #b111)'", "picks"), "counterexample", "is false"),  # past the end
        (arithmetic("(= q #b11)", "given='(= a #b000)'", "picks"), "counterexample", "is false"),  # by zero
        (arithmetic("(= y y)", "parameters={'step': 1}", "picks"), "undecided", "'step' does not exist in 'picks'"),
        (arithmetic("(= y a)", top="shorted"), "undecided", "conflicting drivers"),
        (protocol("", "unnamed"), "counterexample", "at blocks.sv:37 fails"),
        (protocol("skips=['is_fair']"), "counterexample", "adds_up fails in cycle 2"),
        (protocol("assumes=['is_fair'], covers=['overflows']"), "vacuous", "reaches overflows"),
        (protocol("", "plain"), "vacuous", "nothing to prove"),
        (protocol("", "falling"), "undecided", "rising edge"),
        (protocol("", "absent"), "undecided", "absent"),
    ],
)
@with_and_without_simulation
def test_what_is_not_proved_fails(run, tmp_path, proof, kind, says, simulated):
    outcome = run([proof], simulated=simulated)
    assert (outcome.status, entries(tmp_path / "out")[0]["kind"]) == (1, kind), outcome.out
    assert says in outcome.out


def test_a_waiver_is_listed(run):
    outcome = run([arithmetic()])
    assert outcome.status == 0, outcome.out
    assert "waives proof_simulation: no compiler here" in outcome.out


def test_a_time_out_is_no_pass(run, tmp_path):
    outcome = run([arithmetic()], "prove", "--time-limit", "0")
    assert (outcome.status, entries(tmp_path / "out")[0]["kind"]) == (1, "undecided")


@pytest.mark.parametrize(
    ("proofs", "flags", "says"),
    [
        ([], [], "declares no `proofs`"),
        ([arithmetic()] * 2, [], "two proofs"),
        ([arithmetic(more="spec='lost.smt2'")], [], "lost.smt2"),
        ([arithmetic()], ["--only", "maen"], "did you mean 'mean'"),
    ],
)
def test_bad_input_is_refused(run, proofs, flags, says):
    outcome = run(proofs, "prove", *flags)
    assert outcome.status == 2
    assert says in outcome.err


@pytest.mark.slow
def test_a_plan_runs_proofs_as_jobs(run, tmp_path):
    def regress(proofs, *flags):
        outcome = run(proofs, "regress", "--plan", "plan.toml", *flags)
        results = json.loads((tmp_path / "out/results.json").read_text())
        statuses = {job["job"]: job["status"] for job in results["jobs"]}
        return outcome.status, results["features"][0]["status"], statuses

    passed = (0, "passed", {"formal/mean": "passed"})
    assert regress([arithmetic()]) == passed
    log = tmp_path / "out/runs/formal/mean.log"
    written = log.stat().st_mtime_ns
    assert regress([arithmetic()], "--resume") == passed
    assert log.stat().st_mtime_ns == written
    (tmp_path / "blocks.sv").write_text(HDL.replace("a ^ b", "a | b"))
    assert "changed" in run([arithmetic()], "regress", "--plan", "plan.toml", "--resume").err
    assert regress([arithmetic()]) == (1, "failed", {"formal/mean": "failed"})
    assert "convdv prove" in (tmp_path / "out/report.html").read_text()
    assert "counterexample" in (tmp_path / "out/results.xml").read_text()

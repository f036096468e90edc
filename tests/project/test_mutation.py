"""The parts of `make mutate` that need no simulator."""

import json
from pathlib import Path

import numpy as np
import pytest
from mutate import EQUIVALENTS
from mutation import verdicts
from mutation.cases import Group, draw_groups, in_running_order
from mutation.mutants import Mutant, parse_mutants
from mutation.netlist import wrapper
from mutation.report import Outcome, read_equivalents, report
from mutation.stored import StoredCase
from mutation.verdicts import Verdict, status, still_to_run, updated

from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.core.results import Failure, Result
from convdv.testlib.discovery import find_test

A, B, C, D = (StoredCase(f"job-{key}", Path(f"{key}.pickle")) for key in "abcd")
GROUPS = [Group("one", (A,), 1), Group("chain", (B, C), 2)]


def test_a_mutant_is_placed_at_its_shortest_span():
    commands = (
        "mutate -ctrl mutant 16 1 -mode cnot1 -module top -cell cell7 -port Y -portbit 0 -ctrlbit 2 -wire u.walk"
        " -wirebit 5 -src a/b.sv:80.5-93.8 -src a/b.sv:84.18-84.30\n"
        "mutate -ctrl mutant 16 2 -mode const0 -module top -cell cell8 -port Q -portbit 25 -src c.sv:44.5\n"
        "mutate -ctrl mutant 16 3 -mode inv -module top -cell cell9 -port A -portbit 1\n"
    )
    assert parse_mutants(commands) == [
        Mutant(1, "a/b.sv", 84, "cell7.Y[0] inverted while bit 2 is 1", "u.walk[5]"),
        Mutant(2, "c.sv", 44, "cell8.Q[25] stuck at 0", ""),
        Mutant(3, "unknown", 0, "cell9.A[1] inverted", ""),
    ]


def test_the_wrapper_has_every_port_but_the_selector():
    netlist = "  input clk_i;\n  wire clk_i;\n  output [3:0] id_o;\n  input [15:0] mutant;\n    input [1:0] a;\n"
    header = wrapper(netlist, ["Rows"]).partition(");")[0]
    assert header == "module conv_accel #(parameter Rows = 0) (\n    input logic clk_i,\n    output logic [3:0] id_o\n"


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        *((kind, "caught") for kind in ("mismatch", "stray_write", "hang", "assertion", "device_error")),
        ("crash", "undecided"),
        ("timeout", "undecided"),
    ],
)
def test_only_a_failed_check_is_a_catch(kind, expected):
    verdict = updated(Verdict(), [A, B, C], [Result(A.name), Result(B.name, Failure(kind, "why"))])
    assert status(verdict, GROUPS) == expected
    assert verdict.remark == f"job-b: {kind}: why"
    assert still_to_run(verdict, GROUPS) == ([] if expected == "caught" else [B, C])


def test_a_survivor_runs_only_the_added_cases():
    verdict = updated(Verdict(), [A, B, C], [Result(case.name) for case in (A, B, C)])
    assert status(verdict, GROUPS) == "survived"
    assert still_to_run(verdict, [Group("new", (D,), 0), *GROUPS]) == [D]


def test_a_chain_starts_again_from_its_first_case():
    assert still_to_run(Verdict(passed=["a", "b"]), GROUPS) == [B, C]


def test_a_catch_by_a_case_that_has_left_the_list_is_no_catch():
    assert still_to_run(Verdict(passed=["a"], caught_by="d"), GROUPS) == [B, C]


def test_verdicts_come_back_only_in_their_own_version(tmp_path):
    path, saved = tmp_path / "verdicts.json", {3: Verdict(["a"], "b", "job-b: hang", 1.5)}
    assert verdicts.load(path) == {}
    verdicts.save(saved, path)
    assert verdicts.load(path) == saved
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 0}))
    assert verdicts.load(path) == {}


def test_a_larger_share_only_adds_cases(tmp_path):
    device, test = SimConfig("tiny").load_device(), find_test("conv_fprop")
    few, more = (list(draw_groups(test, 1, share, device, tmp_path)) for share in (1, 20_000))
    assert few == more[:1]
    assert more[-2].spent < 20_000 <= more[-1].spent
    stored, drawn = few[0].cases[0].load(device), test().case(1, 1, device)
    assert (stored.job, stored.conditions) == (drawn.job, drawn.conditions)
    assert np.array_equal(stored.inputs["x"], drawn.inputs["x"])


def test_a_chain_is_one_group(tmp_path):
    groups = draw_groups(find_test("training_step"), 1, 1, SimConfig("tiny").load_device(), tmp_path)
    assert [len(group.cases) for group in groups] == [5]


def test_the_openers_come_first_and_then_the_cheap_cases():
    groups = [Group("x", (A,), 9), Group("registers", (B,), 7), Group("registers", (C,), 14), Group("y", (D,), 2)]
    assert [group.cases[0] for group in in_running_order(groups)] == [B, D, A, C]


def test_the_report_leaves_out_only_listed_mutants_that_were_not_caught():
    statuses = ["caught", "caught", "survived", "survived", "survived", "undecided"]
    outcomes = [Outcome(Mutant(n, "a.sv", 20 - n, "inverted", ""), one) for n, one in enumerate(statuses, start=1)]
    listed = dict.fromkeys(["a.sv:18 inverted", "a.sv:17 inverted", "b.sv:1 inverted"], "a reason")
    assert [line for line in report(outcomes, listed) if line] == [
        "Survived (2):",
        "  a.sv:15 inverted  #5",
        "  a.sv:16 inverted  #4",
        "Undecided, so not caught (1):",
        "  a.sv:14 inverted  #6",
        "Listed as equivalent, but caught (1):",
        "  a.sv:18 inverted  #2",
        "Listed as equivalent, but not drawn (1):",
        "  b.sv:1 inverted",
        "Caught 2 of 6 (33.3%) of all mutants",
        "Caught 2 of 5 (40.0%) without the 1 that are listed as equivalent",
    ]


@pytest.mark.parametrize("text", ['"a.sv:1 inverted" = " "', '"a.sv:1 inverted" = true', "not TOML"])
def test_an_equivalent_needs_a_reason(tmp_path, text):
    (tmp_path / "list.toml").write_text(text)
    with pytest.raises(SetupError, match=r"list\.toml"):
        read_equivalents(tmp_path / "list.toml")


def test_the_committed_list_can_be_read():
    assert read_equivalents(EQUIVALENTS)

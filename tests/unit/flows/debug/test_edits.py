"""The edits that the search for a repair tries, and their patches. No simulator runs."""

import subprocess

import pytest

from convdv.design.description import Design
from convdv.design.source_map import map_sources
from convdv.flows.debug.causes.hypothesis import Cause
from convdv.flows.debug.repair.candidates import Hints, find_candidates

SOURCE = """\
`define STEP 1
module unused (input a, output b);
  assign b = a && 1'b0;
endmodule
module leaf (input logic [7:0] a, b, output logic [8:0] total);
  assign total = a + b;  // größer
endmodule
module top (input clk, rst, go, ready, input [7:0] x, y, output logic [8:0] total, output logic busy);
  function automatic int twice(int value);
    return value * 2;
  endfunction
  localparam int Limit = twice(3);
  logic signed [11:0] acc;
  logic [3:0] count;
  leaf u_leaf (.a(x), .b(y >> 1), .total);
  always_ff @(posedge clk)
    if (rst) begin
      busy <= 0;
    end else if (go) begin
      busy <= count < Limit;
      count <= count + `STEP;
      for (int i = 0; i < 2; i++) acc <= acc + x;
    end
  always_ff @(posedge clk) if (count > 9) $error("too far");
  int waited;
  always_ff @(posedge clk) waited <= go ? 0 : waited + 1;
  always_ff @(posedge clk) if (busy && !rst) assert (waited != 12);
  watcher u_watcher (.seen(count - 1));
  if (0) assign busy = go || ready;
endmodule
module watcher (input [3:0] seen);
endmodule"""


def edits_of(folder, text=SOURCE, **hints):
    (folder / "my top.sv").write_bytes(text.encode())
    design = Design("top", (folder / "my top.sv",), (), {}, (), has_harness=False)
    return find_candidates(map_sources(design), "top", Hints(**hints)).edits


@pytest.fixture(scope="module")
def edits(tmp_path_factory):
    return edits_of(tmp_path_factory.mktemp("edits"))


@pytest.mark.parametrize(
    "line",
    [
        "logic signed [31:0] acc;",
        "logic [11:0] acc;",
        "module leaf (input logic signed [7:0] a, b, output logic [8:0] total);",
        "assign total = a - b; // größer",
        "busy <= count <= Limit;",
        "busy <= 0; count <= 0;",
        "end else if (go && ready) begin",
        "end else if (!go) begin",
        "count <= count - `STEP;",
        "for (int i = 0; i < 3; i++) acc <= acc + x;",
        "for (int i = 0; i < 2; i++) acc <= acc + $signed(x);",
        "for (int i = 0; i < 2; i++) acc <= acc + y;",
        "leaf u_leaf (.a(x), .b(y >> 2), .total);",
        "localparam int Limit = twice(4);",
    ],
)
def test_the_usual_slips_can_be_undone(edits, line):
    assert line in {edit.new_line for edit in edits}


@pytest.mark.parametrize("words", ["1'b0;", "value * 2", "$error", "assert", "waited + 1", "u_watcher", "go || ready"])
def test_checks_constants_and_code_that_is_not_built_are_left_alone(edits, words):
    (number,) = [number for number, line in enumerate(SOURCE.split("\n"), start=1) if words in line]
    assert not [edit.new_line for edit in edits if edit.line == number]


def test_the_top_modules_ports_keep_their_widths(edits):
    assert {edit.kind for edit in edits if edit.line == 8} == {"sign"}


def test_a_cause_and_a_scope_bring_their_edits_forward(tmp_path):
    assert edits_of(tmp_path, causes=[Cause("power_up", "")])[0].kind == "reset"
    assert edits_of(tmp_path, scopes=["top.u_leaf.total"])[0].line == 5


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_patch_makes_the_very_edit(tmp_path, monkeypatch, line_end):
    monkeypatch.chdir(tmp_path)
    text = SOURCE.replace("\n", line_end).replace("endmodule" + line_end + "module top", "endmodule module top")
    for edit in edits_of(tmp_path, text)[::25]:
        (tmp_path / "my top.sv").write_bytes(text.encode())
        subprocess.run(["patch", "--binary", "--silent", "-p0"], input=edit.patch(), check=True, timeout=60)
        assert (tmp_path / "my top.sv").read_bytes() == edit.edited_text.encode("latin-1") != text.encode()

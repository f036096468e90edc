"""Assertions are taken to be on only in a design that cannot switch them off."""

import subprocess

import pytest

from convdv.sim.tools.toolchain import verilator
from convdv.sim.verilator.assertion_control import assume_assertions_on

MODULE = """\
module checked (input logic clk_i, ok_i);
  initial begin %s end
  assert property (@(posedge clk_i) ok_i);
endmodule
"""


@pytest.mark.parametrize(
    ("statement", "own_code", "still_asks"),
    [
        ("", "", False),
        ("$assertoff;", "", True),
        ("$assertkill;", "", True),
        ("$assertcontrol(9);", "", True),
        ("", "void quiet() { Verilated::assertOn(false); }", True),
    ],
)
def test_the_question_goes_unless_its_answer_can_change(statement, own_code, still_asks, tmp_path):
    (tmp_path / "checked.sv").write_text(MODULE % statement)
    (tmp_path / "own.cpp").write_text(own_code)
    command = [verilator().path, "--cc", "--assert", "--prefix", "Vtop", "--Mdir", ".", "checked.sv"]
    subprocess.run(command, cwd=tmp_path, env=verilator().environment, check=True)
    assume_assertions_on(tmp_path)
    code = "".join(file.read_text() for file in tmp_path.glob("Vtop*.cpp"))
    assert "Assertion failed" in code
    assert ("assertCtlGet" in code) == still_asks

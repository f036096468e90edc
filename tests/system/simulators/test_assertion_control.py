"""A design cannot switch assertions off unnoticed, and never those of the bench."""

import re
import subprocess

import pytest

from convdv.core.errors import SetupError
from convdv.design.snapshot import take_snapshot
from convdv.design.tokens import without_comments
from convdv.harness import HARNESS_SOURCES
from convdv.simulators.verilator.assertion_control import as_plain_checks, keep_assertions_on
from convdv.tools.toolchain import verilator

MODULE = """\
module checked (input logic clk_i, ok_i);
  initial begin %s end
  assert property (@(posedge clk_i) ok_i);
endmodule
"""


def translated(folder, statement, own_code=""):
    (folder / "checked.sv").write_text(MODULE % statement)
    (folder / "own.cpp").write_text(own_code)
    command = [verilator().path, "--cc", "--assert", "--prefix", "Vtop", "--Mdir", ".", "checked.sv"]
    subprocess.run(command, cwd=folder, env=verilator().environment, check=True, timeout=60)
    return take_snapshot([folder / "checked.sv", folder / "own.cpp"], ())


@pytest.mark.parametrize("statement", ["", "$asserton;", "if (0) $assertoff;"])
def test_the_question_goes_if_its_answer_cannot_change(statement, tmp_path):
    keep_assertions_on(tmp_path, translated(tmp_path, statement))
    code = "".join(file.read_text() for file in tmp_path.glob("Vtop*.cpp"))
    assert "Assertion failed" in code
    assert "assertCtlGet" not in code


@pytest.mark.parametrize(
    ("statement", "own_code", "place"),
    [
        ("$assertoff;", "", "checked.sv:2"),
        ("$assertoff(1, checked);", "", "checked.sv:2"),
        ("$assertkill;", "", "checked.sv:2"),
        ("$assertfailoff;", "", "checked.sv:2"),
        ("$assertcontrol(9);", "", "checked.sv:2"),
        ("", "void quiet() { Verilated::assertOn(false); }", "own.cpp:1"),
    ],
)
def test_a_switch_is_refused(statement, own_code, place, tmp_path):
    with pytest.raises(SetupError, match=f"{place}: .*assertions_stay_on"):
        keep_assertions_on(tmp_path, translated(tmp_path, statement, own_code))


def test_every_assertion_of_the_bench_has_a_form_that_no_switch_reaches():
    for source in HARNESS_SOURCES:
        code = without_comments(as_plain_checks(source.read_bytes()))
        assert not re.search(rb"\b(assert|assume)\s*(\(|property|final|#)", code), source

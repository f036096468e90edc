"""The names in waves.gtkw, against those that GTKWave 3.3.118 gives the same signals."""

import re
import subprocess

import pytest

from convdv.flows.debug.viewer_files import write_viewer_files
from convdv.flows.debug.waves import Waves
from convdv.simulators.interface import BuildSpec
from convdv.simulators.verilator.build import build

pytestmark = pytest.mark.slow

DESIGN = """\
`timescale 1ns/1fs
module inner (input logic [5:2] port); endmodule
module t;
  typedef struct packed {logic [7:0] data; logic valid;} beat_t;
  typedef enum logic [1:0] {Idle, Busy} state_t;
  logic [31:0] words[2]; logic bits[2]; beat_t beats[2]; logic [1:0][3:0] nibbles; logic [3:0] grid[2][2];
  logic [7:4] high; logic [0:3] rising; logic [3:3] one; logic [1:-2] fixed; state_t state;
  int i; integer n; byte b; shortint s; longint l; real r;
  inner u (.port(high));
  int cycle = 0;
  initial begin $dumpfile("waves.fst"); $dumpvars; high = 4'($random); repeat (30) #10 cycle++; end
endmodule
"""
MAIN = """\
#include "Vtop.h"
int main() {
  Verilated::traceEverOn(true);
  Vtop top{""};
  for (top.eval(); top.eventsPending(); top.eval()) Verilated::time(top.nextTimeSlot());
  top.final();
}
"""
NAMES = {
    "words.[1]": "words.words[1][31:0]",
    "bits.[0]": "bits.bits[0]",
    "beats.[1].data": "beats.[1].data[7:0]",
    "beats.[0].valid": "beats.[0].valid",
    "nibbles.[0]": "nibbles.nibbles[0][3:0]",
    "grid.[1].[0]": "grid.[1].grid[1][0][3:0]",
    "u.port": "u.port[5:2]",
    "high": "high[7:4]",
    "rising": "rising[0:3]",
    "one": "one[3]",
    "fixed": "fixed[1:-2]",
    "state": "state[1:0]",
    "i": "i",
    "n": "n",
    "b": "b[7:0]",
    "s": "s",
    "l": "l",
}


@pytest.fixture(scope="module")
def fst(tmp_path_factory):
    folder = tmp_path_factory.mktemp("waves")
    (folder / "t.sv").write_text(DESIGN)
    (folder / "main.cpp").write_text(MAIN)
    executable = build(BuildSpec("t", (folder / "t.sv",), waves=True, main=folder / "main.cpp"))
    subprocess.run([executable], cwd=folder, check=True, timeout=60)
    return folder / "waves.fst"


def test_every_kind_of_signal_has_the_name_that_gtkwave_knows(fst, tmp_path):
    waves = Waves(fst, "t", start_ps=0)
    write_viewer_files(tmp_path, waves, {"all": list(NAMES)}, 1)
    traced = re.findall(r"^\+\{.*\} t\.(\S+)$", (tmp_path / "waves.gtkw").read_text(), re.MULTILINE)
    assert traced == list(NAMES.values())
    assert all(waves.width(name) for name in waves.groups({})["ports"])  # a real has none


def test_times_follow_the_precision_of_the_design(fst, tmp_path):
    waves = Waves(fst, "t", start_ps=10_000)
    write_viewer_files(tmp_path, waves, {"all": ["cycle"]}, 20)
    assert waves.value("cycle", 20) == 20
    assert " 205000000 " in (tmp_path / "waves.gtkw").read_text()
    assert "cursor_set 205000000\n" in (tmp_path / "waves.sucl").read_text()


def test_a_name_starts_at_the_device_or_else_at_its_wrapper(fst):
    waves = Waves(fst, "t", start_ps=0, device_instance="u")
    assert [waves.full_name(name) for name in ("port", "u.port", "high")] == ["t.u.port", "t.u.port", "t.high"]
    assert "absent" not in waves

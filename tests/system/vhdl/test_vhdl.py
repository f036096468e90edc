"""VHDL sources, through GHDL."""

import shutil
from pathlib import Path

import pytest

from convdv.cli import main
from convdv.core.errors import SetupError
from convdv.design.description import Design
from convdv.design.vhdl import with_netlists

HERE = Path(__file__).parent
FILES = (HERE / "mac.vhd", HERE / "parts.vhd")
needs_ghdl = pytest.mark.skipif(not shutil.which("ghdl"), reason="GHDL is not on PATH")


def wrapped(tmp_path, instances, **parameters):
    (tmp_path / "top.sv").write_text(f"module top #(parameter int Bits = 4); {instances} endmodule")
    return with_netlists(Design("top", (*FILES, tmp_path / "top.sv"), (), parameters, (), False))


@needs_ghdl
@pytest.mark.parametrize(("config", "status"), [("default", 0), ("bug", 1)])
@pytest.mark.slow
def test_a_vhdl_device_passes_and_fails_with_a_bug(config, status, tmp_path):
    flags = ["--device", str(HERE / "mac.py"), "--config", config, "--count=3", "--no-debug", "--out", str(tmp_path)]
    assert main(["sim", "conv_fprop", *flags]) == status


@needs_ghdl
def test_a_wrapper_chooses_the_spelling_and_the_generics(tmp_path):
    design = wrapped(tmp_path, "MAC #(.WIDTH(Bits)) u (.clk(), .weight());", Bits=6, bug=True)
    netlist = design.sources[0].read_text()
    assert design.parameters == {"Bits": 6}
    assert "module MAC #(parameter WIDTH = 6)" in netlist
    assert "input  [5:0] \\weight " in netlist
    assert netlist.count("MAC__multiplier") == 2


@needs_ghdl
@pytest.mark.parametrize(
    ("instances", "message"),
    [
        ("mac #(.Widht(4)) u ();", "no generic 'Widht'; did you mean 'Width'"),
        ("mac #(.Width(Bits + 1)) u ();", "give a number, a string or a parameter"),
        ("mac #(.Width(4)) a (); mac #(.Width(5)) b ();", "different generics"),
        ("multiplier u ();", "GHDL could not synthesise multiplier"),
    ],
)
def test_what_cannot_be_synthesised_is_refused(instances, message, tmp_path):
    with pytest.raises(SetupError, match=message):
        wrapped(tmp_path, instances)


def test_without_ghdl_the_message_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SetupError, match="apt install ghdl"):
        with_netlists(Design("mac", FILES, (), {}, (), False))

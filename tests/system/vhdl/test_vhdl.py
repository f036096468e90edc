"""VHDL in GHDL's own simulator, beside the bench."""

import re
import shutil
from pathlib import Path

import pytest
import pywellen

from commands import CHECKOUT, convdv
from convdv.core.errors import SetupError
from convdv.design.description import Design
from convdv.design.elaboration import read_top
from convdv.design.vhdl.proxies import with_proxies
from first_failure import first_failure

HERE = Path(__file__).parent
FILES = (HERE / "mac.vhd", HERE / "parts.vhd")
EXAMPLE = CHECKOUT / "examples/vhdl_fir"
IEEE = "library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;"

pytestmark = pytest.mark.skipif(not shutil.which("ghdl"), reason="GHDL is not on PATH")


def edited_example(folder, old, new):
    source = shutil.copytree(EXAMPLE, folder / "block") / "fir.vhd"
    text = source.read_text()
    assert text.count(old) == 1
    source.write_text(text.replace(old, new))
    return text.partition(old)[0].count("\n") + 1


def sim(folder, *flags):
    return convdv("sim", "conv_fprop", "--device=block/device.py", "--out=out", *flags, cwd=folder)


@pytest.mark.nightly
def test_the_example_passes_its_regression(tmp_path):
    outcome = convdv("regress", "--device", EXAMPLE / "device.py", "--no-debug", cwd=tmp_path)
    assert outcome.status == 0, outcome


@pytest.mark.slow
def test_a_planted_bug_is_minimised_and_has_the_waves_of_the_inside(tmp_path):
    edited_example(tmp_path, "positive := 18", "positive := 16")
    outcome = sim(tmp_path, "--count=30")
    assert outcome.status == 1
    assert outcome.line("cause").startswith("the sum wraps at 16 bits")
    folder = (tmp_path / outcome.line("report")).parent
    for file, signal in (("waves.fst", "filled"), ("waves.ghw", "window")):
        assert any(
            f"u_device.{signal}" in found.full_name for found in pywellen.Waveform(str(folder / file)).all_vars()
        )
    assert "m_axis_tdata" in (folder / "waves.sucl").read_text()
    assert convdv(*outcome.replay_arguments, "--no-debug", "--out=again", cwd=tmp_path).status == 1


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("filled < settings.taps report", "filled < 1 report", "assertion at fir.vhd:LINE failed at cycle .*the taps"),
        ("taps - 1 - tap)", "taps - tap)", r"the check at fir.vhd:LINE failed at cycle .*index \(4\) out of bounds"),
        ("m_axis_tlast  <= s_axis_tlast;", "", "unknown m_axis_tlast: in a valid beat"),
        ("window <= next_window;", "std.env.finish;", "the simulation before the job was checked"),
    ],
)
def test_what_only_the_source_shows_fails(tmp_path, old, new, says):
    line = edited_example(tmp_path, old, new)
    if "index" in says:  # so that every job reaches past the window, and none is merely wrong
        adapter = tmp_path / "block/device.py"
        adapter.write_text(adapter.read_text().replace("([1], range(1, 5))", "([1], [4])"))
    summary = first_failure(tmp_path / "block/device.py", "conv_fprop", tmp_path)
    assert re.search(says.replace("LINE", str(line)), summary)


def test_an_output_with_a_delay_is_seen_in_its_own_cycle(tmp_path):
    edited_example(tmp_path, "or not m_axis_tvalid;", "or not m_axis_tvalid after 7 ns;")
    assert sim(tmp_path, "--count=20", "--no-debug").status == 0


def test_what_needs_a_netlist_is_refused(tmp_path):
    outcome = convdv("mutate", "--device", EXAMPLE / "device.py", cwd=tmp_path)
    assert (outcome.status, "makes none of VHDL" in outcome.err) == (2, True), outcome


@pytest.mark.parametrize(("config", "fails"), [("default", False), ("bug", True)])
def test_an_adapter_may_drive_the_pins_itself(config, fails, tmp_path):
    summary = first_failure(HERE / "mac.py", "conv_fprop", tmp_path, 3, config=config)
    assert "differ" in summary if fails else summary == ""


@pytest.mark.slow
@pytest.mark.parametrize("simulator", ["verilator", pytest.param("icarus", marks=pytest.mark.nightly)])
def test_verilog_may_instantiate_an_entity(tmp_path, simulator):
    shutil.copytree(EXAMPLE, tmp_path / "block")
    (tmp_path / "block/top.sv").write_text(
        """module top #(parameter Bits = 18) (
            input clk, rst, settings_relu, s_axis_tlast, s_axis_tvalid, m_axis_tready,
            input [2:0] settings_taps, input [31:0] settings_weights, input [7:0] s_axis_tdata,
            output s_axis_tready, m_axis_tlast, m_axis_tvalid, output [31:0] m_axis_tdata);
          fir #(.SUM_BITS(Bits)) u_fir (.*);
        endmodule"""
    )
    adapter = tmp_path / "block/device.py"
    adapter.write_text(adapter.read_text().replace('"fir"', '"top"').replace('("fir.vhd",)', '("fir.vhd", "top.sv")'))
    outcome = sim(tmp_path, "--count=30", "--no-debug", "--sim", simulator)
    assert outcome.status == 0, outcome


def proxied(folder, top, parameters=None, libraries=None, **files):
    for name, text in files.items():
        (folder / f"{name}.vhd").write_text(text)
    sources = tuple(folder / f"{name}.vhd" for name in files)
    by_library = {name: [folder / f"{file}.vhd"] for name, file in (libraries or {}).items()}
    return with_proxies(Design(top, sources, (), parameters or {}, (), False, vhdl_libraries=by_library))


def test_each_type_of_port_has_the_fewest_bits(tmp_path):
    types = f"""{IEEE} package types is
        type state is (idle, busy, done); type grid is array (0 to 1, 0 to 2) of unsigned(3 downto 0);
        type inner is record a, b : bit; end record;
        type outer is record n : integer range -4 to 3; i : inner; end record;
    end;"""
    entity = f"""{IEEE} use work.types.all;
    entity e is generic (N : natural; Name : string; Fast : boolean; Gain : real; Mask : std_logic_vector(3 downto 0));
      port (s : in state; g : in grid; r : in outer; i : in integer; v : out signed(N + Name'length downto 1)); end;
    architecture a of e is begin end;"""
    generics = {"n": 5, "Name": 'a"b', "Fast": 1, "Gain": 0.5, "Mask": "4'h5"}
    ports = read_top(proxied(tmp_path, "e", generics, e=entity, types=types)).ports
    widths = {"s": 2, "g": 24, "r_n": 3, "r_i_a": 1, "r_i_b": 1, "i": 32, "v": 8}
    assert {port.name: port.width for port in ports} == widths


SIZES = "package sizes is constant BITS : natural := {}; end;"
TWO_LIBRARIES = f"""{IEEE} library a, b;
    entity e is port (x : in signed(a.sizes.BITS - 1 downto 0); y : out signed(b.sizes.BITS - 1 downto 0)); end;
    architecture rtl of e is begin end;"""


def test_libraries_may_have_units_of_one_name_if_the_adapter_sorts_them(tmp_path):
    files = {"e": TWO_LIBRARIES, "three": SIZES.format(3), "five": SIZES.format(5)}
    design = proxied(tmp_path, "e", libraries={"a": "three", "b": "five"}, **files)
    assert [port.width for port in read_top(design).ports] == [3, 5]
    with pytest.raises(SetupError, match=r"three.vhd and .*five.vhd both declare sizes"):
        proxied(tmp_path, "e", **files)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "entity e is port (a : in bit; b : out bit); end; architecture x of e is"
            " component DSP48E1 port (a : in bit); end component; begin u : DSP48E1 port map (a); end;",
            r"(?is)e\.vhd:1.*dsp48e1.*not bound.*the vendor's VHDL model",
        ),
        ("entity e is port (a : in real; b : out bit); end;", "has the type real"),
        ("entity e is generic (n, m : natural); port (a : in bit); end;", "e has no default for n, m.*-G n="),
    ],
)
def test_an_entity_that_cannot_run_is_refused(tmp_path, text, message):
    with pytest.raises(SetupError, match=message):
        proxied(tmp_path, "e", e=text)


def announcing(name):
    return f'architecture {name} of part is begin assert false report "{name} runs" severity error; end;'


PART = "entity part is end;"
ONE_FILE = f"{PART} {announcing('p')} architecture spare of part is begin x <= y; end; {announcing('q')}"
BROKEN_BENCH = "entity spare_tb is constant t : time := 10ns end;"
QUIET = "architecture quiet of part is begin end;"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("choices", "texts", "runs"),
    [
        ([""], [ONE_FILE, BROKEN_BENCH], "q"),
        (["(p)"], [ONE_FILE], "p"),
        ([""], [PART, announcing("p"), announcing("q")], "q"),
        (["", "(quiet)"], [PART, QUIET, announcing("q")], "q"),
        (["(quiet)", ""], [PART, QUIET, announcing("q")], "q"),
        ([""], [PART + QUIET, announcing("q")], "q"),
        (["", "(quiet)"], [PART + QUIET, announcing("q")], "q"),
    ],
    ids=range(7),
)
def test_the_chosen_or_last_architecture_runs_despite_errors_in_unused_code(tmp_path, choices, texts, runs):
    instances = "".join(f"part_{n} : entity work.part{choice};" for n, choice in enumerate(choices))
    edited_example(tmp_path, "  s_axis_tready <=", f"{instances} s_axis_tready <=")
    names = [f"{9 - n}.vhd" for n in range(len(texts))]  # against the alphabet
    for name, text in zip(names, texts, strict=True):
        (tmp_path / "block" / name).write_text(text)
    adapter = tmp_path / "block/device.py"
    adapter.write_text(adapter.read_text().replace('("fir.vhd",)', repr(("fir.vhd", *names))))
    assert f"{runs} runs" in first_failure(adapter, "conv_fprop", tmp_path, 1)


def wrapped(tmp_path, instances, **parameters):
    (tmp_path / "top.sv").write_text(f"module top #(parameter int Bits = 4); {instances} endmodule")
    return with_proxies(Design("top", (*FILES, tmp_path / "top.sv"), (), parameters, (), False))


def test_a_wrapper_chooses_the_spelling_and_the_generics(tmp_path):
    design = wrapped(tmp_path, "MAC #(.WIDTH(Bits)) u (.clk(), .weight());", Bits=6, bug=True)
    proxy = design.sources[1].read_text()
    assert design.parameters == {"Bits": 6}
    assert "module MAC #(parameter WIDTH = 6)" in proxy
    assert "input wire [5:0] \\weight " in proxy


@pytest.mark.parametrize(
    ("instances", "message"),
    [
        ("mac #(.Widht(4)) u ();", "no generic 'Widht'; did you mean 'Width'"),
        ("mac #(.Width(Bits + 1)) u ();", "give a number, a string or a parameter"),
        ("mac #(.Width(4)) a (); mac #(.Width(5)) b ();", "different generics"),
    ],
)
def test_an_instance_whose_generics_cannot_be_told_is_refused(instances, message, tmp_path):
    with pytest.raises(SetupError, match=message):
        wrapped(tmp_path, instances)


def test_without_ghdl_the_message_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SetupError, match="apt install ghdl"):
        with_proxies(Design("mac", FILES, (), {"width": 8}, (), False))

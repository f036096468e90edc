"""Yosys accepts each configuration as buildable hardware, within its memory budget."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from yosys_input import read_command

from conv_accel_dv.configs import CONFIGS, Geometry
from convdv.tools.toolchain import yosys

RTL = Path(__file__).resolve().parents[2] / "rtl"
BUDGET_KIB = {"default": 320, "large": 1024, "tiny": 4}


def examine(rtl: Path, geometry: Geometry, budget_kib: int, wiring: bool = True) -> None:
    # The design is flattened, so that a loop through several modules shows.
    script = [read_command(rtl, geometry), "proc", *(["check -assert"] if wiring else [])]
    script.append("tee -q -o /dev/stdout stat -json")
    tool = yosys()
    command = [tool.path, "-q", "-p", "; ".join(script)]
    done = subprocess.run(command, cwd=rtl, env=tool.environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    design = json.loads(done.stdout[done.stdout.index("{\n") :])["design"]
    assert not [cell for cell in design["num_cells_by_type"] if "latch" in cell], "the design has latches"
    assert 0 < design["num_memory_bits"] <= budget_kib * 8192, "the memory is over budget"


@pytest.mark.parametrize(
    ("config", "wiring"),
    [
        ("tiny", True),
        pytest.param("default", True, marks=pytest.mark.nightly),
        pytest.param("large", False, marks=pytest.mark.nightly),
        # Looking for loops takes over a minute at this size.
        pytest.param("large", True, marks=pytest.mark.nightly),
    ],
)
def test_configuration_is_buildable(config, wiring):
    examine(RTL, CONFIGS[config], BUDGET_KIB[config], wiring)


def test_too_much_memory_is_caught():
    with pytest.raises(AssertionError, match="over budget"):
        examine(RTL, replace(CONFIGS["tiny_int8"], row_words=512), BUDGET_KIB["tiny"], wiring=False)


@pytest.mark.parametrize(
    ("planted", "complaint"),
    [
        ("always_latch if (write_i) fault = read_i;", "has latches"),
        ("assign fault = fault ^ write_i;", "logic loop"),
        ("assign fault = !read_i; assign fault = !write_i;", "conflicting drivers"),
    ],
)
def test_a_planted_fault_is_caught(tmp_path, planted, complaint):
    rtl = shutil.copytree(RTL, tmp_path / "rtl copy")
    sram = rtl / "common/sram.sv"
    kind = "logic" if "latch" in planted else "wire"
    source = sram.read_text().replace("  always_ff", f"  {kind} fault;\n  {planted}\n  always_ff")
    sram.write_text(source.replace("if (read_i)", "if (fault)"))
    with pytest.raises(AssertionError, match=complaint):
        examine(rtl, CONFIGS["tiny_int8"], BUDGET_KIB["tiny"])


def combinational_outputs(rtl: Path) -> list[str]:
    """The outputs that an input reaches without passing a register or a memory."""
    cone = "i:* %co*:-$dff,$sdff,$dffe,$sdffe,$sdffce,$memwr,$memwr_v2 o:* %i"
    script = [
        read_command(rtl, CONFIGS["tiny_int8"]),
        "proc",
        "opt_clean",
        f"tee -q -o /dev/stdout select -list {cone}",
    ]
    tool = yosys()
    command = [tool.path, "-q", "-p", "; ".join(script)]
    done = subprocess.run(command, cwd=rtl, env=tool.environment, capture_output=True, text=True, check=True)
    return [line.rpartition("/")[2] for line in done.stdout.splitlines() if line.startswith("conv_accel/")]


def test_no_output_follows_an_input_in_the_same_cycle(tmp_path):
    assert combinational_outputs(RTL) == []
    rtl = shutil.copytree(RTL, tmp_path / "rtl")
    source = rtl / "memory/read_return.sv"
    source.write_text(source.read_text().replace("ready_o = !held_q;", "ready_o = !held_q && valid_i;"))
    assert combinational_outputs(rtl) == ["m_axi_rready_o"]

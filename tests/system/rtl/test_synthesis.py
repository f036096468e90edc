"""Yosys accepts each configuration as buildable hardware, within its memory budget."""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from yosys_input import read_command

from commands import CHECKOUT
from conv_accel_dv.configs import CONFIGS, Geometry
from convdv.core.errors import SetupError
from convdv.tools.yosys import run_yosys

RTL = CHECKOUT / "rtl"
BUDGET_KIB = {"default": 320, "large": 1024, "tiny": 4}


def printed_by(script: list[str], report: str, rtl: Path) -> str:
    """Return what Yosys's command `report` prints after a script."""
    with tempfile.NamedTemporaryFile("r") as file:
        try:
            run_yosys("; ".join([*script, f"tee -q -o {file.name} {report}"]), rtl)
        except SetupError as error:
            raise AssertionError(str(error)) from None
        return file.read()


def examine(rtl: Path, geometry: Geometry, budget_kib: int, wiring: bool = True) -> None:
    # The design is flattened, so that a loop through several modules shows.
    script = [read_command(rtl, geometry), "proc"]
    if wiring:
        script.append("check -assert")
    printed = printed_by(script, "stat -json", rtl)
    design = json.loads(printed[printed.index("{\n") :])["design"]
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


@pytest.mark.slow
def test_too_much_memory_is_caught():
    with pytest.raises(AssertionError, match="over budget"):
        examine(RTL, replace(CONFIGS["tiny_int8"], row_words=512), BUDGET_KIB["tiny"], wiring=False)


@pytest.mark.slow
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
    """Return the outputs that an input reaches without passing a register or a memory."""
    cone = "i:* %co*:-$dff,$sdff,$dffe,$sdffe,$sdffce,$memwr,$memwr_v2 o:* %i"
    printed = printed_by([read_command(rtl, CONFIGS["tiny_int8"]), "proc", "opt_clean"], f"select -list {cone}", rtl)
    return [line.rpartition("/")[2] for line in printed.splitlines() if line.startswith("conv_accel/")]


@pytest.mark.slow
def test_no_output_follows_an_input_in_the_same_cycle():
    assert combinational_outputs(RTL) == []


@pytest.mark.slow
def test_an_output_that_follows_an_input_is_caught(tmp_path):
    rtl = shutil.copytree(RTL, tmp_path / "rtl")
    source = rtl / "memory/read_return.sv"
    source.write_text(source.read_text().replace("ready_o = !held_q;", "ready_o = !held_q && valid_i;"))
    assert combinational_outputs(rtl) == ["m_axi_rready_o"]

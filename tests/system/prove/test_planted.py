"""Bugs in a copy of conv_accel's RTL, which its proofs must find."""

import re
import shutil
import xml.etree.ElementTree as ET

import numpy as np
import pytest

from commands import CHECKOUT, convdv, entries

nightly = pytest.mark.nightly


def prove_with(folder, proof, file, right, wrong):
    rtl = shutil.copytree(CHECKOUT / "rtl", folder / "my rtl")
    text = (rtl / file).read_text()
    assert text.count(right) == 1
    (rtl / file).write_text(text.replace(right, wrong))
    outcome = convdv("prove", "--only", proof, "--rtl", rtl, "--out", "out", cwd=folder)
    assert outcome.status == 1, outcome.out + outcome.err
    assert ET.parse(folder / "out/results.xml").find(".//failure") is not None
    return outcome, entries(folder / "out")[0]


@pytest.mark.slow
def test_a_rounding_bug_gives_values(tmp_path):
    outcome, entry = prove_with(tmp_path, "int_to_float", "arith/float_pkg.sv", "(wide[27] || sticky", "(sticky")
    assert entry["kind"] == "counterexample"
    x, y, expected = (int(outcome.line(label), 16) for label in ("x", "y", "expected"))
    assert y != expected == np.uint32(x).view(np.int32).astype(np.float32).view(np.uint32)


@pytest.mark.slow
def test_a_fifo_bug_gives_waves(tmp_path):
    right = ".write_data_i(data_i)"
    outcome, entry = prove_with(tmp_path, "fifo_4", "common/fifo.sv", right, ".write_data_i(pop_i ? '0 : data_i)")
    assert re.match(r"\S*(keeps|leaves)\S* fails in cycle \d", entry["message"])
    waves = (tmp_path / outcome.line("waves")).read_text()
    push = re.search(r"\$var \w+ 1 (\S+) push_i", waves)[1]
    assert re.search(rf"^b?1 ?{re.escape(push)}$", waves, re.MULTILINE)
    assert "head_q" in waves


def test_a_lost_assertion_fails(tmp_path):
    _, entry = prove_with(tmp_path, "fifo_4", "common/fifo.sv", "keeps_its_order : assert", "if (0) assert")
    assert entry["message"] == "these did not reach the solver: u.keeps_its_order"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("proof", "file", "right", "wrong"),
    [
        ("convert_e4m3", "arith/float_pkg.sv", "15'h7e}", "15'h7d}"),
        ("requantiser_floor", "store/requantiser.sv", "scaled_q, shift_q[2]", "scaled_q, shift_q[1]"),
        ("launch_control", "control/launch_control.sv", "(aborting_o && reads_idle_i)", "aborting_o"),
        pytest.param("requantiser_stalls", "store/requantiser.sv", "if (load_i[2])", "if (1)", marks=nightly),
        pytest.param("float_add", "arith/float_pkg.sv", "aligned[25:0] != 0", "1'b0", marks=nightly),
        pytest.param("float_mul_rounding", "arith/float_pkg.sv", "10'd126", "10'd127", marks=nightly),
        pytest.param(
            "rescale_half_even", "arith/requant_pkg.sv", "rest || below[0]", "rest || below[1]", marks=nightly
        ),
        pytest.param(
            "axi_writes_tiny", "store/burst_writer.sv", "|| &addr_i[PageLog-1:", "|| &addr_i[PageLog:", marks=nightly
        ),
        pytest.param(
            "axi_read_bursts_tiny", "memory/read_client.sv", "[PageLog-1:0] != 0", "[PageLog:0] != 0", marks=nightly
        ),
        pytest.param("buffer_ring_88", "memory/operand_loader.sv", "take || writing_q ||", "take ||", marks=nightly),
    ],
)
def test_other_bugs_give_counterexamples(tmp_path, proof, file, right, wrong):
    assert prove_with(tmp_path, proof, file, right, wrong)[1]["kind"] == "counterexample"

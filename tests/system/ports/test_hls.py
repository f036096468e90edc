"""The ports of HLS: its block handshake, arrays and FIFOs."""

import os
import shutil

import pytest

from commands import CHECKOUT, convdv
from first_failure import first_failure

EXAMPLE = CHECKOUT / "examples/hls_conv"
# The right text, the wrong one, and what the failure says.
BUGS = [
    ("sum + x_q0 * w_q0", "sum + x_q0[15:0] * w_q0", "differ"),
    ("state == Give && y_full_n", "state == Give", "the FIFO sums has y_write high while y_full_n is low"),
    ("state == TakeBias && bias_empty_n", "state == TakeBias || state == Give", "bias_read high while bias_empty_n"),
    ("state == Idle && !ap_start", "state == Idle || state == Drain", "ap_idle is high between ap_start and ap_done"),
    ("ap_ready = ap_done", "ap_ready = 0", "ap_done is high before ap_ready"),
    ("ap_done = state == Done", "ap_done = state == Done || state == Idle", "ap_done is high though no start"),
    ("state == Idle && !ap_start", "0", "ap_idle is low though the block has not been started"),
]
DONE_FALLS = "ap_done fell before ap_continue"


@pytest.fixture(scope="module")
def with_bugs(tmp_path_factory):
    """Return an adapter for a copy with all the bugs, of which the variable BUG switches one on."""
    folder = shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("hls") / "block")
    text = (
        (folder / "hls_conv.v").read_text().replace("    input  wire        ap_rst,", "input ap_rst, input [3:0] bug,")
    )
    for number, (right, wrong, _) in enumerate(BUGS, start=1):
        assert text.count(right) == 1
        target, _, right_value = right.rpartition(" = ") if " = " in right else ("", "", right)
        wrong_value = wrong.removeprefix(f"{target} = ") if target else wrong
        text = text.replace(right, f"{target and target + ' = '}bug == {number} ? {wrong_value} : {right_value}")
    (folder / "hls_conv.v").write_text(text)
    with (folder / "device.py").open("a") as adapter:
        adapter.write(
            '\n    def connect(self, parent):\n        self.dut.bug.value = int(__import__("os").environ["BUG"])\n'
        )
    return folder / "device.py"


@pytest.mark.slow
@pytest.mark.parametrize("test", ["conv_fprop", "reset_mid_job"])
def test_the_example_passes(with_bugs, tmp_path, monkeypatch, test):
    monkeypatch.setenv("BUG", "0")
    assert first_failure(with_bugs, test, tmp_path) == ""


@pytest.mark.nightly
def test_the_example_passes_its_regression(with_bugs, tmp_path):
    outcome = convdv("regress", "--device", with_bugs, "--no-debug", cwd=tmp_path, env=os.environ | {"BUG": "0"})
    assert outcome.status == 0, outcome


@pytest.mark.slow
@pytest.mark.parametrize("number", range(1, len(BUGS) + 1))
def test_a_planted_bug_fails(with_bugs, tmp_path, monkeypatch, number):
    monkeypatch.setenv("BUG", str(number))
    assert BUGS[number - 1][2] in first_failure(with_bugs, "conv_fprop", tmp_path)


@pytest.mark.nightly
@pytest.mark.parametrize(("waits", "status"), [("ap_continue", 0), ("1", 1)])
def test_a_chained_block_holds_done_until_continue(tmp_path, waits, status):
    source = shutil.copytree(EXAMPLE, tmp_path / "block") / "hls_conv.v"
    text = source.read_text().replace("    input  wire        ap_rst,", "input ap_rst, ap_continue,")
    source.write_text(text.replace("default: state <= Idle;", f"default: if ({waits}) state <= Idle;"))
    outcome = convdv("sim", "conv_fprop", "--device=block/device.py", "--count=40", "--no-debug", cwd=tmp_path)
    assert (outcome.status, DONE_FALLS in outcome.out) == (status, bool(status)), outcome

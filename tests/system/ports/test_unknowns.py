"""Whole devices with four states, as a user would run them."""

import re
import shutil

import pytest

from commands import CHECKOUT, convdv
from system.ports.designs import CONV_POOL as EXAMPLE
from system.ports.designs import HAND_WRAPPED, edited

ONE_BYTE = """\
version = 1
op = "pool_fwd"
pool = "avg"
dtype = "int8"
seed = 1
n = 1
c = 1
size = [2, 2]
filter = 2
stride = 2
"""
LAST_LINE = "        await self.harness.interrupt()\n"


def four_states(folder, test, *arguments):
    return convdv("sim", test, "--sim=icarus", "--no-debug", "--out=out", *arguments, cwd=folder)


def conv_pool(adapter, folder):
    return four_states(folder, "conv_fprop", "--device", adapter, "--count=2")


def test_the_example_passes(tmp_path):
    outcome = conv_pool(EXAMPLE / "device.py", tmp_path)
    assert (outcome.status, "2 passed" in outcome.out) == (0, True), outcome


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        (
            "if (rst) begin\n      state <= Idle;",
            "if (rst) begin",
            r"unknown value x on \S+( request)? at cycle \d+ of the simulation, before the job's start",
        ),
        ("corner, sum} <=", "corner} <=", r"unknown value 'bx+ in strobed byte 0 of SRAM's write data at cycle \d+\n"),
    ],
)
def test_a_missing_reset_is_named_as_an_unknown(tmp_path, old, new, says):
    outcome = conv_pool(edited(tmp_path, "conv_pool.sv", old, new), tmp_path)
    assert (outcome.status, bool(re.search(says, outcome.out))) == (1, True), outcome


@pytest.mark.parametrize(
    "use",
    [
        "while self.dut.spare.value != 1: await self.harness.wait_cycles(1)",
        pytest.param("print(1 // int(self.dut.spare.value))", marks=pytest.mark.nightly),
        pytest.param("return {'spare': self.dut.spare.value}", marks=pytest.mark.nightly),
    ],
)
def test_an_adapter_cannot_take_an_unknown_for_a_number(tmp_path, use):
    adapter = edited(tmp_path, "conv_pool_bench.sv", "endmodule", "  logic spare = 1'bx;\nendmodule", HAND_WRAPPED)
    adapter.write_text(adapter.read_text().replace(LAST_LINE, f"{LAST_LINE}        {use}\n"))
    outcome = conv_pool(adapter, tmp_path)
    assert outcome.status == 1, outcome
    assert re.search(r"unknown spare: the adapter used it as a number at cycle [1-9]", outcome.out), outcome


OPERATIONS = "conv_fprop conv_dgrad conv_wgrad conv_bf16 pool_max pool_avg pool_bwd transpose add depthwise_unit"
OTHERS = "quantised_fprop quantised_pool bus_errors quantised_faults aborts registers"


@pytest.mark.parametrize(
    "test",
    [
        pytest.param("reset_mid_job", marks=pytest.mark.slow),
        *(pytest.param(name, marks=pytest.mark.nightly) for name in f"{OPERATIONS} {OTHERS}".split()),
    ],
)
def test_conv_accel_lets_no_unknown_out(tmp_path, test):
    """Its port also asserts that all of WDATA is known, strobed or not."""
    outcome = four_states(tmp_path, test, "--config=tiny", "--count=4")
    assert outcome.status == 0, outcome


@pytest.mark.nightly
def test_conv_accel_takes_the_cycles_that_were_recorded_under_verilator(tmp_path):
    outcome = four_states(tmp_path, "cycle_counts", "--config=tiny")
    assert outcome.status == 0, outcome


@pytest.mark.nightly
def test_an_unknown_on_a_byte_that_is_not_strobed_fails_conv_accel(tmp_path):
    packer = shutil.copytree(CHECKOUT / "rtl", tmp_path / "rtl") / "store/beat_packer.sv"
    packer.write_text(packer.read_text().replace("same_beat ? data_o : '0", "data_o"))
    (tmp_path / "job.toml").write_text(ONE_BYTE)
    outcome = convdv("run", "job.toml", "--sim=icarus", "--no-debug", "--config=tiny", "--rtl=rtl", cwd=tmp_path)
    assert (outcome.status, "assertion all_of_wdata_is_known failed" in outcome.out) == (1, True), outcome

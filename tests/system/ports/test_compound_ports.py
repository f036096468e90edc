"""Ports that are interfaces, structs and unpacked arrays need no wrapper by hand."""

import shutil
from pathlib import Path

import pytest

from commands import convdv

SOURCE = Path(__file__).with_name("compound.sv")
RUN = """
    async def run(self, job, inputs, pauses):
        self.dut.settings_mode.value = 0
        self.dut.settings_shift.value = SHIFT
        self.to_gain.send(pack(inputs["w"][..., None], 8))
        await self.to_gain.sent()
        self.to_x.send(pack(inputs["x"], 8))
        return {"out": unpack((await self.from_y.receive(job.result.shape[:3])).data, 32, lanes=2)}
"""


@pytest.fixture
def written_by_init(tmp_path):
    shutil.copy(SOURCE, tmp_path)
    outcome = convdv("init", "--top=compound", "compound.sv", "-Gy.Bits=64", cwd=tmp_path)
    assert outcome.status == 0, outcome
    return (tmp_path / "device.py").read_text()


def test_init_finds_the_streams_in_them(written_by_init):
    for line in (
        'clock = "clk_i"',
        'InputStream(data="gain_data", valid="gain_valid", ready="gain_ready")',
        'InputStream(data="x_data", valid="x_valid", ready="x_ready")',
        'OutputStream(data="y_data", valid="y_valid", ready="y_ready")',
        "a beat has 64 bits",
    ):
        assert line in written_by_init


@pytest.mark.slow
@pytest.mark.parametrize(("shift", "status"), [(0, 0), (1, 1)])
def test_every_member_reaches_the_design(written_by_init, tmp_path, shift, status):
    head = written_by_init.partition("    async def run")[0]
    limits = head.replace("range(3, 9)", "(range(1, 9), [2])").replace('"filter": [3]', '"filter": [1]')
    (tmp_path / "device.py").write_text(limits + RUN.replace("SHIFT", str(shift)))
    outcome = convdv("sim", "conv_fprop", "--device=device.py", "--count=10", "--no-debug", cwd=tmp_path)
    assert outcome.status == status, outcome


def test_a_wrong_parameter_of_an_interface_is_named(tmp_path):
    outcome = convdv("init", "--top=compound", SOURCE, "-Gy.Bist=64", cwd=tmp_path)
    assert (outcome.status, "has no parameter 'Bist'; did you mean 'Bits'" in outcome.err) == (2, True), outcome

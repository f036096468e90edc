"""A design that reads data files, whose names come from strings and parameters."""

import shutil

import pytest

from commands import convdv
from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.run.digests import bench_digest, design_digest
from convdv.run.remote.task import pack_task
from convdv.run.remote.worker import run_on_worker
from convdv.testlib.discovery import find_test
from convdv.testlib.random_test import RandomCase
from system.simulators.designs import write

DESIGN = """\
module wire_through #(parameter string Tables = "none", parameter longint Big = 0) (
    input clk, input [7:0] value, output [7:0] result);
  reg [7:0] flip[1], more[1], unused[1];
  initial begin
    $readmemh("flip.hex", flip);
    $readmemh($sformatf("%s/bank%0d.hex", Tables, 0), more);
    $readmemh("", unused);
  end
  assign result = Big == 64'd5000000000 ? `FLIPPED(value) : 0;
endmodule
"""
ADAPTER = """\
import numpy as np
from cocotb.triggers import FallingEdge
from convdv import StreamingDevice

class WireThrough(StreamingDevice):
    top, sources = "wire_through", ["lists/all.f"]
    list_root = "."
    configs = {"default": {"Tables": "my tables", "Big": 5_000_000_000}}

    @property
    def limits(self):
        return {"op": ["conv_fprop"], "dtype": ["INT8"], "n": [1], "c": [1], "k": [1], "size": [2], "filter": [1]}

    async def reset(self): ...

    async def run(self, job, inputs, pauses):
        out = np.zeros(job.result.shape, np.int32)
        for place in np.ndindex(out.shape):
            self.dut.value.value = int(inputs["x"][place]) % 256
            await FallingEdge(self.dut.clk)
            await FallingEdge(self.dut.clk)
            out[place] = self.dut.result.value.to_signed()
        return {"out": out * inputs["w"]}
"""
JOB = 'op = "conv_fprop"\nn = 1\nk = 1\nfilter = [1, 1]\nc = 1\nsize = [2, 2]\ndtype = "int8"\n'


@pytest.fixture
def project(tmp_path):
    files = {
        "device.py": ADAPTER,
        "lists/all.f": "+incdir+absent\nrtl/macros.svh\nrtl/top.sv\n",
        "rtl/macros.svh": "`define FLIPPED(x) x ^ flip[0] ^ more[0]\n",
        "rtl/top.sv": DESIGN,
        "rtl/flip.hex": "5a\n",
        "my tables/bank0.hex": "5a\n",
    }
    write(tmp_path, {"job.toml": JOB})
    return write(tmp_path / "project", files)


def run(project):
    return convdv("run", "job.toml", "--device", project / "device.py", "--out=out", "--no-debug", cwd=project.parent)


@pytest.mark.slow
def test_data_files_are_read_where_they_lie(project):
    theirs = write(project.parent / "out", {"flip.hex": "ff\n"}) / "flip.hex"
    outcome = run(project)
    assert outcome.status == 0, outcome
    (project / "rtl/flip.hex").write_text("5b\n")
    outcome = run(project)
    assert outcome.status == 1, outcome
    assert "readmem" not in outcome.out + outcome.err
    replay = convdv(*outcome.replay_arguments, "--no-debug", cwd=project.parent)
    assert replay.status == 1, replay
    assert theirs.read_text() == "ff\n"


def test_a_missing_data_file_stops_the_command(project):
    for name in ("rtl/flip.hex", "my tables/bank0.hex"):
        (project / name).unlink()
    outcome = run(project)
    assert outcome.status == 2, outcome
    assert "$readmem cannot open flip.hex" in outcome.err


def test_a_worker_gets_the_data_files(project, monkeypatch):
    monkeypatch.chdir(project.parent)
    (project / "rtl/flip.hex").rename("flip.hex")
    request = SimRequest(SimConfig(device=project / "device.py"), [RandomCase(find_test("conv_fprop"), 1, 0)])
    task = pack_task(request, project)
    shutil.rmtree(project)
    (project.parent / "flip.hex").unlink()
    assert [result.failure for result in run_on_worker(bench_digest(), "command", task).results] == [None]


def test_the_digest_follows_the_data_and_nothing_else_there(project):
    sim_config = SimConfig(device=project / "device.py")
    digests = [design_digest(sim_config)]
    for name in ("rtl/notes.txt", "rtl/flip.hex", "my tables/bank0.hex"):
        (project / name).write_text("00\n")
        digests.append(design_digest(sim_config))
    assert digests[0] == digests[1]
    assert len(set(digests)) == 3


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"n": [1]', '"lanes": [1]', "limits: unknown key 'lanes'"),
        ('"n": [1]', '"n": self.absent', r"device\.py:12: AttributeError"),
        ("    @property\n", "", "limits: must be a dict or a list of dicts, or a property"),
        ("configs = {", "configs = property(len); other = {", "configs: must be a dict"),
    ],
)
def test_a_wrong_property_is_named(project, old, new, cause):
    (project / "device.py").write_text(ADAPTER.replace(old, new))
    with pytest.raises(SetupError, match=cause):
        SimConfig(device=project / "device.py").load_device()

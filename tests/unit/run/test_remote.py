"""What a cluster's workers are sent, and what happens when they are gone. No cluster runs here."""

import shutil
from types import SimpleNamespace

import pytest

from commands import CHECKOUT
from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.run.digests import bench_digest
from convdv.run.remote import cluster
from convdv.run.remote.task import pack_task
from convdv.run.remote.worker import run_on_worker

# Only a worker's copy raises, before anything is built, and it says what it was given.
ADAPTER = """
import os, pathlib
from convdv import StreamingDevice
from worker_kit.value import VALUE

if "CONVDV_WORKER_PID" in os.environ:
    raise ValueError(f"{VALUE} and {pathlib.Path(__file__).with_name('table.txt').read_text()}")

class Block(StreamingDevice):
    top, sources = "block", ["block.v"]
    limits = {"op": ["conv_fprop"], "dtype": ["int8"]}
    async def reset(self): ...
    async def run(self, job, inputs, pauses): ...
"""


def test_each_task_gets_its_own_packages_and_data(tmp_path):
    home = tmp_path / "home"
    for value in (1, 2):
        (home / "worker_kit").mkdir(parents=True)
        files = {"block.py": ADAPTER, "block.v": "", "worker_kit/value.py": f"VALUE = {value}", "table.txt": str(value)}
        for name, text in files.items():
            (home / name).write_text(text)
        task = pack_task(SimRequest(SimConfig(device=home / "block.py"), []), home)
        shutil.rmtree(home)
        with pytest.raises(SetupError, match=f"{value} and {value}"):
            run_on_worker(bench_digest(), "command", task)


def test_a_cluster_that_has_lost_its_workers_says_so(monkeypatch, caplog):
    monkeypatch.setattr(cluster, "_COUNT_SECONDS", 0)
    monkeypatch.setenv("CONVDV_STALL_SECONDS", "1e-9")
    threads = {}
    workers = cluster._WorkerWatch(SimpleNamespace(nthreads=lambda: threads), "head")
    for _ in range(3):  # none has joined yet
        workers.check()
    threads["worker"] = 1
    workers.check()
    threads.clear()
    workers.check()
    assert "lost all its workers" in caplog.text
    with pytest.raises(SetupError, match="lost all its workers"):
        workers.check()


def test_a_worker_with_another_convdv_refuses(tmp_path):
    with pytest.raises(SetupError, match="other convdv sources"):
        run_on_worker("another digest", "command", pack_task(SimRequest(SimConfig("tiny"), []), tmp_path))


def test_a_worker_does_not_compile_its_own_copy(tmp_path):
    rtl = shutil.copytree(CHECKOUT / "rtl", tmp_path / "rtl")
    file_list = rtl / "conv_accel.f"
    file_list.write_text(f"{rtl / 'mine.sv'}\n{file_list.read_text()}")
    (rtl / "mine.sv").write_text("// at home")
    task = pack_task(SimRequest(SimConfig("tiny", rtl), []), tmp_path)
    (rtl / "mine.sv").write_text("// the worker's own")
    with pytest.raises(SetupError, match="files of its own"):
        run_on_worker(bench_digest(), "command", task)

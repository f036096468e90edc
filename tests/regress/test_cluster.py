"""`--scheduler`, against a Dask scheduler and workers of the test's own on loopback."""

import json
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from commands import convdv, entries
from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Conditions
from convdv.core.errors import SetupError
from convdv.files.job_files import FileCase, parse_job
from convdv.run.digests import bench_digest
from convdv.run.remote.task import work, wrapped

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
JOB = 'op = "transpose"\nn = 1\nc = 5\nsize = [3, 4]\ndtype = "int8"\n'
BUG = "last_maximum_wins"


class Cluster:
    def __init__(self, regress, stack, **settings):
        self._regress, self._stack = regress, stack
        self._folder = regress.folder / "cluster"
        self._folder.mkdir()
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", "address.json", **settings)
        self.address = regress.wait_for(self._address, self.scheduler)

    def worker(self, **environment):
        return self._start("worker", self.address, "--no-nanny", "--nthreads", "1", **environment)

    def _address(self):
        try:
            return json.loads((self._folder / "address.json").read_text())["address"]
        except (OSError, ValueError):
            return None

    def _start(self, *arguments, **environment):
        environment = self._regress.environment(BUG) | {"TMPDIR": str(self._folder)} | environment
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        process = self._stack.enter_context(subprocess.Popen(command, cwd=self._folder, env=environment))
        self._stack.callback(process.kill)
        return process


@pytest.fixture
def start_cluster(regress):
    with ExitStack() as stack:
        yield lambda **settings: Cluster(regress, stack, **settings)


def simulators(worker):
    try:
        return [child for child in psutil.Process(worker.pid).children(recursive=True) if child.name() == "Vtop"]
    except psutil.NoSuchProcess:  # a short-lived child
        return []


def test_a_worker_dies_and_no_result_is_lost_or_doubled(regress, start_cluster):
    regress.plan('tests = ["pool_max"]\njobs = 8', 'tests = ["transpose"]\nseeds = 4\njobs = 4')
    out = regress.folder / "out"
    assert regress(bug=BUG).status == 1
    local = json.loads((out / "results.json").read_text())
    shutil.rmtree(out)

    cluster = start_cluster()
    doomed, _ = cluster.worker(), cluster.worker()
    with regress.start("--scheduler", cluster.address, bug=BUG) as process:
        regress.wait_for(lambda: simulators(doomed), process)
        doomed.kill()
        assert process.wait() == 1
    assert json.loads((out / "results.json").read_text()) == local
    assert regress.saved_runs() == len(list(out.glob("runs/*/sim.log"))) == 5
    assert len(list(out.rglob("job.toml"))) == local["totals"]["failed"] > 0

    (regress.folder / "job.toml").write_text(JOB)
    flags = ["--config", "tiny", "--rtl", regress.rtl, "--scheduler", cluster.address, "--workers", "1"]
    for command, written in ((["run"], "job.npz"), (["profile", "--from"], "profile.csv")):
        outcome = convdv(*command, "job.toml", *flags, "--out", command[0], cwd=out.parent, env=regress.environment())
        assert outcome.status == 0
        assert [entry["status"] for entry in entries(out.parent / command[0])] == ["passed"]
        assert (out.parent / command[0] / written).exists()


def test_interruption_and_loss_never_pass(regress, start_cluster):
    regress.plan('tests = ["transpose"]\njobs = 20000')
    cluster = start_cluster(DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES="0")
    worker = cluster.worker()

    def ended_by(action):
        with regress.start("--scheduler", cluster.address) as process:
            (simulator,) = regress.wait_for(lambda: simulators(worker), process)
            action(process)
            errors = process.communicate(timeout=120)[1]
        assert len(errors.splitlines()) <= 1, errors
        regress.wait_for(lambda: not simulator.is_running() or simulator.status() == "zombie")
        return process.returncode, json.loads((regress.folder / "out/results.json").read_text())["verdict"]

    assert ended_by(lambda process: process.terminate()) == (130, "incomplete")
    assert ended_by(lambda _: worker.kill()) == (1, "failed")
    assert "the run was lost" in entries(regress.folder / "out")[0]["message"]
    worker = cluster.worker()
    assert ended_by(lambda _: (cluster.scheduler.kill(), worker.kill())) == (2, "incomplete")


def test_a_scheduler_that_does_not_answer_is_one_message(regress):
    regress.plan('tests = ["transpose"]')
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        outcome = regress("--scheduler", f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert outcome.status == 2
    assert "cannot connect" in outcome.err


def test_a_parcel_needs_no_shared_disk(regress, monkeypatch):
    monkeypatch.setenv("PLANTED_BUG", "0")
    home = shutil.copytree(regress.rtl, regress.folder / "home/rtl").parent
    (home / "job.toml").write_text(JOB)
    task = wrapped(
        SimRequest(SimConfig("tiny", home / "rtl"), [FileCase("job", parse_job(home / "job.toml"), Conditions())]), home
    )
    shutil.rmtree(home)
    with pytest.raises(SetupError, match="other convdv sources"):
        work("another digest", "command", task)
    reply = work(bench_digest(), "command", task)
    assert [result.status for result in reply.results] == ["passed"]
    assert "sim.log" in reply.files


def test_a_worker_does_not_compile_its_own_copy(regress):
    rtl = shutil.copytree(regress.rtl, regress.folder / "rtl")
    listed = (rtl / "conv_accel.f").read_text()
    (rtl / "conv_accel.f").write_text(listed.replace("planted_pkg.sv", str(rtl / "planted_pkg.sv")))
    task = wrapped(SimRequest(SimConfig("tiny", rtl), []), regress.folder)
    (rtl / "planted_pkg.sv").write_text("// the worker's own")
    with pytest.raises(SetupError, match="files of its own"):
        work(bench_digest(), "command", task)

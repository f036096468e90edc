"""`--scheduler`, against a Dask scheduler and workers of the test's own on loopback."""

import json
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from commands import CHECKOUT, TIME_LIMIT, convdv, entries, statuses, wait_for
from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Conditions
from convdv.files.job_files import FileCase, parse_job
from convdv.run.digests import bench_digest
from convdv.run.remote.task import pack_task
from convdv.run.remote.worker import run_on_worker
from convdv_golden import make_job, save_job
from small_device import DEVICE, JOB, KEYS

pytestmark = pytest.mark.slow

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    """Starts a scheduler, and workers on request. `settings` are variables of the scheduler's environment."""

    def __init__(self, regress, stack, broken=False, **settings):
        self._stack = stack
        self._folder = regress.folder / "cluster"
        self._folder.mkdir()
        self._environment = regress.environment(broken) | {"TMPDIR": str(self._folder)}
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", "address.json", **settings)
        self.address = wait_for(self._address, self.scheduler)

    def worker(self, **environment):
        return self._start("worker", self.address, "--no-nanny", "--nthreads", "1", **environment)

    def _address(self):
        try:
            return json.loads((self._folder / "address.json").read_text())["address"]
        except (OSError, ValueError):
            return None

    def _start(self, *arguments, **environment):
        environment = self._environment | environment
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


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_worker_dies_and_no_result_is_lost_or_doubled(regress, start_cluster):
    regress.plan('tests = ["conv_fprop"]\njobs = 2', 'tests = ["one_channel"]\nseeds = 4\njobs = 4')
    out = regress.out
    assert regress(broken=True).status == 1
    local = json.loads((out / "results.json").read_text())
    shutil.rmtree(out)

    cluster = start_cluster(broken=True)
    doomed = cluster.worker()
    cluster.worker()
    with regress.start("--scheduler", cluster.address, broken=True) as process:
        wait_for(lambda: simulators(doomed), process)
        doomed.kill()
        assert process.wait(TIME_LIMIT) == 1
    assert json.loads((out / "results.json").read_text()) == local
    assert regress.saved_runs() == len(list(out.glob("runs/*/sim.log"))) == 5
    assert len(list(out.rglob("job.toml"))) == local["totals"]["failed"] > 0

    save_job(regress.folder / "job.toml", make_job(**KEYS | {"c": 1}))
    flags = [*DEVICE, "--scheduler", cluster.address, "--workers", "1"]
    for command, written in ((["run"], "job.npz"), (["profile", "--from"], "profile.csv")):
        outcome = convdv(*command, "job.toml", *flags, "--out", command[0], cwd=out.parent)
        assert outcome.status == 0
        assert statuses(out.parent / command[0]) == ["passed"]
        assert (out.parent / command[0] / written).exists()


def test_interruption_and_loss_never_pass(regress, start_cluster):
    regress.plan('tests = ["one_channel"]\njobs = 20000')
    cluster = start_cluster(DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES="0")
    worker = cluster.worker()

    def ended_by(action):
        with regress.start("--scheduler", cluster.address) as process:
            (simulator,) = wait_for(lambda: simulators(worker), process)
            action(process)
            _, errors = process.communicate(timeout=120)
        assert len([line for line in errors.splitlines() if not line.startswith("note: left out")]) <= 1, errors
        wait_for(lambda: has_ended(simulator), seconds=60)
        return process.returncode, json.loads((regress.folder / "out/results.json").read_text())["verdict"]

    assert ended_by(lambda process: process.terminate()) == (130, "incomplete")
    assert ended_by(lambda _: worker.kill()) == (1, "failed")
    assert "the run was lost" in entries(regress.folder / "out")[0]["message"]
    worker = cluster.worker()
    assert ended_by(lambda _: (cluster.scheduler.kill(), worker.kill())) == (2, "incomplete")


def test_a_scheduler_that_does_not_answer_is_one_message(regress):
    regress.plan('tests = ["one_channel"]')
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        outcome = regress("--scheduler", f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert outcome.status == 2
    assert "cannot connect" in outcome.err


def test_a_task_needs_no_shared_disk(tmp_path):
    home = tmp_path / "home"
    shutil.copytree(CHECKOUT / "rtl", home / "rtl")
    save_job(home / "job.toml", JOB)
    case = FileCase("job", parse_job(home / "job.toml"), Conditions())
    task = pack_task(SimRequest(SimConfig("tiny", home / "rtl"), [case]), home)
    shutil.rmtree(home)
    reply = run_on_worker(bench_digest(), "command", task)
    assert [result.status for result in reply.results] == ["passed"]
    assert "sim.log" in reply.files

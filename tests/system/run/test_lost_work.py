"""No job is skipped, no file of the user's is lost, and no failure either."""

import json
import resource
import shutil
import signal
import subprocess
from functools import partial

import numpy as np
import pytest
from junitparser import JUnitXml

from commands import CONVDV, TIME_LIMIT, contents, convdv, entries, started, statuses
from convdv_golden import compute, make_job, random_inputs, save_job
from small_device import DEVICE, JOB, KEYS, PLAN, WRONG_EXPECT, write_adapter


def test_jobs_in_a_folder_named_failures_run_and_stay(tmp_path):
    write_adapter(tmp_path)
    save_job(tmp_path / "own/bad.toml", JOB, WRONG_EXPECT)
    assert convdv("run", "own", "--out=first", *DEVICE, cwd=tmp_path).status == 1
    shutil.rmtree(tmp_path / "own")
    shutil.copytree(tmp_path / "first/failures", tmp_path / "own/failures")
    save_job(tmp_path / "own/good.toml", JOB)
    before = contents(tmp_path / "own")
    outcome = convdv("run", "own", "--out=own", *DEVICE, cwd=tmp_path)
    assert outcome.status in (1, 2) and "failures/bad/job" in outcome.out + outcome.err
    assert before.items() <= contents(tmp_path / "own").items()

    save_job(tmp_path / "first/good.toml", JOB)
    outcome = convdv("run", "first", "--out=first", *DEVICE, cwd=tmp_path)
    assert (outcome.status, "job.toml is an input" in outcome.err) == (2, True)


def test_the_saved_copy_of_a_job_is_not_a_second_job(tmp_path):
    write_adapter(tmp_path)
    save_job(tmp_path / "a.toml", JOB, WRONG_EXPECT)
    for _ in range(2):
        assert convdv("run", ".", *DEVICE, cwd=tmp_path).status == 1
        assert [entry["job"] for entry in entries(tmp_path / "out/run")] == ["a"]


@pytest.mark.slow
def test_other_commands_leave_a_users_files_alone(tmp_path):
    write_adapter(tmp_path)
    (tmp_path / "plan.toml").write_text(PLAN)
    save_job(tmp_path / "a.toml", JOB)
    mine = ["runs/notes.txt", "coverage/old.dat", "failures/x/job.replay.json", "a/x.hex", "001-a.toml", "profile.csv"]
    for name in mine:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("mine")
    for _ in range(2):
        assert convdv("regress", "--plan=plan.toml", "--out=.", *DEVICE, cwd=tmp_path).status == 0
    assert convdv("vectors", "a.toml", "--out=.", cwd=tmp_path).status == 2
    assert convdv("profile", "--from=a.toml", "--emit=.", cwd=tmp_path).status == 2
    assert convdv("profile", "--from=a.toml", "--out=.", *DEVICE, cwd=tmp_path).status == 2
    assert {(tmp_path / name).read_text() for name in mine} == {"mine"}
    assert json.loads((tmp_path / "results.json").read_text())["verdict"] == "passed"


@pytest.mark.slow
def test_a_failure_folder_that_the_user_has_edited_or_added_to_keeps_their_work(tmp_path):
    write_adapter(tmp_path)
    for name in "ab":
        save_job(tmp_path / f"jobs/{name}.toml", JOB, WRONG_EXPECT)
    failures = tmp_path / "out/run/failures"
    assert convdv("run", "jobs", *DEVICE, cwd=tmp_path).status == 1
    (failures / "a/job.toml").write_text("# edited")
    (failures / "b/notes.txt").write_text("mine")
    assert convdv("run", "jobs", *DEVICE, cwd=tmp_path).status == 1
    assert [(failures / name).read_text() for name in ("a/job.toml", "b/notes.txt")] == ["# edited", "mine"]
    assert (failures / "a-2/job.npz").exists()
    assert "PASS=1" not in (tmp_path / "out/run/sim.log").read_text()


def test_a_users_file_is_not_overwritten(tmp_path):
    write_adapter(tmp_path)
    save_job(tmp_path / "layer.toml", JOB)
    command = ("run", "layer.toml", "--out=.", *DEVICE)
    for _ in ("in a new folder", "in place of what a run wrote"):
        for name in ("layer.npz", "results.json", "results.xml", "sim.log"):
            (tmp_path / name).write_text("mine")
            before = contents(tmp_path)
            outcome = convdv(*command, cwd=tmp_path)
            assert (outcome.status, f"{name}: the run would overwrite it" in outcome.err) == (2, True)
            assert before.items() <= contents(tmp_path).items()
            (tmp_path / name).unlink()
        assert convdv(*command, cwd=tmp_path).status == 0


DIES_ON_REQUEST = """\
    def refusal(self, job):
        if os.path.exists("die"):
            os.kill(os.getpid(), 9)
        return super().refusal(job)
"""


@pytest.mark.parametrize(
    "command",
    [
        ("run", "a.toml"),
        pytest.param(("profile", "--from=a.toml"), marks=pytest.mark.slow),
        pytest.param(("sim", "conv_fprop", "--count=1"), marks=pytest.mark.slow),
    ],
    ids=lambda command: command[0],
)
def test_a_command_that_dies_while_it_reads_leaves_nothing_green(command, tmp_path):
    write_adapter(tmp_path, DIES_ON_REQUEST)
    save_job(tmp_path / "a.toml", JOB)
    arguments = (*command, "--out=out", *DEVICE)
    assert convdv(*arguments, cwd=tmp_path).status == 0
    (tmp_path / "die").touch()
    assert convdv(*arguments, cwd=tmp_path).status == -signal.SIGKILL
    report = tmp_path / "out/results.xml"
    assert not report.exists() or JUnitXml.fromfile(str(report)).errors
    (tmp_path / "die").unlink()
    assert convdv(*arguments, cwd=tmp_path).status == 0


# Its first job is wrong. A later simulator waits until it is ended.
FAILS_THEN_WAITS = """\
    async def run(self, job, inputs, pauses):
        flag = pathlib.Path(__file__).with_name("failed")
        if flag.exists():
            flag.write_text("waiting")
            time.sleep(600)
        flag.touch()
        return {"out": (await super().run(job, inputs, pauses))["out"] + 1}
"""


@pytest.mark.parametrize(
    "command",
    [
        ("sim", "conv_fprop"),
        ("run", "jobs"),
        pytest.param(("profile", "--from=jobs"), marks=pytest.mark.slow),
        pytest.param(("regress", "--plan=plan.toml"), marks=pytest.mark.slow),
    ],
    ids=lambda command: command[0],
)
def test_a_failure_is_printed_and_recorded_when_it_is_found(command, tmp_path):
    (tmp_path / "plan.toml").write_text(PLAN)
    for c in (1, 2):
        save_job(tmp_path / f"jobs/{c}.toml", make_job(**KEYS | {"c": c}))
    write_adapter(tmp_path, FAILS_THEN_WAITS)
    with started(*command, "--out=out", *DEVICE, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        assert any("outputs differ" in line for line in process.stdout)
    assert list(tmp_path.glob("out/failures/**/job.replay.json"))
    assert statuses(tmp_path / "out") == ["failed"]
    assert JUnitXml.fromfile(str(tmp_path / "out/results.xml")).failures == 1


def test_a_full_disk_does_not_hide_a_failure(tmp_path):
    job = make_job(**KEYS | {"size": [32, 32], "c": 4, "k": 3})
    inputs = random_inputs(job, np.random.default_rng(0))
    save_job(tmp_path / "a.toml", job, inputs | {"expect": compute(job, inputs)["out"] + 1})
    write_adapter(tmp_path)
    assert convdv("sim", "conv_fprop", "--count=1", *DEVICE, cwd=tmp_path).status == 0  # it is built
    full = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (9000, 9000))
    done = subprocess.run(
        [CONVDV, "run", "a.toml", *DEVICE],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=full,
        timeout=TIME_LIMIT,
    )
    assert (done.returncode, "outputs differ" in done.stdout, "could not be saved" in done.stdout) == (1, True, True)
    assert entries(tmp_path / "out/run")[0]["status"] == "failed"


def test_a_simulator_that_runs_out_of_memory_blames_no_device(tmp_path):
    body = "    async def run(self, job, *more):\n        bytes(2**60 if job.c == 1 else 0)\n"
    write_adapter(tmp_path, body + "        return await super().run(job, *more)\n")
    for c in (1, 2):
        save_job(tmp_path / f"jobs/{c}.toml", make_job(**KEYS | {"c": c}))
    assert convdv("run", "jobs", *DEVICE, cwd=tmp_path).status == 2
    assert statuses(tmp_path / "out/run") == ["invalid", "passed"]


def test_a_failure_of_a_users_device_does_not_pass_on_ours(tmp_path):
    write_adapter(tmp_path, FAILS_THEN_WAITS)
    assert convdv("sim", "conv_fprop", "--count=1", "--out=first", *DEVICE, cwd=tmp_path).status == 1
    for arguments in (("run", "first/failures/job-1/job.toml"), ("debug", "first/failures/job-1")):
        outcome = convdv(*arguments, cwd=tmp_path)
        assert (outcome.status, "of line_buffer_conv; add --device mine.py" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("phase", "parent"), [("build", "parent"), ("end_of_elaboration", "parent.get_parent()"), ("report", "None")]
)
def test_an_error_that_any_component_logs_fails(phase, parent, tmp_path):
    body = f"""\
    def connect(self, parent):
        import pyuvm
        class Checker(pyuvm.uvm_component):
            def {phase}_phase(self):
                self.logger.error("credits leaked")
        checker = Checker("checker", {parent})
        if {parent} is None:
            checker.report_phase()
"""
    write_adapter(tmp_path, body)
    outcome = convdv("sim", "conv_fprop", "--count=1", *DEVICE, cwd=tmp_path)
    assert (outcome.status, "logged an error: credits leaked" in outcome.out) == (1, True), outcome

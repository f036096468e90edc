"""No job is skipped, no file of the user's is lost, and no failure either."""

import json
import os
import resource
import shutil
import signal
import subprocess
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from junitparser import JUnitXml

from commands import CHECKOUT, CONVDV, convdv, entries
from convdv.core.cases import LazySequence
from convdv.core.results import Result
from convdv.files.job_files import find_job_files
from convdv.files.output_folder import output_folder
from convdv.files.result_files import ResultFiles
from convdv_golden import compute, make_job, random_inputs, save_job

EXAMPLE = CHECKOUT / "tests/pin_driven"
KEYS = {"op": "conv_fprop", "n": 1, "c": 2, "k": 1, "size": [4, 4], "filter": 3, "dtype": "int8"}
JOB = make_job(**KEYS)
INPUTS = random_inputs(JOB, np.random.default_rng(0))
WRONG = INPUTS | {"expect": compute(JOB, INPUTS)["out"] + 1}
PLAN = """version = 1
[[feature]]
name = "all"
tests = ["*"]
[[suite.smoke.runs]]
tests = ["conv_fprop"]
configs = ["default"]
jobs = 3
"""
DEVICE = ("--device=mine.py", f"--rtl={EXAMPLE}", "--no-debug")


def write_adapter(folder, body="    pass\n"):
    head = f"import os, pathlib, sys, time\nsys.path.append({str(EXAMPLE)!r})\nfrom device import LineBuffer\n"
    (folder / "mine.py").write_text(f"{head}class Mine(LineBuffer):\n{body}")
    (folder / "plan.toml").write_text(PLAN)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_linked_folders_are_followed_and_a_broken_link_is_named(tmp_path):
    save_job(tmp_path / "jobs/good.toml", JOB)
    save_job(tmp_path / "elsewhere/bad.toml", JOB, WRONG)
    (tmp_path / "jobs/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "jobs/round").symlink_to(tmp_path / "jobs")
    (tmp_path / "jobs/unmounted").symlink_to(tmp_path / "gone")
    outcome = convdv("run", "jobs", "--on=golden", cwd=tmp_path)
    found = {entry["job"]: entry["status"] for entry in entries(tmp_path / "out/run")}
    assert (outcome.status, found) == (1, {"good": "passed", "linked/bad": "failed", "unmounted/*": "invalid"})


def test_an_unreadable_folder_is_a_job_that_cannot_be_read(tmp_path, monkeypatch):
    save_job(tmp_path / "locked/a.toml", JOB)
    listing = Path.iterdir

    def iterdir(folder):  # permission bits do not bind root
        if folder.name == "locked":
            raise PermissionError
        return listing(folder)

    monkeypatch.setattr(Path, "iterdir", iterdir)
    assert find_job_files([tmp_path], tmp_path / "out") == {"locked/*": tmp_path / "locked/*.toml"}


def test_jobs_in_a_folder_named_failures_run_and_stay(tmp_path):
    write_adapter(tmp_path)
    save_job(tmp_path / "own/bad.toml", JOB, WRONG)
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
    (tmp_path / "plan.toml").unlink()
    save_job(tmp_path / "a.toml", JOB, WRONG)
    for _ in range(2):
        assert convdv("run", ".", *DEVICE, cwd=tmp_path).status == 1
        assert [entry["job"] for entry in entries(tmp_path / "out/run")] == ["a"]


@pytest.mark.parametrize("name", ["layer.npz", "results.json", "results.xml", "sim.log"])
def test_a_users_file_is_not_overwritten(name, tmp_path):
    write_adapter(tmp_path)
    save_job(tmp_path / "layer.toml", JOB)
    for _ in ("in a new folder", "in place of what a run wrote"):
        (tmp_path / name).write_text("mine")
        before = contents(tmp_path)
        outcome = convdv("run", "layer.toml", "--out=.", *DEVICE, cwd=tmp_path)
        assert (outcome.status, f"{name}: the run would overwrite it" in outcome.err) == (2, True)
        assert before.items() <= contents(tmp_path).items()
        (tmp_path / name).unlink()
        assert convdv("run", "layer.toml", "--out=.", *DEVICE, cwd=tmp_path).status == 0


def test_other_commands_leave_a_users_files_alone(tmp_path):
    write_adapter(tmp_path)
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


def test_a_failure_folder_that_the_user_has_edited_or_added_to_keeps_their_work(tmp_path):
    write_adapter(tmp_path)
    for name in "ab":
        save_job(tmp_path / f"jobs/{name}.toml", JOB, WRONG)
    failures = tmp_path / "out/run/failures"
    assert convdv("run", "jobs", *DEVICE, cwd=tmp_path).status == 1
    (failures / "a/job.toml").write_text("# edited")
    (failures / "b/notes.txt").write_text("mine")
    assert convdv("run", "jobs", *DEVICE, cwd=tmp_path).status == 1
    assert [(failures / name).read_text() for name in ("a/job.toml", "b/notes.txt")] == ["# edited", "mine"]
    assert (failures / "a-2/job.npz").exists()
    assert "PASS=1" not in (tmp_path / "out/run/sim.log").read_text()


def test_two_commands_do_not_share_a_folder(tmp_path):
    save_job(tmp_path / "a.toml", JOB)
    with output_folder(tmp_path):
        outcome = convdv("run", "a.toml", "--on=golden", "--out=.", cwd=tmp_path)
    assert (outcome.status, "another convdv is running there" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    "command", [("run", "a.toml"), ("profile", "--from=a.toml"), ("sim", "conv_fprop", "--count=1")]
)
def test_a_command_that_dies_while_it_reads_leaves_nothing_green(command, tmp_path):
    write_adapter(tmp_path, "    def refusal(self, job):\n        if os.path.exists('die'): os.kill(os.getpid(), 9)\n")
    save_job(tmp_path / "a.toml", JOB)
    sim = (*command, "--out=out", *DEVICE)
    (tmp_path / "mine.py").write_text((tmp_path / "mine.py").read_text() + "        return super().refusal(job)\n")
    assert convdv(*sim, cwd=tmp_path).status == 0
    (tmp_path / "die").touch()
    assert convdv(*sim, cwd=tmp_path).status == -signal.SIGKILL
    report = tmp_path / "out/results.xml"
    assert not report.exists() or JUnitXml.fromfile(str(report)).errors
    (tmp_path / "die").unlink()
    assert convdv(*sim, cwd=tmp_path).status == 0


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
    "command", [("sim", "conv_fprop"), ("run", "jobs"), ("profile", "--from=jobs"), ("regress", "--plan=plan.toml")]
)
def test_a_failure_is_printed_and_recorded_when_it_is_found(command, tmp_path):
    write_adapter(tmp_path, FAILS_THEN_WAITS)
    for c in (1, 2):
        save_job(tmp_path / f"jobs/{c}.toml", make_job(**KEYS | {"c": c}))
    arguments = [CONVDV, *command, "--out=out", *DEVICE]
    with subprocess.Popen(arguments, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        assert any("outputs differ" in line for line in process.stdout)
        process.kill()
    assert list(tmp_path.glob("out/failures/**/job.replay.json"))
    assert [entry["status"] for entry in entries(tmp_path / "out")] == ["failed"]
    assert JUnitXml.fromfile(str(tmp_path / "out/results.xml")).failures == 1


def test_a_full_disk_does_not_hide_a_failure(tmp_path):
    job = make_job(**KEYS | {"size": [32, 32], "c": 4, "k": 3})
    inputs = random_inputs(job, np.random.default_rng(0))
    save_job(tmp_path / "a.toml", job, inputs | {"expect": compute(job, inputs)["out"] + 1})
    write_adapter(tmp_path)
    assert convdv("sim", "conv_fprop", "--count=1", *DEVICE, cwd=tmp_path).status == 0  # it is built
    full = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (9000, 9000))
    done = subprocess.run(
        [CONVDV, "run", "a.toml", *DEVICE], cwd=tmp_path, capture_output=True, text=True, preexec_fn=full
    )
    assert (done.returncode, "outputs differ" in done.stdout, "could not be saved" in done.stdout) == (1, True, True)
    assert entries(tmp_path / "out/run")[0]["status"] == "failed"


def test_a_job_too_large_for_memory_gets_one_line(tmp_path):
    save_job(tmp_path / "jobs/huge.toml", make_job(**KEYS | {"c": 1, "filter": 1, "size": [20_000, 20_000]}))
    save_job(tmp_path / "jobs/small.toml", JOB)
    little = partial(resource.setrlimit, resource.RLIMIT_AS, (1 << 30, 1 << 30))
    command, environment = [CONVDV, "run", "jobs", "--on=golden"], os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, preexec_fn=little)
    assert (done.returncode, done.stderr.count("\n"), "huge.toml: the job needs more" in done.stderr) == (2, 1, True)
    assert [entry["status"] for entry in entries(tmp_path / "out/run")] == ["invalid", "passed"]


def test_a_simulator_that_runs_out_of_memory_blames_no_device(tmp_path):
    body = "    async def run(self, job, *more):\n        bytes(2**60 * (job.c == 1))\n"
    write_adapter(tmp_path, body + "        return await super().run(job, *more)\n")
    for c in (1, 2):
        save_job(tmp_path / f"jobs/{c}.toml", make_job(**KEYS | {"c": c}))
    assert convdv("run", "jobs", *DEVICE, cwd=tmp_path).status == 2
    assert [entry["status"] for entry in entries(tmp_path / "out/run")] == ["invalid", "passed"]


def test_results_and_recipes_take_no_memory(tmp_path):
    tracemalloc.start()
    names, files = LazySequence("job-{}".format, range(10**7)), ResultFiles(tmp_path, "many", 3000)
    for position, name in enumerate(names[5:3005]):
        files.add(position, Result(name, metrics=dict.fromkeys(map(str, range(20)), position)))
    files.write()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400_000
    assert entries(tmp_path)[-1]["job"] == "job-3004"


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

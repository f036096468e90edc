"""The manual's extensions, run from a folder of their own, and a fault planted in each."""

import json
import re
import shutil

import pytest

from commands import CHECKOUT, convdv, entries
from convdv_golden import make_job, save_job

SEQUENCE, OVERRIDE, SUBSCRIBER, SCENARIO = re.findall(
    r"```python\n(.*?)```", (CHECKOUT / "docs/guides/uvm.md").read_text(), re.S
)
SILENT = "    def write(self, prediction):\n        pass\n"
MIRROR = "self.device.host.registers.model.reset(); "
PLAN = 'version = 1\n[[feature]]\nname = "all"\ntests = ["*"]\n[[suite.smoke.runs]]\nconfigs = ["default"]\njobs = 2\n'


@pytest.fixture
def run(tmp_path):
    shutil.copytree(CHECKOUT / "tests/pin_driven", tmp_path, dirs_exist_ok=True)

    def run(text, *arguments):
        (tmp_path / "mine.py").write_text(text)
        return convdv(*arguments, "--device=mine.py", "--out=out", "--no-debug", cwd=tmp_path)

    return run


def replayed(failed, folder):
    arguments = [word for word in failed.replay_arguments if word != "--waves"]  # waves need another build
    return convdv(*arguments, "--no-debug", "--out=again", cwd=folder)


@pytest.mark.slow
def test_the_examples_are_short_and_pass_a_regression(run, tmp_path):
    assert all(text.count("\n") < 25 for text in (SEQUENCE, OVERRIDE, SUBSCRIBER, SCENARIO))
    (tmp_path / "plan.toml").write_text(PLAN + 'tests = ["white_images", "timed", "checked_relu"]\n')
    outcome = run(SEQUENCE + OVERRIDE + SUBSCRIBER, "regress", "--plan=plan.toml")
    assert outcome.status == 0, outcome
    totals = json.loads((tmp_path / "out/results.json").read_text())["totals"]
    assert (totals["passed"], totals["not_run"]) == (10, 0)


@pytest.mark.parametrize(
    ("text", "test", "says", "statuses"),
    [
        (SEQUENCE.replace("== 1,", "== 1 + (width == 7),"), "white_images", "must give a flat result", "pf"),
        (SEQUENCE.replace("for width", "assert False, 'no ID'\n        for width"), "white_images", "no ID", "f"),
        (SEQUENCE.replace("(3, 7, 32)", "()"), "white_images", "the sequence ran no job", "f"),
        (OVERRIDE.replace("100_000", "10"), "timed", "the job is too slow", "f"),
        (OVERRIDE.replace("    def check", SILENT + "    def check"), "timed", "no verdict", "f"),
        (SUBSCRIBER.replace("min() < 0", "min() >= 0"), "checked_relu", "ReLU let a negative value through", "f"),
    ],
    ids=["sequence", "before a job", "no job", "override", "silent override", "subscriber"],
)
@pytest.mark.slow
def test_a_planted_failure_is_reported_and_replays(text, test, says, statuses, run, tmp_path):
    failed = run(text, "sim", test, "--count=1")
    assert (failed.status, says in failed.out) == (1, True), failed
    assert "".join(entry["status"][0] for entry in entries(tmp_path / "out")) == statuses
    again = replayed(failed, tmp_path)
    assert (again.status, says in again.out) == (1, True), again


@pytest.mark.slow
def test_a_sequences_job_that_fails_alone_is_saved_alone_and_one_that_does_not_gets_waves(run, tmp_path):
    failed = run(SEQUENCE.replace("== 1,", "== 1 + (width == 7),"), "sim", "white_images")
    assert failed.line("needs") == "its sequence, which the replay runs"
    assert convdv("debug", "out/failures/job-1.2", "--device=mine.py", cwd=tmp_path).status == 1
    assert (tmp_path / "out/failures/job-1.2/waves.fst").exists()

    source = tmp_path / "line_buffer_conv.v"
    source.write_text(source.read_text().replace("i < 36", "i < 35"))
    assert run(SEQUENCE, "sim", "white_images").status == 1
    assert json.loads((tmp_path / "out/failures/job-1.1/job.replay.json").read_text())["sequence"] is None


def test_a_sequence_with_a_job_that_the_device_refuses_is_bad_input(run):
    outcome = run(SEQUENCE.replace("(3, 7, 32)", "(3, 99)"), "sim", "white_images")
    assert (outcome.status, "mine.py:11: size: the device takes 3 to 32" in outcome.err) == (2, True), outcome


def test_conv_accel_takes_a_sequence_with_register_accesses_and_a_scenario(run, tmp_path):
    sequence = """
from conv_accel_dv import ConvAccel
from convdv import DirectedTest, JobSequence
from convdv_golden import make_job

class Mine(ConvAccel):
    scenarios = {"reset_mid_job": ResetAndRetry}

class Rows(JobSequence):
    async def body(self):
        job = make_job(op="conv_fprop", n=1, c=3, k=2, size=[7, 9], filter=[1, 7], dtype="int8")
        await self.run_job(job)
        assert (await self.device.host.registers.read("geometry"))["cols"] == 4
        await self.run_job(job, scenario="reset_mid_job")

class OneBySeven(DirectedTest):
    sequence = Rows
"""
    # The first try is past its register writes by then, and the mirror has to follow the reset.
    scenario = SCENARIO.replace("(1, 200)", "(100, 200)").replace("await context.run()", MIRROR + "await context.run()")
    outcome = run(scenario + sequence, "sim", "one_by_seven", "--config=tiny")
    assert outcome.status == 0, outcome
    assert [entry["job"] for entry in entries(tmp_path / "out")] == ["job-1.1", "job-1.2"]


REFERENCE = """
from device import LineBuffer

class Mine(LineBuffer):
    async def run(self, job, inputs, pauses):
        return {"out": (await super().run(job, inputs, pauses))["out"] // 2}

    def reference(self, job, inputs):
        return {"out": super().reference(job, inputs)["out"] // 2}
"""


@pytest.mark.slow
def test_the_adapters_reference_judges_and_the_summary_says_so(run, tmp_path):
    save_job(tmp_path / "a.toml", make_job(op="conv_fprop", n=1, c=1, k=1, size=[3, 3], filter=3, dtype="int8"))
    (tmp_path / "plan.toml").write_text(PLAN + 'tests = ["conv_fprop"]\n')
    for command in (("sim", "conv_fprop", "--count=2"), ("run", "a.toml"), ("regress", "--plan=plan.toml")):
        outcome = run(REFERENCE, *command)
        assert (outcome.status, "the adapter's reference" in outcome.out.splitlines()[-1]) == (0, True), outcome
        assert json.loads((tmp_path / "out/results.json").read_text())["reference"] == "the adapter's reference"


@pytest.mark.parametrize(
    ("right", "wrong", "status", "says"),
    [
        ('inputs)["out"] // 2', 'inputs)["out"] // 3', 1, "outputs differ"),
        ("reference(self, job, inputs)", "reference(self, job)", 2, "Mine.reference: TypeError"),
        ('inputs)["out"] // 2', 'inputs)["y"]', 2, "mine.py:9: Mine.reference: KeyError"),
        ('inputs)["out"] // 2', 'inputs)["out"] / 2', 2, "Mine.reference gave float64"),
    ],
)
def test_a_faulty_reference_never_passes(right, wrong, status, says, run):
    outcome = run(REFERENCE.replace(right, wrong), "sim", "conv_fprop", "--count=1")
    assert (outcome.status, says in outcome.out + outcome.err) == (status, True), outcome

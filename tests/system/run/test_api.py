"""`run_test` and `run_jobs`, as a user's pytest calls them."""

import numpy as np
import pytest

from commands import convdv, entries
from convdv import SetupError
from convdv.api import run_jobs, run_test
from convdv.device.adapter import device_class
from convdv_golden import make_job, save_job
from small_device import EXAMPLE, INPUTS, JOB, KEYS, RESULT, WRONG_EXPECT

ADAPTER = EXAMPLE / "device.py"


def test_a_named_test_gives_what_the_command_gives(tmp_path, capsys):
    result = run_test("conv_fprop", device=ADAPTER, out=tmp_path / "api", seed=3, count=2).check()
    assert capsys.readouterr().out == ""
    convdv("sim", "conv_fprop", "--device", ADAPTER, "--out", tmp_path / "command", "--seed=3", "--count=2")
    assert entries(result.folder) == entries(tmp_path / "command")
    assert [job.cycles for job in result.jobs] == [entry["cycles"] for entry in entries(result.folder)]
    assert result.cycles == sum(job.cycles for job in result.jobs)
    assert result
    assert all(job.outputs["out"].size for job in result.jobs)


def test_each_job_has_its_verdict_and_a_failure_replays(tmp_path):
    save_job(tmp_path / "stored.toml", JOB)
    too_wide = make_job(**KEYS | {"c": 9})
    jobs = [(JOB, INPUTS), tmp_path / "stored.toml", too_wide, (JOB, WRONG_EXPECT)]
    result = run_jobs(jobs, device=device_class(ADAPTER), out=tmp_path / "out")
    given, stored, refused, failed = result.jobs
    assert [job.name for job in result.jobs] == ["job-1", "stored", "job-3", "job-4"]
    assert [job.status for job in result.jobs] == ["passed", "passed", "invalid", "failed"]
    assert np.array_equal(given.outputs["out"], RESULT)
    assert np.array_equal(failed.outputs["out"], RESULT)
    assert stored.cycles > 0
    assert "c: " in refused.error
    assert [job.name for job in result.failures] == ["job-3", "job-4"]
    assert not result
    with pytest.raises(AssertionError, match=r"job-4: 4 of 4 outputs differ(?s:.*)convdv run "):
        result.check()

    replayed = run_jobs([failed.folder / "job.toml"], device=str(ADAPTER), out=tmp_path / "again")
    assert replayed.jobs[0].failure.summary == failed.failure.summary


def test_a_run_that_checked_nothing_has_not_passed(tmp_path):
    for result in (
        run_test("conv_fprop", device=ADAPTER, out=tmp_path, count=0),
        run_jobs([], device=ADAPTER, out=tmp_path),
    ):
        assert not result
        with pytest.raises(AssertionError, match="nothing was compared"):
            result.check()


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({"seed": -1}, "seed: must be a whole number"),
        ({"count": 1.5}, "count: must be a whole number"),
        ({"workers": 0}, "workers: must be a whole number of at least 1"),
        ({"sim": "vcs"}, "sim: 'vcs' is unknown"),
        ({"config": "huge"}, "unknown configuration 'huge'"),
        ({"parameters": {"a b": 1}}, "parameters: 'a b' cannot be"),
        ({"device": "nowhere.py"}, "needs a Python file"),
    ],
)
def test_a_wrong_argument_is_named(arguments, says, tmp_path):
    with pytest.raises(SetupError, match=says):
        run_test("conv_fprop", out=tmp_path / "out", **{"device": ADAPTER} | arguments)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("jobs", "says"), [("a.toml", "must be a list"), ([3], "each must be a path")])
def test_wrong_jobs_are_named(jobs, says, tmp_path):
    with pytest.raises(SetupError, match=says):
        run_jobs(jobs, device=ADAPTER, out=tmp_path)


def test_a_class_that_the_simulator_would_not_load_is_refused(tmp_path):
    class Local(device_class(ADAPTER)):
        pass

    with pytest.raises(SetupError, match="Local must be"):
        run_test("conv_fprop", device=Local, out=tmp_path)

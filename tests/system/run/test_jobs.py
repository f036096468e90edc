"""`convdv run` on the RTL, and the same on the reference."""

import json

import numpy as np
import pytest

import small_device
from commands import convdv, entries, statuses
from convdv_golden import compute, make_job, random_inputs, save_job

KEYS = {"op": "conv_fprop", "n": 1, "c": 3, "k": 5, "size": [6, 7], "filter": 3, "pad": 1, "dtype": "int8"}
JOB = make_job(**KEYS)
INPUTS = random_inputs(JOB, np.random.default_rng(0))
RESULT = compute(JOB, INPUTS)["out"]


def run(*arguments, on="rtl"):
    return convdv("run", *arguments, "--config", "tiny", "--on", on)


@pytest.mark.parametrize("on", ["rtl", "golden"])
def test_a_folder_gives_results_under_the_same_names(on, tmp_path):
    save_job(tmp_path / "jobs/a/b.toml", JOB, INPUTS | {"expect": RESULT})
    save_job(tmp_path / "jobs/random.toml", JOB)
    assert run(tmp_path / "jobs", "--out", tmp_path / "out", on=on).status == 0

    assert dict(np.load(tmp_path / "out/a/b.npz")).keys() == {"out"}
    assert np.array_equal(np.load(tmp_path / "out/a/b.npz")["out"], RESULT)
    drawn = dict(np.load(tmp_path / "out/random.npz"))
    assert np.array_equal(drawn.pop("out"), compute(JOB, drawn)["out"])
    assert json.loads((tmp_path / "out/results.json").read_text())["version"] == 1
    assert [(entry["job"], entry["status"]) for entry in entries(tmp_path / "out")] == [
        ("a/b", "passed"),
        ("random", "passed"),
    ]
    assert entries(tmp_path / "out")[0].get("bytes_written") == (RESULT.nbytes if on == "rtl" else None)


@pytest.mark.slow
def test_stalls_change_the_cycles_and_not_the_result(tmp_path):
    save_job(tmp_path / "job.toml", JOB, INPUTS | {"expect": RESULT})
    cycles = []
    for flags in ([], ["--stalls", 1], ["--stalls", 1], ["--stalls", 2]):
        assert run(tmp_path / "job.toml", "--out", tmp_path / "out", *flags).status == 0
        cycles.append(entries(tmp_path / "out")[0]["cycles"])
    assert cycles[1] == cycles[2]
    assert len(set(cycles)) == 3


@pytest.mark.parametrize("on", ["rtl", "golden"])
def test_a_wrong_expect_fails_and_outranks_a_bad_job(on, tmp_path):
    save_job(tmp_path / "jobs/a.toml", JOB, INPUTS | {"expect": RESULT + 1})
    save_job(tmp_path / "jobs/c.toml", JOB)
    (tmp_path / "jobs/b.toml").write_text("op = 3")
    outcome = run(tmp_path / "jobs", "--out", tmp_path / "out", on=on)
    assert outcome.status == 1
    assert "210 of 210 outputs differ from the job's expect, all off by one" in outcome.out
    assert statuses(tmp_path / "out") == ["failed", "invalid", "passed"]
    assert np.array_equal(np.load(tmp_path / "out/a.npz")["out"], RESULT)


@pytest.mark.slow
def test_the_printed_replay_of_a_run_in_the_default_folder_works_and_keeps_its_failure(tmp_path):
    save_job(tmp_path / "a.toml", small_device.JOB, small_device.WRONG_EXPECT)
    failed = convdv("run", "a.toml", "--device", small_device.EXAMPLE / "device.py", cwd=tmp_path)
    assert failed.line("note") == "the device agrees with the golden model"
    assert convdv(*failed.replay_arguments, "--no-debug", cwd=tmp_path).status == 1
    assert (tmp_path / "out/run/failures/a/report.html").exists()
    assert (tmp_path / "out/run-2/waves.fst").exists()

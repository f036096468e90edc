"""A number format and an operation from one file outside the packages, unsigned_mac.py, through the commands."""

from pathlib import Path

import numpy as np
import pytest

from commands import convdv, entries

ADAPTER = Path(__file__).with_name("unsigned_mac.py")
CONV = 'op = "conv_fprop"\nc = 4\nk = 1\nfilter = 1\n'
ADD = 'op = "shifted_add"\nc = 2\nright_shift = 1\n'


def write_job(path, keys, **channels):
    """Write a job on one pixel. Each array is given as its channels."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(f'{keys}n = 1\nsize = [1, 1]\ndtype = "ubyte"\ntensors = "{path.stem}.npz"\n')
    np.savez(path.with_suffix(".npz"), **{name: np.reshape(values, (1, -1, 1, 1)) for name, values in channels.items()})


@pytest.fixture
def job_files(tmp_path):
    write_job(tmp_path / "jobs/conv.toml", CONV, x=[200] * 4, w=[200] * 4, expect=[160_000])
    write_job(tmp_path / "jobs/add.toml", ADD, a=[255, 3], b=[253, 4], expect=[254, 3])
    return tmp_path / "jobs"


@pytest.mark.parametrize("on", ["golden", "rtl"])
def test_job_files_run(job_files, tmp_path, on):
    outcome = convdv("run", job_files, "--device", ADAPTER, "--on", on, "--out", tmp_path / "out")
    assert outcome.status == 0, outcome
    assert np.load(tmp_path / "out/conv.npz")["out"].item() == 4 * 200 * 200
    assert np.load(tmp_path / "out/add.npz")["out"].ravel().tolist() == [254, 3]


def test_a_run_does_not_overwrite_the_arrays_of_such_a_job(job_files):
    outcome = convdv("run", job_files / "conv.toml", "--device", ADAPTER, "--on", "golden", "--out", job_files)
    assert outcome.status == 2
    assert "x" in np.load(job_files / "conv.npz")


@pytest.mark.parametrize("test", ["conv_fprop", "adds"])
def test_random_jobs_pass_on_the_device(tmp_path, test):
    outcome = convdv("sim", test, "--device", ADAPTER, "--count=15", "--out", tmp_path)
    assert outcome.status == 0, outcome
    assert [entry["status"] for entry in entries(tmp_path)] == ["passed"] * 15


@pytest.mark.slow
def test_a_narrow_accumulator_fails_and_replays(tmp_path):
    outcome = convdv("sim", "conv_fprop", "--device", ADAPTER, "--config=narrow", "--no-debug", "--out", tmp_path)
    assert outcome.status == 1, outcome
    assert convdv(*(word for word in outcome.replay_arguments if word != "--waves"), cwd=tmp_path).status == 1

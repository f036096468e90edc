"""`convdv run`, as far as it needs no simulator."""

import json
import os
import resource
import subprocess
import xml.etree.ElementTree as ElementTree
from functools import partial

import numpy as np
import pytest

from commands import CONVDV, TIME_LIMIT, convdv, entries, statuses
from convdv.files.output_folder import output_folder
from convdv_golden import compute, make_job, random_inputs, save_job

KEYS = {"op": "conv_fprop", "n": 1, "c": 3, "k": 5, "size": [6, 7], "filter": 3, "pad": 1, "dtype": "int8"}
JOB = make_job(**KEYS)
INPUTS = random_inputs(JOB, np.random.default_rng(0))
RESULT = compute(JOB, INPUTS)["out"]
TOML = "".join(f"{key} = {json.dumps(value)}\n" for key, value in KEYS.items())


def run(*arguments, on="rtl"):
    return convdv("run", *arguments, "--config", "tiny", "--on", on)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TOML + "padding = 1", "did you mean 'pad'"),
        (TOML.replace("int8", "int99"), "dtype"),
        (TOML.replace("c = 3", "c = 70000"), "65,535"),
        (TOML + 'tensors = "gone.npz"', "gone.npz: cannot be read"),
        (TOML + 'tensors = "damaged.npz"', "damaged.npz"),
        (TOML + 'tensors = "misshapen.npz"', "shape"),
        ("op = = 1", "not valid TOML"),
    ],
)
def test_a_bad_job_is_named_and_the_others_run(text, cause, tmp_path):
    (tmp_path / "bad.toml").write_text(text)
    (tmp_path / "good.toml").write_text(TOML)
    (tmp_path / "damaged.npz").write_bytes(b"PK\x03\x04 cut short")
    np.savez(tmp_path / "misshapen.npz", x=INPUTS["x"][0], w=INPUTS["w"])
    outcome = run(tmp_path / "bad.toml", tmp_path / "good.toml", "--out", tmp_path / "out", on="golden")
    assert outcome.status == 2
    assert outcome.err.count("\n") == 1
    assert "bad.toml" in outcome.err
    assert cause in outcome.err
    assert statuses(tmp_path / "out") == ["invalid", "passed"]


def test_a_run_that_would_lose_something_is_refused_before_it_writes(tmp_path):
    for folder in "ab":
        save_job(tmp_path / folder / "job.toml", JOB, INPUTS)
    (tmp_path / "empty").mkdir()
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    for arguments, cause in (
        (["empty", "--out", "out"], "no job files"),
        (["a", "b", "--out", "out"], "two jobs are named 'job'"),
        (["a", "--out", "a"], "would overwrite"),
    ):
        outcome = convdv("run", *arguments, cwd=tmp_path)
        assert (outcome.status, cause in outcome.err) == (2, True)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before
    assert not (tmp_path / "out").exists()


def test_a_name_stays_text_in_the_xml(tmp_path):
    name = "<a & 'b'>\x01 é"
    (tmp_path / f"{name}.toml").write_text(TOML)
    assert run(tmp_path / f"{name}.toml", "--out", tmp_path / "out", on="golden").status == 0
    assert ElementTree.parse(tmp_path / "out/results.xml").find(".//testcase").get("name") == "<a & 'b'>\ufffd é"


def test_a_damaged_replay_file_is_named(tmp_path):
    (tmp_path / "job.toml").write_text(TOML)
    (tmp_path / "job.replay.json").write_text('{"version": 1}')
    outcome = run(tmp_path / "job.toml", "--out", tmp_path / "out")
    assert outcome.status == 2
    assert "job.replay.json: cannot be read: Object missing required field `config`" in outcome.err


def test_a_device_without_float_macs_refuses_a_float_convolution(tmp_path):
    save_job(tmp_path / "a.toml", make_job(**KEYS | {"dtype": "bfloat16"}))
    outcome = convdv("run", "a.toml", "--config=tiny_int8", cwd=tmp_path)
    assert (outcome.status, "a.toml: dtype: the tiny_int8 configuration has no float" in outcome.err) == (2, True)


def test_linked_folders_are_followed_and_a_broken_link_is_named(tmp_path):
    save_job(tmp_path / "jobs/good.toml", JOB)
    save_job(tmp_path / "elsewhere/bad.toml", JOB, INPUTS | {"expect": RESULT + 1})
    (tmp_path / "jobs/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "jobs/round").symlink_to(tmp_path / "jobs")
    (tmp_path / "jobs/unmounted").symlink_to(tmp_path / "gone")
    outcome = convdv("run", "jobs", "--on=golden", cwd=tmp_path)
    found = {entry["job"]: entry["status"] for entry in entries(tmp_path / "out/run")}
    assert (outcome.status, found) == (1, {"good": "passed", "linked/bad": "failed", "unmounted/*": "invalid"})


def test_two_commands_do_not_share_a_folder(tmp_path):
    save_job(tmp_path / "a.toml", JOB)
    with output_folder(tmp_path):
        outcome = convdv("run", "a.toml", "--on=golden", "--out=.", cwd=tmp_path)
    assert (outcome.status, "another convdv is running there" in outcome.err) == (2, True)


def test_a_job_too_large_for_memory_gets_one_line(tmp_path):
    save_job(
        tmp_path / "jobs/huge.toml",
        make_job(**KEYS | {"c": 1, "filter": 1, "pad": 0, "k": 1, "size": [20_000, 20_000]}),
    )
    save_job(tmp_path / "jobs/small.toml", JOB)
    little = partial(resource.setrlimit, resource.RLIMIT_AS, (1 << 30, 1 << 30))
    command = [CONVDV, "run", "jobs", "--on=golden"]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, preexec_fn=little, timeout=TIME_LIMIT
    )
    assert (done.returncode, done.stderr.count("\n"), "huge.toml: the job needs more" in done.stderr) == (2, 1, True)
    assert statuses(tmp_path / "out/run") == ["invalid", "passed"]

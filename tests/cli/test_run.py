import json
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest

from commands import convdv, entries
from convdv_golden import compute, make_job, random_inputs, save_job

KEYS = {"op": "conv_fprop", "n": 1, "c": 3, "k": 5, "size": [6, 7], "filter": 3, "pad": 1, "dtype": "int8"}
JOB = make_job(**KEYS)
INPUTS = random_inputs(JOB, np.random.default_rng(0))
RESULT = compute(JOB, INPUTS)["out"]
TOML = "".join(f"{key} = {json.dumps(value)}\n" for key, value in KEYS.items())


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
    assert [entry["status"] for entry in entries(tmp_path / "out")] == ["failed", "invalid", "passed"]
    assert np.array_equal(np.load(tmp_path / "out/a.npz")["out"], RESULT)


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
    assert [entry["status"] for entry in entries(tmp_path / "out")] == ["invalid", "passed"]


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
    assert (outcome.status, "job.replay.json: lacks the key 'config'" in outcome.err) == (2, True)


def test_the_printed_replay_of_a_run_in_the_default_folder_works_and_keeps_its_failure(tmp_path):
    save_job(tmp_path / "a.toml", JOB, INPUTS | {"expect": RESULT + 1})
    failed = convdv("run", "a.toml", "--config=tiny", cwd=tmp_path)
    assert failed.line("note") == "the device agrees with the golden model"
    assert convdv(*failed.replay_arguments, "--no-debug", cwd=tmp_path).status == 1
    assert (tmp_path / "out/run/failures/a/report.html").exists()
    assert (tmp_path / "out/run-2/waves.fst").exists()


def test_a_device_without_float_macs_refuses_a_float_convolution(tmp_path):
    save_job(tmp_path / "a.toml", make_job(**KEYS | {"dtype": "bfloat16"}))
    outcome = convdv("run", "a.toml", "--config=tiny_int8", cwd=tmp_path)
    assert (outcome.status, "a.toml: dtype: the tiny_int8 configuration has no float" in outcome.err) == (2, True)

"""Files that commit c67ebdf wrote still open, and its failures replay.

Two folders each hold an example of that commit, with its adapter as it was, and a bug that only stalls show. conv_pool
has its wrapper by hand. Logs and pages are left out, and so is the path of the mutants' netlist.
"""

import json
import shutil
from pathlib import Path

import pytest

from commands import CHECKOUT, contents, convdv, entries
from convdv.config.sim_config import SimConfig
from convdv.coverage.waivers import read_waivers
from convdv.files.output_folder import failed_jobs, output_folder, simulator_files
from convdv.files.replay import read_replay
from convdv.flows.regress.regression import prepare

STORED = Path(__file__).with_name("c67ebdf")
FAILURES = {"line_buffer": "sim/failures/job-1", "conv_pool": "sim/failures/job-2"}
DEVICE = ("--device=device.py", "--no-debug")


def copy_of(example, folder):
    shutil.copytree(STORED / example, folder, dirs_exist_ok=True)
    (folder / "device.py.txt").rename(folder / "device.py")
    return folder


@pytest.fixture
def sound_line_buffer(tmp_path):
    source = copy_of("line_buffer", tmp_path) / "line_buffer_conv.v"
    faulty = "takes_pixel = s_axis_tvalid && "
    source.write_text(source.read_text().replace(faulty, f"{faulty}s_axis_tready && "))
    return tmp_path


@pytest.mark.parametrize("example", FAILURES)
@pytest.mark.slow
def test_a_failure_replays_to_the_same_failure(example, tmp_path):
    failure = copy_of(example, tmp_path) / FAILURES[example]
    outcome = convdv("run", failure / "job.toml", failure / "min.toml", "--out=again", *DEVICE, cwd=tmp_path)
    assert outcome.status == 1

    then = entries(tmp_path / "sim")[-1]
    job, minimised = entries(tmp_path / "again")
    for key in ("status", "kind", "message", "cycles"):
        assert job[key] == then[key]
    saved_summary = (failure / "min.toml").read_text().splitlines()[0].removeprefix("# ")
    assert minimised["message"] == saved_summary


@pytest.mark.parametrize("example", FAILURES)
def test_the_failure_needs_its_stalls(example, tmp_path):
    failure = copy_of(example, tmp_path) / FAILURES[example]
    assert any(stall.chance for stall in read_replay(failure / "min.toml").conditions.timing.stalls)
    (failure / "min.replay.json").unlink()
    assert convdv("run", failure / "min.toml", *DEVICE, cwd=tmp_path).status == 0


def test_an_output_folder_is_taken_over_and_keeps_what_may_be_the_users_work(tmp_path):
    folder = copy_of("line_buffer", tmp_path) / "sim"
    before = contents(folder / "failures")
    with output_folder(folder) as out:
        out.begin(simulator_files())
        assert out.new_failure("job-1").name == "job-1-2"
    assert not (folder / "results.json").exists()
    assert contents(folder / "failures") == before


def test_results_name_their_failures():
    assert failed_jobs(STORED / "conv_pool/sim") == {"job-2"}


@pytest.mark.slow
def test_new_findings_have_the_old_ones_keys_and_go_beside_them(tmp_path):
    failure = copy_of("line_buffer", tmp_path) / FAILURES["line_buffer"]
    convdv("debug", failure, "--device=device.py", "--shrink-seconds=0", "--repair-seconds=0", cwd=tmp_path)
    then, now = (json.loads((folder / "findings.json").read_text()) for folder in (failure, failure / "debug-2"))
    assert (now["version"], then["cycle"]) == (then["version"], 32)
    assert {key: type(now[key]) for key in then} == {key: type(value) for key, value in then.items()}


def test_a_quantised_job_gives_its_expected_result_and_the_same_vectors(tmp_path):
    job = STORED / "conv_accel/jobs/quantised.toml"
    assert convdv("run", job, "--on=golden", cwd=tmp_path).status == 0
    assert convdv("vectors", job, "--out=vectors", cwd=tmp_path).status == 0
    then, now = (contents(folder / "vectors/quantised") for folder in (STORED / "conv_accel", tmp_path))
    assert {file.name: data for file, data in now.items()} == {file.name: data for file, data in then.items()}


def test_a_profile_serves_as_a_baseline(sound_line_buffer):
    profile = ("profile", "--baseline=profile/profile.csv", "--out=again", "--workers=1", *DEVICE)
    assert convdv(*profile, cwd=sound_line_buffer).status == 0
    assert [entry["cycles"] for entry in entries(sound_line_buffer / "again")] == [60]


@pytest.mark.slow
def test_the_plan_and_the_waivers_open(tmp_path):
    shutil.copy(STORED / "conv_accel/plan.toml", tmp_path)
    shutil.copytree(CHECKOUT / "tb/conv_accel_dv/models", tmp_path / "models")
    assert len(prepare(tmp_path / "plan.toml", "smoke", 1, False, SimConfig()).runs) >= 45
    assert len(read_waivers(STORED / "conv_accel/waivers.toml")) == 10


def test_recorded_cycles_still_hold(sound_line_buffer):
    assert convdv("sim", "timed", "--out=timed", *DEVICE, cwd=sound_line_buffer).status == 0
    recorded = json.loads((sound_line_buffer / "cycles.json").read_text())["cycles"]["default"]["small"]
    assert [entry["cycles"] for entry in entries(sound_line_buffer / "timed")] == [recorded]


@pytest.mark.slow
def test_a_mutation_result_has_the_same_keys_and_verdicts(sound_line_buffer):
    flags = ("--count=12", "--cycles=1", "--workers=1", "--proof-seconds=2")
    assert convdv("mutate", "--device=device.py", *flags, "--out=again", cwd=sound_line_buffer).status == 0
    then, now = (json.loads((sound_line_buffer / out / "results.json").read_text()) for out in ("mutate", "again"))
    assert now.keys() == then.keys()
    assert now["totals"] == then["totals"]
    for key in ("number", "status", "line", "text", "fault"):
        assert [mutant[key] for mutant in now["mutants"]] == [mutant[key] for mutant in then["mutants"]]
    assert now["mutants"][0].keys() == then["mutants"][0].keys()

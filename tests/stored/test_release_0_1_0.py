"""Files that release 0.1.0 (commit 28bc918) wrote still open. Its logs are cut short, and its plot is left out."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from commands import CHECKOUT, contents, convdv, entries
from convdv.config.sim_config import SimConfig
from convdv.coverage.waivers import read_waivers
from convdv.files.failure_folder import findings_folder
from convdv.flows.regress.regression import prepare
from convdv_golden import compute, read_job

DEVICE = ("--device=adapter.py", "--rtl=block", "--no-debug")


@pytest.fixture
def stored(tmp_path):
    shutil.copytree(Path(__file__).with_name("0.1.0"), tmp_path, dirs_exist_ok=True)
    shutil.copytree(CHECKOUT / "examples/line_buffer", tmp_path / "block")
    (tmp_path / "adapter.py.txt").rename(tmp_path / "adapter.py")
    return tmp_path


@pytest.mark.slow
def test_a_failure_of_conv_accel_replays_at_its_addresses_and_under_its_stalls(stored):
    outcome = convdv("run", "run/failures/wrong/job.toml", "--out=again", "--no-debug", cwd=stored)
    assert (outcome.status, "written to 0x848bffe4 at cycle 102" in outcome.out) == (1, True)
    then, now = entries(stored / "run")[1], entries(stored / "again")[0]
    assert now["cycles"] == then["cycles"] + 2  # on today's RTL, and not that release's
    same = ("message", "bytes_read", "bytes_written", "stalled_ar", "waiting_rows", "most_reads")
    assert [now[key] for key in same] == [then[key] for key in same]


@pytest.mark.slow
def test_a_failure_of_a_users_device_replays_with_their_adapter(stored):
    replay = ("run", "sim/failures/job-3/job.toml", "sim/failures/job-3/min.toml", *DEVICE)
    assert convdv(*replay, cwd=stored).status == 0
    source = stored / "block/line_buffer_conv.v"
    source.write_text(source.read_text().replace("i < 36", "i < 35"))
    outcome = convdv(*replay, cwd=stored)
    assert (outcome.status, "49 of 87 outputs differ" in outcome.out) == (1, True)


def test_results_and_vectors_mean_the_same(stored):
    job, arrays = read_job(stored / "jobs/right.toml")[0], dict(np.load(stored / "run/right.npz"))
    assert np.array_equal(arrays.pop("out"), compute(job, arrays)["out"])
    assert convdv("vectors", "jobs/right.toml", "--out=again", cwd=stored).status == 0
    old, new = (json.loads((stored / folder / "right/index.json").read_text()) for folder in ("vectors", "again"))
    assert old == new


@pytest.mark.slow
def test_the_plan_and_the_waivers_open(stored):
    assert len(prepare(stored / "conv_accel_plan.toml", "smoke", 1, False, SimConfig()).runs) >= 45
    assert len(read_waivers(stored / "waivers.toml")) == 10


@pytest.mark.parametrize(
    "arguments",
    [
        ("run", "jobs/right.toml", "--out=run"),
        ("sim", "conv_fprop", "--count=1", "--out=sim"),
        ("regress", "--plan=plan.toml", "--out=regress"),
        ("profile", "--from=jobs/right.toml", "--out=profile"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_an_output_folder_without_a_manifest_is_refused_and_loses_nothing(stored, arguments):
    before = contents(stored / arguments[0])
    outcome = convdv(*arguments, *DEVICE, cwd=stored)
    assert outcome.status == 2
    assert "results.json: the run would overwrite it" in outcome.err
    assert contents(stored / arguments[0]) == before


def test_new_findings_go_beside_the_old_ones(stored):
    failure = stored / "sim/failures/job-3"
    assert findings_folder(failure) == failure / "debug-2"


def test_a_profile_gives_its_jobs_again_and_vectors_are_replaced(stored):
    assert convdv("profile", "--from=profile/profile.csv", "--emit=emitted", cwd=stored).status == 0
    assert read_job(next(stored.glob("emitted/*.toml")))[0] == read_job(stored / "jobs/right.toml")[0]
    assert convdv("vectors", "jobs/right.toml", "--out=vectors", cwd=stored).status == 0

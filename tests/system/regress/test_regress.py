"""`convdv regress` on one machine: verdicts, failures, interruption and closure."""

import re
import shlex
import signal

import psutil
import pytest

from commands import TIME_LIMIT, convdv, wait_for
from convdv.config.sim_config import SimConfig
from convdv.coverage.closure import closure_cases
from convdv.files.output_folder import output_folder
from convdv.flows.regress.campaign import Campaign
from convdv.flows.regress.regression import prepare
from convdv.flows.session import RunOptions
from small_device import EXAMPLE, PLAN


@pytest.mark.slow
def test_failures_are_grouped_and_replay_and_go_with_the_next_run(regress):
    regress.plan('tests = ["conv_fprop"]\nseeds = 2\njobs = 2', 'tests = ["one_channel"]\njobs = 2')
    assert regress(broken=True).status == 1
    red = regress.report()
    assert [run["status"] for run in red["runs"]] == ["failed", "failed", "passed"]
    assert red["features"][0]["status"] == "failed"
    (group,) = red["failures"]
    assert len({job["folder"] for job in group["jobs"]}) == group["count"] == red["totals"]["failed"]
    page = (regress.out / "report.html").read_text()
    assert "Forward &lt;b&gt;" in page
    assert all((regress.out / link).exists() for link in re.findall(r'(?:href|src)="([^"]*)"', page))

    replay = [word for word in shlex.split(group["replay"])[1:] if word != "--waves"]  # waves need another build
    replay += ["--no-debug", "--out", "again"]
    assert convdv(*replay, cwd=regress.folder, env=regress.environment(broken=True)).status == 1
    assert regress("--resume").status == 1  # a failure is a result, and stays one
    assert regress.report() == red

    assert regress().status == 0
    green = regress.report()
    assert green["totals"]["passed"] == len({job["job"] for job in green["jobs"]}) == 6
    assert [feature["status"] for feature in green["features"]] == ["passed", "incomplete"]
    assert green["coverage"][0]["hit"] > red["coverage"][0]["hit"] > 0
    assert not list(regress.out.rglob("job.toml"))


@pytest.mark.slow
def test_a_run_past_its_time_limit_fails_alone_and_the_default_device_is_not_imported(regress):
    regress.plan('tests = ["conv_fprop"]\njobs = 20000\ntime_limit = 1', 'tests = ["one_channel"]\njobs = 1')
    with (regress.folder / "mine.py").open("a") as adapter:
        adapter.write('sys.modules["conv_accel_dv"] = None  # so that its import fails\n')
    assert regress().status == 1
    document = regress.report()
    assert [run["status"] for run in document["runs"]] == ["failed", "passed"]
    assert [group["signature"] for group in document["failures"]] == ["timeout"]


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_regression_resumes(regress, stop):
    regress.plan('tests = ["conv_fprop"]\nseeds = 3\njobs = 3')
    with regress.start("--workers", "1") as process:
        wait_for(regress.saved_runs, process)
        simulators = wait_for(psutil.Process(process.pid).children, process)
        process.send_signal(stop)
        assert process.wait(TIME_LIMIT) == 130
    assert not any(simulator.is_running() for simulator in simulators)
    assert regress.report()["verdict"] == "incomplete"

    left = 3 - regress.saved_runs()
    outcome = regress("--resume")
    assert outcome.status == 0
    assert f"in {left} run" in outcome.out
    assert regress.saved_runs() == 3
    assert regress.report()["totals"]["passed"] == 9


@pytest.mark.slow
def test_closure_fills_bins_round_by_round_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr("convdv.flows.regress.campaign.closure_cases", lambda *aim: closure_cases(*aim)[:2])
    (tmp_path / "plan.toml").write_text(PLAN.replace("jobs = 3", "jobs = 1"))
    regression = prepare(tmp_path / "plan.toml", "smoke", 1, True, SimConfig(device=EXAMPLE / "device.py"))
    missing = []
    with output_folder(tmp_path) as out:
        campaign = Campaign(regression, out, RunOptions(), resume=False)
        for title, runs in campaign.rounds():
            assert not campaign.is_complete
            campaign.run_round(title, runs)
            assert [campaign.status(run) for run in runs] == ["passed"]
            missing.append(len(campaign.coverage(with_code=False).missing_bins))
    assert campaign.is_complete
    assert [run.test for run in campaign.runs] == ["conv_fprop", "closure", "closure", "closure", "closure"]
    assert missing[0] > missing[1] > missing[-1]

    with output_folder(tmp_path) as out:
        resumed = Campaign(regression, out, RunOptions(), resume=True)
    assert not any(runs for _, runs in resumed.rounds())
    assert resumed.runs == campaign.runs

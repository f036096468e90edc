"""`convdv regress` on one machine: verdicts, failures, interruption and closure."""

import json
import re
import shlex
import shutil
import signal

import psutil
import pytest
from junitparser import JUnitXml

from commands import convdv
from convdv.config.sim_config import SimConfig
from convdv.core.results import Failure, Result, grouped
from convdv.coverage.closure import closure_cases
from convdv.files.output_folder import output_folder
from convdv.flows.regress import failures
from convdv.flows.regress.campaign import Campaign
from convdv.flows.regress.regression import prepare
from convdv.flows.regress.runs import Record, Run, status


def report(regress):
    """results.json, once results.xml and the page are seen to agree with it."""
    out = regress.folder / "out"
    document, junit = json.loads((out / "results.json").read_text()), JUnitXml.fromfile(str(out / "results.xml"))
    assert all(case.is_passed for suite in junit for case in suite) == (document["verdict"] == "passed")
    assert f"<h1>smoke: {document['verdict']}" in (out / "report.html").read_text()
    return document


def test_failures_are_grouped_and_replay_and_go_with_the_next_run(regress):
    regress.plan('tests = ["pool_max"]\nseeds = 2\njobs = 12', 'tests = ["transpose"]\njobs = 2')
    assert regress(bug="last_maximum_wins").status == 1
    red, out = report(regress), regress.folder / "out"
    assert [run["status"] for run in red["runs"]] == ["failed", "failed", "passed"]
    assert red["features"][0]["status"] == "failed"
    (group,) = red["failures"]
    assert len({job["folder"] for job in group["jobs"]}) == group["count"] == red["totals"]["failed"]
    page = (out / "report.html").read_text()
    assert "Pooling &lt;b&gt;" in page
    assert all((out / link).exists() for link in re.findall(r'(?:href|src)="([^"]*)"', page))
    replay = [word for word in shlex.split(group["replay"])[1:] if word != "--waves"]  # waves need another build
    replay += ["--no-debug", "--out", "again"]
    assert convdv(*replay, cwd=regress.folder, env=regress.environment("last_maximum_wins")).status == 1
    assert regress("--resume").status == 1  # a failure is a result, and stays one
    assert report(regress) == red

    assert regress().status == 0
    green = report(regress)
    assert green["totals"]["passed"] == len({job["job"] for job in green["jobs"]}) == 26
    assert [feature["status"] for feature in green["features"]] == ["passed", "incomplete"]
    assert green["coverage"][0]["hit"] > red["coverage"][0]["hit"] > 0
    assert not list(out.rglob("job.toml"))


def test_a_run_past_its_time_limit_fails_alone(regress):
    regress.plan('tests = ["pool_max"]\njobs = 20000\ntime_limit = 1', 'tests = ["transpose"]\njobs = 1')
    assert regress().status == 1
    document = report(regress)
    assert [run["status"] for run in document["runs"]] == ["failed", "passed"]
    assert [group["signature"] for group in document["failures"]] == ["timeout"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_regression_resumes(regress, stop):
    regress.plan('tests = ["transpose"]\nseeds = 3\njobs = 3')
    with regress.start("--workers", "1") as process:
        regress.wait_for(regress.saved_runs, process)
        simulators = regress.wait_for(psutil.Process(process.pid).children, process)
        process.send_signal(stop)
        assert process.wait() == 130
    assert not any(simulator.is_running() for simulator in simulators)
    assert report(regress)["verdict"] == "incomplete"

    journal, left = regress.folder / "out/journal.jsonl", 3 - regress.saved_runs()
    journal.write_text(journal.read_text() + '{"run": "cut sho')
    outcome = regress("--resume")
    assert outcome.status == 0
    assert f"in {left} runs" in outcome.out
    assert regress.saved_runs() == 3
    assert report(regress)["totals"]["passed"] == 9


def test_resume_refuses_another_regression(regress):
    regress.plan('tests = ["transpose"]\njobs = 1')
    assert "no regression to resume" in regress("--resume").err
    assert regress().status == 0
    edited = shutil.copytree(regress.rtl, regress.folder / "edited")
    (edited / "conv_accel.sv").write_text((edited / "conv_accel.sv").read_text() + "\n")
    regress.plan('tests = ["transpose"]\njobs = 2')
    outcome = regress("--resume", "--rtl", edited, "--seed", "2")
    assert outcome.status == 2
    assert "the RTL and the plan and --seed changed" in outcome.err
    assert report(regress)["verdict"] == "passed"


def test_closure_fills_bins_round_by_round_and_resumes(regress, monkeypatch):
    monkeypatch.setenv("PLANTED_BUG", "0")
    monkeypatch.setattr("convdv.flows.regress.campaign.closure_cases", lambda *aim: closure_cases(*aim)[:2])
    monkeypatch.setattr(
        "convdv.flows.regress.regression.bench_digest", lambda _: ""
    )  # the checkout may be edited meanwhile
    regress.plan('tests = ["transpose"]\njobs = 1')
    regression = prepare(regress.folder / "plan.toml", "smoke", 1, True, SimConfig(rtl=regress.rtl))
    with output_folder(regress.folder) as out:
        campaign, missing = Campaign(regression, out, resume=False), []
        for _, runs in campaign.rounds():
            assert not campaign.complete
            assert [status(*ended) for ended in campaign.execute(runs, 1, None)] == ["passed"]
            missing.append(len(campaign.coverage(with_code=False).missing_bins))
    assert campaign.complete
    assert [run.test for run in campaign.runs] == ["transpose", *["closure"] * 4]
    assert missing[0] > missing[1] > missing[-1]

    with output_folder(regress.folder) as out:
        resumed = Campaign(regression, out, resume=True)
    assert not any(runs for _, runs in resumed.rounds())
    assert resumed.runs == campaign.runs


def test_only_a_run_that_checked_every_job_has_passed():
    run = Run("test", 1, SimConfig(), [None, None])
    assert status(run, Record([Result("a"), Result("b")], {})) == "passed"
    for results in ([], [Result("a")], [Result("a"), Result("b", invalid="no")]):
        assert status(run, Record(results, {})) == "failed"
    assert status(run._replace(cases=[]), Record([], {})) == "failed"


def test_a_broken_device_costs_one_search_and_a_few_folders(monkeypatch, tmp_path):
    kept, searched = [], []
    monkeypatch.setattr(failures, "keep", lambda result, *_: kept.append(result.name) or result)
    monkeypatch.setattr(failures, "add_history", lambda result, *_: searched.append(result.name) or result)
    run, seen = Run("test", 7, SimConfig(test="test"), [None] * 5), []
    for number in range(30):
        seen.append(Result(f"job-{number}", Failure("hang", "hang"), earlier=4))
        seen[-1] = failures.searched(failures.saved(seen[-1], run, 4, grouped(seen), None), run, 4, grouped(seen))
    assert (len(kept), searched) == (failures.FOLDERS_A_KIND, ["job-0"])
    assert seen[-1].failure.details == (("replay", "convdv sim test --config default --seed 7 --count 5"),)

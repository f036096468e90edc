"""A regression's bookkeeping, with results that no simulator has given."""

import shutil
from dataclasses import replace

import pytest

from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.core.results import Failure, Result
from convdv.files.output_folder import output_folder
from convdv.flows import session
from convdv.flows.regress.campaign import FOLDERS_PER_KIND, Campaign
from convdv.flows.regress.regression import prepare
from convdv.flows.session import Origin, RunOptions
from convdv.run.digests import design_digest
from small_device import EXAMPLE, PLAN

SOURCES = SimConfig(device=EXAMPLE / "device.py")


@pytest.fixture(scope="module")
def regression(tmp_path_factory):
    plan = tmp_path_factory.mktemp("plan") / "plan.toml"
    plan.write_text(PLAN.replace("jobs = 3", "jobs = 5\nseeds = 30"))
    return prepare(plan, "smoke", 1, False, SOURCES)


def campaign_in(out, regression, resume=False):
    return Campaign(regression, out, RunOptions(), resume)


def test_a_broken_device_costs_one_search_and_a_few_folders(regression, monkeypatch, tmp_path):
    kept = []
    searched = []
    monkeypatch.setattr(session, "keep", lambda result, *_: kept.append(result.name) or result)
    monkeypatch.setattr(session, "add_history", lambda result, *_: searched.append(result.name) or result)
    monkeypatch.setattr(Campaign, "write_reports", lambda _: None)  # its coverage takes seconds
    with output_folder(tmp_path) as out:
        campaign = campaign_in(out, regression)
        for run in campaign.runs:
            campaign.record(run, 4, Result("job-5", Failure("hang", "hang"), earlier=4), Origin(run.batch.request, 4))
            assert campaign.status(run) == "failed"
            campaign.end_run(run)
    assert len(kept) == FOLDERS_PER_KIND
    assert searched == ["conv_fprop-default-1001/job-5"]
    command = f"convdv sim conv_fprop --config default --seed 1030 --count 5 --device {SOURCES.device}"
    assert campaign.failure_groups["hang"][-1].failure.details == (("replay", command),)


def test_only_runs_that_ended_are_resumed_and_a_line_that_was_cut_short_is_dropped(regression, tmp_path):
    whole, short, unfinished = regression.runs[:3]
    with output_folder(tmp_path) as out:
        campaign = campaign_in(out, regression)
        for run, jobs in ((whole, 5), (short, 4), (unfinished, 5)):
            for place in range(jobs):
                campaign.record(run, place, Result(f"job-{place}", metrics={"error": float("inf")}), None)
        campaign.end_run(whole)
        campaign.end_run(short)
        assert campaign.status(unfinished) == "not run"
        with (tmp_path / "journal.jsonl").open("a") as journal:
            journal.write('{"run": "cut sho')

    with output_folder(tmp_path) as out:
        resumed = campaign_in(out, regression, resume=True)
    assert [resumed.status(run) for run in (whole, short, unfinished)] == ["passed", "failed", "not run"]
    assert resumed.journal.tally.cases == 9
    assert resumed.journal.tally.peaks["error"] == float("inf")
    assert (tmp_path / "journal.jsonl").read_text().endswith("}\n")


def test_resume_refuses_another_regression(regression, tmp_path):
    with pytest.raises(SetupError, match="no regression to resume"), output_folder(tmp_path / "out") as out:
        campaign_in(out, regression, resume=True)
    with output_folder(tmp_path / "out") as out:
        campaign_in(out, regression)
        (out.path / "results.json").write_text("the verdict")

    edited = shutil.copytree(EXAMPLE, tmp_path / "edited")
    with (edited / "line_buffer_conv.v").open("a") as source:
        source.write("\n")
    other = regression._replace(design_digest=design_digest(replace(SOURCES, rtl=edited)), plan_digest="", seed=2)
    with pytest.raises(SetupError, match="the RTL and the plan and --seed changed"), output_folder(out.path) as out:
        campaign_in(out, other, resume=True)
    assert (out.path / "results.json").read_text() == "the verdict"

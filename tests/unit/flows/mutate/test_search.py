"""The parts of `convdv mutate` that need no simulator."""

import json
from dataclasses import replace

import numpy as np
import pytest

from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case, SequenceRun
from convdv.core.errors import SetupError
from convdv.core.results import Failure, Result
from convdv.flows.mutate.drawing import draw_all_trials, draw_trials
from convdv.flows.mutate.mutants import Mutant, parse_mutants
from convdv.flows.mutate.report import Findings, Outcome, report_lines, write_reports
from convdv.flows.mutate.search import MutantSearch
from convdv.flows.mutate.trial import Trial
from convdv.flows.mutate.verdicts import Verdicts
from convdv.testlib.discovery import find_test
from convdv_golden import make_job, random_inputs
from small_device import EXAMPLE

NUMBERS = range(1, 65)


def searched(folder, fails, keys="abc", bench="bench"):
    """Return the verdicts and the runs of a search, in which `fails(key, mutants)` gives the kind of a failure."""
    trials = [Trial(key, (SequenceRun(1, 1),), key, 1, 10**9 + place) for place, key in enumerate(keys)]
    verdicts = Verdicts(folder, bench, set(keys))
    runs = []

    def run(trial, numbers):
        runs.append((trial.key, set(numbers)))
        kind = fails(trial.key, set(numbers))
        return Result("job-1", Failure(kind, "why")) if kind else None

    list(MutantSearch(NUMBERS, trials, verdicts).work(run))
    return verdicts, runs


def having(verdicts, status):
    return {number for number in NUMBERS if verdicts.status(number) == status}


def two_faults(key, on):
    return "mismatch" if {"a": 7, "c": 40}.get(key) in on else None


def test_a_mutant_is_placed_at_its_shortest_span():
    commands = (
        "mutate -mode cnot1 -module top -cell cell7 -port Y -portbit 0 -ctrlbit 2 -wire u.walk"
        " -wirebit 5 -src a/b.sv:80.5-93.8 -src a/b c.sv:84.18-84.30\n"
        "mutate -mode inv -module top -cell cell9 -port A -portbit 1\n"
    )
    assert parse_mutants(commands) == [
        Mutant(1, "a/b c.sv", 84, "cell7.Y[0] inverted while bit 2 is 1", "u.walk[5]"),
        Mutant(2, "unknown", 0, "cell9.A[1] inverted", ""),
    ]


def test_a_catch_is_of_one_fault_alone_and_survivors_share_a_run(tmp_path):
    verdicts, runs = searched(tmp_path, two_faults)
    assert having(verdicts, "caught") == {7, 40}
    assert len(having(verdicts, "survived")) == 62
    assert all(run in runs for run in (("a", {7}), ("a", set()), ("c", {40}), ("c", set())))
    assert [key for key, _ in runs].count("b") == 1


def test_faults_that_fail_only_together_are_not_caught(tmp_path):
    verdicts, _ = searched(tmp_path, lambda key, on: "mismatch" if {3, 50} <= on else None)
    assert having(verdicts, "survived") == set(NUMBERS)


@pytest.mark.parametrize("kind", ["crash", "timeout"])
def test_a_crash_or_a_time_out_is_undecided_and_is_tried_again(tmp_path, kind):
    verdicts, _ = searched(tmp_path, lambda key, on: kind if key == "b" and 9 in on else None)
    assert (having(verdicts, "undecided"), having(verdicts, "caught")) == ({9}, set())
    assert searched(tmp_path, two_faults)[1] == [("b", {9})]


def test_a_trial_that_fails_without_a_fault_catches_nothing(tmp_path):
    with pytest.raises(SetupError, match="no fault in it: a job-1: hang"):
        searched(tmp_path, lambda key, on: "hang")


def test_a_second_run_has_only_the_survivors_meet_only_the_new_trials(tmp_path):
    searched(tmp_path, two_faults)
    assert searched(tmp_path, two_faults, "abcd")[1] == [("d", set(NUMBERS) - {7, 40})]


def test_a_catch_goes_with_its_trial_and_all_verdicts_with_their_bench(tmp_path):
    searched(tmp_path, two_faults)
    assert having(searched(tmp_path, two_faults, "ab")[0], "caught") == {7}
    assert not having(searched(tmp_path, lambda key, on: None, bench="another")[0], "caught")


def test_a_larger_share_only_adds_trials(tmp_path):
    device = SimConfig("tiny").load_device()
    test = find_test("conv_fprop")
    few, more = (list(draw_trials(test, test.specs(1, test.count), share, device, tmp_path)) for share in (1, 20_000))
    assert few == more[:1]
    assert more[-2].due < 20_000 <= more[-1].due
    stored = few[0].cases[0].load(device)
    drawn = test().case(1, 1, device)
    assert (stored.job, stored.conditions) == (drawn.job, drawn.conditions)
    assert np.array_equal(stored.inputs["x"], drawn.inputs["x"])


def test_a_trial_counts_the_cycles_and_all_the_data_of_partners(tmp_path):
    device = SimConfig("tiny").load_device()
    job = make_job(op="conv_fprop", n=1, c=8, k=1, size=[20, 20], filter=1, dtype="int8")
    own = Case("own", job, random_inputs(job, np.random.default_rng(1)))
    x = own.inputs["x"].copy()
    x[0, 4, 10, 10] ^= 1

    def trial(*partners):
        return next(draw_trials(find_test("conv_fprop"), [own.under(behind=partners)], 1, device, tmp_path))

    assert trial(own).key == trial(own).key != trial(replace(own, inputs={**own.inputs, "x": x})).key
    assert trial(own).cycles - trial().cycles == pytest.approx(device.estimate(job).cycles)


def test_mutants_meet_a_whole_tour(tmp_path, monkeypatch):
    tour = find_test("every_pair")
    monkeypatch.setattr(tour, "count", 1)
    monkeypatch.setattr("convdv.flows.mutate.drawing.all_tests", lambda _: {"every_pair": tour})
    sim_config = SimConfig(device=EXAMPLE / "device.py")
    trials, _ = draw_all_trials(sim_config, 1, 40_000, tmp_path)
    assert sum(trial.test == "every_pair" for trial in trials) == len(tour.tour(sim_config.load_device()).stops) > 1


def test_a_chain_is_one_trial(tmp_path):
    test = find_test("training_step")
    trials = draw_trials(test, test.specs(1, test.count), 1, SimConfig("tiny").load_device(), tmp_path)
    assert [len(trial.cases) for trial in trials] == [5]


def test_only_proved_mutants_leave_the_second_score_and_source_stays_text(tmp_path):
    statuses = ["caught", "caught", "equivalent", "survived", "survived", "undecided"]
    outcomes = [
        Outcome(n, status, "a.sv", n, "y <= a<b>c;", "inverted", "", "", "") for n, status in enumerate(statuses)
    ]
    facts = {"device": "D", "config": "c", "seed": 1, "cases": 1, "tests": 1, "netlist": "sound.il"}
    findings = Findings(facts, outcomes, [])
    assert list(report_lines(findings))[-2:] == [
        "Caught 2 of 6 (33.3%) of all mutants",
        "Caught 2 of 5 (40.0%) without the 1 that are proved equivalent",
    ]
    write_reports(findings, tmp_path)
    assert "y &lt;= a&lt;b&gt;c;" in (tmp_path / "report.html").read_text()
    assert 'errors="1"' in (tmp_path / "results.xml").read_text()
    totals = json.loads((tmp_path / "results.json").read_text())["totals"]
    assert totals == {"caught": 2, "equivalent": 1, "survived": 2, "undecided": 1}

"""Smoke catches each subtle bug, with each of several seeds."""

import re

import pytest

from convdv.config.sim_config import SimConfig
from convdv.flows.regress.regression import prepare
from convdv.run.launch import simulate
from planted import bug_variables
from subtle_bugs import SUBTLE_BUGS

pytestmark = pytest.mark.nightly

SEEDS = range(1, 6)


@pytest.fixture(scope="module")
def smoke_runs(planted_rtl):
    """Return the runs that smoke makes on tiny, by its seed and the test."""
    return {
        (seed, run.test): run
        for seed in SEEDS
        for run in prepare(None, "smoke", seed, False, SimConfig(rtl=planted_rtl)).runs
        if run.sim_config.config == "tiny"
    }


def first_failure(run, bug, folder, monkeypatch):
    for variable, value in bug_variables(bug, optimised=True).items():
        monkeypatch.setenv(variable, value)
    results = simulate(run.batch.request._replace(most_failures=1), folder)
    return next((result.failure for result in list(results) if result.failure), None)


@pytest.mark.parametrize("name", SUBTLE_BUGS)
@pytest.mark.parametrize("seed", SEEDS)
def test_smoke_catches_it(name, seed, smoke_runs, tmp_path, monkeypatch):
    runs = (smoke_runs[seed, test] for test in SUBTLE_BUGS[name].tests.split())
    failure = next(filter(None, (first_failure(run, name, tmp_path, monkeypatch) for run in runs)), None)
    assert failure
    assert re.search(SUBTLE_BUGS[name].says, str(failure)), failure


@pytest.mark.parametrize("test", sorted({test for bug in SUBTLE_BUGS.values() for test in bug.tests.split()}))
def test_those_runs_pass_with_no_bug_switched_on(test, smoke_runs, tmp_path, monkeypatch):
    assert not first_failure(smoke_runs[1, test], None, tmp_path, monkeypatch)

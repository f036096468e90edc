import re

import pytest

from commands import convdv
from convdv.config.sim_config import SimConfig
from convdv.regress.regression import prepare
from planted import switched_on
from subtle_bugs import SUBTLE_BUGS

SEEDS = [pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6)]


def run_as_in_smoke(test, seed, rtl, out, bug):
    """The run that smoke with this seed makes of the test on tiny."""
    runs = prepare(None, "smoke", seed, False, SimConfig()).runs
    (run,) = [run for run in runs if (run.test, run.sim_config.config) == (test, "tiny")]
    flags = ("--config=tiny", f"--seed={run.seed}", f"--count={len(run.cases)}", "--rtl", rtl, "--no-debug")
    return convdv("sim", test, *flags, "--out", out, env=switched_on(bug))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", SUBTLE_BUGS)
def test_smoke_catches_it(name, seed, planted_rtl, tmp_path):
    failed = run_as_in_smoke(SUBTLE_BUGS[name].test, seed, planted_rtl, tmp_path, name)
    assert failed.status == 1, failed.out
    assert re.search(SUBTLE_BUGS[name].says, failed.out), failed.out


@pytest.mark.slow
@pytest.mark.parametrize("test", sorted({bug.test for bug in SUBTLE_BUGS.values()}))
def test_those_runs_pass_with_no_bug_switched_on(test, planted_rtl, tmp_path):
    assert run_as_in_smoke(test, 1, planted_rtl, tmp_path, None).status == 0

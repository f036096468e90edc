"""The probes find nothing wrong in a sound device. A false finding would send people to the wrong stage."""

from dataclasses import replace

import numpy as np
import pytest

from convdv.config.sim_config import SimConfig
from convdv.core.results import Failure
from convdv.flows.debug.localise import probe
from convdv.flows.debug.trial import Trial
from convdv.run.post_mortem import last_job_start
from convdv.testlib.discovery import find_test
from planted import bug_variables

pytestmark = pytest.mark.slow

IN_CI = ("conv_split_k", "pool_max")
AT_NIGHT = ("conv_depthwise", "conv_fp8", "quantised_fprop", "pool_bwd", "add", "transpose")


@pytest.mark.parametrize("test", [*IN_CI, *(pytest.param(test, marks=pytest.mark.nightly) for test in AT_NIGHT)])
def test_every_boundary_of_a_sound_device_is_found_right(test, planted_rtl, tmp_path, monkeypatch):
    # The planted copy, with no bug on, shares its builds with the tests of the bugs.
    for variable, value in bug_variables(None).items():
        monkeypatch.setenv(variable, value)
    sim_config = SimConfig("tiny", planted_rtl)
    device = sim_config.load_device()
    for number in (1, 2, 3):
        trial = Trial(sim_config, (), find_test(test)().case(1, number, device))
        trial = trial.pinned(trial.run(tmp_path))._replace(sim_config=replace(sim_config, waves=True, probes=True))
        index = tuple(map(int, np.random.default_rng(number).integers(trial.case.job.result.shape)))
        pretended = Failure("mismatch", "", element=("out", index))
        finding = probe(trial, pretended, last_job_start(tmp_path / "sim.log"), device.debug_hooks(), tmp_path)
        assert "is right when it leaves the epilogue" in finding.text, trial.case.job

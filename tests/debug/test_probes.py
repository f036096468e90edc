"""A probe that cries wolf would send people to the wrong stage."""

from dataclasses import replace

import numpy as np
import pytest

from convdv.debug.place import probe
from convdv.debug.trial import Trial
from convdv.results import Failure
from convdv.sim.bench import Bench
from convdv.sim.post_mortem import last_job_start
from convdv.suites import find_test


@pytest.mark.parametrize("test", ["conv_split_k", "conv_depthwise", "conv_fp8", "pool_max", "pool_bwd", "transpose"])
def test_every_boundary_of_a_sound_device_is_found_right(test, planted_rtl, tmp_path, monkeypatch):
    monkeypatch.setenv("PLANTED_BUG", "0")
    bench = Bench("tiny", planted_rtl)
    device = bench.load_device()
    for number in (1, 2, 3):
        trial = Trial(bench, (), find_test(test)().case(1, number, device))
        trial = trial.pinned(trial.run(tmp_path))._replace(bench=replace(bench, waves=True, probes=True))
        index = tuple(map(int, np.random.default_rng(number).integers(trial.case.job.result.shape)))
        pretended = Failure("mismatch", "", element=("out", index))
        finding = probe(trial, pretended, last_job_start(tmp_path / "sim.log"), device.inspector(), tmp_path)
        assert "is right when it leaves the epilogue" in finding.text, trial.case.job

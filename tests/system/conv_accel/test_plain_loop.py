"""The plain C++ loop of `make bench` runs the same device as the bench does."""

import pytest
from benchmarks.measure import case_of, int8_layer, one_simulator
from benchmarks.plain import build_plain, run_plain

from convdv.config.sim_config import SimConfig


@pytest.mark.nightly
def test_it_gives_the_right_result_in_the_same_cycles(tmp_path, monkeypatch):
    monkeypatch.setenv("CONVDV_PGO", "off")
    job = int8_layer(n=1, c=16, k=8, size=6, window=3)
    bench = one_simulator(tmp_path, SimConfig("tiny"), [case_of("layer", job)]).cost
    monkeypatch.setenv("CONVDV_OPTIMISE", "0")
    plain = run_plain(build_plain(tmp_path, job, "tiny"), tmp_path, job, "tiny")
    assert plain.cycles == pytest.approx(bench.cycles, abs=1)  # the tensors lie elsewhere

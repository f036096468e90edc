"""The cycle model against the RTL. `make bench ONLY=estimate` measures it on a larger sample."""

from collections import defaultdict

import pytest
from benchmarks.estimate import trials

from conv_accel_dv.configs import CONFIGS
from conv_accel_dv.cycles.job import job_cycles
from conv_accel_dv.cycles.traffic import read_traffic, write_traffic
from conv_accel_dv.planner import plan
from convdv import MemoryTiming
from convdv.config.sim_config import SimConfig
from convdv.core.point import Point
from convdv_golden import make_job

DEFAULT = CONFIGS["default"]


def test_nine_estimates_in_ten_are_within_10_percent(tmp_path):
    points = (SimConfig(), SimConfig(point=Point(latency=70, bandwidth=8, in_flight=8)), SimConfig("tiny"))
    errors = [trial.error for point in points for trial in trials(tmp_path, point, 1, 1, range(3_000, 15_000))]
    assert len(errors) == 24
    assert sum(abs(error) <= 0.1 for error in errors) >= 0.9 * len(errors)


@pytest.fixture(scope="module")
def packing():
    job = make_job(op="transpose", n=1, c=16, size=[64, 64], dtype="int8")
    return list(plan(job, defaultdict(int), DEFAULT))


def test_a_packed_tensor_crosses_the_bus_once_each_way(packing):
    (launch,), beats = packing, 16 * 64 * 64 / DEFAULT.bus_bytes
    panels = launch.rows / DEFAULT.rows
    assert read_traffic(launch, DEFAULT)[0].beats * panels / launch.row_operand.panels == pytest.approx(beats)
    assert write_traffic(launch, DEFAULT).beats * panels == pytest.approx(beats)


@pytest.mark.parametrize("memory", [MemoryTiming(latency=500), MemoryTiming(bandwidth=2), MemoryTiming(in_flight=1)])
def test_each_limit_of_the_memory_slows_a_job_that_the_bus_bounds(packing, memory):
    assert job_cycles(packing, DEFAULT, memory) > 3 * job_cycles(packing, DEFAULT, MemoryTiming())

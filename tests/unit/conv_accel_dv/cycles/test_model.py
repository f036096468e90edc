"""The cycle model gives what can be worked out by hand for a job that the bus bounds."""

import pytest

from conv_accel_dv.configs import CONFIGS
from conv_accel_dv.cycles.job import job_cycles
from conv_accel_dv.cycles.traffic import read_traffic, write_traffic
from conv_accel_dv.planner import plan_anywhere
from convdv import MemoryTiming
from convdv_golden import make_job

DEFAULT = CONFIGS["default"]


@pytest.fixture(scope="module")
def packing():
    job = make_job(op="transpose", n=1, c=16, size=[64, 64], dtype="int8")
    return plan_anywhere(job, DEFAULT)


def test_a_packed_tensor_crosses_the_bus_once_each_way(packing):
    (launch,) = packing
    beats = 16 * 64 * 64 / DEFAULT.bus_bytes
    panels = launch.rows / DEFAULT.rows
    row_slot, _ = read_traffic(launch, DEFAULT)
    assert row_slot.beats * panels / launch.row_operand.panels == pytest.approx(beats)
    assert write_traffic(launch, DEFAULT).beats * panels == pytest.approx(beats)


@pytest.mark.parametrize("memory", [MemoryTiming(latency=500), MemoryTiming(bandwidth=2), MemoryTiming(in_flight=1)])
def test_each_limit_of_the_memory_slows_a_job_that_the_bus_bounds(packing, memory):
    assert job_cycles(packing, DEFAULT, memory) > 3 * job_cycles(packing, DEFAULT, MemoryTiming())

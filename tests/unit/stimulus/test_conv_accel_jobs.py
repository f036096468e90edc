"""The random jobs of conv_accel reach its edges and its limits."""

from collections import defaultdict
from functools import cache
from random import Random

import numpy as np
import pytest

from conv_accel_dv.planner import plan, plan_anywhere
from convdv.config.sim_config import SimConfig
from convdv.coverage.declared import declared_hits
from convdv.stimulus.kinds import CONVOLUTIONS
from convdv.stimulus.shape_stops import smallest_stops, square_stops
from convdv.stimulus.size_tour import declared_steps, size_tour
from convdv.testlib.discovery import find_test
from convdv_golden import ConvJob, Layout, Op
from devices import nightly, slow


@cache
def drawn(config):
    device = SimConfig(config).load_device()
    test = find_test("conv_fprop")
    return device, [test().case(1, number, device).job for number in range(1, test.count + 1)]


@pytest.mark.parametrize("config", ["tiny", slow("default"), nightly("large")])
def test_a_fifth_of_the_jobs_need_several_tiles(config):
    device, jobs = drawn(config)
    assert len(jobs) >= 200
    assert sum(device.estimate(job).fill > 1 for job in jobs) >= len(jobs) / 5


@pytest.mark.slow
def test_the_jobs_reach_the_edges():
    device, jobs = drawn("default")
    for key in ("c", "k"):
        assert {1, 3, 4, 5, 7, 8, 9} <= {getattr(job, key) for job in jobs}
    edges = {
        "one pixel": lambda job: job.out_size == (1, 1),
        "padding past the filter": lambda job: job.pad[0] > job.filter[0],
        "stride past the filter": lambda job: job.stride[1] > job.filter[1],
        "cropping": lambda job: min(job.pad_end) < 0,
        "a flipped, dilated filter": lambda job: job.mode == "conv" and job.dilation[0] > 1 < job.filter[0],
        "the whole epilogue": lambda job: job.beta and job.bias and job.relu,
        "mixed layouts": lambda job: (job.layout, job.filter_layout) == (Layout.NCHW, Layout.NCHW_VECT_C),
        "just inside the buffers": lambda job: 0.9 < device.estimate(job).fill <= 1,
        "just past the buffers": lambda job: 1 < device.estimate(job).fill < 1.1,
    }
    assert [name for name, holds in edges.items() if not any(map(holds, jobs))] == []


def jobs_of(name, count):
    device = SimConfig("tiny").load_device()
    return device, [spec.load(device).job for spec in find_test(name).specs(1, count)]


@pytest.mark.slow
def test_groups_of_every_width_reach_the_depthwise_unit():
    device, jobs = jobs_of("depthwise_unit", find_test("depthwise_unit").count)
    launches = [launch for job in jobs for launch in plan_anywhere(job, device.geometry)]
    assert {launch.sliding.members for launch in launches if launch.sliding} == {1, 2, 4, 8}


def test_large_keys_come_together():
    def large_keys(job):
        values = [job.get(key, 0) for key in ("n", "c", "k", "m", "batch")]
        values += [value for key in ("size", "filter", "stride", "dilation", "pad") for value in job.get(key, ())]
        return sum(value >= 16 for value in values)

    _, jobs = jobs_of("large_keys", 13)
    assert np.median([large_keys(job) for job in jobs]) >= 2


def test_a_job_follows_from_its_seed_and_number_alone():
    device, jobs = drawn("tiny")
    assert find_test("conv_fprop")().case(1, 131, device).job == jobs[130]


def test_no_result_nest_uses_its_endless_loop():
    """An equivalent mutant rests on this. wgrad in 3-D has the most loops."""
    device = SimConfig("tiny").load_device()
    jobs = (find_test("conv3d")().case(1, number, device).job for number in range(60))
    launches = [launch for job in jobs for launch in plan(job, defaultdict(int), device.geometry)]
    assert {launch.result.channels[-1].count for launch in launches} == {1}


@pytest.mark.slow
def test_the_tour_of_sizes_reaches_every_limit():
    device = SimConfig("tiny").load_device()
    jobs = [stop.job(Random(1)) for stop in size_tour(device).stops]
    convolutions = [job for job in jobs if isinstance(job, ConvJob)]
    assert any(job.k == 65_535 and job.bias and (job.beta or job.per_channel) for job in convolutions)
    assert any(job.n > 60_000 and job.n % 64 == 0 and job.k % 4 == 0 for job in convolutions)
    for axis in (-1, -2):
        assert any(job.op == "conv_fprop" and job.out_size[axis] > 60_000 for job in jobs)
    limits = dict.fromkeys(["n", "c", "groups", "size"], 65_535) | {"split_k": 64}
    limits |= dict.fromkeys(["filter", "stride", "dilation", "pad", "pad_end", "halo_in", "halo_out"], 255)
    assert {key: max(np.max(job.get(key, 0)) for job in jobs) for key in limits} == limits
    assert min(min(job.get("pad_end", [0])) for job in jobs) == -255
    hit = {name for job in jobs for name in declared_hits(job, device)}
    assert {step.name for step in declared_steps(device)} - hit == set()


@pytest.mark.parametrize("seed", range(5))
def test_each_way_to_average_has_a_whole_window_whose_area_is_a_power_of_two(seed):
    jobs = [stop.job(Random(seed)) for stop in square_stops(SimConfig("tiny").load_device())]
    averages = [job for job in jobs if job.op == "pool_fwd" and job.pool == "avg" and job.filter == (64, 64)]
    assert {(job.pad, job.pad_end, job.ceil_mode) for job in averages} == {((0, 0), (0, 0), False)}
    ways = {(job.dtype.is_float, bool(job.requant), bool(job.rounding)) for job in averages}
    assert ways == {(True, False, False), (False, False, False), (False, True, False), (False, False, True)}


@pytest.mark.parametrize("seed", range(5))
def test_each_operation_has_a_result_of_one_element_and_convolutions_have_it_split_too(seed):
    jobs = [stop.job(Random(seed)) for stop in smallest_stops(SimConfig("tiny").load_device())]
    assert {job.op for job in jobs} == {op for op in Op if op.is_built_in}
    assert {np.prod(job.result.shape) for job in jobs if job.op != "transpose"} == {1}
    split = {(job.op, job.split_k_mode) for job in jobs if isinstance(job, ConvJob) and len(job.parts) == 3}
    assert split == {(op, mode) for op in CONVOLUTIONS for mode in ("serial", "parallel")}

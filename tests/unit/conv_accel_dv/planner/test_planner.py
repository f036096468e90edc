"""The planner's launches keep the rules of the registers, on every geometry."""

from dataclasses import replace
from itertools import islice
from random import Random

import numpy as np
import pytest

from conv_accel_dv.configs import CONFIGS, Geometry, random_geometry
from conv_accel_dv.cycles.job import job_cycles
from conv_accel_dv.cycles.usual_layers import KINDS, usual_layers
from conv_accel_dv.driver.encode import encode
from conv_accel_dv.planner import plan_anywhere
from conv_accel_dv.planner.choice import Chooser, fastest
from convdv import MemoryTiming
from convdv_golden import make_job
from unit.conv_accel_dv.planner.setup_rules import broken_rules

DEFAULT = CONFIGS["default"]
CONV = {"op": "conv_fprop", "n": 1, "k": 8, "size": [1, 1], "filter": 1, "dtype": "int8"}
POOL = {"op": "pool_fwd", "pool": "max", "n": 1, "c": 64, "size": [8, 8], "filter": 2, "stride": 2, "dtype": "e4m3"}
# Lines that outgrow the 16 bits of a chunk, and operands of different widths side by side.
EXTREMES = [
    CONV | {"c": 8_000, "size": [3, 3], "filter": 3},
    CONV | {"c": 40, "k": 60_000, "bias": True},
    CONV | {"op": "conv_wgrad", "c": 4, "size": [300, 300], "dtype": "e4m3", "split_k": 2, "split_k_mode": "parallel"},
    CONV | {"c": 4, "k": 4, "groups": 4, "size": [3, 60_000], "filter": 3},
    POOL | {"c": 20_000},
    POOL | {"size": [64, 64], "filter": 64, "layout": "nhwc"},
    POOL | {"op": "pool_bwd"},
    POOL | {"op": "pool_bwd", "pool": "avg", "count_pad": False, "pad": 1},
    {"op": "add", "n": 1, "c": 2, "size": [300, 300], "dtype": "e4m3"},
    {"op": "transpose", "n": 1, "c": 65_535, "size": [2, 2], "dtype": "int8"},
    {"op": "matmul", "m": 3, "n": 2, "k": 65_535, "dtype": "float32", "x_transposed": True},
    {"op": "matmul", "batch": 65_535, "m": 5, "n": 2, "k": 3, "dtype": "int8", "shared_w": True},
    {"op": "matmul", "batch": 65_535, "m": 1, "n": 2, "k": 3, "dtype": "int8", "bias": True},
]


def assert_legal(job, geometry):
    """Check a sample of the choices beside the winner, since with another memory or model any of them may win."""

    def checking(choices, geometry):
        choices = list(choices)
        for launch in Random(0).sample(choices, min(4, len(choices))):
            assert not broken_rules(encode(launch), geometry), (job, geometry)
        return fastest(choices, geometry)

    for launch in plan_anywhere(job, geometry, Chooser(checking)):
        assert not broken_rules(encode(launch), geometry), (job, geometry)
        assert launch.steps <= launch.cycles < float("inf")


def cycles(job, geometry):
    return job_cycles(plan_anywhere(job, geometry), geometry, MemoryTiming())


@pytest.mark.parametrize("kind", KINDS)
def test_launches_are_legal_on_any_geometry(kind):
    rng = np.random.default_rng(list(kind.encode()))
    for job in islice(usual_layers(kind, Random(kind)), 25):
        assert_legal(job, Geometry.of(random_geometry(rng) | {"FloatMacs": 1}))


@pytest.mark.parametrize("row_words", [2, 3, 65_535])
@pytest.mark.parametrize("col_words", [2, 65_535])
def test_launches_are_legal_at_the_ends_of_the_range(row_words, col_words):
    for keys in EXTREMES:
        assert_legal(make_job(**keys), replace(DEFAULT, row_words=row_words, col_words=col_words))


def test_the_rules_refuse_a_launch_for_a_larger_geometry():
    (launch,) = plan_anywhere(make_job(**CONV, c=256), DEFAULT)
    assert "a row slot fits" in broken_rules(encode(launch), replace(DEFAULT, row_words=2))
    assert "schedule.tiling.chunk overflows" in broken_rules(encode(launch._replace(chunk=1 << 16)), DEFAULT)


@pytest.mark.parametrize("kind", KINDS)
def test_half_the_buffers_are_not_faster(kind):
    half = replace(DEFAULT, row_words=DEFAULT.row_words // 2, col_words=DEFAULT.col_words // 2)
    for job in islice(usual_layers(kind, Random(1)), 6):
        assert cycles(job, DEFAULT) <= 1.02 * cycles(job, half), job

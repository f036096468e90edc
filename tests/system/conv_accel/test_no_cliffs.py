"""Holds `default` to its targets on layers of the kinds that modern networks have, and on whole networks."""

import pytest

from commands import convdv, entries
from system.conv_accel.jobs import run_jobs

pytestmark = pytest.mark.slow

BUS_BYTES = 16
INT8 = {"op": "conv_fprop", "n": 1, "dtype": "int8", "out_dtype": "int8", "alpha": 2**-10, "layout": "nhwc"}
BF16 = {"op": "conv_fprop", "n": 1, "dtype": "bfloat16", "out_dtype": "bfloat16", "layout": "nhwc"}
SAME = {"filter": 3, "pad": 1}
ONE_GROUP = {
    "short_sums": INT8 | {"c": 16, "k": 64, "size": [30, 30], "filter": 1},
    "stem": INT8 | SAME | {"c": 3, "k": 32, "size": [64, 64], "stride": 2},
    "patches_from_nchw": BF16 | {"c": 3, "k": 32, "size": [56, 56], "filter": 14, "stride": 14, "layout": "nchw"},
    "one_row": INT8 | {"c": 1280, "k": 200, "size": [1, 1], "filter": 1},
    "longer_than_a_buffer": INT8 | {"n": 16, "c": 12544, "k": 32, "size": [1, 1], "filter": 1},
    "upsampling": INT8 | {"op": "conv_dgrad", "c": 32, "k": 64, "size": [24, 24], "filter": 2, "stride": 2},
    "long_wgrad": BF16 | SAME | {"op": "conv_wgrad", "n": 6, "c": 8, "k": 16, "size": [30, 30]},
}


def narrow(keys, c, members=1, **more):
    return keys | SAME | {"c": c, "k": c, "groups": c // members, "size": [20, 20]} | more


# With the least MACs a cycle.
NARROW_GROUPS = {
    "depthwise": (narrow(INT8, 96), 32),
    "depthwise_vect_c": (narrow(INT8, 96, layout="nchw_vect_c"), 32),
    "depthwise_5x5": (narrow(INT8, 120, filter=5, pad=2), 32),
    "depthwise_stride_2": (narrow(INT8, 96, stride=2), 16),
    "groups_of_4": (narrow(INT8, 64, 4), 32),
    "groups_of_8": (narrow(INT8, 64, 8, layout="nchw_vect_c"), 32),
    "float_depthwise": (narrow(BF16, 48), 4),
    "float_depthwise_wgrad": (narrow(BF16, 24, op="conv_wgrad", n=2), 4),
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    jobs = ONE_GROUP | {name: keys for name, (keys, _) in NARROW_GROUPS.items()}
    return run_jobs(jobs, tmp_path_factory.mktemp("cliffs"))


def fewest_cycles(job):
    """Return the limit that the array, the reads or the writes set."""
    macs_a_cycle = 64 if job.dtype.is_float else 256
    reads = sum(operand.nbytes for operand in job.operands)
    return max(job.macs / macs_a_cycle, reads / BUS_BYTES, job.result.nbytes / BUS_BYTES)


@pytest.mark.parametrize("name", ONE_GROUP)
def test_a_layer_of_one_group_is_within_2_2_times_its_limit(name, runs):
    assert 1 <= runs[name].cycles / fewest_cycles(runs[name].job) <= 2.2


@pytest.mark.parametrize("name", NARROW_GROUPS)
def test_narrow_groups_reach_their_rates(name, runs):
    _, least = NARROW_GROUPS[name]
    assert runs[name].job.macs / runs[name].cycles >= least


def total_cycles(folder, flags):
    assert convdv("profile", *flags.split(), "--out", folder).status == 0
    return sum(entry["cycles"] for entry in entries(folder))


def test_mobilenet_v2_in_nhwc_keeps_half_of_the_array_busy(tmp_path):
    assert total_cycles(tmp_path, "--network mobilenet_v2 --Activation s8:nhwc") <= 299e6 / 256 / 0.5


@pytest.mark.nightly
@pytest.mark.parametrize(
    ("flags", "released"),
    [
        ("--network resnet50", 17_147_268),
        ("--network resnet50 --config large", 4_836_116),
        ("--network resnet50 --skip conv1 --conv_kind=dgrad", 17_499_394),
        ("--network resnet50 --skip conv1 --conv_kind=wgrad", 16_530_185),
        ("--h=28 --w=28 --c=128 --k=128 --Activation=bf16", 1_836_564),
        ("--h=28 --w=28 --c=128 --k=128 --Activation=bf16 --conv_kind=dgrad", 1_836_648),
        ("--h=28 --w=28 --c=128 --k=128 --Activation=bf16 --conv_kind=wgrad", 1_813_599),
        ("--network mobilenet_v1 --only *_dw", 1_505_384),
    ],
)
def test_no_published_count_is_1_percent_above_that_of_the_first_release(flags, released, tmp_path):
    assert total_cycles(tmp_path, flags) <= 1.01 * released

"""Defines the tests that only conv_accel has. Each ends with a job that must be right."""

import numpy as np

from convdv import BusTiming, RandomJobsTest, Stall, add_jobs, conv_jobs, every_kind, pool_jobs, transpose_jobs

from .limits import BYTES, FLOATS

_ROUNDINGS = ["floor", "half_up", "half_away", "half_even"]
_QUANTISED = {"dtype": BYTES, "requant": ["float", "double", *_ROUNDINGS]}
# For scenarios that launch a job many times.
_SMALL = {"n": [1, 2], "c": range(1, 10), "size": range(2, 6)}
_WINDOW = {"dims": 2, "filter": [1, 2, 3], "stride": [1, 1, 2], "dilation": 1, "pad": [0, 1], "pad_end": [0, 1]}
_SHORT_JOBS = (
    conv_jobs(**_SMALL, **_WINDOW, k=range(1, 10)),
    conv_jobs(**_SMALL, **_WINDOW, k=range(1, 10), op=["conv_dgrad", "conv_wgrad"], dtype=["int8", "bfloat16"]),
    conv_jobs(**_SMALL | {"c": 2}, **_WINDOW, k=[2, 6, 10], groups=[1, 2], bias=True, beta=1),
    pool_jobs(**_SMALL, **_WINDOW, op=["pool_fwd", "pool_bwd"]),
    transpose_jobs(**_SMALL),
    conv_jobs(**_SMALL, **_WINDOW, k=range(1, 10), **_QUANTISED),
    pool_jobs(**_SMALL, **_WINDOW, dtype=BYTES),
    add_jobs(**_SMALL, dims=2),
    conv_jobs(
        **_SMALL | {"c": 6}, **_WINDOW, k=6, groups=6, op=["conv_fprop", "conv_wgrad"], dtype=["int8", "bfloat16"]
    ),
)

# A value that stands several times is drawn that much more often.
_SLIDING = {"dims": 2, "split_k": 1, "stride": [1, 1, 1, 2, 2, 3], "dilation": [1, 1, 1, 1, 1, 1, 1, 2]}
_FPROP_OR_DGRAD = ["conv_fprop", "conv_fprop", "conv_dgrad"]
_MANY_GROUPS = range(1, 65_536)
_BY_GROUP_WIDTH = {
    width: conv_jobs(
        **_SLIDING,
        op=_FPROP_OR_DGRAD,
        groups=_MANY_GROUPS[3:] if width > 1 else _MANY_GROUPS,  # the planner gives a few wide groups to the array
        channels_per_group=width,
        filters_per_group=width,
    )
    for width in (1, 2, 4, 8)
}
_FLOAT_DEPTHWISE = tuple(
    conv_jobs(**_SLIDING, op=op, dtype=FLOATS, groups=_MANY_GROUPS, channels_per_group=1, filters_per_group=1)
    for op in (_FPROP_OR_DGRAD, "conv_wgrad")
)


class DepthwiseUnit(RandomJobsTest):
    """Convolutions that suit the depthwise unit: every width of group, quantised or not, and float wgrad."""

    # The wider a group is, the less often the planner chooses the unit for it.
    jobs = (*(_BY_GROUP_WIDTH[width] for width in (1, 1, 1, 2, 4, 4, 8, 8, 8)), *_FLOAT_DEPTHWISE)
    count = 150
    mutant_shares = 25


class Registers(RandomJobsTest):
    """Reset values, access rights, byte strobes, unmapped addresses and the interrupt's mask."""

    jobs = conv_jobs()
    scenarios = ("registers",)
    count = 4
    mutant_shares = 2


class BitBash(RandomJobsTest):
    """Walks a one through every bit of every register."""

    jobs = conv_jobs()
    scenarios = ("bit_bash",)
    count = 1


class IllegalSetup(RandomJobsTest):
    """Each rule of a set-up broken in turn: the device refuses, and touches no memory."""

    jobs = (*every_kind(), _BY_GROUP_WIDTH[8], *_FLOAT_DEPTHWISE)
    scenarios = ("illegal_setup",)
    count = 20
    mutant_shares = 10


class QuantisedFaults(RandomJobsTest):
    """Resets, bus errors and illegal set-ups in quantised jobs and adds, which read more arrays and keep more state."""

    jobs = (
        conv_jobs(**_QUANTISED),
        pool_jobs(dtype=BYTES, pool="avg"),
        add_jobs(),
        _BY_GROUP_WIDTH[1],
    )
    scenarios = ("reset_mid_job", "bus_error", "reset_mid_job", "bus_error", "illegal_setup")
    count = 25


class HostRaces(RandomJobsTest):
    """Starts, status writes and new set-up values at any cycle of a launch, above all its first and last."""

    jobs = _SHORT_JOBS
    scenarios = ("start_race", "status_race", "setup_race")


class Aborts(RandomJobsTest):
    """An abort at any cycle of a launch, above all its first and last, after which the launch runs as before."""

    jobs = _SHORT_JOBS
    scenarios = ("abort",)
    count = 25


class AbortsUnderLoad(RandomJobsTest):
    """Aborts with as many reads in flight as the device can ask for: scattered elements in a distant memory."""

    jobs = conv_jobs(
        n=1,
        c=[8, 12],
        k=[4, 8],
        size=[9, 13],
        filter=1,
        stride=4,
        dilation=1,
        pad=0,
        pad_end=0,
        dtype="float32",
        layout="nchw",
    )
    scenarios = ("abort",)
    count = 4

    def timing(self, rng: np.random.Generator) -> BusTiming:
        return BusTiming(min_latency=150, max_latency=150, in_flight=256)


class AveragesUnderLoad(RandomJobsTest):
    """Quantised averages of short windows into a memory that writes slowly, so that quotients wait for the store."""

    jobs = pool_jobs(
        pool="avg",
        dtype=BYTES,
        rounding=_ROUNDINGS,
        dims=2,
        n=1,
        c=range(8, 17),
        size=range(8, 13),
        filter=[1, 2],
        stride=1,
    )
    count = 4

    def timing(self, rng: np.random.Generator) -> BusTiming:
        return BusTiming(w=Stall.steady(64))


class RandomSetups(RandomJobsTest):
    """Set-ups with one to many random fields: the device refuses, or makes progress and can be aborted."""

    jobs = _SHORT_JOBS
    scenarios = ("random_setups",)
    count = 30

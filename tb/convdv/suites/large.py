"""Jobs in which several keys are large at once, so that their products reach the high bits of addresses and counts."""

from collections.abc import Iterator
from random import Random
from typing import ClassVar

import numpy as np

from convdv.core.timing import PROMPT, BusTiming
from convdv.device.base import Device
from convdv.stimulus.generator import Extent, draw_job
from convdv.stimulus.kinds import CONVOLUTIONS, INTEGERS, Jobs, conv_jobs, every_kind, matmul_jobs, pool_jobs
from convdv.testlib import needs
from convdv.testlib.random_test import Drawn, RandomJobsTest

_CYCLES_SCALE = 4  # times those of an ordinary job
_CORE_SIDE = 4  # the side of a plane that halos fill up
_UNPADDED = {"dilation": 1, "pad": 0, "pad_end": 0}
_POINTWISE = {**_UNPADDED, "filter": 1, "stride": 1}
_UNBLOCKED = {"layout": ["nchw", "nhwc"], "out_layout": ["nchw", "nhwc"], "halo_in": 0, "halo_out": 0}
_GRADIENT = {"op": "conv_wgrad", "n": 1, "layout": "nchw", "out_dtype": "int32", "beta": 0}
_DEPTHWISE = {"groups": range(2, 65_536), "channels_per_group": 1, "filters_per_group": 1}
_FAR_APART = {"dims": 2, "n": 1, "size": range(300, 520), "filter": [1, 2], "stride": range(129, 256)}


class _Large(RandomJobsTest):
    """Takes its kinds in turn, so that every seed has them all."""

    data = ("normal",)
    _extent: ClassVar[Extent] = "small"  # of the keys that a kind leaves open
    mutant_shares = 50
    _reuse_share = 0  # there are too few to spend one on the same shape

    def timing(self, rng: np.random.Generator) -> BusTiming:
        return PROMPT

    def _draw(self, number: int, rng: Random, device: Device, scale: float) -> Drawn:
        kinds = self._kinds(device)
        kind = kinds[(number - 1) % len(kinds)]
        return Drawn(draw_job(kind, rng, device, extent=self._extent, scale=_CYCLES_SCALE), list(kind.constraints))


def _aliased_planes() -> Iterator[Jobs]:
    """Yield pools whose halos make each plane a power of two bytes, so that two channels differ in one address bit."""
    for dims, images, plane_bits in ((2, 1, range(12, 19)), (3, 2, range(16, 23))):
        for bits in plane_bits:
            sides = [1 << ((bits + axis) // dims) for axis in range(dims)]
            halos = tuple([(side - _CORE_SIDE) // 2] for side in sides)
            shape = {"dims": dims, "n": images, "c": 2, "size": _CORE_SIDE, "halo_in": halos, "halo_out": halos}
            yield pool_jobs(**_POINTWISE, **shape, dtype=["int8", "e5m2"], layout="nchw", out_layout="nchw")


class LargeStrides(_Large):
    """Channels that lie a power of two apart, from 4 KiB to 4 MiB, so that one address bit tells them apart."""

    jobs = tuple(_aliased_planes())
    count = len(jobs)
    _needs = (needs.memory,)


class LargeKeys(_Large):
    """A few keys in the hundreds or thousands at once, in every kind of job, since each kind has loops of its own."""

    jobs = (
        *every_kind(),
        conv_jobs(op=CONVOLUTIONS, **_DEPTHWISE),
        conv_jobs(**_DEPTHWISE).preferring(stride=[1, 2], dilation=1, split_k=1),
        conv_jobs(op="conv_wgrad"),
        pool_jobs(pool="max"),
    )
    count = 5 * len(jobs)
    mutant_shares = 200
    _mutant_runs = 6
    _extent = "several large keys"


class LargeProducts(_Large):
    """Large planes, windows and filters, and long sums, for the high bits of what a device multiplies out."""

    jobs = (
        # A few windows, far apart, on a large plane.
        pool_jobs(**_FAR_APART, **_UNBLOCKED, c=[4, 5], pool="max"),
        conv_jobs(**_FAR_APART, c=[1, 2], k=[1, 5], op=["conv_fprop", "conv_wgrad"]),
        # One window of thousands of taps.
        pool_jobs(**_UNPADDED, **_UNBLOCKED, dims=2, n=2, c=1, size=range(64, 101), filter=range(64, 101), stride=100),
        # Windows of up to 255 cubed, nearly all padding, for the reciprocal.
        pool_jobs(
            **_UNBLOCKED,
            op="pool_bwd",
            pool="avg",
            count_pad=True,
            dtype="float32",
            dims=3,
            c=[2, 3],
            size=[1, 2],
            filter=range(128, 256),
            stride=255,
            dilation=1,
            pad=range(10),
            pad_end=255,
        ),
        # Taps up to 2^29 elements from the window's start, for the mask.
        pool_jobs(
            **_UNBLOCKED,
            pool="max",
            dtype="int8",
            dims=3,
            n=1,
            c=1,
            size=([1], range(1000, 1500), range(1000, 1500)),
            filter=([2], [1], [1]),
            dilation=([255], [1], [1]),
            pad=([255], [0], [0]),
            pad_end=0,
            stride=255,
        ),
        # Gradients of thousands of padded channels, and of groups of thousands of filters in a blocked layout.
        conv_jobs(
            **_GRADIENT, size=2, filter=2, stride=1, pad=1, c=range(2_400, 4_096), k=[1, 2], filter_layout="nchw"
        ),
        conv_jobs(
            **_POINTWISE,
            **_GRADIENT,
            size=2,
            groups=6,
            channels_per_group=[1, 4],
            filters_per_group=range(2_100, 2_800),
            filter_layout="nc64hw64",
        ),
        # One gradient summed over more than 2^19 positions, as a first layer's is over a batch.
        conv_jobs(**_POINTWISE, **_GRADIENT, size=range(725, 760), c=1, k=1),
        # A second matrix that starts over 2^18 elements after the first.
        matmul_jobs(batch=2, m=range(513, 560), k=range(513, 560), n=[1, 2], dtype=INTEGERS),
    )
    count = 2 * len(jobs)

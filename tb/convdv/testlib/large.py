"""Jobs that are large in one respect and small in all others, so that they reach high bits in few cycles."""

from typing import Any, ClassVar

import numpy as np

from convdv_golden import DType, Job, make_job

from ..core.device import Device
from ..core.timing import PROMPT, BusTiming
from ..stimulus.conv import CONVOLUTIONS, conv_jobs
from ..stimulus.pool import pool_jobs
from ..stimulus.randomizer import Jobs, Keys, Randomizer
from ..stimulus.sizing import checked, first_usable
from .random_test import RandomJobsTest

_PLAIN = {"dims": 2, "n": 1, "dilation": 1, "layout": ["nchw", "nhwc"], "out_layout": ["nchw", "nhwc"]}
_POINTWISE = {**_PLAIN, "filter": 1, "stride": 1, "pad": 0, "pad_end": 0}


class LargeJobsTest(RandomJobsTest):
    data = ("normal",)
    scale: ClassVar[float] = 4  # of an ordinary job's limits
    mutant_shares = 2
    _reuse_share = 0  # there are too few to spend one on the same shape

    def timing(self, rng: np.random.Generator) -> BusTiming:
        return PROMPT

    def _job(self, kind: Jobs, rng: np.random.Generator, device: Device) -> Job:
        rand = Randomizer(rng, device, kind.constraints)
        return first_usable(lambda _: checked(make_job(**kind.draw(rand)), device, self.scale))


def far_jobs() -> tuple[Jobs, ...]:
    """A few windows, far apart, on a large plane."""
    small = {**_PLAIN, "filter": [1, 2], "stride": range(129, 256), "pad": [0, 1], "pad_end": 0}
    return (
        _on_a_large_plane(pool_jobs(**small, c=[4, 5], pool="max", dtype=["int8", "e5m2", "bfloat16"])),
        _on_a_large_plane(conv_jobs(**small, c=[1, 2], k=[1, 5], op=["conv_fprop", "conv_wgrad"])),
    )


def _on_a_large_plane(kind: Jobs) -> Jobs:
    def draw(rand: Randomizer) -> Keys:
        long, short = rand.one_of(range(32_769, 65_536)), rand.one_of([2, 3])
        square = [rand.one_of(range(300, 520)) for _ in range(2)]
        return kind.draw(rand) | {"size": rand.one_of([[long, short], [short, long], square])}

    return Jobs(draw, kind.constraints)


def long_jobs() -> Jobs:
    """Hundreds to thousands of images, channels, filters or groups."""
    kind = conv_jobs(**_POINTWISE, op=CONVOLUTIONS, c=[1, 3], k=[1, 3], size=[1, 2])

    def draw(rand: Randomizer) -> Keys:
        many = int(2 ** rand.rng.uniform(7, 13))
        return kind.draw(rand) | dict.fromkeys(rand.one_of([["n"], ["c"], ["k"], ["c", "k", "groups"]]), many)

    return Jobs(draw, kind.constraints)


def aliased_jobs(dims: int, plane_bits: range, **constraints: Any) -> Jobs:
    """Halos make each plane a power of two bytes, so that addresses in two channels differ in one bit."""
    kind = pool_jobs(**_POINTWISE | {"dims": dims, "layout": "nchw", "out_layout": "nchw", "c": 2} | constraints)

    def draw(rand: Randomizer) -> Keys:
        keys = kind.draw(rand)
        bits = rand.one_of(plane_bits) - DType(keys["dtype"]).size.bit_length() + 1
        sides = [1 << (bits + axis) // dims for axis in range(dims)]
        halo = [(side - size) // 2 for side, size in zip(sides, keys["size"], strict=True)]
        return keys | {"halo_in": halo, "halo_out": halo}

    return Jobs(draw, kind.constraints)


def dilated_jobs() -> Jobs:
    """One large slice, which a window reaches from up to 255 slices away, in the padding."""
    kind = pool_jobs(**_POINTWISE | {"dims": 3, "stride": 255}, pool="max", c=1, size=range(700, 1500), dtype="int8")

    def draw(rand: Randomizer) -> Keys:
        keys, far = kind.draw(rand), rand.one_of([127, 254, 255])
        depth = {"size": 1, "filter": 2, "dilation": far, "pad": far}
        return keys | {name: [value, *keys[name][1:]] for name, value in depth.items()}

    return Jobs(draw, kind.constraints)


def global_jobs() -> Jobs:
    """One window an image, which covers the plane."""
    kind = pool_jobs(**_POINTWISE | {"n": 2}, c=1, size=range(12, 101))

    def draw(rand: Randomizer) -> Keys:
        keys = kind.draw(rand)
        return keys | {"filter": keys["size"]}

    return Jobs(draw, kind.constraints)

"""Jobs that are large in one respect and small in all others, so that they reach high bits in few cycles."""

import numpy as np

from convdv_golden import DType, Job, make_job

from ..devices import Device
from ..timing import BusTiming
from .dice import Dice, Jobs, Keys
from .kinds import CONVOLUTIONS, conv_jobs, pool_jobs
from .sizing import checked, first_usable
from .tests import RandomJobsTest

_SCALE = 4  # of an ordinary job's limits
_PLAIN = {"dims": 2, "n": 1, "dilation": 1, "layout": ["nchw", "nhwc"], "out_layout": ["nchw", "nhwc"]}
_POINTWISE = {**_PLAIN, "filter": 1, "stride": 1, "pad": 0, "pad_end": 0}


class LargeJobsTest(RandomJobsTest):
    data = ("normal",)

    def timing(self, rng: np.random.Generator) -> BusTiming:
        return BusTiming(min_latency=1, max_latency=4)  # stalls would only add cycles

    def _job(self, kind: Jobs, rng: np.random.Generator, device: Device) -> Job:
        dice = Dice(rng, device, kind.wanted)
        return first_usable(lambda _: checked(make_job(**kind.draw(dice)), device, _SCALE))


def far_jobs() -> tuple[Jobs, ...]:
    """A few windows, far apart, on a large plane."""
    small = {**_PLAIN, "filter": [1, 2], "stride": range(129, 256), "pad": [0, 1], "pad_end": 0}
    return (
        _on_a_large_plane(pool_jobs(**small, c=[4, 5], pool="max", dtype=["int8", "e5m2", "bfloat16"])),
        _on_a_large_plane(conv_jobs(**small, c=[1, 2], k=[1, 5], op=["conv_fprop", "conv_wgrad"])),
    )


def _on_a_large_plane(kind: Jobs) -> Jobs:
    def draw(dice: Dice) -> Keys:
        long, short = dice.one_of(range(32_769, 65_536)), dice.one_of([2, 3])
        square = [dice.one_of(range(300, 520)) for _ in range(2)]
        return kind.draw(dice) | {"size": dice.one_of([[long, short], [short, long], square])}

    return Jobs(draw, kind.wanted)


def long_jobs() -> Jobs:
    """Hundreds to thousands of images, channels, filters or groups."""
    kind = conv_jobs(**_POINTWISE, op=CONVOLUTIONS, c=[1, 3], k=[1, 3], size=[1, 2])

    def draw(dice: Dice) -> Keys:
        many = int(2 ** dice.rng.uniform(7, 13))
        return kind.draw(dice) | dict.fromkeys(dice.one_of([["n"], ["c"], ["k"], ["c", "k", "groups"]]), many)

    return Jobs(draw, kind.wanted)


def aliased_jobs() -> Jobs:
    """Halos make each plane a power of two bytes, so that addresses in two channels differ in one bit."""
    kind = pool_jobs(**_POINTWISE | {"layout": "nchw", "out_layout": "nchw"}, c=2, size=[4, 6, 8])

    def draw(dice: Dice) -> Keys:
        keys = kind.draw(dice)
        bits = dice.one_of(range(12, 19)) - DType(keys["dtype"]).size.bit_length() + 1
        sides = (1 << bits // 2, 1 << (bits + 1) // 2)
        halo = [(side - size) // 2 for side, size in zip(sides, keys["size"], strict=True)]
        return keys | {"halo_in": halo, "halo_out": halo}

    return Jobs(draw, kind.wanted)

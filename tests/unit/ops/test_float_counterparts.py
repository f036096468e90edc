"""Edge data brings each float32 adder of a job the pairs of operands that take its rare paths."""

from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest

from convdv.device.base import Device
from convdv.stimulus.data import EDGES, with_data
from convdv_golden import known_keys, make_job

JOBS = 24
PRODUCT = {"op": "matmul", "dtype": "float32", "m": 768, "n": 12, "k": 1}
IMAGE = {"dtype": "float32", "n": 1, "c": 16, "size": [12, 24]}


class Anything(Device):
    limits: ClassVar = {
        **dict.fromkeys(known_keys().keys() - {"seed", "compare"}),
        "op": ["matmul", "pool_fwd", "add"],
        "dtype": ["float32"],
    }


def product(inputs, term):
    return inputs["x"][..., term : term + 1] * inputs["w"][..., term : term + 1, :]


# A job, and the two operands of one of its adders.
ADDERS = {
    "accumulator": (PRODUCT | {"k": 2}, lambda inputs: (product(inputs, 0), product(inputs, 1))),
    "blend": (PRODUCT | {"beta": -2}, lambda inputs: (product(inputs, 0), -2 * inputs["prior"])),
    "bias": (PRODUCT | {"bias": True}, lambda inputs: (product(inputs, 0), inputs["bias"])),
    "average": (
        IMAGE | {"op": "pool_fwd", "pool": "avg", "filter": [1, 2], "stride": [1, 2]},
        lambda inputs: (inputs["x"][..., 0::2], inputs["x"][..., 1::2]),
    ),
    "add": (IMAGE | {"op": "add"}, lambda inputs: (inputs["a"], inputs["b"])),
}


def exponent(values):
    return np.frexp(values)[1]


@np.errstate(all="ignore")
def operands(name):
    """Return the finite pairs of some jobs, neither of which is zero."""
    keys, pairs_of = ADDERS[name]
    device = Anything("default", Path())
    jobs = (with_data(make_job(**keys), np.random.default_rng(seed), EDGES, device) for seed in range(JOBS))
    pairs = np.hstack([np.reshape(np.broadcast_arrays(*pairs_of(inputs)), (2, -1)) for _, inputs in jobs])
    return pairs[:, (np.isfinite(pairs) & (pairs != 0)).all(axis=0)].astype(np.float64)


@pytest.mark.parametrize("name", ADDERS)
def test_an_adder_meets_every_alignment_cancellation_subnormal_shift_and_lone_sticky_bit(name):
    a, b = operands(name)
    larger = np.maximum(exponent(a), exponent(b))
    gap = np.abs(exponent(a) - exponent(b))
    subtracts = np.sign(a) != np.sign(b)
    total = np.abs(a + b)  # exact where the gap is at most 29
    places = np.ldexp(total, 24 - exponent(total))
    is_exact = (gap <= 29) & (total != 0)

    assert set(range(28)) <= set(gap[subtracts]) & set(gap[~subtracts])
    assert set(range(24)) <= set((larger - exponent(total))[is_exact])
    assert set(range(1, 24)) <= set((-125 - exponent(total))[is_exact])
    assert (np.rint(places) == 2**24)[is_exact].any(), "no rounding carries into the next exponent"
    assert (total > np.finfo(np.float32).max).any()

    # Below the half of an even sum, one bit alone decides. The minor operand has all of those bits.
    minor = np.where(np.abs(a) < np.abs(b), np.abs(a), np.abs(b))
    past_the_half = np.ldexp(minor, 24 - exponent(total)) % 1 - 0.5
    fraction, depth = np.frexp(past_the_half)
    decides = ~subtracts & (fraction == 0.5) & (np.floor(places) % 2 == 0)
    assert set(range(1, 23)) <= set(-depth[decides])

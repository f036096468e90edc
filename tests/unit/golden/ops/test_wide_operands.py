"""Operands of more than 16 bits, against Python's own integers."""

import numpy as np
import pytest

from convdv_golden import compute, make_job

TYPES = ["int17", "int24", "uint31", "int32", "uint32"]


def drawn(job, rng):
    """Return the job's inputs, with many values at the ends of their type."""
    inputs = {}
    for name, spec in job.inputs.items():
        form = spec.dtype.number_format
        anywhere = rng.integers(form.low, form.high, spec.shape, endpoint=True)
        at_an_end = rng.choice([form.low, form.high], spec.shape)
        inputs[name] = np.where(rng.random(spec.shape) < 0.5, anywhere, at_an_end).astype(form.holder)
    return inputs


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("channels", [2, 48])  # the larger job takes another way through the golden model
@pytest.mark.parametrize("acc_bits", [20, 32, 48, 64])
def test_a_sum_wraps_at_the_accumulator(dtype, channels, acc_bits):
    keys = {"dtype": dtype, "acc_bits": acc_bits, "x_zero": 77, "requant": "floor", "out_dtype": "int64"}
    job = make_job(op="conv_fprop", n=1, c=channels, k=channels, size=[1, 3], filter=1, **keys)
    inputs = drawn(job, np.random.default_rng(acc_bits))
    exact = inputs["w"][:, :, 0, 0].astype(object) @ (inputs["x"][0, :, 0].astype(object) - 77)
    half = 1 << acc_bits - 1
    assert compute(job, inputs)["out"][0, :, 0].tolist() == ((exact + half) % (2 * half) - half).tolist()


@pytest.mark.parametrize("dtype", TYPES)
def test_pooling_is_exact(dtype):
    window = {"op": "pool_fwd", "n": 1, "c": 40, "size": [2, 2], "filter": 2, "stride": 2, "dtype": dtype}
    largest = make_job(pool="max", **window)
    inputs = drawn(largest, np.random.default_rng(1))
    planes = inputs["x"].reshape(-1, 4).tolist()
    assert compute(largest, inputs)["out"].ravel().tolist() == [max(plane) for plane in planes]
    mean = make_job(pool="avg", rounding="floor", **window)
    assert compute(mean, inputs)["out"].ravel().tolist() == [sum(plane) // 4 for plane in planes]

"""The styles of random inputs."""

import numpy as np
import pytest
from hypothesis import given

from convdv_golden import DATA_STYLES, JobError, compute, decode, encode, make_job
from unit.golden.strategies import FLOATS, any_job, assert_same, inputs_of, seeded

CONV = {"op": "conv_fprop", "n": 2, "c": 16, "k": 32, "size": [8, 8], "filter": 3}


def result_of(style, **keys):
    job = make_job(**CONV | keys)
    return compute(job, inputs_of(job, style))["out"]


@seeded(60)
@given(any_job)
def test_every_style_gives_exact_values_for_every_job(job):
    for style in DATA_STYLES:
        inputs = inputs_of(job, style)
        assert {name: values.shape for name, values in inputs.items()} == {n: s.shape for n, s in job.inputs.items()}
        for name, spec in job.inputs.items():
            assert_same(decode(encode(inputs[name], spec.dtype), spec.dtype), inputs[name])


@pytest.mark.parametrize("dtype", FLOATS)
def test_special_values_do_not_drown_the_result(dtype):
    assert 0 < np.isnan(result_of("special", dtype=dtype)).mean() < 0.3


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_extreme_and_subnormal_data_reach_the_ends_of_the_range(dtype):
    assert 0.02 < np.isinf(result_of("extreme", dtype=dtype, out_dtype=dtype)).mean() < 0.8
    small = np.abs(result_of("subnormal", dtype=dtype, out_dtype=dtype))
    assert ((small > 0) & (small < (2**-14 if dtype == "float16" else 2**-126))).mean() > 0.2


def test_tie_data_lands_half_way_between_results():
    job = make_job(**CONV | {"c": 4, "filter": 1, "dtype": "bf16", "out_dtype": "bf16"})
    sums = compute(make_job(**CONV | {"c": 4, "filter": 1, "dtype": "bf16"}), inputs_of(job, "ties"))["out"]
    assert (sums.view(np.uint32) & 0xFFFF == 0x8000).mean() > 0.01


@pytest.mark.parametrize("dtype", ["int8", "bfloat16"])
def test_bias_and_prior_are_as_large_as_the_sums(dtype):
    inputs = inputs_of(make_job(**CONV, dtype=dtype, bias=True, beta=1))
    sums = result_of("normal", dtype=dtype)
    assert all(0.2 < inputs[name].std() / sums.std() < 5 for name in ("bias", "prior"))


def test_an_unknown_style_is_refused():
    with pytest.raises(JobError, match="did you mean 'ties'"):
        result_of("tie", dtype="int8")

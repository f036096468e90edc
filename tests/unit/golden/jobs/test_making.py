"""Making a job from its keys: defaults, spellings, refusals, and the class that it gets."""

import dataclasses
import itertools
import json

import numpy as np
import pytest
from hypothesis import given

from convdv_golden import (
    AddJob,
    ConvJob,
    DType,
    JobError,
    Layout,
    Op,
    PoolJob,
    TransposeJob,
    compute,
    edit_job,
    job_keys,
    known_keys,
    make_job,
)
from convdv_golden.errors import did_you_mean
from unit.golden.strategies import any_job, seeded

CONV = {"op": "conv_fprop", "n": 1, "c": 4, "k": 6, "size": [8, 8], "filter": 3, "dtype": "int8"}
POOL = {"op": "pool_fwd", "pool": "max", "n": 1, "c": 4, "size": [8, 8], "filter": 2, "stride": 2, "dtype": "bf16"}
TRANSPOSE = {"op": "transpose", "n": 5, "c": 3, "size": [2, 7], "dtype": "int8"}
ADD = {"op": "add", "n": 1, "c": 2, "size": [3, 4], "dtype": "float16"}


def without(keys, name):
    return {key: value for key, value in keys.items() if key != name}


def test_defaults_aliases_and_spellings():
    job = make_job(**CONV | {"op": "Conv_FPROP", "n": 2.0, "c": np.int64(4), "dtype": "FP16", "layout": "ndhwc"}, pad=1)
    assert (job.n, job.c, job.dtype, job.out_dtype) == (2, 4, DType.FLOAT16, DType.FLOAT32)
    assert (job.filter, job.pad_end, job.out_size, job.macs) == ((3, 3), (1, 1), (8, 8), 2 * 64 * 6 * 9 * 4)
    assert job.filter_layout is job.out_layout is Layout.NHWC


@pytest.mark.parametrize(
    ("keys", "job_class"), [(CONV, ConvJob), (POOL, PoolJob), (TRANSPOSE, TransposeJob), (ADD, AddJob)]
)
def test_a_job_is_frozen_and_has_only_the_keys_of_its_class(keys, job_class):
    job = make_job(**keys)
    assert type(job) is job_class
    own_keys = {name for op in Op if op.operation.job_class is job_class for name in op.operation.keys}
    assert {name for name in known_keys() if hasattr(job, name)} == own_keys
    with pytest.raises(dataclasses.FrozenInstanceError):
        job.n = 2


def test_reading_a_key_of_another_operation_says_whose_it_is():
    job = make_job(**POOL)
    with pytest.raises(
        AttributeError, match=r"'relu' is a key of conv_fprop, .*, matmul, and this job's op is pool_fwd"
    ):
        _ = job.relu
    with pytest.raises(AttributeError, match="'PoolJob' object has no attribute 'strid'"):
        _ = job.strid
    assert job.get("relu", False) is False
    assert job.get("pool", "avg") == "max"


def test_a_key_that_a_direction_lacks_holds_its_default_and_cannot_be_given():
    wgrad = CONV | {"op": "conv_wgrad"}
    job = make_job(**wgrad)
    assert (job.x_zero, job.requant, job.w_dtype) == (0, None, DType.INT8)
    with pytest.raises(JobError, match="not for conv_wgrad"):
        make_job(**wgrad, x_zero=0)


def test_an_edit_is_checked_and_defaults_follow_it():
    job = make_job(**CONV, pad=1)
    assert edit_job(job, pad=2).pad_end == (2, 2)
    assert edit_job(job, op="conv_dgrad") == make_job(**CONV | {"op": "conv_dgrad"}, pad=1)
    with pytest.raises(JobError, match="must divide both"):
        edit_job(job, groups=4)
    with pytest.raises(JobError, match="cannot turn add into transpose"):
        edit_job(make_job(**ADD), op="transpose")


def test_scales_take_the_type_of_the_epilogue():
    assert repr(make_job(**CONV, alpha=3.0).alpha) == "3"
    assert make_job(**CONV, out_dtype="int8", alpha=0.1).alpha == float(np.float32(0.1))
    assert "prior" not in make_job(**CONV, out_dtype="int8", beta=1e-60).inputs


@pytest.mark.parametrize(
    ("keys", "inputs", "results"),
    [
        (
            CONV | {"groups": 2, "bias": True, "beta": 1},
            {"x": (1, 4, 8, 8), "w": (6, 2, 3, 3), "bias": (6,), "prior": (1, 6, 6, 6)},
            {"out": (1, 6, 6, 6)},
        ),
        (CONV | {"op": "conv_wgrad"}, {"dy": (1, 6, 6, 6), "x": (1, 4, 8, 8)}, {"out": (6, 4, 3, 3)}),
        (POOL, {"x": (1, 4, 8, 8)}, {"out": (1, 4, 4, 4), "mask": (1, 4, 4, 4)}),
        (POOL | {"op": "pool_bwd"}, {"dy": (1, 4, 4, 4), "mask": (1, 4, 4, 4)}, {"out": (1, 4, 8, 8)}),
        (TRANSPOSE | {"vector": "n"}, {"x": (5, 3, 2, 7)}, {"out": (3, 2, 2, 7, 4)}),
    ],
)
def test_tensors(keys, inputs, results):
    job = make_job(**keys)
    assert {name: spec.shape for name, spec in job.inputs.items()} == inputs
    assert {name: spec.shape for name, spec in job.results.items()} == results


def test_split_k_parts_are_multiples_of_four_and_never_empty():
    assert make_job(**CONV | {"c": 18}, split_k=4).parts == (range(8), range(8, 16), range(16, 18))
    assert make_job(**CONV | {"op": "conv_dgrad"}, split_k=64).parts == (range(4), range(4, 6))
    assert make_job(**CONV | {"op": "conv_wgrad"}, split_k=2).parts == (range(20), range(20, 36))


@seeded(60)
@given(any_job)
def test_keys_make_the_same_job_again(job):
    assert {make_job(**json.loads(json.dumps(job_keys(job))))} == {job}


def test_keys_leave_out_defaults():
    assert job_keys(make_job(**CONV, stride=1, out_dtype="int32", alpha=1)) == CONV | {"filter": [3, 3]}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (CONV | {"padding": 1}, "unknown key 'padding'; did you mean 'pad'"),
        (CONV | {"kernel_size": 1}, "did you mean 'filter'"),
        (CONV | {"Stride": 1}, "did you mean 'stride'"),
        (CONV | {"halo_in": 1}, "'halo_in' is for pool_fwd, pool_bwd, not for conv_fprop"),
        (POOL | {"mode": "max"}, "not for pool_fwd; did you mean 'pool'"),
        (CONV | {"dtype": "bfloat"}, "dtype: must be one of .* did you mean 'bfloat16'"),
        (CONV | {"dtype": "int33"}, "dtype: must be one of"),
        (without(CONV, "op"), "missing key 'op'"),
        (without(POOL, "stride"), "missing key 'stride'"),
        (CONV | {"version": 2, "novelty": 1}, "version: .* not 2"),
        (CONV | {"n": 1.5}, "n: must be a whole number"),
        (CONV | {"n": True}, "n: must be a number, not true"),
        (CONV | {"n": "1"}, "leave out the quotes"),
        (CONV | {"c": 65536}, "c: must be from 1 to 65,535"),
        (CONV | {"pad_end": -256}, "pad_end: must be from -255 to 255"),
        (CONV | {"split_k": 65}, "split_k: must be from 1 to 64"),
        (CONV | {"seed": -1}, "seed: must be from 0"),
        (CONV | {"relu": 1}, "relu: must be true or false"),
        (CONV | {"size": [8]}, r"\[1, W\] for 1-D"),
        (CONV | {"stride": [1, 1, 1]}, "stride: must be one number or a list of 2"),
        (CONV | {"alpha": 0.5}, "alpha .*int32.* whole number"),
        (CONV | {"beta": float("nan")}, "beta: must be finite"),
        (CONV | {"alpha": 1e39, "out_dtype": "int8"}, "alpha: must be finite in float32"),
        (CONV | {"groups": 4}, "must divide both"),
        (CONV | {"dilation": 4}, "output is empty"),
        (CONV | {"out_dtype": "fp16"}, "out_dtype: from int8"),
        (CONV | {"op": "conv_dgrad", "dy_dtype": "e5m2"}, "only as e5m2 beside e4m3"),
        (CONV | {"op": "conv_wgrad", "bias": True}, "only conv_fprop"),
        (CONV | {"n": 65535, "size": [65535, 65535]}, "over the limit of 2 GiB"),
        (POOL | {"pad": 2}, "only padding"),
        (POOL | {"size": [1, 1], "dilation": 2, "pad": 1}, "only padding"),
        (POOL | {"op": "pool_bwd", "dtype": "int8"}, "needs a float type"),
        (TRANSPOSE | {"dtype": "fp32"}, "not float32"),
        (TRANSPOSE | {"size": [2, 2, 2]}, "transpose is 2-D"),
    ],
)
def test_bad_keys_are_refused(keys, message):
    with pytest.raises(JobError, match=message):
        make_job(**keys)


@pytest.mark.parametrize("base", [CONV, POOL, TRANSPOSE])
def test_no_key_takes_nonsense(base):
    huge = 1 << 20000
    for name, value in itertools.product(
        known_keys(), [None, {}, [], [[1]], ["a", "b"], "", -1e300, [huge, huge], -huge]
    ):
        if value is None and name in ("requant", "rounding", "divide", "clamp", "x_scale", "out_scale"):  # the default
            continue
        with pytest.raises(JobError, match=name):
            make_job(**base | {name: value})


def test_compute_checks_its_arrays():
    job = make_job(**POOL | {"op": "pool_bwd"})
    dy = np.zeros((1, 4, 4, 4), np.float32)
    with pytest.raises(JobError, match="'mask': is missing"):
        compute(job, {"dy": dy})
    with pytest.raises(JobError, match=r"'dy': has shape \[4, 4, 4\]"):
        compute(job, {"dy": dy[0]})
    with pytest.raises(JobError, match=r"index 0 at \[0, 0, 0, 1\] is outside its own window"):
        compute(job, {"dy": dy, "mask": dy.astype(np.int32)})


@pytest.mark.parametrize(
    "keys",
    [
        *(CONV | {"dtype": name} for name in ("uint33", "int64", "float64", "bfloat32", "e3m4", "fp8")),
        *(CONV | {"layout": name} for name in ("ncwh", "chwn", "nchw_vect_n", "nc16hw16")),
        *(CONV | {"op": name} for name in ("conv_transpose", "deconv", "conv_bgrad", "unpool_fwd")),
        *(CONV | {name: 1} for name in ("padding_mode", "round_mode", "gelu", "relu6", "bits", "dx_dtype", "out_pad")),
        POOL | {"pool": "min"},
        POOL | {"out_dtype": "int32"},
        POOL | {"mode": "conv"},
    ],
)
def test_no_hint_changes_the_meaning(keys):
    with pytest.raises(JobError) as refusal:
        make_job(**keys)
    assert "did you mean" not in str(refusal.value)


@pytest.mark.parametrize(
    ("word", "meant"),
    [("uint8", None), ("ceil_mode", None), ("strdie", "stride"), ("strides", "stride"), ("Split-K", "split_k")],
)
def test_hints_mend_only_spelling(word, meant):
    assert did_you_mean(word, ["int8", "mode", "stride", "split_k"]) == (f"; did you mean '{meant}'?" if meant else "")

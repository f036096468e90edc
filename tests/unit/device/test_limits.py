"""The one rule of `limits`: they list the operations and types, and a key that they leave out keeps its default."""

import numpy as np
import pytest

from convdv import SetupError
from convdv.device.base import limits_of, refusal_of
from convdv_golden import make_job
from devices import device_with

CONV = {"op": "conv_fprop", "n": 1, "c": 2, "k": 2, "size": [4, 320], "filter": 3, "dtype": "int8"}
POOL = {"op": "pool_fwd", "pool": "max", "n": 1, "c": 1, "size": [4, 4], "filter": 2, "stride": 2, "dtype": "int8"}
LIMITS = [
    {"op": ["conv_fprop"], "dtype": ["int8"], "filter": [3], "size": (range(3, 481), [320])},
    {"op": ["conv_fprop", "conv_dgrad"], "dtype": ["INT8", "fp16"], "filter": [1], "bias": None},
    {"op": ["pool_fwd"], "dtype": ["int8"], "filter": [2], "stride": [2]},
]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (CONV, None),
        (POOL, None),
        (CONV | {"filter": 1, "size": [9, 9], "bias": True, "op": "conv_dgrad", "dtype": "float16"}, None),
        (CONV | {"size": [320, 4]}, "size: the device takes (3 to 480) by (320), not 320, 4"),
        (CONV | {"bias": True}, "bias: the device takes only the default, not true"),
        (CONV | {"size": [4, 4, 320]}, "dims: the device takes only the default"),
        (CONV | {"dtype": "uint8"}, "dtype: the device takes int8, float16, not uint8"),
        (CONV | {"op": "conv_wgrad"}, "op: the device takes conv_fprop, conv_dgrad, pool_fwd, not conv_wgrad"),
        *((CONV | keys, next(iter(keys))) for keys in ({"requant": "floor"}, {"x_zero": 1}, {"w_dtype": "int4"})),
        *((POOL | keys, next(iter(keys))) for keys in ({"mask": False}, {"ceil_mode": True}, {"filter": 3})),
    ],
)
def test_a_job_is_taken_if_any_dict_takes_it_whatever_refusal_says(keys, cause):
    refusal = refusal_of(device_with(LIMITS, refusal=lambda self, job: None), make_job(**keys))
    assert refusal.startswith(cause) if cause else refusal is None


def test_limits_hold_where_their_keys_mean_something():
    both = {"op": ["conv_fprop", "pool_fwd"], "dtype": ["int8"]}
    assert refusal_of(device_with(both | {"out_dtype": ["int32"]}), make_job(**POOL)) is None
    device = device_with(both | {"requant": ["float"], "scale": [0.1], "clamp": [(0, 6)], "per_channel": None})
    assert refusal_of(device, make_job(**POOL)) is None
    keys = CONV | {"requant": "float", "clamp": [0, 6]}
    assert refusal_of(device, make_job(**keys, scale=0.1)) is None
    assert refusal_of(device, make_job(**CONV)) == "requant: the device takes float, not none"
    assert refusal_of(device, make_job(**keys | {"clamp": [0, 5]}, scale=0.1)).startswith("clamp:")
    scales = {"scale": np.float32([0.1, 0.5])}
    assert refusal_of(device, make_job(**keys, per_channel=True), scales).startswith("array scale:")


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        ({"dtype": ["int8"]}, "limits: must list the device's operations under 'op'"),
        ({"op": ["conv_fprop"], "dtype": None}, "must list the device's types"),
        ([LIMITS[0], LIMITS[1] | {"dtype": ["unit8"]}], r"limits\[1\]: dtype: .*unit8"),
        (LIMITS[0] | {"plain_jobs": [True]}, "unknown key 'plain_jobs'"),
        (LIMITS[0] | {"dims": [2, 3]}, "size: has limits for 2 axes"),
        (LIMITS[0] | {"size": [range(3, 9), [4]]}, "a limit for each axis is a tuple"),
        (LIMITS[0] | {"c": 4}, "c: must be a list or range"),
        ("conv_fprop", "must be a dict or a list of dicts"),
    ],
)
def test_a_mistake_is_named(limits, cause):
    with pytest.raises(SetupError, match=cause):
        limits_of(device_with(limits))


@pytest.mark.parametrize(("pad", "is_taken"), [(None, False), (range(3), False), (range(-1, 2), True)])
def test_a_negative_pad_must_be_listed(pad, is_taken):
    device = device_with({"op": ["conv_dgrad"], "dtype": ["int8"], "pad": pad, "pad_end": None})
    job = make_job(op="conv_dgrad", n=1, c=1, k=1, size=[5, 5], filter=2, pad=-1, pad_end=0, dtype="int8")
    assert (refusal_of(device, job) is None) == is_taken

"""Causes, from results that a faulty function gives in place of a device."""

import numpy as np
import pytest

from convdv.flows.debug.causes.hypothesis import Sample
from convdv.flows.debug.causes.values import explain
from convdv_golden import compute, edit_job, make_job, random_inputs
from devices import device_with

DEVICE = device_with({"op": ["conv_fprop"], "dtype": ["int8"]})
KEYS = {"op": "conv_fprop", "n": 1, "dtype": "int8", "filter": 3, "pad": 1}
SHAPES = [{"c": 5, "k": 3, "size": [4, 5]}, {"c": 6, "k": 4, "size": [5, 4]}, {"c": 3, "k": 2, "size": [6, 6]}]
QUANTISED = {"requant": "half_up", "multiplier": 3, "shift": 11, "bias": True, "x_zero": 5}


def samples(faulty, shapes=SHAPES, **keys):
    found = []
    for seed, shape in enumerate(shapes):
        job = make_job(**KEYS | shape | keys)
        inputs = random_inputs(job, np.random.default_rng(seed))
        expected = compute(job, inputs)["out"]
        actual = faulty(job, inputs, expected).astype(expected.dtype)
        found.append(Sample(DEVICE, job, inputs, "out", expected, actual, None))
    return found


def with_keys(**keys):
    def faulty(job, inputs, _):
        other = edit_job(job, **keys)
        return compute(other, {name: inputs[name].astype(spec.dtype.holder) for name, spec in other.inputs.items()})[
            "out"
        ]

    return faulty


def with_input(name, change):
    return lambda job, inputs, _: compute(job, inputs | {name: change(inputs[name].copy())})["out"]


def on_result(change):
    return lambda job, inputs, right: change(right)


def without_the_corner(weights):
    weights[:, :, 2, 0] = 0
    return weights


def padded_with_the_border(job, inputs, _):
    image = np.pad(inputs["x"], [(0, 0), (0, 0), (1, 1), (1, 1)], "edge")
    return compute(edit_job(job, pad=0, size=list(image.shape[2:])), inputs | {"x": image})["out"]


FAULTS = [
    ("moved", "a place earlier", on_result(lambda out: np.roll(out, 1)), {}),
    ("moved", "channels last", on_result(lambda out: out.transpose(0, 2, 3, 1).reshape(out.shape)), {}),
    ("moved", "bytes", on_result(lambda out: out.byteswap()), {}),
    ("filter_order", "flipped both ways", with_keys(mode="conv"), {}),
    ("filter_order", "transposed", with_input("w", lambda w: w.swapaxes(2, 3)), {}),
    ("sign", "x is read as unsigned", with_keys(dtype="uint8", w_dtype="int8"), {}),
    ("sign", "w is read as unsigned", with_keys(w_dtype="uint8"), {}),
    ("rounding", '"floor"', with_keys(requant="floor"), QUANTISED),
    ("scale", "shift is off by +1", with_keys(shift=12), QUANTISED),
    ("scale", "shifted right by 2", on_result(lambda out: out >> 2), {}),
    ("overflow", "the sum wraps at 14 bits", with_keys(acc_bits=14), {}),
    ("overflow", "wrap, and do not saturate", with_keys(overflow="wrap"), QUANTISED | {"shift": 7}),
    ("terms", "tap at r = 2, s = 0 are missing", with_input("w", without_the_corner), {}),
    ("padding", "repeats the border", padded_with_the_border, {}),
    ("offset", "bias is missing", with_keys(bias=False), QUANTISED),
    ("offset", "x_zero is ignored", with_keys(x_zero=0), QUANTISED | {"x_zero": 90}),
    ("offset", "bias of the one before", with_input("bias", lambda bias: np.roll(bias, 1)), QUANTISED),
    ("offset", "ReLU is missing", with_keys(relu=False), {"relu": True}),
    ("bit", "bit 5 of each result is stuck at 1", on_result(lambda out: out | 32), {}),
    ("bit", "bit 3 of w is stuck at 0", with_input("w", lambda w: w & ~8), {}),
    ("stale", "never cleared", on_result(lambda out: np.cumsum(out).reshape(out.shape)), {}),
]


@pytest.mark.parametrize(("kind", "words", "faulty", "keys"), FAULTS, ids=[fault[1] for fault in FAULTS])
def test_a_fault_is_named(kind, words, faulty, keys):
    cause = explain(samples(faulty, **keys))
    assert (cause.kind, words in cause.text, cause.text.startswith("where")) == (kind, True, False), cause


def test_a_fault_in_some_outputs_is_named_for_those_alone():
    def faulty(job, inputs, right):
        return np.concatenate([right[:, :-1], right[:, -1:] >> 1], axis=1)

    assert explain(samples(faulty)).text == "where the results are wrong, each result is shifted right by 1"


@pytest.mark.parametrize(
    "change",
    [
        lambda out: out + np.random.default_rng(0).integers(-9, 9, out.shape),
        np.zeros_like,
        lambda out: out >> (2 if out.shape[1] < 4 else 3),  # it holds on two jobs, and not on the third
    ],
)
def test_no_cause_is_made_up(change):
    assert explain(samples(on_result(change))) is None


def test_a_cause_needs_other_jobs_to_confirm_it():
    assert explain(samples(on_result(lambda out: out >> 2), SHAPES[:2])) is None

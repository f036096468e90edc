"""Devices that list quantised keys get jobs, data and bins for them."""

import numpy as np
import pytest

from convdv import Sample
from convdv.coverage.closure import bins_of, closure_cases
from convdv.coverage.functional import bins_hit
from convdv.device.arithmetic import arithmetic_figures
from convdv.device.base import refusal_of
from convdv.flows.debug.simpler import simpler_cases
from convdv_golden import ConvJob, compute, edit_job
from devices import cases, device_with

QUANTISED_KEYS = ["requant", "w_dtype", "x_zero", "w_zero", "acc_bits", "per_channel", "scale", "multiplier", "shift"]
QUANTISED_KEYS += ["out_zero", "overflow", "clamp", "rounding", "ceil_mode", "mask", "x_scale", "out_scale", "divide"]
SHAPES = {"n": [1], "c": range(1, 9), "k": range(1, 9), "size": range(3, 12), "filter": [1, 3], "stride": [1, 2]}
SHAPES |= {"op": ["conv_fprop", "pool_fwd"], "groups": range(1, 9), "bias": [False, True]}
LIMITS = {
    "4 bits": SHAPES
    | {"dtype": ["uint4"], "w_dtype": ["int4"], "requant": ["half_up"], "per_channel": [True], "pad": ["same"]}
    | {"multiplier": range(1, 256), "shift": range(16), "out_zero": range(16), "mask": [False]},
    "fixed point": SHAPES | {"dtype": ["int16"], "requant": ["half_even"], "shift": [8], "acc_bits": [40]},
    "anything": SHAPES | dict.fromkeys(QUANTISED_KEYS) | {"dtype": ["int8", "uint8"], "out_dtype": None},
}


@pytest.mark.parametrize("limits", LIMITS.values(), ids=LIMITS)
def test_built_in_tests_stay_within_the_limits_and_reach_the_edges(limits):
    device = device_with(limits)
    corners = [case for case in cases("corners_integers", device, 70) if isinstance(case.job, ConvJob)]
    convolutions = [*cases("conv_fprop", device, 48), *corners]
    for case in (*convolutions, *cases("conv_depthwise", device, 6), *cases("pool_avg", device, 12)):
        assert refusal_of(device, case.job, case.inputs) is None
    clamped = [case for case in convolutions if case.job.requant and case.job.overflow == "saturate"]
    outputs = [(compute(case.job, case.inputs)["out"], *case.job.clamp) for case in clamped]
    assert np.mean([np.mean((low < y) & (y < high)) for y, low, high in outputs]) > 0.5
    assert any((y == low).any() for y, low, _ in outputs) and any((y == high).any() for y, _, high in outputs)

    def has_ties(case):
        up, even = (edit_job(case.job, requant=rule) for rule in ("half_up", "half_even"))
        return (compute(up, case.inputs)["out"] != compute(even, case.inputs)["out"]).any()

    assert sum(has_ties(case) for case in clamped if case.job.requant != "float") >= 2
    simpler = [case for case in simpler_cases(clamped[0]) if not refusal_of(device, case.job, case.inputs)]
    assert any(case.job.macs < clamped[0].job.macs and compute(case.job, case.inputs) for case in simpler)


def test_plain_int8_jobs_fill_the_accumulator():
    device = device_with(
        {"op": ["conv_fprop"], "dtype": ["int8"], "c": range(1, 5), "filter": [3], "size": range(3, 33)}
    )
    most = max(arithmetic_figures(case.job, case.inputs)["sum_bits"] for case in cases("conv_fprop", device, 40))
    assert most == (4 * 9 * 128 * 128).bit_length() + 1


@pytest.mark.parametrize("limits", LIMITS.values(), ids=LIMITS)
def test_closure_reaches_the_bins_of_the_named_keys(limits):
    device = device_with(limits | {"op": ["conv_fprop"]})
    names = [name for name in bins_of(device) if name.startswith(("by_", "requant_"))]
    assert {
        "by_requant/conv_fprop," + (limits["requant"] or ["double"])[0],
        "requant_results/conv_fprop,low_clamp",
    } <= {*names}
    for spec in closure_cases(names, 1, device):
        case = spec.load(device)
        assert refusal_of(device, case.job, case.inputs) is None
        assert spec.target in bins_hit(Sample(case.job, compute(case.job, case.inputs), {"fill": 0}), device)

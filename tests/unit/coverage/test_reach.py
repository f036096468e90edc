"""The functional bins of a device with limits: none that a legal job hits is missing, and closure reaches them."""

import random
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest

from conv_accel_dv.limits import LIMITS as EVERYTHING
from convdv import Sample
from convdv.coverage.closure import bins_of, closure_cases
from convdv.coverage.functional import all_bins, bins_hit
from convdv.flows.regress.coverage import merge
from convdv_golden import JobError, make_job
from devices import device_with, slow

SMALL = {"op": ["conv_fprop"], "dtype": ["int8"], "n": [1], "c": range(1, 9), "k": range(1, 9), "size": range(5, 20)}
SMALL |= {"filter": [3]}
LIMITS = {
    "filter 5": SMALL | {"filter": [5], "pad": [0, 2], "stride": [1, 2]},
    "odd windows": SMALL | {"filter": [2, 7], "pad": [0, 3], "pad_end": [-2, 0, 3], "stride": [4], "dilation": [1, 3]},
    "wide groups": SMALL | {"c": [16, 64, 70], "k": [16, 64], "groups": [1, 16], "layout": ["nchw", "nhwc"]},
    "epilogue": SMALL | {"alpha": [1, 0.25], "beta": [0, 3], "relu": [False, True], "out_dtype": ["int8", "float32"]},
    "split": SMALL | {"op": ["conv_dgrad", "conv_wgrad"], "split_k": [1, 4], "dtype": ["float16"], "dims": [2, 3]},
    "pooling": {"op": ["pool_fwd", "pool_bwd"], "pool": ["max", "avg"], "dtype": ["int8", "bfloat16"], "n": [2]}
    | {"c": [6, 16], "size": [12, 30], "filter": [4, 5], "stride": [4, 6], "pad": [0, 2], "halo_in": [0, 2]},
    "transposer": {"op": ["transpose"], "dtype": ["e4m3"], "n": [4], "c": [2, 32], "size": [7], "beta": [0, 2]},
}
QUICK = ("odd windows", "pooling", "transposer")
PER_AXIS = ("size", "filter", "stride", "dilation", "pad", "pad_end", "halo_in")


def hit_by(job, device):
    """Return the bins of the coverage model that a job hits, which are the same for every device."""
    return bins_hit(Sample(job, {"out": np.ones(1)}, {"fill": 0}), device) & all_bins(device).keys()


def legal_jobs(device, rng, tries):
    for _ in range(tries):
        keys = {key: rng.choice(values) for key, values in device.limits.items()}
        dims = keys.pop("dims", 2)
        keys |= {key: [rng.choice(device.limits[key]) for _ in range(dims)] for key in PER_AXIS if key in keys}
        with suppress(JobError):
            if not device.refusal(job := make_job(**keys)):
                yield job


@pytest.mark.parametrize("name", [name if name in QUICK else slow(name) for name in LIMITS])
def test_the_totals_are_the_bins_that_legal_jobs_hit_and_closure_reaches_them(name):
    limits = LIMITS[name]
    device = device_with(limits)
    hit = {name for job in legal_jobs(device, random.Random(1), 1000) for name in hit_by(job, device)}
    totals = [name for name in bins_of(device) if name in all_bins(device)]
    totals = [name for name in totals if "float_corners" not in name and "paces" not in name]  # not of a job's keys
    assert hit == set(totals) != set()
    for case_spec in closure_cases(random.Random(2).sample(totals, min(8, len(totals))), 1, device):
        job = case_spec.load(device).job
        assert (device.refusal(job), case_spec.target in hit_by(job, device)) == (None, True), case_spec


@pytest.mark.slow
def test_limits_that_allow_everything_leave_out_only_the_bins_of_a_bus_and_of_buffers():
    device = device_with(EVERYTHING)
    missing = {name for name in all_bins(device).keys() - bins_of(device) if "several_tiles" not in name}
    assert {name.partition("/")[0] for name in missing} == {"bus_stalls", "bus_bursts", "scenarios"}


def test_a_hole_in_the_stimulus_is_a_hole_in_the_report():
    device = device_with(SMALL | {"size": range(3, 65), "relu": [False, True], "bias": [False, True]})
    jobs = [job for job in legal_jobs(device, random.Random(1), 300) if not 20 <= job.size[1] <= 60]
    jobs = [job for job in jobs if not (job.relu and job.bias)]
    hits = Counter(name for job in jobs for name in bins_hit(Sample(job, {}, {"fill": 0}), device))
    coverage = merge(hits, {}, device)
    holes = {"sizes/conv_fprop,size.w,32", "sizes/conv_fprop,size.w,33", "pairs/conv_fprop,bias.true,relu.true"}
    assert holes <= set(coverage.missing_bins)
    (widths,) = (row for row in coverage.ranges if row["key"] == "size.w")
    assert {"31", "32", "33"} <= {step["values"] for step in widths["steps"] if not step["jobs"]}
    closed = [spec.load(device).job for spec in closure_cases(sorted(holes), 1, device)]
    assert holes <= {name for job in closed for name in bins_hit(Sample(job, {}, {"fill": 0}), device)}


def test_a_step_that_would_take_too_long_stays_a_hole():
    device = device_with(SMALL | {"c": range(1, 65_536), "size": [64]})
    assert "sizes/conv_fprop,c,65535" in bins_of(device)
    assert closure_cases(["sizes/conv_fprop,c,65535"], 1, device) == []


def test_a_bin_that_was_hit_is_in_the_totals():
    device = device_with(SMALL)
    name = "bus_stalls/conv_fprop,w_stalled"
    assert name not in bins_of(device)
    assert tuple(merge({name: 1}, {}, device).metrics[0])[1:3] == (len(bins_of(device)) + 1, 1)

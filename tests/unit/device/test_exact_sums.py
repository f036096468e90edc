"""Devices that add in a narrow type: exact data, sums in order, and outputs that a bound leaves unchecked."""

from functools import reduce
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import convdv_golden as golden
from convdv import Floats, RandomJobsTest, StreamingDevice, cli, conv_jobs
from convdv.check.mismatch import compare, mostly_unchecked, tolerance, unchecked_outputs
from convdv.core.cases import Case
from convdv.core.results import Result, Tally
from convdv.device.reference import expected_results
from convdv.stimulus.data import EXACT, is_checkable, with_data
from convdv.suites.tours import EverySize

NARROW = {"bfloat16": ml_dtypes.bfloat16, "float16": np.float16, "float32": np.float32}
LIMITS = {
    "op": ["conv_fprop"],
    "dtype": ["bfloat16"],
    "n": [1],
    "k": [2],
    "c": range(1, 400),
    "size": [3],
    "filter": [1],
}


def device(**members):
    return type("Mine", (StreamingDevice,), {"limits": LIMITS, **members})("default", Path())


def dot_job(channels, **keys):
    keys = {"dtype": "bfloat16"} | keys
    return golden.make_job(op="conv_fprop", n=1, c=channels, k=2, size=[3, 3], filter=1, **keys)


def normal_case(channels):
    job = dot_job(channels)
    return Case("a", job, golden.random_inputs(job, np.random.default_rng(1)))


@np.errstate(over="ignore")
def added(case, channels, sum_type="bfloat16", fused=False):
    """Return what a device gives that adds the products of these channels in this order."""
    x, w = (case.inputs[name].astype(np.float64) for name in "xw")
    products = [x[:, None, channel] * w[None, :, channel] for channel in channels]

    def rounded(values):
        return values.astype(NARROW[sum_type]).astype(np.float64)

    total = reduce(lambda total, term: rounded(total + (term if fused else rounded(term))), products, 0)
    return {"out": golden.convert(total, case.job.out_dtype)}


def failure(mine, case, outputs):
    return compare(case.job, expected_results(mine, case.job, case.inputs), outputs, tolerance(mine, case))


def metrics(mine, case):
    return unchecked_outputs(mine, case, golden.compute(case.job, case.inputs)["out"], tolerance(mine, case))


@pytest.mark.parametrize("accumulator", NARROW)
@pytest.mark.parametrize("channels", [3, 200, 3000])
def test_exact_data_passes_any_order_and_fails_lost_terms(accumulator, channels):
    mine = device(accumulator=accumulator)
    rng = np.random.default_rng(channels)
    case = Case("a", *with_data(dot_job(channels), rng, EXACT, mine))
    assert (tolerance(mine, case) == 0).mean() > 0.9
    assert not failure(mine, case, added(case, rng.permutation(channels), accumulator))
    assert failure(mine, case, added(case, range(1 + channels // 300, channels), accumulator))


@pytest.mark.parametrize(
    ("x", "keys", "is_exact"),
    [
        ([255, 1], {}, True),
        ([255, 2], {}, False),
        ([128, 0.5], {}, False),
        ([255, -255, 2], {}, False),
        ([2.0**-130, 2.0**-130], {}, False),
        ([2.0**127, 2.0**127], {}, False),
        ([255, 1], {"alpha": 0.5}, True),
        ([255, 1], {"alpha": 3}, False),
        ([255, 1], {"bias": True}, False),
        ([254, 1], {"beta": 1}, True),
        ([254, 1], {"beta": 0.5}, False),
    ],
)
def test_a_sum_is_exact_only_if_no_order_can_round_it(x, keys, is_exact):
    job = dot_job(len(x), **keys)
    inputs = {name: np.ones(spec.shape, np.float32) for name, spec in job.inputs.items()}
    inputs["x"] *= np.float32(x)[:, None, None]
    assert (golden.exact_sums(job, inputs, golden.DType.BFLOAT16) == is_exact).all()


@pytest.mark.parametrize("op", ["pool_fwd", "pool_bwd"])
@pytest.mark.parametrize("window", [4, 7])
def test_an_average_is_checked_whatever_its_divisor(op, window):
    mine = device(accumulator="bfloat16")
    job = golden.make_job(op=op, pool="avg", n=1, c=4, size=[16, 16], filter=window, stride=1, dtype="bfloat16")
    assert is_checkable(mine, *with_data(job, np.random.default_rng(1), EXACT, mine))


def test_a_scale_that_is_no_power_of_two_still_leaves_long_sums_checked():
    mine = device(accumulator="bfloat16")
    job = dot_job(300, alpha=0.3)
    assert is_checkable(mine, *with_data(job, np.random.default_rng(1), EXACT, mine, fixed=["alpha"]))


@pytest.mark.parametrize("test", [type("Dots", (RandomJobsTest,), {"jobs": conv_jobs()}), EverySize])
def test_random_jobs_pass_a_sound_narrow_device_and_catch_a_short_counter(test):
    mine = device(accumulator="bfloat16")
    cases = [test().case(1, number, mine) for number in range(1, 41)]
    assert not any(mostly_unchecked(metrics(mine, case)) for case in cases)
    assert not any(failure(mine, case, added(case, reversed(range(case.job.c)))) for case in cases)
    long_ones = [case for case in cases if case.job.c > 128]
    assert long_ones
    assert all(failure(mine, case, added(case, range(64, case.job.c))) for case in long_ones)


def test_mostly_unchecked_outputs_are_no_pass_unless_waived():
    mine = device(accumulator="bfloat16")
    waived = device(accumulator="bfloat16", skip_checks={"wide_bounds": "why"})
    short = metrics(mine, normal_case(2))
    long = metrics(mine, normal_case(40))
    assert not mostly_unchecked(short)
    assert mostly_unchecked(long)
    assert not mostly_unchecked(metrics(waived, normal_case(40)))
    assert Tally(Result("a", metrics=counts) for counts in (short, short, long)).exit_status == 0
    assert Tally(Result("a", metrics=counts) for counts in (short, long, long)).exit_status == 1


def test_a_bound_on_expect_that_hides_everything_is_no_pass(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)
    job = dot_job(3, dtype="float32", compare="bound")
    inputs = {name: np.ones(spec.shape, np.float32) for name, spec in job.inputs.items()}
    for large, status in ((1.1, 0), (1e7, 1)):
        inputs["x"][0] = np.float32([large, -large, 1])[:, None, None]
        golden.save_job(tmp_path / "a.toml", job, inputs | {"expect": np.ones(job.result.shape, np.float32)})
        assert cli.main(["run", str(tmp_path / "a.toml"), "--on=golden", f"--out={tmp_path / 'out'}"]) == status
    assert "18 values of expect are unchecked" in capsys.readouterr().out


@pytest.mark.parametrize("sum_type", ["bfloat16", "float16"])
@pytest.mark.parametrize("fused", [False, True])
def test_a_device_that_adds_in_order_in_a_narrow_type_is_held_exactly(sum_type, fused):
    mine = device(floats=Floats(sum_type=sum_type, fused=fused))
    case = normal_case(100)
    assert not failure(mine, case, added(case, range(100), sum_type, fused))
    assert failure(mine, case, added(case, range(100), sum_type, not fused))
    assert failure(mine, case, added(case, reversed(range(100)), sum_type, fused))


@pytest.mark.parametrize("keys", [{"sum_type": "int8"}, {"sum_type": "bfloat"}, {"sum_type": None}, {"fused": "yes"}])
def test_a_wrong_declaration_is_refused(keys):
    with pytest.raises(golden.JobError, match=f"Floats: {next(iter(keys))}"):
        Floats(**keys)

"""A mismatch is found, and described as the manual shows."""

import numpy as np
import pytest

from convdv.check.mismatch import against_expect, compare
from convdv.core.cases import Case
from convdv_golden import compute, make_job, random_inputs


def example(**keys):
    job = make_job(**{"op": "conv_fprop", "n": 1, "c": 3, "k": 18, "size": [7, 9], "filter": 1, "dtype": "int8"} | keys)
    inputs = random_inputs(job, np.random.default_rng(0))
    return job, inputs, compute(job, inputs)


def test_equal_results_pass():
    job, _, expected = example()
    assert compare(job, expected, expected) is None


def test_a_mismatch_reads_as_the_manual_shows():
    job, _, expected = example()
    expected["out"][0, 7, 2, 3] = -1204
    actual = expected["out"].copy()
    actual[0, 7::8, 2:, 3:] += 128
    failure = compare(job, expected, {"out": actual}, locate=lambda key, index: (0x104A7C, 2311))
    assert failure.summary.startswith("60 of 1,134 outputs differ, all with k % 8 == 7")
    assert failure.details == (
        ("first", "y[n=0, k=7, p=2, q=3]  expected -1204 (0xfffffb4c)  got -1076 (0xfffffbcc)"),
        ("", "written to 0x00104a7c at cycle 2,311"),
    )
    assert failure.cycle == 2311


def test_an_element_never_written_fails_even_if_memory_held_its_value():
    job, _, expected = example()
    unwritten = np.zeros(job.result.shape, bool)
    unwritten[0, 1, 2, 3] = True
    failure = compare(job, expected, expected, unwritten={"out": unwritten})
    assert failure.summary.startswith("1 of 1,134 outputs differ, never written")


@pytest.mark.parametrize(
    ("spoil", "phrase"),
    [
        (lambda y: y[:, 5].__imul__(3), "with k == 5"),
        (lambda y: y[:, 16:].__imul__(3), "with k >= 16"),
        (lambda y: (y[..., 0].__imul__(3), y[:, :, -1].__imul__(3)), "on the border"),
        (lambda y: y.__imul__(-1), "wrong in sign only"),
        (lambda y: y.view(np.int32).__iadd__(1), "off by one ULP"),
        (lambda y: y.fill(0), "all zero"),
    ],
)
def test_the_pattern_is_named(spoil, phrase):
    job, _, expected = example(dtype="float32")
    actual = expected["out"].copy()
    spoil(actual)
    assert phrase in compare(job, expected, {"out": actual}).summary


def test_scattered_errors_get_no_pattern():
    job, _, expected = example()
    actual = expected["out"] + 5 * (np.random.default_rng(1).random(job.result.shape) < 0.1)
    assert compare(job, expected, {"out": actual}).summary.endswith("outputs differ")


def test_a_float_mismatch_gives_ulps_and_norms():
    job, _, expected = example(dtype="float32")
    actual = expected["out"].copy()
    actual.view(np.int32)[0, 0, 0, 0] += 3
    error = dict(compare(job, expected, {"out": actual}).details)["error"]
    assert error.startswith("3 ULP here, 3 at most")
    assert "normf_rel" in error


@pytest.mark.parametrize(("held", "passes"), [("exact", False), ("bound", True)])
def test_expect_is_held_as_the_job_says(held, passes):
    job, inputs, expected = example(dtype="float32", compare=held)
    nearly = {"out": np.nextafter(expected["out"], np.float32(np.inf))}
    assert (against_expect(Case("job", job, inputs, nearly), expected) is None) == passes
    assert against_expect(Case("job", job, inputs, {"out": expected["out"] + 0.01}), expected)

"""Finds the change to the reference that gives the device's very results."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from convdv.check.mismatch import tolerance
from convdv.device.base import Device
from convdv.device.reference import expected_results
from convdv.flows.debug.neighbours import Evidence, Observation

from . import on_inputs, on_keys, on_results
from .hypothesis import Cause, Hypothesis, Sample, as_result

# Of hypotheses that give the same results, the first is named, so the plainer ones come first.
_PROPOSERS = (
    on_results.moved,
    on_inputs.turned_filters,
    on_inputs.turned_matrices,
    on_keys.other_signs,
    on_keys.other_arithmetic,
    on_keys.other_offsets,
    on_results.scaled,
    on_results.cut,
    on_inputs.other_parameters,
    on_keys.other_windows,
    on_inputs.other_terms,
    on_results.spoilt,
    on_inputs.faulty_operand_bits,
)
_FEWEST_FAILING_JOBS = 3  # the one that a hypothesis comes from, and two that confirm it
_FEWEST_WRONG_ELEMENTS = 6
_FEWEST_VALUES = 3  # results that are all alike, as those of a dead device, fit too many hypotheses
_FEWEST_FOR_A_PART = 12  # different wrong values, for a hypothesis that holds only where the results are wrong


class _Fit(NamedTuple):
    """Says how well a hypothesis predicts one job's result."""

    explained: NDArray[np.bool_]  # the wrong elements that it gives
    is_whole: bool  # it also gives the right ones


def cause_in_values(evidence: Evidence) -> Cause | None:
    """Return the hypothesis that explains all the mismatches among the evidence, if there is one."""
    failure = evidence.smallest.failure
    if failure.kind != "mismatch" or not failure.element:
        return None
    key, _ = failure.element
    device = evidence.smallest.trial.sim_config.load_device()
    return explain([_sample(device, seen, key) for seen in evidence.observations if key in seen.result.outputs])


def explain(samples: Sequence[Sample]) -> Cause | None:
    """Return the first hypothesis that gives all the samples, or else the first that gives all their wrong elements."""
    failing = [sample for sample in samples if sample.differs_from(sample.expected).any()]
    passing = [sample for sample in samples if not sample.differs_from(sample.expected).any()]
    if len(failing) < _FEWEST_FAILING_JOBS:
        return None
    if len(np.unique(np.concatenate([sample.actual.ravel() for sample in failing]))) < _FEWEST_VALUES:
        return None

    partial_cause = None
    by_size = sorted(failing, key=lambda sample: sample.job.macs + sample.expected.size)
    for hypothesis in _hypotheses(failing[0]):
        fits = _fits(hypothesis, by_size)
        if not fits:
            continue
        values = np.concatenate([sample.actual[fit.explained] for sample, fit in zip(by_size, fits, strict=True)])
        if len(values) < _FEWEST_WRONG_ELEMENTS or sum(fit.explained.any() for fit in fits) < _FEWEST_FAILING_JOBS:
            continue
        if all(fit.is_whole for fit in fits) and all(_is_predicted(hypothesis, sample) for sample in passing):
            return Cause(hypothesis.kind, hypothesis.text, hypothesis.bits)
        if not partial_cause and len(np.unique(values)) >= _FEWEST_FOR_A_PART:
            partial_cause = Cause(hypothesis.kind, f"where the results are wrong, {hypothesis.text}", hypothesis.bits)
    return partial_cause


def _sample(device: Device, seen: Observation, key: str) -> Sample:
    case = seen.case
    expected = expected_results(device, case.job, case.inputs)[key]
    bound = tolerance(device, case) if key == "out" else None
    return Sample(device, case.job, case.inputs, key, expected, seen.result.outputs[key], bound)


def _hypotheses(first: Sample) -> Iterator[Hypothesis]:
    for propose in _PROPOSERS:
        yield from propose(first)


def _fits(hypothesis: Hypothesis, samples: Sequence[Sample]) -> list[_Fit]:
    """Return the fit to each failing sample, or nothing if the hypothesis misses a wrong element, or masks most."""
    fits = []
    wrong_count = 0
    for sample in samples:
        wrong = sample.differs_from(sample.expected)
        is_known, is_missed = _compared(hypothesis, sample)
        if (wrong & is_missed).any():
            return []
        fits.append(_Fit(wrong & is_known, not is_missed.any()))
        wrong_count += int(np.count_nonzero(wrong))
    return fits if 2 * sum(np.count_nonzero(fit.explained) for fit in fits) >= wrong_count else []


def _is_predicted(hypothesis: Hypothesis, sample: Sample) -> bool:
    _, is_missed = _compared(hypothesis, sample)
    return not is_missed.any()


def _compared(hypothesis: Hypothesis, sample: Sample) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return the elements that a hypothesis predicts, and those among them that the device gave otherwise."""
    try:
        with np.errstate(all="ignore"):
            predicted = hypothesis.predict(sample)
    except Exception:  # the fault does not apply to this job, or the adapter's reference does not take the change
        predicted = sample.expected
    if predicted.shape != sample.expected.shape:
        predicted = sample.expected
    is_known = ~np.ma.getmaskarray(predicted)
    with np.errstate(all="ignore"):
        return is_known, is_known & sample.differs_from(as_result(np.ma.getdata(predicted), sample.spec))

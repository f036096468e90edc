"""Proposes that the device computes a job with other keys: another signedness, rounding, width or padding."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from convdv.device.arithmetic import arithmetic_figures
from convdv_golden import DType, ImageJob, JobError, TensorSpec

from .hypothesis import Array, Hypothesis, Kind, Sample, wrapped

_ROUNDINGS = ("floor", "toward_zero", "half_up", "half_away", "half_even")
_FEWEST_BITS = 8
_SHIFT_ERRORS = (1, -1, 2, -2)


def other_signs(first: Sample) -> Iterator[Hypothesis]:
    """Yield each operand, and then all, read with the other signedness."""
    if first.job.dtype.is_float:
        return
    operands = first.job.operands
    choices: list[tuple[TensorSpec, ...]] = [(spec,) for spec in operands]
    if len(operands) > 1:
        choices.append(operands)
    for specs in choices:
        names = [spec.name for spec in specs]
        signedness = "unsigned" if specs[0].dtype.number_format.signed else "signed"
        text = f"{' and '.join(names)} {'is' if len(names) == 1 else 'are'} read as {signedness}"
        yield Hypothesis("sign", text, partial(_with_other_signs, names))


def other_arithmetic(first: Sample) -> Iterator[Hypothesis]:
    """Yield other values of the keys that say how sums are held, scaled, rounded and clamped."""
    job = first.job
    if needed := arithmetic_figures(job, first.inputs).get("sum_bits"):
        for bits in range(_FEWEST_BITS, needed):
            text = f"the sum wraps at {bits} bits, and this job needs {needed}"
            yield _with_keys("overflow", text, acc_bits=bits)._replace(bits=bits)
    for key in ("requant", "rounding"):
        if own := job.get(key, None):
            for rule in (*_ROUNDINGS, "double"):
                text = f'the device rounds by the rule "{rule}", and not "{own}"'
                yield Hypothesis("rounding", text, partial(_if_set, key, rule))
    for error in _SHIFT_ERRORS:
        yield Hypothesis("scale", f"the shift is off by {error:+}", partial(_with_shift_error, error))
    yield _with_keys("overflow", "results wrap, and do not saturate", overflow="wrap", clamp=None)
    yield _with_keys("overflow", "results saturate, and do not wrap", overflow="saturate")
    yield Hypothesis("overflow", "the job's clamp is ignored", _without_clamp)
    yield _with_keys("scale", "alpha is ignored", alpha=1)


def other_offsets(first: Sample) -> Iterator[Hypothesis]:
    """Yield activations, biases and zero points that are missing or wrong."""
    yield _with_keys("offset", "the ReLU is missing", relu=False)
    yield _with_keys("offset", "the bias is missing", bias=False)
    yield _with_keys("offset", "beta is ignored", beta=0)
    for key in ("x_zero", "w_zero", "out_zero"):
        yield _with_keys("offset", f"{key} is ignored", **{key: 0})
        yield Hypothesis("offset", f"{key} has the wrong sign", partial(_negated, key))


def other_windows(first: Sample) -> Iterator[Hypothesis]:
    """Yield other paddings, strides and dilations."""
    if not isinstance(first.job, ImageJob):
        return
    yield _with_keys("padding", "the padding counts in the average", count_pad=True)
    yield _with_keys("padding", "the padding does not count in the average", count_pad=False)
    for key in ("stride", "dilation"):
        yield Hypothesis("padding", f"the {key} is ignored", partial(_with_windows, key))
    for error in (1, -1):
        for axis, name in ((-1, "column"), (-2, "row")):
            text = f"each window starts one {name} too {'early' if error > 0 else 'late'}"
            yield Hypothesis("padding", text, partial(_with_padding_error, axis, error))
    yield Hypothesis("padding", "the padding holds 0, whatever the zero point or pooling", partial(_padded, "constant"))
    yield Hypothesis("padding", "the padding repeats the border", partial(_padded, "edge"))
    yield Hypothesis("padding", "the padding holds the opposite border", partial(_padded, "wrap"))


def _with_keys(kind: Kind, text: str, **keys: Any) -> Hypothesis:
    return Hypothesis(kind, text, lambda sample: sample.reference(**keys))


def _if_set(key: str, value: str, sample: Sample) -> Array:
    return sample.reference(**{key: value}) if sample.job.get(key, None) else sample.expected


def _negated(key: str, sample: Sample) -> Array:
    return sample.reference(**{key: -sample.job.get(key, 0)})


def _with_shift_error(error: int, sample: Sample) -> Array:
    if "shift" in sample.inputs:
        return sample.reference({"shift": sample.inputs["shift"] + error})
    return sample.reference(shift=sample.job.get("shift", 0) + error)


def _without_clamp(sample: Sample) -> Array:
    limits = sample.spec.dtype.number_format
    return sample.reference(clamp=[limits.low, limits.high])


def _with_other_signs(names: list[str], sample: Sample) -> Array:
    job = sample.job
    keys: dict[str, Any] = {}
    arrays = {}
    for spec in job.operands:
        key = "w_dtype" if spec.name == "w" and "w_dtype" in job.operation.keys else "dtype"
        keys.setdefault(key, spec.dtype)
        if spec.name in names:
            own = spec.dtype.number_format
            other = DType(f"{'u' if own.signed else ''}int{own.bits}")
            keys[key] = other
            arrays[spec.name] = wrapped(sample.inputs[spec.name], own.bits, not own.signed).astype(other.holder)
    try:
        return sample.reference(arrays, **keys, out_dtype=job.get("out_dtype", None))
    except JobError:  # the result's type follows the operands', as in a max pooling
        return sample.reference(arrays, **keys)


def _with_windows(key: str, sample: Sample) -> Array:
    """Return the first results of the job whose `key` is 1, which has more of them."""
    return sample.reference(**{key: 1})[tuple(map(slice, sample.expected.shape))]


def _with_padding_error(axis: int, error: int, sample: Sample) -> Array:
    """Return the result for an image that has moved by one place, with its padding's value coming in."""
    image = np.roll(sample.inputs["x"], error, axis)
    np.moveaxis(image, axis, 0)[0 if error > 0 else -1] = sample.job.get("x_zero", 0)
    return sample.reference({"x": image})


def _padded(mode: Any, sample: Sample) -> Array:
    """Return the result for an image whose padding is a part of it."""
    assert isinstance(sample.job, ImageJob)
    widths = [(0, 0), (0, 0), *((axis.pad, max(0, axis.pad_end)) for axis in sample.job.windows)]
    image = np.pad(sample.inputs["x"], widths, mode)
    crops = [min(0, axis.pad_end) for axis in sample.job.windows]
    return sample.reference({"x": image}, size=list(image.shape[2:]), pad=0, pad_end=crops)

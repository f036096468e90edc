"""From a convolution's sums to its result: split-K, the accumulator's width, and the epilogue or requantisation."""

from functools import partial

import numpy as np

from convdv_golden.numbers.blocks import along_channels
from convdv_golden.numbers.epilogue import epilogue
from convdv_golden.numbers.formats import Array, Arrays
from convdv_golden.numbers.requant import wrapped
from convdv_golden.ops.quantised import requantised

from .job import ConvJob
from .pieces import in_pieces
from .sums import unwrapped_sums

_PIECE_ELEMENTS = 1 << 20


class Accumulator:
    """Wraps a job's integer sums as the device's accumulator does, and notes how many signed bits they needed."""

    def __init__(self, job: ConvJob) -> None:
        self._job = job
        self.bits_needed = 1

    def hold(self, sums: Array, bias: Array | None = None) -> Array:
        """Return what the accumulator holds after exact sums, and perhaps a bias along axis 1, went into it."""
        if self._job.dtype.is_float:
            return sums
        other_axes = (0, *range(2, sums.ndim))
        for channel_ends in (sums.min(other_axes), sums.max(other_axes)):
            exact = channel_ends.astype(object)  # Python's integers cannot overflow
            if bias is not None:
                exact += bias.ravel().astype(object)
            magnitude_bits = max(exact.max(), ~exact.min()).bit_length()
            self.bits_needed = max(self.bits_needed, magnitude_bits + 1)
        if bias is not None:
            sums = np.add(sums, bias, dtype=np.int64)
        return wrapped(sums, self._job.acc_bits)


def convolved(job: ConvJob, inputs: Arrays, accumulator: Accumulator) -> Array:
    """Return the job's result."""
    if job.requant:
        work = _requantised
    elif job.split_k_mode == "serial":
        work = _serial
    else:
        work = _parallel
    return in_pieces(partial(work, accumulator=accumulator), job, inputs, _PIECE_ELEMENTS)


def _serial(job: ConvJob, inputs: Arrays, accumulator: Accumulator) -> Array:
    """Put each part through the epilogue. The next one adds to what that has stored."""
    parts = job.parts
    beta = job.beta
    prior = inputs.get("prior")
    bias = inputs.get("bias")
    for part in parts:
        sums = accumulator.hold(unwrapped_sums(job, inputs, part))
        relu = job.relu and part == parts[-1]
        stored = epilogue(sums, job.out_dtype, alpha=job.alpha, beta=beta, prior=prior, bias=bias, relu=relu)
        beta = 1
        prior = stored
        bias = None
    return stored


@np.errstate(all="ignore")
def _parallel(job: ConvJob, inputs: Arrays, accumulator: Accumulator) -> Array:
    """Add the parts' sums in order, and run the epilogue once. Integer sums come out the same without being split."""
    first, *later = job.parts if job.dtype.is_float else [job.split_axis]
    sums = unwrapped_sums(job, inputs, first)
    for part in later:
        sums += unwrapped_sums(job, inputs, part)
    return epilogue(
        accumulator.hold(sums),
        job.out_dtype,
        alpha=job.alpha,
        beta=job.beta,
        prior=inputs.get("prior"),
        bias=inputs.get("bias"),
        relu=job.relu,
    )


def _requantised(job: ConvJob, inputs: Arrays, accumulator: Accumulator) -> Array:
    sums = unwrapped_sums(job, inputs, job.split_axis)
    bias = along_channels(inputs["bias"], sums.ndim) if job.bias else None
    return requantised(job, accumulator.hold(sums, bias), inputs, job.out_dtype, job.relu)

"""Convolution of NumPy arrays, without a job."""

from collections.abc import Sequence
from typing import Unpack

from convdv_golden.jobs.inputs import checked_inputs
from convdv_golden.jobs.job import Op
from convdv_golden.jobs.keys import KeyValues
from convdv_golden.jobs.results import compute
from convdv_golden.numbers.formats import Array, Arrays
from convdv_golden.ops.on_arrays import PerAxis, WeightedKeys, WindowKeys, images, job_on, weighted_keys

from .job import ConvJob, Mode
from .sums import conv_sums


class ConvKeys(WindowKeys, total=False):
    stride: PerAxis
    groups: int
    mode: Mode


class QuantisedConvKeys(ConvKeys, WeightedKeys, total=False):
    pass


def conv_fprop(x: Array, w: Array, **keys: Unpack[QuantisedConvKeys]) -> Array:
    """Convolve images with a filter.

    Args:
        x: The images [N, C, ...]. An int8 array is taken as int8 and any other as float32, unless the keys say more.
        w: The filter [K, C/groups, ...].
        **keys: Keys of a `conv_fprop` job. `bias` is the array itself.

    Returns:
        y [N, K, ...]: the raw sums, unless the keys ask for more.
    """
    inputs = images(x=x, w=w)
    return _convolved(Op.CONV_FPROP, x.shape, x, inputs, keys)


def conv_dgrad(dy: Array, w: Array, size: Sequence[int], **keys: Unpack[QuantisedConvKeys]) -> Array:
    """Compute the gradient of a convolution's input, which is also a transposed convolution.

    Args:
        dy: The gradient of the output [N, K, ...], whose type is taken as for `conv_fprop`.
        w: The filter [K, C/groups, ...].
        size: The spatial size of the forward input.
        **keys: Keys of a `conv_dgrad` job. `bias` is the array itself.

    Returns:
        dx [N, C, *size]: the raw sums, unless the keys ask for more.
    """
    inputs = images(dy=dy, w=w)
    shape = (len(dy), w.shape[1] * keys.get("groups", 1), *size)
    return _convolved(Op.CONV_DGRAD, shape, dy, inputs, keys)


def conv_wgrad(dy: Array, x: Array, filter: PerAxis, **keys: Unpack[ConvKeys]) -> Array:
    """Compute the gradient of a convolution's filter.

    Args:
        dy: The gradient of the output [N, K, ...].
        x: The images [N, C, ...], whose type is taken as for `conv_fprop`.
        filter: The spatial size of the filter.
        **keys: Keys of a `conv_wgrad` job.

    Returns:
        The raw sums dw [K, C/groups, *filter].
    """
    inputs = images(dy=dy, x=x)
    job = job_on(ConvJob, Op.CONV_WGRAD, x.shape, x, k=dy.shape[1], filter=filter, **keys)
    return _raw_sums(job, inputs)


def _convolved(op: Op, shape: Sequence[int], image: Array, inputs: dict[str, Array], arguments: KeyValues) -> Array:
    w = inputs["w"]
    result_channels = len(w) if op is Op.CONV_FPROP else shape[1]
    keys, vectors = weighted_keys(arguments, result_channels, image, w)
    job = job_on(ConvJob, op, shape, image, **keys | {"k": len(w), "filter": w.shape[2:]})
    is_raw = not (job.requant or job.bias or job.relu) and job.out_dtype is job.dtype.sum_type
    return _raw_sums(job, inputs) if is_raw else compute(job, inputs | vectors)["out"]


def _raw_sums(job: ConvJob, inputs: Arrays) -> Array:
    return conv_sums(job, checked_inputs(job, inputs), job.split_axis)

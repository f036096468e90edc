"""From a layer's sums to its result: on the host, or in the device's requantiser."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from convdv.core.cases import Arrays
from convdv.core.errors import SetupError
from convdv.device.base import Device
from convdv.device.limits import CHANNEL_KEYS
from convdv.device.reference import fault_in_adapter
from convdv.flows.model.forms import equivalent_forms
from convdv_golden import epilogue, requantise

from .canonical import Array, ProductJob

_RESULT_KEYS = ("requant", "per_channel", *CHANNEL_KEYS, "out_zero", "overflow", "clamp", "relu")


class Requantiser(NamedTuple):
    """Says how the device finishes a layer's sums.

    Attributes:
        keys: Job keys that hold for all channels.
        arrays: Inputs with an entry for each channel.
        keys_by_channel: Job keys with a value for each channel. A job then computes one channel.
        is_exact: Whether it gives the runtime's results. The adapter's own need only come close.
    """

    keys: Mapping[str, Any]
    arrays: Arrays
    keys_by_channel: Arrays
    is_exact: bool


def exact_requantisers(job: ProductJob, constants: Arrays) -> Iterator[Requantiser]:
    """Yield the ways to ask a device for the layer's own rule."""
    for form in equivalent_forms(job, constants):
        keys = {key: form.keys[key] for key in _RESULT_KEYS if key in form.keys} | {"out_dtype": job.out_dtype}
        arrays = {key: form.constants[key] for key in CHANNEL_KEYS if key in form.constants}
        yield from _for_all_or_each(keys, arrays, is_exact=True)


def own_requantisers(job: ProductJob, constants: Arrays, device: Device) -> Iterator[Requantiser]:
    """Yield the ways to ask a device for its own rule, if its adapter converts the layer's scales to that."""
    where = f"{type(device).__name__}.requantiser"
    try:
        given = device.requantiser(job, _real_scales(job, constants))
    except Exception as error:
        raise fault_in_adapter(error, where) from None
    if given is None:
        return
    arrays = {key: value for key, value in given.items() if isinstance(value, np.ndarray) and value.ndim}
    if wrong := [key for key, values in arrays.items() if len(values) != job.result.channels]:
        raise SetupError(f"{where}: '{wrong[0]}' must have an entry for each of the {job.result.channels} channels")
    own_keys = {key: value for key, value in given.items() if key not in arrays}
    for exact in exact_requantisers(job, constants):
        kept = {key: value for key, value in exact.keys.items() if key not in ("per_channel", *CHANNEL_KEYS)}
        if exact.keys_by_channel or (exact.arrays and not job.per_channel):
            continue  # it differs from an earlier one only in its scales
        yield from _for_all_or_each(kept | own_keys, arrays, is_exact=False)


def finished_on_host(job: ProductJob, inputs: Arrays, sums: Array) -> Array:
    """Return a layer's result from its exact sums, which have its shape."""
    axis = job.result.channel_axis
    values = np.moveaxis(sums, axis, 1)
    if job.requant:
        bias = inputs["bias"].reshape(-1, *(1,) * (values.ndim - 2)) if job.bias else 0
        factors = {key: inputs.get(key, getattr(job, key)) for key in CHANNEL_KEYS}
        clamp = None if job.overflow == "wrap" else job.clamp
        result = requantise(
            _wrapped(values + bias, job.acc_bits),
            job.out_dtype,
            job.requant,
            relu=job.relu,
            out_zero=job.out_zero,
            overflow=job.overflow,
            clamp=clamp,
            **factors,
        )
    else:
        held = values if job.dtype.is_float else _wrapped(values, job.acc_bits)
        prior = np.moveaxis(inputs["prior"], axis, 1) if "prior" in inputs else None
        scales = {"alpha": job.alpha, "beta": job.beta}
        result = epilogue(held, job.out_dtype, **scales, prior=prior, bias=inputs.get("bias"), relu=job.relu)
    return np.moveaxis(result, 1, axis)


def _for_all_or_each(keys: Mapping[str, Any], arrays: Arrays, is_exact: bool) -> Iterator[Requantiser]:
    """Yield a requantiser as it is, and for a device with one scale at a time, which then gets one channel a job."""
    scales = {key: values for key, values in arrays.items() if key in CHANNEL_KEYS}
    if not scales:
        yield Requantiser(keys, arrays, {}, is_exact)
        return
    channels = len(next(iter(scales.values())))
    scales |= {key: np.full(channels, keys[key]) for key in CHANNEL_KEYS if key in keys}
    shared = {key: value for key, value in keys.items() if key not in ("per_channel", *scales)}
    others = {key: values for key, values in arrays.items() if key not in scales}
    yield Requantiser(shared | {"per_channel": True}, others | scales, {}, is_exact)
    if all(len(np.unique(values)) == 1 for values in scales.values()):
        yield Requantiser(shared | {key: values[0].item() for key, values in scales.items()}, others, {}, is_exact)
    else:
        yield Requantiser(shared, others, scales, is_exact)


def _real_scales(job: ProductJob, constants: Arrays) -> Array:
    """Return for each channel the real number by which the layer multiplies its sums."""
    scale, multiplier, shift = (np.asarray(constants.get(key, getattr(job, key))) for key in CHANNEL_KEYS)
    real = scale.astype(np.float64) if job.requant == "float" else np.ldexp(multiplier.astype(np.float64), -shift)
    return np.broadcast_to(real, job.result.channels).copy()


def _wrapped(sums: Array, bits: int) -> Array:
    spare_bits = 64 - bits
    return sums.astype(np.int64) << spare_bits >> spare_bits

"""Asks the golden model what the epilogue should make of a value in a tile."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from conv_accel_dv.driver.launch import Arithmetic, Epilogue, Launch
from convdv_golden import DType, convert, decode, encode, epilogue, requantise

from .lookup import Array


def finished_bits(launch: Launch, bits: int, prior: Array, channel: Mapping[str, Array]) -> int:
    """Return the bits that should be stored.

    Args:
        launch: The launch.
        bits: The value in the tile.
        prior: The bits that the element had in memory before.
        channel: The bias, scale, multiplier and shift of its channel, where the job has such arrays.
    """
    setup = launch.epilogue
    dtype = launch.result.view.dtype
    if setup.arithmetic is Arithmetic.RAW and not setup.requant:
        return bits
    value = decode([[bits]], setup.sum_dtype)
    if setup.requant:
        return int(encode(_requantised(setup, value, dtype, channel), dtype)[0, 0])
    if setup.arithmetic is Arithmetic.CONVERT:
        value = np.where(setup.relu & (value <= 0), np.float32(0), value)
    else:
        blend_dtype = DType.INT32 if dtype is DType.INT32 else DType.FLOAT32
        value = epilogue(
            value if setup.sum_dtype is DType.INT32 else value.astype(np.float32),
            blend_dtype,
            alpha=setup.alpha,
            beta=setup.beta,
            prior=decode([prior], dtype).astype(blend_dtype.holder),
            bias=None if setup.bias_address is None else channel["bias"],
            relu=setup.relu,
        )
    if dtype is not DType.INT32:
        value = convert(np.trunc(value) if setup.truncate and dtype is DType.INT8 else value, dtype)
    return int(encode(value, dtype)[0, 0])


def _requantised(setup: Epilogue, sums: Array, dtype: DType, channel: Mapping[str, Array]) -> Array:
    requant = setup.requant
    assert requant
    if setup.sum_dtype.is_float:
        whole = np.rint(sums + np.float32(setup.beta))
        return np.asarray(np.clip(whole, *requant.clamp).astype(dtype.holder))
    keys: dict[str, Any] = {"relu": setup.relu, "out_zero": requant.zero, "clamp": requant.clamp}
    if requant.rule == "float":
        keys["scale"] = channel.get("scale", setup.alpha)
    else:
        keys["multiplier"] = channel.get("multiplier", setup.alpha)
        keys["shift"] = channel.get("shift", requant.shift)
    return requantise(sums + channel.get("bias", np.int32(0)), dtype, requant.rule, **keys)

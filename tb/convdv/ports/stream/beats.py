"""Lanes of integers as beats of any width. A beat of over 64 bits is a Python integer in an array of objects."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def pack(lanes: ArrayLike, bits: int) -> NDArray[Any]:
    """Return a beat for each row of the last axis, with lane 0 in the low bits.

    Args:
        lanes: Integers of any shape. Negative ones are taken in two's complement.
        bits: The width of a lane, from 1 to 64.
    """
    _check_lane(bits)
    values = np.atleast_1d(_unsigned(lanes, bits, "a lane"))
    kind = _kind(bits * values.shape[-1])
    shifts = (bits * np.arange(values.shape[-1])).astype(kind)
    return np.asarray(np.bitwise_or.reduce(values.astype(kind) << shifts, axis=-1), kind)


def unpack(beats: ArrayLike, bits: int, lanes: int = 1, signed: bool = True) -> NDArray[Any]:
    """Return the lanes of each beat along a new last axis. It is the inverse of `pack`.

    Args:
        beats: Integers of any shape.
        bits: The width of a lane, from 1 to 64.
        lanes: How many to take from each beat, starting at its low bits.
        signed: Whether a lane is in two's complement.
    """
    _check_lane(bits)
    values = _integers(beats, "a beat")
    kind = object if values.dtype == object else _kind(bits * lanes)
    shifted = values.astype(kind)[..., None] >> (bits * np.arange(lanes)).astype(kind)
    fields: NDArray[Any] = (shifted & ((1 << bits) - 1)).astype(np.uint64)
    if signed:
        return np.asarray((fields << (64 - bits)).view(np.int64) >> (64 - bits))
    return fields if bits == 64 else fields.astype(np.int64)


def to_words(beats: ArrayLike, bits: int, port: str) -> NDArray[np.uint32]:
    """Return a row of 32-bit words for each beat, the lowest first."""
    values = _unsigned(beats, bits, port).ravel()
    words = word_count(bits)
    if bits <= 64:
        return values.view(np.uint32).reshape(-1, 2)[:, :words]
    data = b"".join(beat.to_bytes(4 * words, "little") for beat in values)
    return np.frombuffer(data, np.uint32).reshape(-1, words)


def from_words(words: NDArray[np.uint32]) -> NDArray[Any]:
    """Return a beat for each row of 32-bit words."""
    if words.shape[1] > 2:
        return np.array([int.from_bytes(row.tobytes(), "little") for row in words], object)
    halves = np.zeros((len(words), 2), np.uint32)
    halves[:, : words.shape[1]] = words
    return halves.view(np.uint64)[:, 0]


def word_count(bits: int) -> int:
    """Return how many 32-bit words hold so many bits."""
    return -(-bits // 32)


def _kind(bits: int) -> Any:
    return np.uint64 if bits <= 64 else object


def _check_lane(bits: int) -> None:
    if not 1 <= bits <= 64:
        raise ValueError(f"a lane has 1 to 64 bits, not {bits}")


def _integers(given: ArrayLike, what: str) -> NDArray[Any]:
    values = np.asarray(given)
    if values.dtype.kind == "f" and isinstance(given, list | tuple):  # it may have integers on both sides of 2**63
        values = np.asarray(given, object)
    if values.dtype == object and all(isinstance(value, int | np.integer | np.bool_) for value in values.flat):
        return np.array([int(value) for value in values.flat], object).reshape(values.shape)
    if values.dtype.kind not in "biu":
        raise ValueError(f"{what} takes integers; convdv_golden.encode gives the bits of floats")
    return values


def _unsigned(given: ArrayLike, bits: int, what: str) -> NDArray[Any]:
    """Return the values in two's complement, or raise ValueError if one does not fit."""
    values = _integers(given, what)
    for end in _ends(values, bits):
        if not -(1 << bits - 1) <= end < 1 << bits:
            raise ValueError(f"{end} does not fit {what}, which has {bits} {'bit' if bits == 1 else 'bits'}")
    wide = values if values.dtype == object else values.astype(_kind(bits))
    return np.asarray(wide & ((1 << bits) - 1), _kind(bits))


def _ends(values: NDArray[Any], bits: int) -> list[int]:
    """Return the lowest and the highest value, or nothing if their type has no values of more bits."""
    kind = values.dtype.kind
    if not values.size or kind == "b" or (kind != "O" and 8 * values.itemsize <= bits):
        return []
    return [int(values.min()), int(values.max())] if values.ndim else [int(values)]

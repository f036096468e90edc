"""Changing the integer operands of sums, so that each sum becomes a wanted one."""

import numpy as np

from convdv.stimulus.draws import Array


def reach(values: Array, weights: Array, low: int, high: int) -> tuple[Array, Array]:
    """Return how far each term can fall and rise, as its value moves from `low` to `high`."""
    to_low = (low - values) * weights
    to_high = (high - values) * weights
    return np.minimum(to_low, to_high), np.maximum(to_low, to_high)


def steered(values: Array, weights: Array, change: Array, low: int, high: int, digits: int) -> Array:
    """Return values whose weighted sums along the last axis differ by `change`, or by as nearly that as they can.

    The first `digits` weights rise from 1, and settle what is left after the others have shared the bulk.
    """
    values = values.copy()
    weights = np.broadcast_to(weights, values.shape)
    if values.shape[-1] > digits:
        bulk = values[..., digits:]  # a view, as `value` is below
        sizes = weights[..., digits:]
        falls, rises = reach(bulk, sizes, low, high)
        room = np.where(change[..., None] > 0, rises, falls)
        share = np.minimum(1, np.abs(change) / np.maximum(1, np.abs(room.sum(axis=-1))))
        # Rounding the running total keeps the errors from adding up.
        totals = np.floor(np.cumsum(np.abs(room / sizes), axis=-1) * share[..., None] + 0.5)
        steps = np.diff(totals, axis=-1, prepend=0) * np.sign(room * sizes)
        bulk += steps
        change = change - (steps * sizes).sum(axis=-1)
    falls, rises = reach(values[..., :digits], weights[..., :digits], low, high)
    for digit in reversed(range(falls.shape[-1])):
        weight = weights[..., digit]
        value = values[..., digit]
        step = np.rint(change / weight)
        rest = change - step * weight
        if digit:  # leave a rest that the smaller digits have room for
            step += np.sign(weight) * (rest > rises[..., :digit].sum(axis=-1))
            step -= np.sign(weight) * (rest < falls[..., :digit].sum(axis=-1))
        step = np.clip(step, low - value, high - value)
        value += step
        change = change - step * weight
    return np.asarray(np.clip(values, low, high))

"""Products of two tensors as `matmul` jobs, and the accumulators that wide integers need."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from convdv_golden.errors import JobError

from .model import Binding
from .sizes import Keys

_ACCUMULATORS = (32, 48, 64)  # the widths that devices usually have


class Matrices(NamedTuple):
    """Describes one operand of a product as the model has it: a vector, a matrix or a batch of matrices."""

    name: str
    shape: Sequence[int]
    is_transposed: bool = False


def matmul(x: Matrices, w: Matrices) -> tuple[Keys, dict[str, Binding]]:
    """Return the sizes of the job for NumPy's `x @ w`, and the bindings of its operands."""
    *x_batch, m, k = x.shape if len(x.shape) > 1 else (1, *x.shape)
    *w_batch, depth, n = w.shape if len(w.shape) > 1 else (*w.shape, 1)
    x_matrix = (m, k)
    w_matrix = (depth, n)
    if x.is_transposed:
        m, k = k, m
    if w.is_transposed:
        depth, n = n, depth
    if depth != k:
        raise JobError(f"the shapes {list(x.shape)} and {list(w.shape)} of its operands do not fit each other")
    batch = np.broadcast_shapes(tuple(x_batch), tuple(w_batch))
    count = math.prod(batch)
    is_shared = math.prod(w_batch) == 1
    keys: Keys = {"op": "matmul", "batch": count, "m": m, "n": n, "k": k, "shared_w": is_shared and count > 1}
    keys |= {"x_transposed": x.is_transposed, "w_transposed": w.is_transposed}
    repeated_x = None if math.prod(x_batch) == count else (*batch, *x_matrix)
    repeated_w = None if is_shared or math.prod(w_batch) == count else (*batch, *w_matrix)
    return keys, {"x": Binding(x.name, x.is_transposed, repeated_x), "w": Binding(w.name, w.is_transposed, repeated_w)}


def accumulator_bits(largest_sum: int) -> int:
    """Return the narrowest of the usual accumulators in which no sum of up to this magnitude wraps."""
    return next((bits for bits in _ACCUMULATORS if largest_sum.bit_length() < bits), _ACCUMULATORS[-1])

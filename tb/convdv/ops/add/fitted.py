"""The scales that suit the data of an add."""

import math

import numpy as np

from convdv.core.cases import Arrays
from convdv.ops.shared.fitted import FEW_BITS, clamp_span
from convdv.ops.shared.scales import Scales, prefixed
from convdv.stimulus.draws import STOCK, Array
from convdv.stimulus.free_keys import FreeKeys
from convdv.stimulus.operation import Keys
from convdv_golden import AddJob

_SPREAD = 1 / 4  # a share of the results' range, as a root mean square: about one in twenty then saturates
_SPREAD_OCTAVES = (-1, 0.3)  # by how much a job may differ from that
_SHARE_OCTAVES = (-1.5, 0)  # the range of shares of that, for each input
_TENTHS_SHARE = 0.5  # the share of the jobs that seek ties under the float rule
_HALF_A_TENTH = 0.05
_NEGATIVE_SHARE = 0.08  # the share of the factors
_SCALED_BITS = 29  # the bits that a scaled input may take, so that the sum of two stays within int32


def fitting_scales(job: AddJob, inputs: Arrays, free: FreeKeys, rng: np.random.Generator, seeks_ties: bool) -> Keys:
    """Return scales within the limits with which both inputs show in the result, and few results saturate."""
    spread = _SPREAD * clamp_span(job.clamp) * 2 ** rng.uniform(*_SPREAD_OCTAVES)
    sizes = {"a": _typical_size(inputs["a"], job.a_zero), "b": _typical_size(inputs["b"], job.b_zero)}
    shares = {name: 2 ** rng.uniform(*_SHARE_OCTAVES) / size for name, size in sizes.items()}
    # Tenths are near ties, where only fused multiply-adds round as onnxruntime does.
    takes_tenths = job.requant == "float" and rng.random() < _TENTHS_SHARE

    def near(prefix: str, factor: float) -> Keys:
        scales = Scales.of(job, free, prefix)
        if seeks_ties and not takes_tenths:
            factor = 2.0 ** round(math.log2(factor)) * rng.choice(FEW_BITS)
        elif seeks_ties and factor > _HALF_A_TENTH:
            factor = max(1, round(10 * factor)) / 10
        if rng.random() < _NEGATIVE_SHARE and scales.has_negatives:
            factor = -factor
        return prefixed(prefix, scales.near(float(factor), rng))

    if job.requant == "float":
        return near("a_", spread * shares["a"]) | near("b_", spread * shares["b"])
    # As in TFLite the greater scale is a half, unless that would overflow int32.
    greater = min(0.5, 2.0 ** (_SCALED_BITS - job.dtype.number_format.bits - job.left_shift))
    gain = greater / max(shares.values())
    keys = near("a_", gain * shares["a"]) | near("b_", gain * shares["b"])
    typical_sum = math.hypot(*(size * input_factor(keys, name, job.left_shift) for name, size in sizes.items()))
    return keys | near("", spread / max(1, typical_sum))


def input_factor(keys: Keys, name: str, left_shift: int) -> float:
    """Return what the input "a" or "b" is multiplied by under an integer rule."""
    return math.ldexp(keys[f"{name}_multiplier"], left_shift - keys[f"{name}_shift"])


def _typical_size(codes: Array, zero: int) -> float:
    return max(1, math.sqrt(np.mean(np.square(codes.ravel()[:STOCK] - float(zero)))))

"""Adds whose scaled operands, sums and results are on their edges.

No one set of scales reaches every edge, so each integer job has an aim:

- usual: the scales that a model would have.
- fractions: each operand is rounded, and the result shows its last unit.
- lopsided: the major operand finds the tie, and the minor one steps beside it.
- saturating: a scaled operand passes the end of the 32-bit sum.
  The float rule has no such sum, and gets scales like 3/10 instead, which put many sums a rounding error from a tie.
- far: the results lie far past their clamps.
"""

import math

import numpy as np

from convdv.device.values import allows
from convdv.ops.shared.factors import LEAST_FRACTION_OCTAVES, far_factor, keys_near
from convdv.ops.shared.floats import PAIR_TRIES, float_pairs
from convdv.ops.shared.operands import Operand
from convdv.ops.shared.pairs import MOST_PAIRS, Addend, codes_of, edge_pairs
from convdv.ops.shared.scales import Scales, prefixed
from convdv.ops.shared.targets import Levels, Scaling, first_rounding
from convdv.stimulus.draws import STOCK, Inputs, filled
from convdv.stimulus.free_keys import FreeKeys
from convdv.stimulus.operation import Keys
from convdv.stimulus.options import LEFT_SHIFTS
from convdv_golden import AddJob, DType, requantise

from .fitted import fitting_scales, input_factor

_SUM_BITS = 32
_SUM_END = 2.0 ** (_SUM_BITS - 1)
_AIM_SHARES = {"usual": 0.15, "fractions": 0.2, "lopsided": 0.2, "saturating": 0.33, "far": 0.12}
_POWERS_SHARE = 0.4  # the share of the jobs, in which every factor is a power of two, so that their edges can meet
_TIES_SHARE = 0.7  # the share of the usual and the lopsided jobs
_FAVOURED_TIES = 16  # codes of an operand
_NEAR_SATURATION = 1.5  # codes
_DENOMINATORS = [6, 10, 12, 14, 20, 22]

# Ranges of factors, in octaves.
_AROUND_FILLING = (-0.3, 1)  # above the factor that fills the results' range
_PAST_THE_SUM = (0.3, 2)  # above the one that fills the sum
_MINOR_BELOW_MAJOR = (0.6, 2)
_LOPSIDED_MINOR = (4, 26)  # below 1
_FRACTIONS = (LEAST_FRACTION_OCTAVES, 6)  # below 1


def float_edge_inputs(job: AddJob, rng: np.random.Generator) -> Inputs:
    """Return pairs of floats whose sums are on the type's ties and at its limit, among corner values."""
    count = min(STOCK // PAIR_TRIES, math.prod(job.result.shape))
    chosen = filled(np.arange(count), job.result.shape, rng)
    a, b = rng.permuted(np.array(float_pairs(job.dtype, (1, 1), count, rng)), axis=0)
    return {"a": a.take(chosen), "b": b.take(chosen)}


def integer_edge_data(job: AddJob, free: FreeKeys, rng: np.random.Generator) -> tuple[AddJob, Inputs]:
    """Return an add of integers with new scales, and its inputs."""
    job = free.changed(job, _aimed_scales(job.plain, free, rng))
    plain = job.plain
    factor = np.array(math.ldexp(plain.multiplier, -plain.shift))
    scaling = Scaling(_levels(plain), factor, acc_bits=_SUM_BITS, first_rounding=first_rounding(plain, {})[0])
    count = min(MOST_PAIRS, math.prod(plain.result.shape))
    a, b = edge_pairs(_addend(plain, "a", rng), _addend(plain, "b", rng), scaling, count, rng)
    chosen = filled(np.arange(count), plain.result.shape, rng)
    return job, {"a": a.astype(job.dtype.holder).take(chosen), "b": b.astype(job.dtype.holder).take(chosen)}


def _levels(job: AddJob) -> Levels:
    return Levels.of(job.dtype, job.requant, job.clamp, job.out_zero, job.relu)


def _largest_offsets(job: AddJob) -> dict[str, int]:
    """Return how far each operand can lie from its zero point."""
    zeros = (job.a_zero, job.b_zero)
    return {spec.name: Operand.of(spec, zero).largest for spec, zero in zip(job.operands, zeros, strict=True)}


def _filling_factor(job: AddJob, name: str) -> float:
    """Return the factor with which one operand alone about fills the results' range."""
    return _levels(job).span / _largest_offsets(job)[name] / 2


def _aimed_scales(job: AddJob, free: FreeKeys, rng: np.random.Generator) -> Keys:
    """Draw an aim, and return scales for it."""
    aim = str(rng.choice(list(_AIM_SHARES), p=list(_AIM_SHARES.values())))
    if aim == "saturating" and job.requant == "float":
        return _ratios(job, free, rng)
    if aim == "usual":
        samples = {name: codes_of(job.dtype, [], rng) for name in ("a", "b")}
        return fitting_scales(job, samples, free, rng, seeks_ties=rng.random() < _TIES_SHARE)
    major, minor = map(str, rng.permutation(["a", "b"]))
    draw_factors = _float_rule_factors if job.requant == "float" else _integer_rule_factors
    factors = draw_factors(job, aim, major, minor, rng)
    is_power = rng.random() < _POWERS_SHARE

    keys: Keys = {}
    left_shift = job.left_shift
    if job.requant != "float" and aim != "far":
        left_shift = _left_shift(job, max(factors.values()), free)
        keys["left_shift"] = left_shift
    for name, factor in factors.items():
        scales = Scales.of(job, free, f"{name}_")
        keys |= prefixed(f"{name}_", keys_near(scales, math.ldexp(factor, -left_shift), rng, is_power))
    if job.requant == "float":
        return keys

    largest = max(abs(input_factor(keys, name, left_shift)) * size for name, size in _largest_offsets(job).items())
    factor = _levels(job).span / min(max(1, largest), _SUM_END) / 2 * 2 ** rng.uniform(*_AROUND_FILLING)
    if aim == "lopsided" and rng.random() < _TIES_SHARE:  # the major operand's odd codes are then ties
        factor = min(factor, 0.5 / factors[major])
    factor = far_factor(factor, rng) if aim == "far" else min(factor, rng.choice([0.5, 1]))
    return keys | keys_near(Scales.of(job, free), factor, rng, is_power)


def _ratios(job: AddJob, free: FreeKeys, rng: np.random.Generator) -> Keys:
    """Return scales that are fractions with one even denominator, and that together about fill the results' range."""
    denominator = rng.choice(_DENOMINATORS)
    keys: Keys = {}
    for name in ("a", "b"):
        numerator = rng.integers(1, 2 + _filling_factor(job, name) * denominator)
        keys |= prefixed(f"{name}_", Scales.of(job, free, f"{name}_").near(numerator / denominator, rng))
    return keys


def _float_rule_factors(job: AddJob, aim: str, major: str, minor: str, rng: np.random.Generator) -> dict[str, float]:
    """Return each operand's factor, which under this rule leads straight to the result."""
    filling = _filling_factor(job, major)
    of_major = far_factor(filling, rng) if aim == "far" else filling * 2 ** rng.uniform(*_AROUND_FILLING)
    of_minor = of_major * 2 ** -rng.uniform(*_MINOR_BELOW_MAJOR)
    if aim == "lopsided":
        of_major = min(0.5, filling)
        of_minor = 2 ** -rng.uniform(*_LOPSIDED_MINOR)
    return {major: of_major, minor: of_minor}


def _integer_rule_factors(job: AddJob, aim: str, major: str, minor: str, rng: np.random.Generator) -> dict[str, float]:
    """Return each operand's factor, which under these rules leads to the 32-bit sum."""
    largest = _largest_offsets(job)
    if aim == "saturating":
        factors = {name: _SUM_END / size * 2 ** rng.uniform(*_PAST_THE_SUM) for name, size in largest.items()}
        factors[minor] = rng.choice([factors[minor], factors[minor] / 4, 1])
        return factors
    if aim == "fractions":
        return {name: 2 ** -rng.uniform(*_FRACTIONS) for name in largest}
    bits = rng.uniform(1, math.log2(_SUM_END / largest[major]))
    return {major: 2**bits, minor: rng.choice([0.5, 1])}


def _left_shift(job: AddJob, factor: float, free: FreeKeys) -> int:
    """Return the job's own, unless the multipliers are too small for this factor without a longer one."""
    if not free.may_change("left_shift"):
        return job.left_shift
    multipliers = Scales.of(job, free, "a_").values["multiplier"] or [1]
    largest = max(-multipliers[0], multipliers[-1])
    longer = [shift for shift in LEFT_SHIFTS[job.left_shift :] if allows(free.limit["left_shift"], "left_shift", shift)]
    return next((shift for shift in longer if largest << shift >= factor), max(longer, default=job.left_shift))


def _addend(job: AddJob, name: str, rng: np.random.Generator) -> Addend:
    """Return an operand's codes. It favours the type's ends, the zero point, and those at a saturation or a tie."""
    zero, scale, multiplier, shift = (getattr(job, f"{name}_{key}") for key in ("zero", "scale", "multiplier", "shift"))
    factor = scale * math.ldexp(multiplier, job.left_shift - shift)
    saturating = _SUM_END / abs(factor) if factor else 0  # as an offset
    codes = codes_of(job.dtype, [zero, zero - saturating, zero + saturating], rng)
    offsets = codes - zero
    values = offsets * factor
    favoured = [
        np.array([0, len(codes) - 1]),
        np.flatnonzero(np.abs(np.abs(offsets) - saturating) <= _NEAR_SATURATION),
        np.flatnonzero(offsets == 0),
    ]
    if job.requant and job.requant != "float":
        if factor % 1:
            distances_from_a_tie = np.abs(values % 1 - 0.5)
            favoured.append(np.lexsort((rng.random(len(codes)), distances_from_a_tie))[:_FAVOURED_TIES])
        scaled = requantise(offsets << job.left_shift, DType.INT32, job.requant, multiplier=multiplier, shift=shift)
        values = scaled.astype(np.float64)
    return Addend(codes, values, np.concatenate(favoured))

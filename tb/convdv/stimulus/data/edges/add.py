"""Integer adds whose scaled operands, sums and results are on their edges."""

import math
from typing import Any

import numpy as np

from convdv.stimulus.data.add_fit import fitting_scales
from convdv.stimulus.data.freedom import Freedom
from convdv.stimulus.data.scale_fit import Array
from convdv_golden import DType, Job, requantise

from .draws import filled
from .factors import far_factor, keys_near
from .operands import Operand
from .pairs import MOST_PAIRS, Side, codes_of, edge_pairs
from .targets import Levels, Scaling, first_rounding

_SUM_BITS = 32
_SUM_END = 2.0 ** (_SUM_BITS - 1)
_LEFT_SHIFTS = range(21)
_POWERS_SHARE = 0.4  # of the jobs, in which every factor is a power of two, so that their edges can meet
_AIMS = {"usual": 0.15, "fractions": 0.2, "lopsided": 0.2, "saturating": 0.33, "far": 0.12}


def add_data(job: Job, rng: np.random.Generator, freedom: Freedom) -> tuple[Job, dict[str, Array]]:
    """Return the job with new scales, and its inputs."""
    job = freedom.changed(job, _keys(job.plain, rng, freedom))
    plain, shape = job.plain, job.plain.result.shape
    scaling = Scaling(
        Levels.of(plain),
        np.array(math.ldexp(plain.multiplier, -plain.shift)),
        acc_bits=_SUM_BITS,
        first_rounding=first_rounding(plain, {})[0],
    )
    count = min(MOST_PAIRS, math.prod(shape))
    pairs = edge_pairs(_side(plain, "a", rng), _side(plain, "b", rng), scaling, count, rng)
    chosen = filled(np.arange(count), shape, rng)
    return job, {name: codes.astype(job.dtype.holder).take(chosen) for name, codes in zip("ab", pairs, strict=True)}


def _keys(job: Job, rng: np.random.Generator, freedom: Freedom) -> dict[str, Any]:
    """No one set of scales reaches every edge, so each job has an aim."""
    aim, levels = rng.choice(list(_AIMS), p=list(_AIMS.values())), Levels.of(job)
    operands = {spec.name: Operand.of(spec, getattr(job, f"{spec.name}_zero")) for spec in job.operands}
    if aim == "usual" or (aim == "saturating" and job.requant == "float"):
        samples = {name: codes_of(job.dtype, [], rng) for name in operands}
        return fitting_scales(job, samples, rng, freedom.limits, freedom.fixed, ties=rng.random() < 0.7)
    major, minor = map(str, rng.permutation(["a", "b"]))
    filling = levels.span / operands[major].largest / 2
    if job.requant == "float":
        factor = far_factor(filling, rng) if aim == "far" else filling * 2 ** rng.uniform(-0.3, 1)
        wanted = {major: factor, minor: factor * 2 ** -rng.uniform(0.6, 2)}
        if aim == "lopsided":
            wanted = {major: min(0.5, filling), minor: 2 ** -rng.uniform(4, 26)}
    elif aim == "saturating":
        wanted = {name: _SUM_END / operand.largest * 2 ** rng.uniform(0.3, 2) for name, operand in operands.items()}
        wanted[minor] = rng.choice([wanted[minor], wanted[minor] / 4, 1])
    elif aim == "fractions":  # each operand is rounded, and the result shows its last unit
        wanted = {name: 2 ** -rng.uniform(0.6, 3) for name in operands}
    else:  # one operand finds the tie, and the other steps beside it
        bits = rng.uniform(1, math.log2(_SUM_END / operands[major].largest))
        wanted = {major: 2**bits, minor: rng.choice([0.5, 1])}

    keys: dict[str, Any] = {}
    is_power = rng.random() < _POWERS_SHARE
    left_shift = job.left_shift
    if job.requant != "float" and aim != "far":
        keys["left_shift"] = left_shift = _left_shift(job, max(wanted.values()), freedom)
    for name, factor in wanted.items():
        keys |= keys_near(freedom.scales(job, f"{name}_"), math.ldexp(factor, -left_shift), rng, f"{name}_", is_power)
    if job.requant == "float":
        return keys
    largest = max(
        abs(math.ldexp(keys[f"{name}_multiplier"], left_shift - keys[f"{name}_shift"])) * operand.largest
        for name, operand in operands.items()
    )
    factor = levels.span / min(max(1, largest), _SUM_END) / 2 * 2 ** rng.uniform(-0.3, 1)
    if aim == "lopsided" and rng.random() < 0.7:  # the major operand's odd codes are then ties
        factor = min(factor, 0.5 / wanted[major])
    factor = far_factor(factor, rng) if aim == "far" else min(factor, rng.choice([0.5, 1]))
    return keys | keys_near(freedom.scales(job), factor, rng, is_power=is_power)


def _left_shift(job: Job, factor: float, freedom: Freedom) -> int:
    """Keep the job's own, unless the multipliers are too small for this factor without a longer one."""
    if "left_shift" in freedom.fixed or "left_shift" not in freedom.limits:
        return job.left_shift
    multipliers = freedom.scales(job, "a_").values["multiplier"] or [1]
    largest, allowed = max(-multipliers[0], multipliers[-1]), freedom.limits["left_shift"]
    longer = [shift for shift in _LEFT_SHIFTS[job.left_shift :] if allowed is None or shift in allowed]
    return next((shift for shift in longer if largest << shift >= factor), max(longer, default=job.left_shift))


def _side(job: Job, name: str, rng: np.random.Generator) -> Side:
    """The favoured codes are the type's ends, the zero point, and those around a saturation or nearest to a tie."""
    zero, scale, multiplier, shift = (getattr(job, f"{name}_{key}") for key in ("zero", "scale", "multiplier", "shift"))
    factor = scale * math.ldexp(multiplier, job.left_shift - shift)
    limit = _SUM_END / abs(factor) if factor else 0
    codes = codes_of(job.dtype, [zero, zero - limit, zero + limit], rng)
    values = (codes - zero) * factor
    favoured = [np.array([0, len(codes) - 1]), np.flatnonzero(np.abs(np.abs(codes - zero) - limit) <= 1.5)]
    favoured.append(np.flatnonzero(codes == zero))
    if job.requant and job.requant != "float":
        if factor % 1:
            distances = np.abs(values % 1 - 0.5)
            favoured.append(np.lexsort((rng.random(len(codes)), distances))[:16])
        raised = (codes - zero) << job.left_shift
        values = requantise(raised, DType.INT32, job.requant, multiplier=multiplier, shift=shift).astype(np.float64)
    return Side(codes, values, np.concatenate(favoured))

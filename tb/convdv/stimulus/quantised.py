"""The opt-in keys of random jobs. Nothing is drawn for a key that neither the limits nor the test name."""

from collections.abc import Sequence
from typing import Any

from convdv_golden import DType, Op, Operation, known_keys

from ..core.job_options import use_options_of
from ..core.limits import operation_of
from ..core.opt_in import PARAMETERS, allows, listed_integers
from .randomizer import ConstraintError, Keys, Randomizer

_USUAL_TYPES = ("int8", "uint8", "int4", "int16")
_ACC_BITS = (32, 32, 32, 16, 20, 24)
_USUAL_PARAMETERS: dict[str, Sequence[float]] = {
    "scale": (1, 0.5, 2**-8, -(2**-6), 0),
    "multiplier": (1, 1, 3, -1, 0, 2**30, 2**31 - 1, -(2**31)),
    "shift": (0, 1, 8, 30, 31, 32, 40, 62),
}
_LEFT_SHIFTS = (20, 20, 20, 15, 0, 0, 0, 1, 7, 19)
_EXTREME_RATIOS = (2.0**64, -(2.0**64), 2.0**24, 300.7, 2.0**-24, 2.0**-126, 2.0**-149)
_END_SCALES = (2.0**-40, 2.0**40)


def draw_rule(rand: Randomizer, op: str, dtype: DType) -> str | None:
    """The job's `requant`."""
    operation = operation_of(op)
    if dtype.is_float or "requant" not in operation.keys or not _is_named(rand, "requant"):
        return None
    key = operation.keys["requant"]
    rule: str | None = key.read(rand.key("requant", [*key.usual, None, None]))
    return rule


def conv_keys(rand: Randomizer, op: str, dtype: DType, rule: str | None) -> Keys:
    if dtype.is_float or "requant" not in operation_of(op).keys:
        return {}
    w_dtype = _type(rand, "w_dtype", dtype)
    keys: Keys = {"w_dtype": w_dtype} if _is_named(rand, "w_dtype") else {}
    keys |= _named(rand, x_zero=_zeros(rand, "x_zero", dtype), w_zero=_zeros(rand, "w_zero", w_dtype))
    keys |= _named(rand, acc_bits=[*_ACC_BITS, *((33, 48, 64) if rule else ())])
    return keys | (_requant_keys(rand, rule, dtype) if rule else {})


def pool_keys(rand: Randomizer, op: str, pool: str, dtype: DType) -> Keys:
    operation: Operation = operation_of(op)
    keys = _named(rand, ceil_mode=[False, True])
    if "mask" not in operation.keys or (pool != "max" and dtype.is_float):
        return keys
    if pool == "max":
        return keys | _named(rand, mask=[True, False])
    if _dequantises(rand):
        return keys | _dequantising_keys(rand, dtype)
    divides = _is_named(rand, "rounding") and "requant" not in rand.constraints
    divides = divides and ("rounding" in rand.constraints or rand.chance(0.5))
    if not divides and (rule := draw_rule(rand, op, dtype)):
        return keys | _named(rand, x_zero=_zeros(rand, "x_zero", dtype)) | _requant_keys(rand, rule, dtype)
    return keys | _named(rand, rounding=[*operation.keys["rounding"].usual, None])


def add_keys(rand: Randomizer, dtype: DType) -> Keys:
    """The scales are extreme ones, until they are fitted to the data."""
    if dtype.is_float or not _is_named(rand, "requant"):
        return {}
    key = Op.ADD.operation.keys["requant"]
    rule = key.read(rand.key("requant", [*key.usual, *["float"] * 4, *["double"] * 2]))
    keys: Keys = {"requant": rule}
    keys |= _named(rand, **{name: _zeros(rand, name, dtype) for name in ("a_zero", "b_zero", "out_zero")})
    if rule == "float":
        keys |= _named(rand, **dict.fromkeys(("a_scale", "b_scale"), (*_USUAL_PARAMETERS["scale"], *_EXTREME_RATIOS)))
    else:
        usual = {side + name: _USUAL_PARAMETERS[name] for side in ("a_", "b_", "") for name in ("multiplier", "shift")}
        keys |= _named(rand, left_shift=_LEFT_SHIFTS, **usual)
    return keys | ({"clamp": _clamp(rand, dtype)} if _is_named(rand, "clamp") else {})


def without_plain_scales(keys: Keys) -> Keys:
    """`alpha` and `beta` may not stand beside `requant`, even with their defaults."""
    plain = {"alpha": (1, None), "beta": (0, None)} if keys.get("requant") else {}
    return {name: value for name, value in keys.items() if value not in plain.get(name, ())}


def _requant_keys(rand: Randomizer, rule: str, dtype: DType) -> Keys:
    """The scale is any that the limits allow, until it is fitted to the data."""
    out_dtype = _type(rand, "out_dtype", dtype)
    keys: Keys = {"requant": rule, "out_dtype": out_dtype}
    keys |= _named(rand, out_zero=_zeros(rand, "out_zero", out_dtype), overflow=["saturate", "saturate", "wrap"])
    keys |= _named(rand, per_channel=[False] if rand.constraints.keys() & PARAMETERS else [False, True])
    if not keys.get("per_channel"):
        used = ("scale",) if rule == "float" else ("multiplier", "shift")
        keys |= _named(rand, **{name: _USUAL_PARAMETERS[name] for name in used})
    if keys.get("overflow") != "wrap" and _is_named(rand, "clamp") and not out_dtype.is_float:
        keys["clamp"] = _clamp(rand, out_dtype)
    return keys


def _dequantises(rand: Randomizer) -> bool:
    """Whether an average goes by `x_scale` and `out_scale`."""
    if not (_is_named(rand, "x_scale") and _is_named(rand, "out_scale")):
        return False
    wanted = rand.constraints
    if wanted.keys() & {"x_scale", "out_scale"} or not allows(rand.limits or {}, "x_scale", None):
        return True
    rules = wanted.get("requant", "float")
    is_free = "float" in (rules if isinstance(rules, list) else [rules])
    is_free = is_free and allows(rand.limits or {}, "requant", "float")
    return is_free and not wanted.keys() & {"rounding", "per_channel", "overflow", *PARAMETERS} and rand.chance(1 / 3)


def _dequantising_keys(rand: Randomizer, dtype: DType) -> Keys:
    """Equal scales, which models often have, bring many averages within a float32 rounding of a tie."""
    out_dtype = _type(rand, "out_dtype", dtype)
    if out_dtype.is_float:
        raise ConstraintError(f"out_dtype: with requant it must be an integer type, not {out_dtype}")
    x_scale = rand.key("x_scale", _END_SCALES if rand.chance(0.08) else [2 ** rand.rng.uniform(-10, 2)])
    if not isinstance(x_scale, int | float):
        raise ConstraintError("x_scale: this average needs a number")
    same = x_scale * 2.0 ** (dtype.number_format.bits - out_dtype.number_format.bits)
    near = [min(max(same * it, _END_SCALES[0]), _END_SCALES[1]) for it in (1, 2 ** rand.rng.uniform(-1.5, 1))]
    keys: Keys = {"requant": "float", "out_dtype": out_dtype, "x_scale": x_scale}
    keys["out_scale"] = rand.key("out_scale", _END_SCALES if rand.chance(0.04) else near)
    keys |= _named(rand, x_zero=_zeros(rand, "x_zero", dtype), out_zero=_zeros(rand, "out_zero", out_dtype))
    return keys | ({"clamp": _clamp(rand, out_dtype)} if _is_named(rand, "clamp") else {})


def _is_named(rand: Randomizer, name: str) -> bool:
    """A test's constraint may be on an option of the device's own that has the name."""
    additions = use_options_of(rand.device)
    return (name in rand.constraints and not (additions and name in additions.options)) or name in (rand.limits or {})


def _named(rand: Randomizer, **usual: Sequence[Any]) -> Keys:
    return {name: rand.key(name, values) for name, values in usual.items() if _is_named(rand, name)}


def _type(rand: Randomizer, name: str, dtype: DType) -> DType:
    if not _is_named(rand, name):
        return dtype
    usual = listed_integers(rand.limits, name) or [dtype, dtype, *map(DType, _USUAL_TYPES)]
    return DType(known_keys()[name].read(rand.key(name, usual)))


def _zeros(rand: Randomizer, name: str, dtype: DType) -> list[int]:
    if not _is_named(rand, name):
        return []
    low, high = int(dtype.number_format.low), int(dtype.number_format.high)
    middle = (low + high + 1) // 2
    near = [middle + int((high - low) * share) for share in rand.rng.uniform(-0.25, 0.25, 3)]
    return [0, 0, middle, middle, *near, rand.one_of([low, high])]


def _clamp(rand: Randomizer, dtype: DType) -> Sequence[int]:
    """A test gives one pair, or a list of pairs. The limits give pairs, or the values of either end."""
    limits, wanted = rand.limits or {}, rand.constraints.get("clamp")
    if wanted is not None:
        return tuple(rand.one_of(wanted) if isinstance(wanted[0], Sequence) else wanted)
    low, high = int(dtype.number_format.low), int(dtype.number_format.high)
    inner = [low + int((high - low) * share) for share in (rand.rng.uniform(0, 0.4), rand.rng.uniform(0.6, 1))]
    pairs = [(low, high), (low, high), (inner[0], high), (low, inner[1]), (inner[0], inner[1])]
    usual = [pair for pair in pairs if allows(limits, "clamp", pair)]
    if usual and isinstance(limits["clamp"], range | None):
        return rand.one_of(usual)
    listed: Any = limits["clamp"] if isinstance(limits["clamp"], range) else list(limits["clamp"] or ())
    first = rand.one_of(listed)
    return tuple(first) if isinstance(first, Sequence) else sorted((first, rand.one_of(listed)))

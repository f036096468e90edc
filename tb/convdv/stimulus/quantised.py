"""The opt-in keys of random jobs. Nothing is drawn for a key that neither the limits nor the test name."""

from collections.abc import Sequence
from typing import Any

from convdv_golden import DType, Operation, known_keys

from ..core.limits import operation_of
from ..core.opt_in import PARAMETERS, allows, listed_integers
from .randomizer import Keys, Randomizer

_USUAL_TYPES = ("int8", "uint8", "int4", "int16")
_ACC_BITS = (32, 32, 32, 16, 20, 24)
_USUAL_PARAMETERS: dict[str, Sequence[float]] = {
    "scale": (1, 0.5, 2**-8, -(2**-6), 0),
    "multiplier": (1, 1, 3, -1, 0, 2**30, 2**31 - 1, -(2**31)),
    "shift": (0, 1, 8, 30, 31, 32, 40, 62),
}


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
    divides = _is_named(rand, "rounding") and "requant" not in rand.constraints
    divides = divides and ("rounding" in rand.constraints or rand.chance(0.5))
    if not divides and (rule := draw_rule(rand, op, dtype)):
        return keys | _named(rand, x_zero=_zeros(rand, "x_zero", dtype)) | _requant_keys(rand, rule, dtype)
    return keys | _named(rand, rounding=[*operation.keys["rounding"].usual, None])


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


def _is_named(rand: Randomizer, name: str) -> bool:
    return name in rand.constraints or name in (rand.device.limits or {})


def _named(rand: Randomizer, **usual: Sequence[Any]) -> Keys:
    return {name: rand.key(name, values) for name, values in usual.items() if _is_named(rand, name)}


def _type(rand: Randomizer, name: str, dtype: DType) -> DType:
    if not _is_named(rand, name):
        return dtype
    usual = listed_integers(rand.device.limits, name) or [dtype, dtype, *map(DType, _USUAL_TYPES)]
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
    limits, wanted = rand.device.limits or {}, rand.constraints.get("clamp")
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

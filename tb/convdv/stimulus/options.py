"""Random values for the keys that are not sizes: layouts, types, the epilogue, quantisation and a device's own."""

from collections.abc import Sequence
from random import Random
from typing import Any

from convdv.device.limits import CHANNEL_KEYS
from convdv.device.values import Values, Where, allows, in_words, intersection
from convdv_golden import DType, JobError, Layout

from .operation import Keys
from .space import SPLIT_K, Space

INT32 = range(-(2**31), 2**31)
SHIFTS = range(63)
LEFT_SHIFTS = range(21)
USUAL_INTEGERS = [DType(name) for name in ("int8", "uint8", "int4", "int16")]
_FIRST = ("dtype", "w_dtype", "out_dtype", "layout", "per_channel", "overflow", "x_scale")  # others depend on these
_TYPE_OF_ZERO = {"x_zero": "dtype", "a_zero": "dtype", "b_zero": "dtype", "w_zero": "w_dtype", "out_zero": "out_dtype"}
_LONGEST_HALF_RANGE = 2**61  # Python cannot take the length of a longer range

_USUAL_SHARE = 0.7  # the share of the draws from a range
_ENDS_SHARE = 0.3  # the share of the others
_END_X_SCALE_SHARE = 0.08
_END_OUT_SCALE_SHARE = 0.04
_NARROWING_ALPHA_SHARE = 0.8  # the share of the jobs whose result is as narrow as their operands

# In each list, a value that is repeated is likelier.
_SCALES = [1, 0.5, 2**-8, -(2**-6), 0]
_EXTREME_RATIOS = [2.0**64, -(2.0**64), 2.0**24, 300.7, 2.0**-24, 2.0**-126, 2.0**-149]
_LEAST_SCALE, _GREATEST_SCALE = _END_SCALES = (2.0**-40, 2.0**40)
_X_SCALE_EXPONENTS = (-10, 2)  # the least and the most
_SCALE_RATIO_EXPONENTS = (-1.5, 1)
_MULTIPLIERS = [1, 1, 3, -1, 0, 2**30, 2**31 - 1, -(2**31)]
_SHIFTS = [0, 1, 8, 30, 31, 32, 40, 62]
_WHOLE_FACTORS: list[float] = [1, -1, 2, 3, -7]
_FLOAT_FACTORS = [1, -1, 0.5, 2, 1.5]
_RANDOM_FACTORS = 3
_WEIGHT_OF_NO_BETA = 12
_WEIGHT_OF_NO_ALPHA = 8
_WEIGHT_OF_SAME_TYPE = 2
_WEIGHT_OF_SAME_LAYOUT = 3
_ZERO_POINT_SPREAD = 0.25  # a share of the type's range, on either side of its middle
_RAISED_CLAMP = (0, 0.4)  # where in the type's range it lies
_LOWERED_CLAMP = (0.6, 1)

# Most jobs later get scales that suit their data, so these are the extreme ones.
_USUAL: dict[str, Sequence[Any]] = {
    "scale": _SCALES,
    **dict.fromkeys(("a_scale", "b_scale"), _SCALES + _EXTREME_RATIOS),
    **dict.fromkeys(("multiplier", "a_multiplier", "b_multiplier"), _MULTIPLIERS),
    **dict.fromkeys(("shift", "a_shift", "b_shift"), _SHIFTS),
    "left_shift": [20, 20, 20, 15, 0, 0, 0, 1, 7, 19],
    "acc_bits": [32, 32, 32, 32, 16, 20, 24, 33, 48, 64],
    "mode": ["cross", "cross", "conv"],
    "relu": [False, False, True],
    "overflow": ["saturate", "saturate", "wrap"],
}
_RANGES = {
    **dict.fromkeys(("multiplier", "a_multiplier", "b_multiplier"), INT32),
    **dict.fromkeys(("shift", "a_shift", "b_shift"), SHIFTS),
    "left_shift": LEFT_SHIFTS,
}


def draw_options(space: Space, rng: Random) -> Keys:
    """Return a value for each of a space's options. Raises JobError if the first ones leave none for a later one."""
    definitions = space.op.operation.keys
    options: Keys = {}
    for key in dict.fromkeys([*(key for key in _FIRST if key in space.options), *space.options]):
        values = space.options[key]
        if key not in definitions:  # it is one of the device's own
            options[key] = _choose(key, values, (), rng)
        elif not space.op.is_built_in:  # its name says nothing of its meaning
            options[key] = _choose(key, values, definitions[key].usual, rng)
        elif key == "clamp":
            if options.get("overflow") != "wrap":
                options[key] = _clamp(values, _type(options, "out_dtype"), rng)
        elif not (key in CHANNEL_KEYS and options.get("per_channel")):
            values = intersection(_legal(key, options, space), values, key)
            options[key] = _choose(key, values, _usual(key, options, space, rng), rng)
    return options


def _choose(key: str, values: Values, usual: Sequence[Any], rng: Random) -> Any:
    """Return any value of a list, mostly a usual one of a range, and always a usual one of another set."""
    if isinstance(values, list) and values:
        return rng.choice(values)
    offered = [value for value in usual if allows(values, key, value)]
    if isinstance(values, range) and values:
        if offered and rng.random() < _USUAL_SHARE:
            return rng.choice(offered)
        return rng.choice([values[0], values[-1]] if rng.random() < _ENDS_SHARE else values)
    if not offered:
        raise JobError(f"{key}: no value suits the other keys")
    return rng.choice(offered)


def _type(options: Keys, key: str) -> DType:
    """Return a type of a quantised job, in which one that is left out follows `dtype`."""
    dtype: DType = options.get(key) or options["dtype"]
    return dtype


def _result_type(options: Keys, space: Space) -> DType:
    dtype: DType = options.get("out_dtype") or space.defaults.get("out_dtype") or options["dtype"]
    return dtype


def _values_of(dtype: DType) -> range:
    form = dtype.int_format
    return range(max(form.low, -_LONGEST_HALF_RANGE), min(form.high, _LONGEST_HALF_RANGE) + 1)


def _legal(key: str, options: Keys, space: Space) -> Values:
    """Return what the job format allows beside the options that have been chosen."""
    if key in _TYPE_OF_ZERO:
        return _values_of(_type(options, _TYPE_OF_ZERO[key]))
    if key in ("alpha", "beta") and not _result_type(options, space).epilogue_type.is_float:
        return INT32
    if key == "split_k_mode" and options.get("requant", space.only("requant")) and space.numbers[SPLIT_K][-1] > 1:
        return ["parallel"]
    return _RANGES.get(key)


def _usual(key: str, options: Keys, space: Space, rng: Random) -> Sequence[Any]:
    """Return the values that an option mostly has beside the options that are already chosen."""
    if key in ("w_dtype", "out_dtype"):
        return [options["dtype"]] * _WEIGHT_OF_SAME_TYPE + USUAL_INTEGERS
    if key in ("filter_layout", "out_layout"):
        return [options.get("layout", Layout.NCHW)] * _WEIGHT_OF_SAME_LAYOUT + list(Layout)
    if key in _TYPE_OF_ZERO:
        return _zero_points(_type(options, _TYPE_OF_ZERO[key]), rng)
    if key in ("alpha", "beta"):
        return _factors(key, options, space, rng)
    if key == "x_scale":
        return _END_SCALES if rng.random() < _END_X_SCALE_SHARE else [2 ** rng.uniform(*_X_SCALE_EXPONENTS)]
    if key == "out_scale":
        return _END_SCALES if rng.random() < _END_OUT_SCALE_SHARE else _output_scales(options, rng)
    return _USUAL.get(key) or space.op.operation.keys[key].usual


def _zero_points(dtype: DType, rng: Random) -> list[int]:
    """Return 0 and values near the middle of a type: a result has both signs only around one well inside it."""
    form = dtype.int_format
    middle = (form.low + form.high + 1) // 2
    shares = [rng.uniform(-_ZERO_POINT_SPREAD, _ZERO_POINT_SPREAD) for _ in range(2)]
    return [0, middle, middle, *(middle + int((form.high - form.low) * share) for share in shares)]


def _factors(key: str, options: Keys, space: Space, rng: Random) -> list[float]:
    """Return values for `alpha` or `beta`, in the type of the epilogue."""
    result = _result_type(options, space)
    factors = _WHOLE_FACTORS
    if result.epilogue_type.is_float:
        factors = [*_FLOAT_FACTORS, *(rng.gauss(0, 1) for _ in range(_RANDOM_FACTORS))]
    if key == "beta":
        return factors + [0] * _WEIGHT_OF_NO_BETA
    narrows = space.op.operation.multiplies and result.is_narrow and not result.is_float
    if narrows and rng.random() < _NARROWING_ALPHA_SHARE:  # or nearly every result would saturate
        bits = result.number_format.bits
        return [factor * 2.0 ** -rng.randrange(bits - 1, bits + 5) for factor in factors]
    return [1] * _WEIGHT_OF_NO_ALPHA + factors * 2 + [0]


def _output_scales(options: Keys, rng: Random) -> list[float]:
    """Return a scale that equals the input's, and one near it.

    Equal scales, which models often have, bring many averages within a float32 rounding of a tie.
    """
    lost_bits = options["dtype"].number_format.bits - _type(options, "out_dtype").number_format.bits
    same = (options["x_scale"] or 1) * 2.0**lost_bits
    near = same * 2 ** rng.uniform(*_SCALE_RATIO_EXPONENTS)
    return [min(max(scale, _LEAST_SCALE), _GREATEST_SCALE) for scale in (same, near)]


def _clamp(values: Values, dtype: DType, rng: Random) -> tuple[int, int]:
    """Return a clamp within a type. `values` lists pairs, or the values that either end may have."""
    low, high = dtype.int_format.low, dtype.int_format.high
    pairs: list[tuple[int, int]]
    if isinstance(values, list) and isinstance(values[0], tuple):
        pairs = [pair for pair in values if low <= pair[0] <= pair[1] <= high]
    else:
        raised = low + int((high - low) * rng.uniform(*_RAISED_CLAMP))
        lowered = low + int((high - low) * rng.uniform(*_LOWERED_CLAMP))
        usual = [(low, high), (low, high), (raised, high), (low, lowered), (raised, lowered)]
        pairs = [pair for pair in usual if allows(values, "clamp", pair)]
        ends = [] if values is None else intersection(_values_of(dtype), values)
        if ends and not isinstance(ends, Where):
            first, second = sorted(rng.choices(ends, k=2))
            widest = (min(ends[0], ends[-1]), max(ends[0], ends[-1]))
            pairs += [(first, second), widest]
    if not pairs:
        raise JobError(f"clamp: {in_words(values)} lies outside {dtype}")
    return rng.choice(pairs)

"""Random values for the keys that are not sizes: layouts, types, the epilogue, quantisation and a device's own."""

from collections.abc import Sequence
from random import Random
from typing import Any

from convdv.device.job_options import use_options_of
from convdv.device.limits import CHANNEL_KEYS
from convdv.device.values import Values, Where, allows, in_words, intersection
from convdv_golden import DType, JobError, Layout

from .shapes import SPLIT_K
from .space import Space

Options = dict[str, Any]

USUAL_INTEGERS = [DType(name) for name in ("int8", "uint8", "int4", "int16")]
_FIRST = ("dtype", "w_dtype", "out_dtype", "layout", "per_channel", "overflow", "x_scale")  # others depend on these
_INT32 = range(-(2**31), 2**31)
_USUAL_SHARE = 0.7  # of the draws from a range
_TYPE_OF_ZERO = {"x_zero": "dtype", "a_zero": "dtype", "b_zero": "dtype", "w_zero": "w_dtype", "out_zero": "out_dtype"}
_SCALES = [1, 0.5, 2**-8, -(2**-6), 0]
_EXTREME_RATIOS = [2.0**64, -(2.0**64), 2.0**24, 300.7, 2.0**-24, 2.0**-126, 2.0**-149]
_END_SCALES = [2.0**-40, 2.0**40]
_MULTIPLIERS = [1, 1, 3, -1, 0, 2**30, 2**31 - 1, -(2**31)]
_SHIFTS = [0, 1, 8, 30, 31, 32, 40, 62]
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
    **dict.fromkeys(("multiplier", "a_multiplier", "b_multiplier"), _INT32),
    **dict.fromkeys(("shift", "a_shift", "b_shift"), range(63)),
    "left_shift": range(21),
}


def draw_options(space: Space, rng: Random) -> Options:
    """Return a value for each of a space's options. Raises JobError if the first ones leave none for a later one."""
    additions = use_options_of(space.device)
    own = additions.options if additions else {}
    options: Options = {}
    for key in dict.fromkeys([*(key for key in _FIRST if key in space.options), *space.options]):
        values = space.options[key]
        if key in own or not space.op.is_built_in:
            usual = () if key in own else space.op.operation.keys[key].usual
            options[key] = _choose(key, values, usual, rng)
        elif key == "clamp":
            if options.get("overflow") != "wrap":
                options[key] = _clamp(values, _type(options, "out_dtype"), rng)
        elif not (key in CHANNEL_KEYS and options.get("per_channel")):
            values = intersection(_legal(key, options, space), values, key)
            options[key] = _choose(key, values, _usual(key, options, space, rng), rng)
    return options


def _choose(key: str, values: Values, usual: Sequence[Any], rng: Random) -> Any:
    if isinstance(values, list) and values:
        return rng.choice(values)
    offered = [value for value in usual if allows(values, key, value)]
    if isinstance(values, range) and values:
        if offered and rng.random() < _USUAL_SHARE:
            return rng.choice(offered)
        return rng.choice([values[0], values[-1]] if rng.random() < 0.3 else values)
    if not offered:
        raise JobError(f"{key}: no value suits the other keys")
    return rng.choice(offered)


def _type(options: Options, key: str) -> DType:
    """In a quantised job, a type that is left out follows `dtype`."""
    dtype: DType = options.get(key) or options["dtype"]
    return dtype


def _result_type(options: Options, space: Space) -> DType:
    dtype: DType = options.get("out_dtype") or space.defaults.get("out_dtype") or options["dtype"]
    return dtype


def _legal(key: str, options: Options, space: Space) -> Values:
    """Return what the job format allows beside the options that have been chosen."""
    if key in _TYPE_OF_ZERO:
        form = _type(options, _TYPE_OF_ZERO[key]).int_format
        return range(max(form.low, -(2**61)), min(form.high, 2**61) + 1)  # a longer range has no length
    if key in ("alpha", "beta") and not _result_type(options, space).epilogue_type.is_float:
        return _INT32
    if key == "split_k_mode" and options.get("requant", space.only("requant")) and space.numbers[SPLIT_K][-1] > 1:
        return ["parallel"]
    return _RANGES.get(key)


def _usual(key: str, options: Options, space: Space, rng: Random) -> Sequence[Any]:
    if key in ("w_dtype", "out_dtype"):
        return [options["dtype"]] * 2 + USUAL_INTEGERS
    if key in ("filter_layout", "out_layout"):
        return [options.get("layout", Layout.NCHW)] * 3 + list(Layout)
    if key in _TYPE_OF_ZERO:
        return _zero_points(_type(options, _TYPE_OF_ZERO[key]), rng)
    if key in ("alpha", "beta"):
        return _factors(key, options, space, rng)
    if key == "x_scale":
        return _END_SCALES if rng.random() < 0.08 else [2 ** rng.uniform(-10, 2)]
    if key == "out_scale":
        return _END_SCALES if rng.random() < 0.04 else _output_scales(options, rng)
    return _USUAL.get(key) or space.op.operation.keys[key].usual


def _zero_points(dtype: DType, rng: Random) -> list[int]:
    low, high = dtype.int_format.low, dtype.int_format.high
    middle = (low + high + 1) // 2
    near = [middle + int((high - low) * rng.uniform(-0.25, 0.25)) for _ in range(2)]
    return [0, middle, middle, *near]  # a result has both signs only around a zero point well inside its type


def _factors(key: str, options: Options, space: Space, rng: Random) -> list[float]:
    """Return values for `alpha` or `beta`, in the type of the epilogue."""
    result = _result_type(options, space)
    factors: list[float] = [1, -1, 2, 3, -7]
    if result.epilogue_type.is_float:
        factors = [1, -1, 0.5, 2, 1.5, *(rng.gauss(0, 1) for _ in range(3))]
    if key == "beta":
        return factors + [0] * 12
    narrows = space.op.operation.multiplies and result.is_operand and not result.is_float
    if narrows and rng.random() < 0.8:  # or nearly every result would saturate
        bits = result.number_format.bits
        return [factor * 2.0 ** -rng.randrange(bits - 1, bits + 5) for factor in factors]
    return [1] * 8 + factors * 2 + [0]


def _output_scales(options: Options, rng: Random) -> list[float]:
    """Equal scales, which models often have, bring many averages within a float32 rounding of a tie."""
    bits = options["dtype"].number_format.bits - _type(options, "out_dtype").number_format.bits
    same = (options["x_scale"] or 1) * 2.0**bits
    return [min(max(same * factor, _END_SCALES[0]), _END_SCALES[1]) for factor in (1, 2 ** rng.uniform(-1.5, 1))]


def _clamp(values: Values, dtype: DType, rng: Random) -> tuple[int, int]:
    """`values` lists pairs, or the values that either end may have."""
    low, high = dtype.int_format.low, dtype.int_format.high
    pairs: list[tuple[int, int]]
    if isinstance(values, list) and isinstance(values[0], tuple):
        pairs = [pair for pair in values if low <= pair[0] <= pair[1] <= high]
    else:
        raised, lowered = (low + int((high - low) * share) for share in (rng.uniform(0, 0.4), rng.uniform(0.6, 1)))
        usual = [(low, high), (low, high), (raised, high), (low, lowered), (raised, lowered)]
        pairs = [pair for pair in usual if allows(values, "clamp", pair)]
        ends = [] if values is None else intersection(range(max(low, -(2**61)), min(high, 2**61) + 1), values)
        if ends and not isinstance(ends, Where):
            first, second = sorted(rng.choices(ends, k=2))
            pairs += [(first, second), (min(ends[0], ends[-1]), max(ends[0], ends[-1]))]
    if not pairs:
        raise JobError(f"clamp: {in_words(values)} lies outside {dtype}")
    return rng.choice(pairs)

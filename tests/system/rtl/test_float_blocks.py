"""The float functions and the reciprocal, on their own, against NumPy and the golden model."""

import subprocess
from enum import IntEnum
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import pytest

from commands import CHECKOUT
from convdv.simulators.interface import BuildSpec
from convdv.simulators.verilator.build import build
from convdv_golden import DType, convert, decode, encode, mismatches

HERE = Path(__file__).resolve().parent
RTL = CHECKOUT / "rtl"
FLOAT_PKG = RTL / "arith/float_pkg.sv"

Block = IntEnum("Block", "WIDEN NARROW TRUNCATE MUL ADD GREATER INT_TO_FLOAT RECIPROCAL FUSED", start=0)
TYPE_CODES = {dtype: code for code, dtype in enumerate(DType)}  # dtype_e has the same order
SMALL_TYPES = [dtype for dtype in DType if dtype.size < 4]

SIGN = 1 << 31
FRACTION = (1 << 23) - 1
LARGEST = float(np.finfo(np.float32).max)
SMALLEST_NORMAL = 2.0**-126
SMALLEST = 2.0**-149
OVERFLOW_TIE = LARGEST + 2.0**103


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


@cache
def simulator(float_pkg):
    sources = (RTL / "common/conv_pkg.sv", float_pkg, RTL / "arith/reciprocal.sv", HERE / "float_blocks.sv")
    return build(BuildSpec("float_blocks", sources, main=HERE / "float_blocks.cpp"))


def bits(values):
    values = np.asarray(values)
    return values.astype(np.float32).view(np.uint32) if values.dtype.kind == "f" else values.astype(np.uint32)


def floats(words):
    return bits(words).view(np.float32)


def run(block, a, b=0, float_pkg=FLOAT_PKG, code=0):
    """Return the words that a block gives for arrays of floats or integers."""
    with TemporaryFile() as operands, TemporaryFile() as results:
        np.stack(np.broadcast_arrays(bits(a), bits(b)), axis=1).tofile(operands)
        operands.seek(0)
        subprocess.run(
            [simulator(float_pkg), str(block.value), str(code)], stdin=operands, stdout=results, check=True, timeout=60
        )
        results.seek(0)
        return np.fromfile(results, np.uint32)


def check(expected, actual, *operands):
    wrong = np.flatnonzero(mismatches(expected, actual))
    examples = [
        f"{' '.join(f'{bits(x[i]):08x}' for x in operands)} gives {actual[i]}, not {expected[i]}" for i in wrong[:5]
    ]
    assert wrong.size == 0, f"{wrong.size} of {expected.size} results differ: {examples}"


def assert_holds(at_least, **cases):
    scarce = {name: int(where.sum()) for name, where in cases.items() if where.sum() < at_least}
    assert not scarce, "the operands miss cases that they aim at"


# Operands


def every_value(dtype):
    return decode(np.arange(256**dtype.size), dtype).astype(np.float32)


def every_pair(a, b):
    return np.stack([np.repeat(a, b.size), np.tile(b, a.size)])


def both_signs(values):
    return floats(np.concatenate([bits(values), bits(values) ^ SIGN]))


def with_neighbours(values):
    return floats(bits(values)[:, None] + np.array([-1, 0, 1])).ravel()


def edges():
    """Return both ends of the ranges where behaviour changes: zeros, subnormals, the largest, infinities and NaNs."""
    exponents = np.array([0, 1, 2, 23, 24, 25, 63, 64, 103, 126, 127, 128, 190, 191, 229, 230, 231, 253, 254, 255])
    fractions = np.array([0, 1, 2, 3, 0x3FFFFF, 0x400000, 0x400001, FRACTION - 1, FRACTION])
    return both_signs((exponents[:, None] << 23 | fractions).ravel())


def random_floats(rng, exponents):
    """Return floats with runs of zeros and ones in their fractions, which make ties and long carries common."""
    count = exponents.size
    noise = rng.integers(0, FRACTION + 1, count)
    low, lower = np.sort((1 << rng.integers(0, 24, (2, count))) - 1, axis=0)[::-1]
    shapes = [noise, noise & ~low, noise | low, noise & low, low ^ lower, FRACTION ^ low ^ lower, ~low & FRACTION | 1]
    fractions = np.choose(rng.integers(0, len(shapes), count), shapes)
    return floats(rng.integers(0, 2, count) << 31 | np.clip(exponents, 0, 254) << 23 | fractions)


def random_pairs(rng, first_exponents, second_exponents):
    return np.stack([random_floats(rng, first_exponents), random_floats(rng, second_exponents)])


def mixed(rng, *sets):
    """Return the sets, each pair in either order, and every pair of edges."""
    return np.hstack([rng.permuted(np.hstack(sets), axis=0), every_pair(edges(), edges())])


@cache
def addends():
    rng = np.random.default_rng(1)
    count = 200_000
    exponents = rng.integers(0, 255, count)
    any_gap = random_pairs(rng, *np.tile(every_pair(np.arange(255), np.arange(255)), 4))
    overlapping = [random_pairs(rng, exponents, exponents - rng.integers(0, 28, count)) for _ in range(2)]
    a = random_floats(rng, exponents)
    # Odd multiples of half a last place, or one float32 away from that.
    halves = (rng.integers(0, 1 << rng.integers(0, 24, count)) | 1) * np.spacing(a).astype(np.float64) / 2
    ties = [a, floats(bits(halves * rng.choice([-1, 1], count)) + rng.choice([-1, 0, 0, 1], count))]
    distances = rng.integers(0, 1 << rng.integers(0, 24, count)) * rng.choice([-1, 1], count)
    cancelling = [a, floats(bits(-a) + distances)]
    subnormal = random_pairs(rng, *rng.integers(0, 3, (2, count // 2)))
    huge = random_pairs(rng, np.full(count // 2, 254), 255 - rng.integers(0, 28, count // 2))
    # Sums next to a power of two, where rounding carries into the exponent.
    small = a[: count // 4]
    powers = np.ldexp(np.copysign(1.0, small), np.frexp(small)[1] + rng.integers(0, 24, small.size))
    carrying = [small, floats(powers - small)]
    return mixed(rng, any_gap, *overlapping, ties, cancelling, subnormal, huge, carrying)


@cache
def factors():
    rng = np.random.default_rng(2)
    count = 100_000
    sets = [random_pairs(rng, *rng.integers(0, 255, (2, 2 * count)))]
    # Exponents of the product: through the subnormals to zero, and around overflow.
    for product in (rng.integers(-26, 3, 2 * count), rng.integers(252, 256, count)):
        first = rng.integers(np.maximum(product - 127, 0), np.minimum(product + 127, 254) + 1)
        sets.append(random_pairs(rng, first, product + 127 - first))
    # Quotients, whose product falls within a last place or two of where rounding changes the kind of result.
    for edge, lowest in [(SMALLEST / 2, 1), (SMALLEST_NORMAL - SMALLEST / 2, 1), (OVERFLOW_TIE, 128)]:
        a = random_floats(rng, rng.integers(lowest, lowest + 100, count // 10))
        sets.append([np.repeat(a, 3), with_neighbours(edge / a.astype(np.float64))])
    overflow_tie = every_pair(both_signs([31.0]), both_signs([OVERFLOW_TIE / 31]))  # 31 divides 2^25 - 1
    return mixed(rng, *sets, overflow_tie)


def midpoints(dtype):
    """Return the values halfway between neighbours, and between each end and the value that would come next."""
    values = every_value(dtype).astype(np.float64)
    values = np.unique(values[np.isfinite(values)])
    values = np.concatenate([[2 * values[0] - values[1]], values, [2 * values[-1] - values[-2]]])
    return (values[:-1] + values[1:]) / 2


def narrowing_inputs(dtype):
    widened = [every_value(source) for source in SMALL_TYPES]
    rng = np.random.default_rng(3)
    scattered = random_floats(rng, rng.integers(0, 255, 100_000))
    # Truncation steps at the target's own values, so those get neighbours too.
    steps = [with_neighbours(midpoints(dtype)), with_neighbours(every_value(dtype))]
    return np.concatenate([*widened, *steps, edges(), scattered])


def integers():
    rng = np.random.default_rng(4)
    count = 50_000
    powers = (1 << np.arange(32))[:, None] + np.arange(-300, 301)
    ties = (rng.integers(1 << 24, 1 << 25, count) | 1) << rng.integers(0, 7, count)
    any_size = rng.integers(0, 1 << rng.integers(1, 32, 2 * count))
    values = np.concatenate([powers.ravel(), ties - 1, ties, ties + 1, any_size])
    return np.concatenate([values, -values]).astype(np.int32)


# What operands hold. `exact` is the float64 result, which is exact wherever it is near a float32 tie.


def is_subnormal(values):
    return (values != 0) & (np.abs(values) < SMALLEST_NORMAL)


def past_halfway(exact):
    """Return how far a magnitude lies beyond the middle of the float32 values around it, in their distance."""
    last_place = np.maximum(np.ldexp(1.0, np.frexp(exact)[1] - 24), SMALLEST)
    return np.abs(exact) / last_place % 1 - 0.5


def rounding_cases(exact):
    rounded = np.abs(exact.astype(np.float32))
    past = past_halfway(exact)
    up = rounded > np.abs(exact)
    down = rounded < np.abs(exact)
    return {
        "tie_up": (past == 0) & up,
        "tie_down": (past == 0) & down,
        "just_above_a_tie": (past > 0) & (past < 0.02),
        "just_below_a_tie": (past < 0) & (past > -0.02),
        "carry_into_exponent": up & np.isfinite(rounded) & (bits(rounded) & FRACTION == 0),
    }


def special_cases(a, b, exact):
    rounded = exact.astype(np.float32)
    return {
        "plus_zero": bits(rounded) == 0,
        "minus_zero": bits(rounded) == SIGN,
        "infinite_operand": np.isinf(exact),
        "nan_first": np.isnan(a) & ~np.isnan(b),
        "nan_second": np.isnan(b) & ~np.isnan(a),
        "new_nan": np.isnan(exact) & ~np.isnan(a) & ~np.isnan(b),
        "overflow_tie": np.abs(exact) == OVERFLOW_TIE,
        "just_short_of_overflow": (np.abs(exact) > LARGEST) & np.isfinite(rounded),
    }


def range_cases(a, b, exact):
    return {
        "subnormal_operand": (is_subnormal(a) | is_subnormal(b)) & (np.abs(exact) >= SMALLEST_NORMAL),
        "subnormal_result": is_subnormal(exact.astype(np.float32)),
        "overflow": np.isfinite(exact) & np.isinf(exact.astype(np.float32)),
    }


# Tests


@pytest.mark.parametrize("dtype", SMALL_TYPES)
def test_widen_every_value(dtype):
    raw = np.arange(256**dtype.size)
    # The bits above an element belong to its neighbours.
    for above in (0, ~raw << 8 * dtype.size):
        check(every_value(dtype), floats(run(Block.WIDEN, raw | above, TYPE_CODES[dtype])), raw | above)


@pytest.mark.parametrize("block", [Block.WIDEN, Block.NARROW, Block.TRUNCATE], ids=lambda block: block.name)
@pytest.mark.parametrize("dtype", [DType.INT32, DType.FLOAT32])
def test_32_bit_types_pass_unchanged(block, dtype):
    check(bits(edges()), run(block, edges(), TYPE_CODES[dtype]), edges())


@pytest.mark.parametrize("truncate", [False, True])
@pytest.mark.parametrize("dtype", SMALL_TYPES)
def test_narrow(dtype, truncate):
    x = narrowing_inputs(dtype)
    raw = run(Block.TRUNCATE if truncate else Block.NARROW, x, TYPE_CODES[dtype])
    assert raw.max() < 256**dtype.size
    check(convert(np.trunc(x) if truncate and dtype is DType.INT8 else x, dtype), decode(raw, dtype), x)


@pytest.mark.parametrize("dtype", SMALL_TYPES)
def test_narrowing_inputs_hold_every_tie(dtype):
    ties = midpoints(dtype)
    assert np.array_equal(ties, ties.astype(np.float32))
    # The outer two are where the type overflows or saturates.
    below, at, above = encode(convert(with_neighbours(ties[1:-1]), dtype), dtype).reshape(-1, 3).T
    assert (below != above).all()
    assert (at % 2 == 0).all()
    x = narrowing_inputs(dtype)
    assert np.isin(with_neighbours(ties), x).all()
    assert np.isin(bits([0.0, -0.0, np.inf, -np.inf, LARGEST, SMALLEST]), bits(x)).all()
    assert_holds(2, nan_in_low_bits_only=np.isnan(x) & (bits(x) & FRACTION == 1))


@pytest.mark.parametrize("types", [("e4m3", "e4m3"), ("e5m2", "e5m2"), ("e5m2", "e4m3")], ids="-".join)
def test_mul_every_fp8_pair(types):
    a, b = every_pair(*(every_value(DType(name)) for name in types))
    check(a * b, floats(run(Block.MUL, a, b)), a, b)


def test_mul():
    a, b = factors()
    check(a * b, floats(run(Block.MUL, a, b)), a, b)


def test_factors_hold_the_corners():
    a, b = factors()
    exact = a.astype(np.float64) * b
    cases = rounding_cases(exact)
    assert_holds(1000, **cases, **range_cases(a, b, exact), underflow=(exact != 0) & (a * b == 0))
    assert_holds(100, **{f"subnormal_{name}": where & is_subnormal(exact) for name, where in cases.items()})
    assert_holds(
        2,
        **special_cases(a, b, exact),
        underflow_tie=np.abs(exact) == SMALLEST / 2,
        rounds_up_to_normal=is_subnormal(exact) & ~is_subnormal(a * b) & (a * b != 0),
    )


def test_add():
    a, b = addends()
    check(a + b, floats(run(Block.ADD, a, b)), a, b)


def test_addends_hold_the_corners():
    a, b = addends()
    exact = a.astype(np.float64) + b
    pairs = np.sort(bits(a).astype(np.uint64) << 32 | bits(b))
    assert np.count_nonzero(np.diff(pairs)) >= 1_000_000
    assert np.isnan(exact).mean() < 0.02
    assert_holds(1000, **range_cases(a, b, exact), exact_cancellation=(a != 0) & (exact == 0))
    assert_holds(1, **special_cases(a, b, exact))
    gaps = (bits(a) >> 23 & 255).astype(int) - (bits(b) >> 23 & 255)
    subtracts = np.signbit(a) != np.signbit(b)
    for kind in (subtracts, ~subtracts):
        assert_holds(1000, **rounding_cases(exact[kind]))
        assert np.isin(np.arange(-250, 251), gaps[kind & np.isfinite(exact)]).all()
    lost_bits = np.frexp(np.maximum(np.abs(a), np.abs(b)))[1] - np.frexp(exact)[1]
    assert_holds(20, **{f"cancels_{n}_bits": (lost_bits == n) & (exact != 0) & np.isfinite(exact) for n in range(25)})


def test_greater():
    a, b = addends()
    # Negating one side turns the pairs that cancel into equal and nearly equal ones.
    a, b = np.tile(a, 2), np.concatenate([b, -b])
    assert_holds(2, equal=(a == b) & (a != 0), unlike_zeros=(a == b) & (bits(a) != bits(b)), nan=np.isnan(a))
    check(a > b, run(Block.GREATER, a, b), a, b)


def test_int_to_float():
    x = integers()
    assert np.isin([0, 1, -1, 2**24 + 1, 2**31 - 1, -(2**31)], x).all()
    assert_holds(100, **rounding_cases(x.astype(np.float64)))
    check(x.astype(np.float32), floats(run(Block.INT_TO_FLOAT, x)), x)


def test_reciprocal():
    sample = np.random.default_rng(5).integers(65_537, 255**3, 30_000)
    powers = (1 << np.arange(17, 24))[:, None] + np.arange(-8, 9)
    counts = np.concatenate([np.arange(1, 65_537), sample, powers.ravel(), np.arange(41, 256) ** 3])
    # The harness would take the last result again for a repeated count.
    counts = np.unique(counts)
    assert_holds(1000, needs_the_carry=counts > 1 << 23)
    check(np.float32(1) / counts.astype(np.float32), floats(run(Block.RECIPROCAL, counts)), counts)


def test_ties_away_from_zero_are_caught(tmp_path):
    source = FLOAT_PKG.read_text()
    to_even = "wide[26] && (wide[27] || sticky || wide[25:0] != 0)"
    assert source.count(to_even) == 1
    faulty = tmp_path / FLOAT_PKG.name
    faulty.write_text(source.replace(to_even, "wide[26]"))

    def assert_caught(expected, actual):
        with pytest.raises(AssertionError, match="results differ"):
            check(expected, actual)

    for block, operation, (a, b) in [(Block.ADD, np.add, addends()), (Block.MUL, np.multiply, factors())]:
        actual = floats(run(block, a, b, faulty))
        assert_caught(operation(a, b), actual)
        # Only the ties are wrong, so it is the fault that was caught.
        others = past_halfway(operation(a, b, dtype=np.float64)) != 0
        check(operation(a, b)[others], actual[others])
    assert_caught(integers().astype(np.float32), floats(run(Block.INT_TO_FLOAT, integers(), 0, faulty)))
    for dtype in SMALL_TYPES:
        x = narrowing_inputs(dtype)
        assert_caught(convert(x, dtype), decode(run(Block.NARROW, x, TYPE_CODES[dtype], faulty), dtype))


@pytest.mark.parametrize("code", [0, 1, -1, 3, 127, -128, 171, 255, -255])
def test_a_fused_multiply_add_rounds_once(code):
    rng = np.random.default_rng(abs(code))
    exponents = rng.choice([0, 1, 2, 20, 100, 127, 190], 200_000)
    factors = random_floats(rng, exponents)
    addends = random_floats(rng, exponents + rng.integers(-36, 44, exponents.size))
    addends[::7] = with_neighbours(-(factors[::7] * np.float32(code)))[rng.integers(3) :: 3]
    addends = np.where(np.isfinite(addends), addends, np.float32(0))
    # The product is exact in float64, and a sum that is rounded to odd there is rounded only once in effect.
    products = factors.astype(np.float64) * code
    wide = addends.astype(np.float64)
    sums = products + wide
    lost = (products - (sums - (sums - products))) + (wide - (sums - products))
    odd = np.where((lost != 0) & (sums.view(np.int64) % 2 == 0), np.nextafter(sums, lost * np.inf), sums)
    check(odd.astype(np.float32), floats(run(Block.FUSED, factors, addends, code=code)), factors, addends)

"""Proves the float functions against SMT-LIB's floats, and the integer rounding against rounding.smt2."""

from pathlib import Path
from typing import Any

from convdv import ArithmeticProof

_HERE = Path(__file__).parent
_PACKAGES = ("common/conv_pkg.sv", "arith/float_pkg.sv", "arith/requant_pkg.sv")
_REQUANTISER = (*_PACKAGES, "store/requantiser.sv", _HERE / "requantiser.sv")
# By their codes in the registers.
_TYPES = {"int8": 0, "int32": 1, "e4m3": 2, "e5m2": 3, "float16": 4, "bfloat16": 5, "float32": 6}
_RULES = {"floor": 0, "toward_zero": 1, "half_up": 2, "half_away": 3, "half_even": 4, "double": 5}
_BY_FLOAT = 6
_FLOAT_BITS = {"e4m3": 8, "e5m2": 8, "float16": 16, "bfloat16": 16}
_SUM = "(fp.add RNE (float a) (float b))"
_PRODUCT = "(fp.mul RNE (float a) (float b))"
_FINITE = "(and (is_finite (float a)) (is_finite (float b)))"
_GAP = "(bvsub (exponent_of a) (exponent_of b))"
_GAP_CASES = 28  # from a gap of this on, the smaller addend is only a sticky bit
_STAGES = 5  # the pipeline stages of the requantiser


def _proof(name: str, top: str, spec: str = "floats.smt2", quick: bool = True, **keys: Any) -> ArithmeticProof:
    """Return a proof about the module `top` of arithmetic.sv."""
    return ArithmeticProof(name, top, (*_PACKAGES, _HERE / "arithmetic.sv"), spec=_HERE / spec, quick=quick, **keys)


def _equal(name: str, top: str, got: str, expected: str, **keys: Any) -> ArithmeticProof:
    """Return a proof that two terms are equal."""
    return _proof(name, top, claim=f"(= {got} {expected})", expected=expected, **keys)


def _add() -> list[ArithmeticProof]:
    """Return two proofs that together cover every pair of addends. As one, the solver does not end."""
    return [
        _equal(
            "float_add",
            "add_proof",
            "(float y)",
            _SUM,
            given="(bvuge (size_of a) (size_of b))",
            cases=[f"(= {_GAP} (_ bv{gap} 8))" for gap in range(_GAP_CASES)],
            covers={"overflows": f"(and {_FINITE} (fp.isInfinite (float y)))"},
            quick=False,
        ),
        _equal("float_add_commutes", "add_proof", "y", "swapped", covers={"differ": "(distinct a b y)"}, quick=False),
    ]


def _multiply() -> list[ArithmeticProof]:
    """Return the proofs of the float multiplier."""
    underflows = {"underflows": "(and (fp.isNormal (float a)) (fp.isNormal (float b)) (fp.isSubnormal (float y)))"}
    special = f"(or (not {_FINITE}) (fp.isZero (float a)) (fp.isZero (float b)))"
    short = "(= ((_ extract 19 0) a) ((_ extract 19 0) b) #x00000)"  # three bits of fraction, as in FP8
    return [
        _equal(
            "float_mul_rounding",
            "mul_proof",
            "(float y)",
            "(rounded_product a b)",
            given=_FINITE,
            opaque_products=True,
            covers=underflows,
            quick=False,
        ),
        _equal(
            "float_mul_specials",
            "mul_proof",
            "(float y)",
            _PRODUCT,
            given=special,
            covers={"invalid": "(and (fp.isZero (float a)) (fp.isInfinite (float b)))"},
        ),
        _equal("float_mul_short", "mul_proof", "(float y)", _PRODUCT, given=short, covers=underflows, quick=False),
    ]


def _format(name: str) -> ArithmeticProof:
    """Return the proof of `widen` and `narrow` for one type."""
    if name in _FLOAT_BITS:
        expected = f"(in_{name} x)"
        bits = _FLOAT_BITS[name]
        claims = f"(= (float wide) (of_{name} x)) (= (of_{name} narrow) {expected}) (bvult narrow (_ bv{1 << bits} 32))"
        covers = {"rounds_up": f"(fp.gt (of_{name} narrow) (float x))"}
    elif name == "int8":
        expected = "((_ zero_extend 24) (to_int8 (float x) truncate))"
        claims = f"(= (float wide) ((_ to_fp 8 24) RNE (low8 x))) (= narrow {expected})"
        covers = {"saturates": "(and (fp.isInfinite (float x)) (= narrow #x00000080))"}
    else:
        expected = "x"
        claims = "(= wide x) (= narrow x)"
        covers = {"keeps_a_nan": "(fp.isNaN (float narrow))"}
    return _proof(
        f"convert_{name}",
        "format_proof",
        parameters={"Type": _TYPES[name]},
        claim=f"(and {claims})",
        expected=expected,
        covers=covers,
    )


def _comparison_and_conversions() -> list[ArithmeticProof]:
    """Return the proofs of the float comparison, and of the conversions between types."""
    code = "(ite (= is_unsigned #b1) (to_uint8 (float x) truncate) (to_int8 (float x) truncate))"
    return [
        _proof(
            "float_compare",
            "compare_proof",
            claim="(and (= (= greater #b1) (fp.gt (float a) (float b))) (= (= nan #b1) (fp.isNaN (float a))))",
            covers={"negatives": "(and (= greater #b1) (fp.isNegative (float a)))"},
        ),
        _proof(
            "int_to_float",
            "from_integer_proof",
            claim="(and (= (float y) ((_ to_fp 8 24) RNE x)) (= (float of_code) ((_ to_fp 8 24) RNE code)))",
            expected="((_ to_fp 8 24) RNE x)",
            covers={"carries": "(= y #x4f000000)"},
        ),
        _proof(
            "float_to_int",
            "to_integer_proof",
            claim=f"(and (= whole (to_whole (float x) truncate)) (= code {code}))",
            expected="(to_whole (float x) truncate)",
            covers={"tie": "(and (= (float x) ((_ to_fp 8 24) RNE 1.5)) (= code #x02))"},
        ),
        _equal(
            "quotient_to_float",
            "quotient_proof",
            "(float y)",
            "(scaled sign ((_ zero_extend 21) bits) (bvsub ((_ sign_extend 1) exponent) (_ bv153 11)))",
            # Beyond what two float32 exponents can give, the 10 bits of the exponent wrap.
            given="(bvsge exponent (bvneg (_ bv464 10)))",
            covers={"underflows": "(fp.isSubnormal (float y))"},
            quick=False,
        ),
    ]


def _in_range(rule: str, value: str) -> str:
    """Return what a rule needs of its value. Beyond a product of two int32, `double` would overflow 64 bits."""
    return f"(is_product {value})" if rule == "double" else "true"


def _rescale(rule: str) -> ArithmeticProof:
    """Return the proof of the function that the adder of codes uses, with all 32 bits of its result."""
    return _equal(
        f"rescale_{rule}",
        "rescale_proof",
        "y",
        f"(to_int32 ({rule} (wide value) (places shift)))",
        spec="rounding.smt2",
        parameters={"Rule": _RULES[rule]},
        given=_in_range(rule, "(wide value)"),
        covers={"negative_tie": "(and (is_tie (wide value) (places shift)) (= y #xfffffffe))"},
        quick=rule == "half_even",
    )


def _requantiser(rule: str) -> ArithmeticProof:
    """Return the proof that a sum goes rightly through the five stages, whatever goes before and after it."""
    biased = "(ite (= has_bias@0 #b1) (bvadd sum@0 bias@0) sum@0)"
    multiplier = "(ite (= per_channel@0 #b1) channel_multiplier@0 multiplier@0)"
    shift = "(places (ite (= per_channel@0 #b1) ((_ extract 5 0) channel_shift@0) shift@0))"
    product = f"(wide (product64 ((_ sign_extend 32) {biased}) ((_ sign_extend 32) {multiplier})))"
    is_float = rule == "float"
    value = "((_ sign_extend 55) by_float@0)" if is_float else f"({rule} {product} {shift})"
    rectified = f"(let ((v {value})) (ite (and (= relu@4 #b1) (is_negative v)) (_ bv0 66) v))"
    expected = f"((_ extract 7 0) (clamp (bvadd {rectified} (limit zero@4)) (limit low@4) (limit high@4)))"
    loads = " ".join(f"(= ((_ extract {stage} {stage}) load@{stage}) #b1)" for stage in range(_STAGES))
    return ArithmeticProof(
        f"requantiser_{rule}",
        "requantiser_proof",
        _REQUANTISER,
        parameters={"Rule": _BY_FLOAT if is_float else _RULES[rule]},
        spec=_HERE / "rounding.smt2",
        cycles=_STAGES,
        opaque_products=True,
        given=f"(and {loads} {_in_range(rule, product)})",
        claim=f"(= code@5 {expected})",
        expected=expected,
        covers={"unclamped": "(and (= code@5 #x05) (= zero@4 (_ bv0 9)) (bvslt low@4 zero@4) (= high@4 (_ bv127 9)))"},
    )


def _requantiser_stalls() -> ArithmeticProof:
    """Return the proof that a stage which is not loaded keeps its values."""
    holds = (f"(or (= ((_ extract {n} {n}) load@0) #b1) (= stage{n}@1 stage{n}@0))" for n in range(_STAGES))
    return ArithmeticProof(
        "requantiser_stalls",
        "requantiser_proof",
        _REQUANTISER,
        parameters={"Rule": _RULES["double"]},
        cycles=1,
        claim=f"(and {' '.join(holds)})",
        covers={"one_stage_moves": "(and (= load@0 #b00001) (distinct stage0@1 stage0@0))"},
    )


ARITHMETIC = (
    *_add(),
    *_multiply(),
    *_comparison_and_conversions(),
    *map(_format, _TYPES),
    *map(_rescale, _RULES),
    *map(_requantiser, [*_RULES, "float"]),
    _requantiser_stalls(),
)

"""Builds Yosys's combinational cells from gates. A word is a list of literals, from its lowest bit."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce

from .aig import FALSE, TRUE, Aig, inverse

Word = Sequence[int]

BITWISE: Mapping[str, Callable[[Aig, int, int], int]] = {
    "$pos": lambda _, a, b: a,
    "$not": lambda _, a, b: inverse(a),
    "$and": Aig.both,
    "$or": Aig.either,
    "$xor": Aig.differ,
    "$xnor": lambda aig, a, b: inverse(aig.differ(a, b)),
}
_LOGIC: Mapping[str, Callable[[Aig, Word, Word], int]] = {
    "$reduce_and": lambda aig, a, b: inverse(aig.any(map(inverse, a))),
    "$reduce_or": lambda aig, a, b: aig.any(a),
    "$reduce_bool": lambda aig, a, b: aig.any(a),
    "$reduce_xor": lambda aig, a, b: reduce(aig.differ, a, FALSE),
    "$reduce_xnor": lambda aig, a, b: reduce(aig.differ, a, TRUE),
    "$logic_not": lambda aig, a, b: inverse(aig.any(a)),
    "$logic_and": lambda aig, a, b: aig.both(aig.any(a), aig.any(b)),
    "$logic_or": lambda aig, a, b: aig.any([*a, *b]),
}
# These get both operands one bit wider than either, so that the sign of a difference is right.
_COMPARISONS: Mapping[str, Callable[[Aig, Word, Word], int]] = {
    "$eq": lambda aig, a, b: inverse(aig.any(map(aig.differ, a, b))),
    "$ne": lambda aig, a, b: aig.any(map(aig.differ, a, b)),
    "$lt": lambda aig, a, b: _difference(aig, a, b)[-1],
    "$gt": lambda aig, a, b: _difference(aig, b, a)[-1],
    "$le": lambda aig, a, b: inverse(_difference(aig, b, a)[-1]),
    "$ge": lambda aig, a, b: inverse(_difference(aig, a, b)[-1]),
}
_ARITHMETIC: Mapping[str, Callable[[Aig, Word, Word], Word]] = {
    "$add": lambda aig, a, b: _sum(aig, a, b),
    "$sub": lambda aig, a, b: _difference(aig, a, b),
    "$neg": lambda aig, a, b: _difference(aig, [FALSE] * len(a), a),
    "$mul": lambda aig, a, b: _product(aig, a, b),
}
_SHIFTS = ("$shl", "$sshl", "$shr", "$sshr")
WORDWISE = {*_LOGIC, *_COMPARISONS, *_ARITHMETIC, *_SHIFTS}


def word_of(aig: Aig, kind: str, a: Word, b: Word, is_signed: bool, width: int) -> Word:
    """Return the output, of `width` bits, of a cell whose type is in `WORDWISE`."""
    if kind in _LOGIC:
        return _resized([_LOGIC[kind](aig, a, b)], width, False)
    if kind in _COMPARISONS:
        wider = max(len(a), len(b)) + 1
        outcome = _COMPARISONS[kind](aig, _resized(a, wider, is_signed), _resized(b, wider, is_signed))
        return _resized([outcome], width, False)
    if kind in _ARITHMETIC:
        return _ARITHMETIC[kind](aig, _resized(a, width, is_signed), _resized(b, width, is_signed))
    return _shifted(aig, kind, a, b, is_signed, width)


def _shifted(aig: Aig, kind: str, a: Word, distance: Word, is_signed: bool, width: int) -> Word:
    word = _resized(a, max(width, len(a)), is_signed)
    fill = word[-1] if is_signed and kind == "$sshr" else FALSE
    for power, bit in enumerate(distance):
        gap = [fill] * min(1 << power, len(word))
        moved = gap + word if kind.endswith("l") else word[len(gap) :] + gap
        word = [aig.choose(bit, moved[index], old) for index, old in enumerate(word)]
    return word[:width]


def _resized(word: Word, width: int, is_signed: bool) -> list[int]:
    fill = word[-1] if is_signed and word else FALSE
    return [word[index] if index < len(word) else fill for index in range(width)]


def _sum(aig: Aig, a: Word, b: Word, carry: int = FALSE) -> list[int]:
    bits = []
    for left, right in zip(a, b, strict=True):
        half = aig.differ(left, right)
        bits.append(aig.differ(half, carry))
        carry = aig.either(aig.both(left, right), aig.both(half, carry))
    return bits


def _difference(aig: Aig, a: Word, b: Word) -> list[int]:
    return _sum(aig, a, [inverse(bit) for bit in b], TRUE)


def _product(aig: Aig, a: Word, b: Word) -> list[int]:
    total = [FALSE] * len(a)
    for shift, bit in enumerate(b):
        if bit != FALSE:
            partial_product = [aig.both(bit, factor) for factor in a[: len(a) - shift]]
            total[shift:] = _sum(aig, total[shift:], partial_product)
    return total

"""Proposes the edits of an expression that undo the usual slips."""

import difflib
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from convdv.design.source_map import SourceMap, ValueType
from convdv.design.syntax import Node

from .edit import Change, Edit, EditKind, direct_edit, replacing, text_with
from .shapes import NAMES, is_assignment, is_written, name_of, unwrapped

Signals = Mapping[str, ValueType]  # a module's, by name

_OTHER_OPERATORS = {
    "<": ("<=", ">", ">="),
    "<=": ("<", ">=", "=="),
    ">": (">=", "<", "<="),
    ">=": (">", "<=", "=="),
    "==": ("!=", ">=", "<="),
    "!=": ("==", "<"),
    "+": ("-", "*", "|"),
    "-": ("+",),
    "*": ("+",),
    "/": ("*", "%"),
    "%": ("/",),
    "&&": ("||",),
    "||": ("&&",),
    "&": ("|", "^"),
    "|": ("&", "^", "+"),
    "^": ("|", "&", "+"),
    ">>": (">>>", "<<"),
    ">>>": (">>", "<<<"),
    "<<": (">>", ">>>"),
    "<<<": (">>>",),
    "+=": ("-=", "="),
    "-=": ("+=",),
    "|=": ("&=", "="),
    "&=": ("|=",),
    "++": ("--",),
    "--": ("++",),
    "+:": ("-:",),
    "-:": ("+:",),
}
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_ARITHMETIC = ("+", "-", "*", ">>>", "<", "<=", ">", ">=")
_LOGIC = ("&&", "||", "&", "|", "^")
_DROPPABLE = (*_LOGIC, "+", "-", "*", ">>", ">>>", "<<")
_ORDERED = ("-", "/")
_OTHER_CAST = {"$signed": "$unsigned", "$unsigned": "$signed"}
_LITERAL = re.compile(r"(?P<prefix>(?P<bits>\d*)\s*'s?(?P<base>[bodh])\s*)?(?P<digits>[\da-f_]+)", re.IGNORECASE)
_BASES = {"b": (2, "b"), "o": (8, "o"), "d": (10, "d"), "h": (16, "x")}
_MOST_OTHER_NAMES = 3
_MOST_OTHER_MEMBERS = 6
_MOST_SWAPS = 4  # in one concatenation


def expression_edits(root: Node, source_map: SourceMap, signals: Signals) -> Iterator[Edit]:
    """Yield the edits of an expression or an assignment, and of all that it is made of."""
    for node in root.walk():
        yield from _other_operators(node)
        yield from _other_constants(node)
        yield from _negations(node, root, source_map)
        yield from _casts(node, source_map)
        yield from _fewer_operands(node)
        yield from _offsets(node)
        yield from _other_orders(node)
        yield from _other_names(node, source_map, signals)


def constant_edits(root: Node) -> Iterator[Edit]:
    """Yield the edits of an expression that holds only constants."""
    for node in root.walk():
        yield from _other_operators(node)
        yield from _other_constants(node)
        yield from _fewer_operands(node)
    if not _is_literal(root):
        yield from (direct_edit("offset", root, f"{root.text} {sign} 1") for sign in "+-")


def _binary_operator(node: Node) -> str | None:
    is_binary = node.kind.endswith("Expression") and len(node.children) == 3 and len(node.parts) == 2
    return node.children[1].text if is_binary and not is_assignment(node) and node.kind != "CastExpression" else None


def _is_literal(node: Node) -> bool:
    return node.kind in ("IntegerLiteralExpression", "IntegerVectorExpression", "UnbasedUnsizedLiteralExpression")


def _other_operators(node: Node) -> Iterator[Edit]:
    if node.kind == "NonblockingAssignmentExpression" or len(node.tokens) != 1 or not node.parts:
        return
    (operator,) = node.tokens
    yield from (direct_edit("operator", operator, other) for other in _OTHER_OPERATORS.get(operator.text, ()))


def _other_constants(node: Node) -> Iterator[Edit]:
    if node.kind == "UnbasedUnsizedLiteralExpression":
        yield direct_edit("constant", node, "'1" if node.text == "'0" else "'0")
        if node.text == "'0":
            yield direct_edit("offset", node, "1")
    literal = _LITERAL.fullmatch(node.text) if _is_literal(node) else None
    if not literal:
        return
    radix, spec = _BASES[(literal["base"] or "d").lower()]
    value = int(literal["digits"].replace("_", ""), radix)
    limit = 1 << int(literal["bits"] or 32)
    for other in dict.fromkeys((value - 1, value + 1, 0, 2 * value, value // 2)):
        if 0 <= other < limit and other != value:
            kind: EditKind = "constant" if abs(other - value) == 1 else "offset"
            yield direct_edit(kind, node, f"{literal['prefix'] or ''}{other:{spec}}")
    if node.parent and node.parent.kind == "SimpleRangeSelect" and node.parent.parts[0] is node:
        yield from _moved_ranges(node.parent)


def _moved_ranges(select: Node) -> Iterator[Edit]:
    """Yield a range of two numbers, moved by one place."""
    if all(bound.text.isdecimal() for bound in select.parts):
        high, low = (int(bound.text) for bound in select.parts)
        for step in (1, -1):
            if min(high, low) + step >= 0:
                yield direct_edit("constant", select, f"{high + step}:{low + step}")


def _negations(node: Node, root: Node, source_map: SourceMap) -> Iterator[Edit]:
    if node.kind in ("UnaryLogicalNotExpression", "UnaryBitwiseNotExpression", "UnaryMinusExpression") and node.parts:
        yield direct_edit("negation", node, node.parts[-1].text)
        return
    value_type = source_map.type_of(node)
    is_flag = value_type is not None and value_type.width == 1 and not value_type.dimensions
    is_negated = node.parent is not None and node.parent.kind in (
        "UnaryLogicalNotExpression",
        "UnaryBitwiseNotExpression",
    )
    is_cast = node.parent is not None and node.parent.kind == "CastExpression"  # its brackets are the cast's
    if not is_flag or is_negated or is_cast or _is_member(node):
        return
    if node.kind in (*NAMES, "ScopedName", "ParenthesizedExpression") and not is_written(node):
        yield direct_edit("negation", node, f"!{node.text}")
    elif node is root and _binary_operator(node) in _LOGIC:
        yield direct_edit("negation", node, f"!({node.text})")


def _casts(node: Node, source_map: SourceMap) -> Iterator[Edit]:
    """Yield the other signedness for a cast, and for an operand of arithmetic or a whole right side."""
    if node.kind == "SystemName" and node.text in _OTHER_CAST:
        yield direct_edit("sign", node, _OTHER_CAST[node.text])
    parent = node.parent
    value_type = source_map.type_of(node)
    if (
        not (parent and value_type and value_type.width > 1 and not value_type.members)
        or is_written(node)
        or _is_member(node)
    ):
        return
    is_operand = _binary_operator(parent) in _ARITHMETIC or is_assignment(parent)
    if is_operand and node.kind in (*NAMES, "ScopedName", "ConcatenationExpression", "ParenthesizedExpression"):
        yield direct_edit("cast", node, f"{'$unsigned' if value_type.is_signed else '$signed'}({node.text})")


def _fewer_operands(node: Node) -> Iterator[Edit]:
    if _binary_operator(node) in _DROPPABLE:
        kept = node.parts if _binary_operator(node) in (*_LOGIC, "+", "*") else node.parts[:1]
        yield from (direct_edit("operand", node, part.text) for part in kept if not _is_literal(part))
    elif node.kind == "ConditionalExpression":
        yield from (direct_edit("operand", node, part.text) for part in node.parts[1:])


def _offsets(node: Node) -> Iterator[Edit]:
    """Yield one more and one less for an index, a shift, and the right side of a comparison."""
    is_offset = node.kind == "BitSelect" or _binary_operator(node) in (*_COMPARISONS, ">>", ">>>", "<<")
    if is_offset and node.parts and not _is_literal(operand := node.parts[-1]):
        yield from (direct_edit("offset", operand, f"{operand.text} {sign} 1") for sign in "+-")


def _other_orders(node: Node) -> Iterator[Edit]:
    pairs = []
    if _binary_operator(node) in _ORDERED:
        pairs = [(node.parts[0], node.parts[1])]
    elif node.kind == "ConditionalExpression" and len(node.parts) == 3:
        pairs = [(node.parts[1], node.parts[2])]
    elif node.kind in ("ConcatenationExpression", "ArgumentList"):
        pairs = list(zip(node.parts, node.parts[1:], strict=False))[:_MOST_SWAPS]
    for first, second in pairs:
        swapped: list[Change] = [replacing(first, second.text), replacing(second, first.text)]
        yield direct_edit("order", node, text_with(node, swapped))


def _other_names(node: Node, source_map: SourceMap, signals: Signals) -> Iterator[Edit]:
    """Yield another value of an enumeration, and the signals of the same type whose names are most alike."""
    if node.kind not in NAMES or _is_member(node):
        return
    name = name_of(node)
    value_type = source_map.type_of(unwrapped(node))
    if value_type and name in value_type.members:
        others = [member for member in value_type.members if member != name][:_MOST_OTHER_MEMBERS]
        yield from (direct_edit("constant", node.children[0], other) for other in others)
    elif name in signals and not is_written(node):
        alike = [other for other, other_type in signals.items() if other != name and other_type == signals[name]]
        yield from (direct_edit("name", node.children[0], other) for other in _most_alike(name, *alike))


@lru_cache(maxsize=1024)
def _most_alike(name: str, *others: str) -> list[str]:
    return difflib.get_close_matches(name, others, _MOST_OTHER_NAMES, cutoff=0)


def _is_member(node: Node) -> bool:
    """Return whether a node is a part of a dotted name, and so no value by itself."""
    return node.parent is not None and node.parent.kind == "ScopedName"

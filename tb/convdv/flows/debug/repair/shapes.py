"""Recognises names and assignments in slang's syntax."""

from convdv.design.syntax import Node

NAMES = ("IdentifierName", "IdentifierSelectName")
STEPS = ("Postincrement", "Postdecrement", "UnaryPreincrement", "UnaryPredecrement")
_WRAPPERS = ("SimplePropertyExpr", "SimpleSequenceExpr", "ConditionalPredicate", "ConditionalPattern")


def is_assignment(node: Node) -> bool:
    """Return whether a node is an assignment of any kind, without its semicolon."""
    return node.kind.endswith("AssignmentExpression") and len(node.parts) == 2


def assignment_in(statement: Node) -> Node | None:
    """Return the assignment that a statement consists of, or None."""
    if statement.kind == "ExpressionStatement" and statement.parts and is_assignment(statement.parts[-1]):
        return statement.parts[-1]
    return None


def name_of(node: Node) -> str:
    """Return the identifier with which one of `NAMES` starts."""
    return node.children[0].text


def is_written(name: Node) -> bool:
    """Return whether one of `NAMES` is what an assignment writes to, or a part of that."""
    node = name
    while node.parent and node.parent.kind in ("ConcatenationExpression", "ScopedName"):
        node = node.parent
    parent = node.parent
    return parent is not None and (parent.kind.startswith(STEPS) or (is_assignment(parent) and parent.parts[0] is node))


def unwrapped(node: Node) -> Node:
    """Return the expression inside the nodes that slang puts around an argument, a connection or a condition."""
    while node.kind in _WRAPPERS and len(node.children) == 1:
        node = node.children[0]
    return node

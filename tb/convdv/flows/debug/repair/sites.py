"""Finds the sites of a module: the statements and expressions that a switch can choose among versions of."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from convdv.design.source_map import SourceMap
from convdv.design.syntax import Node

from .checks import Checks
from .shapes import STEPS, assignment_in, is_assignment, unwrapped

_UNSWITCHABLE = ("AssignmentPatternExpression", "StreamingConcatenationExpression")
_DIRECTIVES = ("`if", "`else", "`elsif", "`endif", "`define", "`undef", "`include")


class Site(NamedTuple):
    """Holds a piece of code that runs while the design is simulated.

    Attributes:
        node: The code.
        form: Whether it is a statement, the condition of an `if`, or another value.
        target: What a value is assigned to, if that decides its width.
    """

    node: Node
    form: Literal["statement", "condition", "value"]
    target: Node | None = None

    def expressions(self) -> list[Node]:
        """Return the code that is the site's own. Of a loop, that is only where it starts and ends."""
        if self.node.kind != "ForLoopStatement":
            return [self.node]
        semicolons = [token for token in self.node.tokens if token.text == ";"]
        header = [part for part in self.node.parts if semicolons and part.end <= semicolons[-1].start]
        return [_value_of(part) for part in header]


def find_sites(unit: Node, source_map: SourceMap, constant_functions: set[str]) -> Iterator[Site]:
    """Yield the sites in a module or a package, but for those of checks and of functions that give constants."""
    checks = Checks(unit)
    waiting = [unit]
    while waiting:
        node = waiting.pop()
        if checks.includes(node) or function_name(node) in constant_functions:
            continue
        for site in _sites_of(node, source_map):
            is_elaborated = any(source_map.type_of(part) for part in site.node.walk())
            has_directive = any(directive in site.node.text for directive in _DIRECTIVES)
            if is_elaborated and not has_directive and not checks.includes(site.node):
                yield site
        waiting += reversed(node.parts)


def constant_functions(source_map: SourceMap) -> set[str]:
    """Return the names of the functions that are called for a parameter, a dimension or a generate block."""
    calls = [call for unit in source_map.units.values() for call in unit.find("InvocationExpression")]
    names = {_callee(call) for call in calls if _is_in_constant(call)}
    while True:
        inner = {_callee(call) for call in calls if any(function_name(node) in names for node in call.ancestors())}
        if inner <= names:
            return names
        names |= inner


def function_name(node: Node) -> str | None:
    """Return the name of the function that a node declares, or None."""
    if node.kind != "FunctionDeclaration":
        return None
    return next((part.text for part in reversed(node.parts[0].parts) if part.kind == "IdentifierName"), None)


def _sites_of(node: Node, source_map: SourceMap) -> Iterator[Site]:
    """Yield the sites that a node is, or that are its direct parts."""
    parts = node.parts
    match node.kind:
        case "ExpressionStatement" if assignment_in(node) or (parts and parts[-1].kind.startswith(STEPS)):
            yield Site(node, "statement")
        case "ReturnStatement" | "ForLoopStatement":
            yield Site(node, "statement")
        case "ConditionalStatement" if any(
            assignment_in(inner) or inner.kind == "ReturnStatement" for inner in node.walk()
        ):
            yield from (Site(unwrapped(part), "condition") for part in parts if part.kind == "ConditionalPredicate")
        case "CaseStatement" if parts:
            yield from _value(parts[0], None, source_map)
        case "ContinuousAssign":
            for assignment in filter(is_assignment, parts):
                yield from _value(assignment.parts[1], assignment.parts[0], source_map)
        case "NetDeclaration":
            for declarator in parts:
                if (
                    declarator.kind == "Declarator"
                    and declarator.parts
                    and declarator.parts[-1].kind == "EqualsValueClause"
                ):
                    yield from _value(_value_of(declarator), declarator.children[0], source_map)
        case "NamedPortConnection" | "OrderedPortConnection" if parts:
            if (node.file.name, parts[-1].start) in source_map.input_connections:
                yield from _value(unwrapped(parts[-1]), None, source_map)


def _value(node: Node, target: Node | None, source_map: SourceMap) -> Iterator[Site]:
    """Yield the site of a value, if a conditional operator can choose among versions of it."""
    value_type = source_map.type_of(target or node)
    if value_type and not value_type.dimensions and not node.find(*_UNSWITCHABLE):
        yield Site(node, "value", None if value_type.members else target)


def _value_of(node: Node) -> Node:
    """Return the value in a declaration or an assignment, or else the node itself."""
    if is_assignment(node):
        return node.parts[1]
    clauses = node.find("EqualsValueClause")
    return clauses[0].parts[0] if clauses and clauses[0].parts else node


def _callee(call: Node) -> str:
    return call.parts[0].text.rpartition("::")[2]


def _is_in_constant(call: Node) -> bool:
    """Return whether a call lies in a declaration's constant, or in the header of a generate block."""
    for node in call.ancestors():
        if node.kind in ("ParameterDeclaration", "ParameterValueAssignment", "VariableDimension", "EnumType"):
            return True
        if node.kind.endswith("Statement") or node.kind in (
            "ContinuousAssign",
            "NetDeclaration",
            "HierarchicalInstance",
        ):
            return False
    return True

"""Finds the code that belongs to a design's own checks. To silence a check is no repair."""

from convdv.design.syntax import Node

from .shapes import NAMES, is_assignment, is_written, name_of, unwrapped

_CHECK_KINDS = ("Assert", "Assume", "Cover", "PropertyDeclaration", "SequenceDeclaration", "FinalBlock")
_REPORTS = ("$error", "$fatal", "$stop", "$finish")
_PORTS = ("ImplicitAnsiPort", "PortDeclaration")


class Checks:
    """Holds a module's checks, the conditions under which they run, and the signals that only they read."""

    def __init__(self, unit: Node) -> None:
        checks = [node for node in unit.walk() if _is_check(node)]
        guards = [outer for check in checks for outer in check.ancestors() if outer.kind == "ConditionalStatement"]
        conditions = [
            unwrapped(part) for guard in guards for part in guard.parts if part.kind == "ConditionalPredicate"
        ]
        self._nodes = {*checks, *conditions}

        reads = [name for name in unit.find(*NAMES) if not is_written(name)]
        in_checks = {name for name in reads if not self._nodes.isdisjoint((name, *name.ancestors()))}
        read_elsewhere = {name_of(name) for name in reads if name not in in_checks and not _feeds_itself(name)}
        ports = {name_of(declarator) for port in unit.find(*_PORTS) for declarator in port.find("Declarator")}
        connected = {token.text for connection in unit.find("NamedPortConnection") for token in connection.tokens}
        self._signals = set(map(name_of, in_checks)) - read_elsewhere - ports - connected
        if unit.find("WildcardPortConnection"):  # it may read any of them
            self._signals = set()

    def includes(self, node: Node) -> bool:
        """Return whether a node is a check, its condition, or an assignment that only a check sees."""
        if node in self._nodes:
            return True
        if node.kind == "Declarator":
            return name_of(node) in self._signals
        if node.kind not in ("ExpressionStatement", "ContinuousAssign") or not self._signals:
            return False
        return any(name_of(name) in self._signals for name in node.find(*NAMES) if is_written(name))


def _is_check(node: Node) -> bool:
    return any(word in node.kind for word in _CHECK_KINDS) or (node.kind == "SystemName" and node.text in _REPORTS)


def _feeds_itself(read: Node) -> bool:
    """Return whether a name is read for its own next value, as a counter is."""
    assignment = next(filter(is_assignment, read.ancestors()), None)
    return assignment is not None and any(name_of(name) == name_of(read) for name in assignment.parts[0].find(*NAMES))

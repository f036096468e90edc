"""Tells from a design's logic which of its top module's inputs are clocks, and which are resets."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from convdv.design.description import Design
from convdv.design.elaboration import parsed_design, verilog_of


@dataclass
class PinUses:
    """Counts the processes that use each input in some way. The names are in lower case."""

    clocks: Counter[str] = field(default_factory=Counter)
    asynchronous_resets: set[str] = field(default_factory=set)
    reset_levels: Counter[tuple[str, bool]] = field(default_factory=Counter)  # by the name, and whether it is low

    def resets_when_low(self, name: str) -> bool | None:
        """Return whether an input sets registers to constants when it is low, or None if the logic does not tell."""
        low, high = (self.reset_levels[name.lower(), is_low] for is_low in (True, False))
        return None if low == high else low > high


class Source(NamedTuple):
    """Names the input of the top module that a signal follows."""

    port: str
    is_inverted: bool = False

    def inverted(self, flips: bool = True) -> "Source":
        return Source(self.port, self.is_inverted != flips)


def verilog_pin_uses(design: Design) -> PinUses:
    """Follow the inputs through assignments, inverters and ports, to the processes that they clock or reset."""
    uses = PinUses()
    with parsed_design(design, verilog_of(design)) as source:
        compilation = source.driver.createCompilation()
        for top in compilation.getRoot().topInstances:
            _Module(top, {port.name: Source(port.name.lower()) for port in top.body.portList}, uses).read()
    return uses


class _Module:
    """Reads one instance. `sources` has those of its signals that follow an input of the top."""

    def __init__(self, instance: Any, sources: Mapping[str, Source], uses: PinUses) -> None:
        self._members = list(_members_of(instance.body))
        self._sources = dict(sources)
        self._uses = uses

    def read(self) -> None:
        for member in self._members:
            if member.kind.name == "ContinuousAssign" and member.assignment.kind.name == "Assignment":
                self._alias(getattr(member.assignment.left, "symbol", None), member.assignment.right)
            elif member.kind.name == "Net" and member.initializer:
                self._alias(member, member.initializer)
        for member in self._members:
            if member.kind.name == "ProceduralBlock" and member.body.kind.name == "Timed":
                self._read_process(member.body)
            elif member.kind.name == "Instance":
                wires = {pin.port.name: self._source_of(pin.expression) for pin in member.portConnections}
                if sources := {name: source for name, source in wires.items() if source}:
                    _Module(member, sources, self._uses).read()

    def _alias(self, signal: Any, value: Any) -> None:
        if signal and (source := self._source_of(value)):
            self._sources[signal.name] = source

    def _source_of(self, expression: Any) -> Source | None:
        kind = expression and expression.kind.name
        if kind == "NamedValue":
            return self._sources.get(expression.symbol.name)
        if kind == "Conversion":
            return self._source_of(expression.operand)
        if kind == "UnaryOp" and expression.op.name in ("LogicalNot", "BitwiseNot"):
            source = self._source_of(expression.operand)
            return source and source.inverted()
        if kind == "BinaryOp" and expression.op.name in ("Equality", "Inequality"):
            source = self._source_of(expression.left)
            level = _constant(expression.right)
            if source and level is not None:
                return source.inverted(bool(level) != (expression.op.name == "Equality"))
        if kind == "BinaryOp" and expression.op.name in ("LogicalOr", "BinaryOr"):  # as in `rst || clear`
            return self._source_of(expression.left)
        return None

    def _read_process(self, process: Any) -> None:
        events = getattr(process.timing, "events", None) or [process.timing]
        edges = [event for event in events if event.kind.name == "SignalEvent" and event.edge.name.endswith("Edge")]
        on_edges = {source.port for event in edges if (source := self._source_of(event.expr))}
        resets = set()
        for statement in _statements(process.stmt) if edges else ():
            source = self._source_of(statement.conditions[0].expr) if statement.kind.name == "Conditional" else None
            if source and (source.port in on_edges or _sets_only_constants(statement.ifTrue)):
                self._uses.reset_levels[source.port, source.is_inverted] += 1
                resets.add(source.port)
        self._uses.asynchronous_resets |= on_edges & resets
        self._uses.clocks.update(on_edges - resets)


def _members_of(scope: Any) -> Iterator[Any]:
    for member in scope:
        if member.kind.name in ("GenerateBlock", "GenerateBlockArray", "InstanceArray"):
            yield from _members_of(member)
        else:
            yield member


def _statements(statement: Any) -> Iterator[Any]:
    """Yield the statements of a block or of a loop."""
    if statement.kind.name == "List":
        yield from (inner for item in statement.list for inner in _statements(item))
    elif statement.kind.name in ("Block", "ForLoop", "ForeachLoop"):
        yield from _statements(statement.body)
    elif statement.kind.name != "VariableDeclaration":
        yield statement


def _sets_only_constants(branch: Any) -> bool:
    expressions = [getattr(statement, "expr", None) for statement in _statements(branch)]
    values = [getattr(expression, "right", None) for expression in expressions]
    return bool(values) and all(value and _is_constant(value) for value in values)


def _is_constant(expression: Any) -> bool:
    from pyslang.ast import ExpressionKind

    symbols = []
    expression.visit(lookup_table={ExpressionKind.NamedValue: lambda named: symbols.append(named.symbol)})
    return all(symbol.kind.name in ("Parameter", "EnumValue") for symbol in symbols)


def _constant(expression: Any) -> int | None:
    while expression.kind.name == "Conversion":
        expression = expression.operand
    is_number = expression.kind.name in ("IntegerLiteral", "UnbasedUnsizedIntegerLiteral")
    return int(expression.value) if is_number and not expression.value.hasUnknown else None

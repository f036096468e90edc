"""Maps a design's instances, signals and types to the places in the user's files that they come from."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from convdv.core.errors import SetupError
from convdv.tools.cache import cache_folder

from .description import Design
from .elaboration import parsed_design, verilog_of
from .file_kinds import is_the_benchs
from .slang import Parsed, Span
from .snapshot import Snapshot
from .syntax import ENCODING, Node, SourceFile, copy_syntax

_UNITS = ("ModuleDeclaration", "InterfaceDeclaration", "PackageDeclaration")
_SIGNALS = ("Net", "Variable")


class ValueType(NamedTuple):
    """Describes an integral type, or an unpacked array of one."""

    width: int  # of one element
    is_signed: bool
    dimensions: int  # the unpacked ones
    members: tuple[str, ...]  # the names of its values, if it is an enumeration


class Mention(NamedTuple):
    """Locates a use of a signal in a module."""

    name: str  # below the module's instance
    file: SourceFile
    line: int
    is_assigned: bool


@dataclass
class SourceMap:
    """Holds what is known of the user's modules that a design instantiates.

    Attributes:
        snapshot: The design's Verilog.
        units: The syntax of those modules, and of the user's packages, by name.
        instances: Each instance's module, by its path from the top module's name on.
        types: The type of each expression and of each declared name that elaboration has reached.
        input_connections: Where the expressions start that are connected to inputs of the user's modules. A module
            with only inputs is a checker, and is left out.
        mentions: The uses of signals, by module.
    """

    snapshot: Snapshot
    units: dict[str, Node] = field(default_factory=dict)
    instances: dict[str, str] = field(default_factory=dict)
    types: dict[Span, ValueType] = field(default_factory=dict)
    input_connections: set[tuple[str, int]] = field(default_factory=set)
    mentions: dict[str, list[Mention]] = field(default_factory=lambda: defaultdict(list))

    @property
    def lines(self) -> int:
        """The number of lines in all units."""
        return sum(unit.text.count("\n") for unit in self.units.values())

    def type_of(self, node: Node) -> ValueType | None:
        """Return the type of an expression, or of the token that declares a name."""
        while node.kind == "ParenthesizedExpression" and node.parts:
            node = node.parts[0]
        return self.types.get(Span(node.file.name, node.start, node.end))

    def module_holding(self, path: str) -> tuple[str, str] | None:
        """Return the innermost instance on the path of a signal or a scope, and its module."""
        holders = [instance for instance in self.instances if f"{path}.".startswith(f"{instance}.")]
        if not holders:
            return None
        innermost = max(holders, key=len)
        return innermost, self.instances[innermost]

    def where_driven(self, path: str) -> Mention | None:
        """Return the last place at which a signal is assigned, which is seldom its reset, or None."""
        if not (holder := self.module_holding(path)):
            return None
        instance, module = holder
        below = path.removeprefix(f"{instance}.")
        assignments = [
            mention
            for mention in self.mentions[module]
            if mention.is_assigned and f"{below}.".startswith((f"{mention.name}.", f"{mention.name}["))
        ]
        return assignments[-1] if assignments else None

    def signals_on(self, file: Path, line: int) -> Iterator[str]:
        """Yield the paths of the signals that a line uses or declares, in its module's first instance."""
        seen = set()
        for instance, module in self.instances.items():
            if module not in seen:
                seen.add(module)
                on_line = [use for use in self.mentions[module] if (use.file.path, use.line) == (file, line)]
                yield from dict.fromkeys(f"{instance}.{use.name}" for use in on_line)


def map_sources(design: Design) -> SourceMap:
    """Elaborate a design and return its map, or raise SetupError."""
    snapshot = verilog_of(design)
    with parsed_design(design, snapshot) as source:
        compilation = source.driver.createCompilation()
        tops = [instance for instance in compilation.getRoot().topInstances if instance.name == design.top]
        if not tops:
            raise SetupError(f"slang cannot elaborate {design.top}")
        mapper = _Mapper(snapshot, source)
        mapper.add_instance(tops[0])
        for package in compilation.getPackages():
            if package.syntax and mapper.add_unit(package.name, package.syntax):
                mapper.add_body(package, package.name, package.name)
        return mapper.map


class _Mapper:
    """Fills a map from slang's symbols."""

    def __init__(self, snapshot: Snapshot, source: Parsed) -> None:
        self.map = SourceMap(snapshot)
        self._source = source
        self._files = {
            name: SourceFile(name, path, snapshot.contents[name].decode(ENCODING))
            for name, path in snapshot.origins.items()
            if name in snapshot.contents and not is_the_benchs(path) and cache_folder() not in path.parents
        }
        self._mapped: set[tuple[str, ...]] = set()  # modules, each with the values of its parameters

    def add_unit(self, name: str, syntax: Any) -> bool:
        """Copy the syntax of a module or a package, and return whether it is the user's."""
        file = self._files.get(self._source.span(syntax.sourceRange).file)
        if file and name not in self.map.units:
            unit = copy_syntax(syntax, file, self._source)
            if unit and unit.kind in _UNITS:
                self.map.units[name] = unit
        return name in self.map.units

    def add_instance(self, instance: Any) -> None:
        """Map an instance and all below it. One like an earlier instance is only listed."""
        from pyslang.ast import SymbolKind, VisitAction

        module = instance.definition.name
        if self.add_unit(module, instance.definition.syntax):
            self.map.instances[instance.hierarchicalPath] = module
            self._add_connections(instance)
            key = (module, *(str(getattr(parameter, "value", "")) for parameter in instance.body.parameters))
            if key not in self._mapped:
                self._mapped.add(key)
                self.add_body(instance.body, module, instance.hierarchicalPath)

        def add_child(child: Any) -> VisitAction:
            self.add_instance(child)
            return VisitAction.Skip

        instance.body.visit(lookup_table={SymbolKind.Instance: add_child})

    def add_body(self, body: Any, module: str, path: str) -> None:
        """Note the types and the signals of a module's or a package's own code."""
        from pyslang.ast import Expression, InstanceSymbol, ValueSymbol, VisitAction

        def mention(symbol: Any, location: Any, is_assigned: bool) -> None:
            name, line = self._source.line_of(location)
            if symbol and symbol.kind.name in _SIGNALS and name in self._files:
                below = symbol.hierarchicalPath.removeprefix(f"{path}.")
                self.map.mentions[module].append(Mention(below, self._files[name], line, is_assigned))

        def add(item: Any) -> VisitAction:
            if isinstance(item, InstanceSymbol):
                inputs = filter(_is_input, item.portConnections)
                for connection in inputs:
                    connection.expression.visit(add)
                return VisitAction.Skip
            if getattr(item, "isUninstantiated", False):
                return VisitAction.Skip
            if isinstance(item, Expression):
                self._add_type(self._source.span(item.sourceRange), item.type)
                if item.kind.name == "NamedValue":
                    mention(item.getSymbolReference(), item.sourceRange.start, is_assigned=False)
                elif item.kind.name == "Assignment":
                    for target in _targets(item):
                        mention(target, item.sourceRange.start, is_assigned=True)
            elif isinstance(item, ValueSymbol) and item.syntax and item.syntax.kind.name == "Declarator":
                self._add_type(self._source.span(item.syntax.getFirstToken().range), item.type)
                mention(item, item.location, is_assigned=item.kind.name == "Net" and item.initializer is not None)
            return VisitAction.Advance

        body.visit(add)

    def _add_connections(self, instance: Any) -> None:
        inputs = list(filter(_is_input, instance.portConnections))
        if len(inputs) == len(instance.portConnections):
            return
        for connection in inputs:
            span = self._source.span(connection.expression.sourceRange)
            self.map.input_connections.add((span.file, span.start))

    def _add_type(self, span: Span, value_type: Any) -> None:
        """Note a type. A conversion has its operand's span and comes first, so the operand's own type stays."""
        element = value_type.canonicalType
        dimensions = 0
        while element.isUnpackedArray and element.arrayElementType:
            dimensions += 1
            element = element.arrayElementType.canonicalType
        if element.isIntegral and span.file in self._files:
            members = tuple(member.name for member in element) if element.isEnum else ()
            self.map.types[span] = ValueType(element.bitWidth, element.isSigned, dimensions, members)


def _is_input(connection: Any) -> bool:
    direction = getattr(connection.port, "direction", None)
    return connection.expression is not None and direction is not None and direction.name == "In"


def _targets(assignment: Any) -> list[Any]:
    """Return the symbols that an assignment writes to, which are several if it is to a concatenation."""
    left = assignment.left
    parts = left.operands if left.kind.name == "Concatenation" else [left]
    return [part.getSymbolReference() for part in parts]

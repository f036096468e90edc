"""Proposes other widths, signedness and constants in declarations, each with an imitation that can be switched."""

from collections.abc import Iterator, Sequence, Set
from functools import lru_cache

from convdv.design.source_map import SourceMap, ValueType
from convdv.design.syntax import Node

from .edit import Change, Edit, replacing, text_with
from .expression_edits import constant_edits
from .shapes import NAMES, is_assignment, is_written, name_of
from .sites import Site

_VARIABLES = ("DataDeclaration", "NetDeclaration")
_PORTS = ("ImplicitAnsiPort", "PortDeclaration")
_VECTOR_TYPES = ("LogicType", "RegType", "BitType", "ImplicitType")
_SCOPES = ("Block", "BlockStatement", "Declaration")  # the endings of their kinds
_WORD_BITS = 32
_FEWEST_FOR_A_SUM = 12  # a narrower vector is more likely a counter, which a word would not suit


def declaration_edits(unit: Node, sites: Sequence[Site], source_map: SourceMap, is_top: bool) -> Iterator[Edit]:
    """Yield the edits of a module's declarations. The header of the top module is the adapter's too, so it stays."""
    site_nodes = {site.node for site in sites}
    for node in unit.walk():
        is_fixed = is_top and (node.kind in _PORTS or unit.parts[0].holds(node.start, node.end))
        if node.kind in (*_VARIABLES, *_PORTS):
            declared = _Declaration(node, site_nodes, source_map)
            yield from declared.other_signedness()
            if not is_fixed:
                yield from declared.other_widths()
        elif node.kind == "ParameterDeclaration" and not is_fixed:
            yield from _Declaration(node, site_nodes, source_map).other_values()
        elif node.kind == "ParameterValueAssignment" or (node.kind == "LoopGenerate" and node.parts):
            for constant in node.parts if node.kind != "LoopGenerate" else node.parts[:2]:
                yield from (edit._replace(switched=()) for edit in constant_edits(_innermost_value(constant)))


class _Declaration:
    """Holds a declaration of one or more names, and their uses."""

    def __init__(self, node: Node, site_nodes: Set[Node], source_map: SourceMap) -> None:
        self._node = node
        self._site_nodes = site_nodes
        self._declarators = [part for part in node.parts if part.kind == "Declarator"]
        if node.kind == "ImplicitAnsiPort":
            self._declarators += _ports_of_the_same_type(node)
        self._types: dict[str, ValueType] = {}
        for declarator in self._declarators:
            if value_type := source_map.type_of(declarator.children[0]):
                self._types[name_of(declarator)] = value_type
        scope = next(outer for outer in node.ancestors() if outer.kind.endswith(_SCOPES))
        self._uses = [name for name in _names_in(scope) if name_of(name) in self._types]
        self._vector = _vector_type(node)

    def other_signedness(self) -> Iterator[Edit]:
        """Yield the declaration with `signed` added or taken away. Casts where it is read imitate that."""
        if not (self._vector and self._types):
            return
        dimension = self._vector.parts[0]
        keyword = next((token for token in self._vector.tokens if token.text == "signed"), None)
        if keyword:
            change = Change(keyword.start, dimension.start, "")
            cast = "$unsigned"
        else:
            change = Change(dimension.start, dimension.start, "signed ")
            cast = "$signed"
        whole = [use for use in self._read_in_sites() if len(use.parts) == self._types[name_of(use)].dimensions]
        outermost = [use for use in whole if not any(outer in whole for outer in use.ancestors())]
        if casts := tuple(replacing(use, f"{cast}({use.text})") for use in outermost):
            yield Edit("sign", self._node.file, change, casts)

    def other_widths(self) -> Iterator[Edit]:
        """Yield the declaration with more bits, and with one less. A twin of that width imitates it."""
        bounds = self._vector.parts[-1].find("SimpleRangeSelect") if self._vector else []
        if not (bounds and self._types and self._vector and len(self._vector.parts) == 1):
            return
        high = bounds[0].parts[0]
        width = next(iter(self._types.values())).width
        roomy = _WORD_BITS if _FEWEST_FOR_A_SUM <= width < _WORD_BITS - 2 else 2 * width
        for bits in dict.fromkeys((roomy - width, 1, -1)):
            if width + bits > 0:
                change = replacing(high, _plus(high, bits))
                edit = Edit("width" if bits > 0 else "offset", self._node.file, change, (), width=width)
                yield self._with_twin(edit, f"__{high.start}_{width + bits}")

    def other_values(self) -> Iterator[Edit]:
        """Yield a parameter with other values. The value itself, where the name is read, imitates that."""
        is_local = self._node.text.startswith("localparam")
        for declarator in self._declarators:
            clauses = [part for part in declarator.parts if part.kind == "EqualsValueClause" and part.parts]
            if not clauses or name_of(declarator) not in self._types:
                continue
            value = clauses[0].parts[0]
            uses = [use for use in self._uses if name_of(use) == name_of(declarator)]
            can_imitate = is_local and all(self._is_in_site(use) and not use.parts for use in uses)
            for edit in constant_edits(value):
                imitation = f"type({name_of(declarator)})'({text_with(value, [edit.change])})"
                yield edit._replace(switched=tuple(replacing(use, imitation) for use in uses if can_imitate))

    def _with_twin(self, edit: Edit, suffix: str) -> Edit:
        """Return the edit with a copy of the declaration that takes the original's place in every site."""
        renamed = [replacing(use.children[0], name_of(use) + suffix) for use in self._uses]
        assignments = [assignment for use in self._uses if (assignment := _continuous_assignment_to(use))]
        elsewhere = [use for use in self._uses if not self._is_in_site(use) and not _continuous_assignment_to(use)]
        if self._node.kind in _PORTS or elsewhere:
            return edit
        names = [replacing(declarator.children[0], name_of(declarator) + suffix) for declarator in self._declarators]
        added = [Change(self._node.end, self._node.end, text_with(self._node, [edit.change, *names, *renamed]))]
        for assignment in dict.fromkeys(assignments):
            assert assignment.parent
            end = assignment.parent.end
            added.append(Change(end, end, f"assign {text_with(assignment, renamed)};"))
        switched = [change for change, use in zip(renamed, self._uses, strict=True) if self._is_in_site(use)]
        return edit._replace(switched=tuple(switched), added=tuple(added))

    def _read_in_sites(self) -> list[Node]:
        return [use for use in self._uses if self._is_in_site(use) and not is_written(use)]

    def _is_in_site(self, use: Node) -> bool:
        return not self._site_nodes.isdisjoint((use, *use.ancestors()))


def _vector_type(declaration: Node) -> Node | None:
    """Return a declaration's type if that is a plain vector with a dimension, and so no enumeration or struct."""
    headers = [part for part in declaration.parts if part.kind.endswith("PortHeader")]
    types = (headers[0] if headers else declaration).parts
    return next((part for part in types if part.kind in _VECTOR_TYPES and part.parts), None)


def _ports_of_the_same_type(port: Node) -> list[Node]:
    """Return the declarators after a port's that give no type of their own, as `b` in `input [7:0] a, b`."""
    assert port.parent
    declarators = []
    for later in port.parent.parts[port.parent.parts.index(port) + 1 :]:
        if [part.kind for part in later.parts] != ["Declarator"]:
            break
        declarators += later.parts
    return declarators


@lru_cache(maxsize=8)
def _names_in(scope: Node) -> list[Node]:
    return [name for name in scope.find(*NAMES) if not _is_field(name)]


def _is_field(name: Node) -> bool:
    return name.parent is not None and name.parent.kind == "ScopedName" and name.parent.parts[0] is not name


def _continuous_assignment_to(use: Node) -> Node | None:
    """Return the continuous assignment whose whole left side a name is, or None."""
    assignment = use.parent
    if assignment and is_assignment(assignment) and assignment.parts[0] is use:
        return assignment if assignment.parent and assignment.parent.kind == "ContinuousAssign" else None
    return None


def _innermost_value(node: Node) -> Node:
    return node.parts[-1] if node.kind.endswith("ParamAssignment") and node.parts else node


def _plus(bound: Node, bits: int) -> str:
    """Return a dimension's bound with so many bits more, as someone would write it."""
    if bound.text.isdecimal():
        return str(int(bound.text) + bits)
    if bound.kind == "SubtractExpression" and bound.parts[-1].text.isdecimal():
        rest = bits - int(bound.parts[-1].text)
        return f"{bound.parts[0].text}{rest:+}" if rest else bound.parts[0].text
    return f"{bound.text}{bits:+}"

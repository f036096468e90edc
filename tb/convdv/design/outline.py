"""Reads the syntax of a whole design, as one tool's macros make it: which modules there are, and what they hold."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from .file_kinds import is_verilog
from .slang import Parsed, SlangInput, Span, cached, parsed

if TYPE_CHECKING:
    from pyslang.syntax import HierarchyInstantiationSyntax, SyntaxNode


class Instantiation(NamedTuple):
    """Describes a statement that makes instances of a module."""

    module: str
    names: list[str]
    parameters: dict[str, str]  # the text of those that are given by name
    span: Span


class Item(NamedTuple):
    """Describes something at the top level of a file: a module, a package, a `bind`, a declaration."""

    name: str | None  # the name of a module, package, interface, program, checker or primitive; None for anything else
    # Whether it is a declaration of a type, parameter, function or the like, which any later file may use.
    is_declaration: bool
    span: Span
    uses: set[str]  # the names in it that may be those of other items
    instantiations: list[Instantiation]


class Outline(NamedTuple):
    """Describes a design without elaborating it, so every branch of a `generate` counts."""

    items: list[Item]  # without the `bind` statements
    binds: list[Span]  # at any depth
    includes: list[str]  # their names after macros are expanded, also of files that were not found


def read_outline(design: SlangInput) -> Outline:
    """Return a design's outline. What slang cannot parse is left out."""
    if not any(word in design.contents and is_verilog(word) for word in design.arguments):
        return Outline([], [], [])
    return cached(_read, design)


def _read(design: SlangInput) -> Outline:
    from pyslang.syntax import CompilationUnitSyntax, SyntaxKind

    outline = Outline([], [], [])
    with parsed(design) as source:
        for tree in source.driver.syntaxTrees:
            root = tree.root
            assert isinstance(root, CompilationUnitSyntax)
            outline.includes.extend(include.path for include in tree.getIncludeDirectives())
            outline.binds.extend(source.span(bind.sourceRange) for bind in nodes_of(root, SyntaxKind.BindDirective))
            members = (member for member in root.members if member.kind != SyntaxKind.BindDirective)
            outline.items.extend(_item(member, source) for member in members)
    return outline


def nodes_of(root: "SyntaxNode", *kinds: object) -> Sequence[Any]:
    """Return the nodes of these kinds at or below a node of slang's syntax."""
    nodes: list[Any] = []
    root.visit(lookup_table=dict.fromkeys(kinds, nodes.append))
    return nodes


def _item(node: "SyntaxNode", source: Parsed) -> Item:
    """Describe one top-level item of a file: what it declares, uses and instantiates."""
    from pyslang.syntax import CheckerDeclarationSyntax, ModuleDeclarationSyntax, SyntaxKind, UdpDeclarationSyntax

    name = None
    if isinstance(node, ModuleDeclarationSyntax):  # also of a package, an interface or a program
        name = node.header.name.valueText
    elif isinstance(node, CheckerDeclarationSyntax | UdpDeclarationSyntax):
        name = node.name.valueText

    instantiations = [_instantiation(found, source) for found in nodes_of(node, SyntaxKind.HierarchyInstantiation)]
    starts_with_a_name = (
        SyntaxKind.PackageImportItem,
        SyntaxKind.ScopedName,
        SyntaxKind.NamedType,
        SyntaxKind.InterfacePortHeader,
        SyntaxKind.PrimitiveInstantiation,
    )
    uses = {instantiation.module for instantiation in instantiations}
    uses.update(found.getFirstToken().valueText for found in nodes_of(node, *starts_with_a_name))
    uses.update(found.name.valueText for found in nodes_of(node, SyntaxKind.VirtualInterfaceType))
    declare_nothing = (SyntaxKind.PackageImportDeclaration, SyntaxKind.TimeUnitsDeclaration, SyntaxKind.EmptyMember)
    is_declaration = not name and node.kind not in declare_nothing
    return Item(name, is_declaration, source.span(node.sourceRange), uses, instantiations)


def _instantiation(node: "HierarchyInstantiationSyntax", source: Parsed) -> Instantiation:
    from pyslang.syntax import SyntaxKind

    names = [name.name.valueText for name in nodes_of(node, SyntaxKind.InstanceName)]
    assignments = nodes_of(node.parameters, SyntaxKind.NamedParamAssignment) if node.parameters else ()
    parameters = {given.name.valueText: _text(given.expr) for given in assignments if given.expr}
    return Instantiation(node.type.valueText, names, parameters, source.span(node.sourceRange))


def _text(expression: "SyntaxNode") -> str:
    try:
        return str(expression).strip()
    except UnicodeDecodeError:  # a comment or a string in it is not UTF-8
        return ""

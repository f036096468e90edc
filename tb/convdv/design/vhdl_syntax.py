"""Reads entities and types from VHDL, with tree-sitter. GHDL judges the code, so errors in it are passed over."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .file_kinds import is_vhdl, read_source

if TYPE_CHECKING:
    from tree_sitter import Node

ENCODING = "latin-1"  # VHDL's own character set
CONTEXT_ITEMS = ("library_clause", "use_clause", "context_reference")
_PRIMARY_UNITS = ("entity_declaration", "package_declaration", "configuration_declaration", "context_declaration")
_STANDARD_LIBRARIES = {"ieee", "std", "work"}


class Subtype(NamedTuple):
    """Holds a subtype as it is written, such as `signed(7 downto 0)`."""

    text: str
    mark: str  # the name of its type, in lower case and without any package


class Declaration(NamedTuple):
    """Describes a generic, a port or a field of a record."""

    name: str
    subtype: Subtype
    mode: str = "in"
    default: str | None = None


class Entity(NamedTuple):
    """Describes an entity."""

    name: str
    context: str  # its library and use clauses
    generics: dict[str, Declaration]  # by their names in lower case
    ports: list[Declaration]


class Array(NamedTuple):
    """Defines an array type."""

    dimensions: int
    element: Subtype


class Record(NamedTuple):
    """Defines a record type."""

    fields: list[Declaration]


class Discrete(NamedTuple):
    """Defines an enumeration or an integer type."""


Definition = Array | Record | Discrete | Subtype


class VhdlFile(NamedTuple):
    """Holds what a file declares and uses. Keys and the names of units are in lower case."""

    entities: dict[str, Entity]
    packages: dict[str, dict[str, Definition]]  # the types of each
    units: list[str]  # the names of all its primary units
    libraries: set[str]  # those that it names, besides the standard ones
    strings: list[str]
    opens_files: bool
    has_delays: bool


def entities_in(files: Sequence[Path]) -> dict[str, Entity]:
    """Return the entities of those files that are VHDL, by their names in lower case."""
    parsed = [read_vhdl(read_source(file)) for file in files if is_vhdl(file)]
    return {name: entity for file in parsed for name, entity in file.entities.items()}


@cache
def read_vhdl(text: bytes) -> VhdlFile:
    """Parse one file."""
    root = syntax_tree(text)
    entities = {}
    packages = {}
    units = []
    context: list[str] = []
    for item in (item for unit in root.children for item in unit.named_children):
        if item.type in CONTEXT_ITEMS:
            context.append(text_of(item))
            continue
        if item.type in _PRIMARY_UNITS:
            units.append(_name(item).lower())
        if item.type == "entity_declaration":
            entities[units[-1]] = _entity(item, "\n".join(context))
        elif item.type == "package_declaration":
            packages[units[-1]] = dict(_definitions(item))
        if not item.is_extra:  # as a comment is
            context.clear()

    listed = (name for clause in nodes_of(root, "logical_name_list") for name in _parts(clause))
    libraries = {text_of(name).lower() for name in listed} - _STANDARD_LIBRARIES
    strings = [text_of(string)[1:-1] for string in nodes_of(root, "string_literal")]
    opens_files = any(nodes_of(root, "file"))
    has_delays = any(nodes_of(root, "after", "timeout_clause"))
    return VhdlFile(entities, packages, units, libraries, strings, opens_files, has_delays)


def syntax_tree(text: bytes) -> "Node":
    """Return the root of a file's syntax."""
    import tree_sitter_vhdl
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_vhdl.language())).parse(text).root_node


def nodes_of(root: "Node", *kinds: str) -> Iterator["Node"]:
    """Yield the outermost nodes of these kinds below a node, in the order of the text."""
    waiting = root.children[::-1]
    while waiting:
        node = waiting.pop()
        if node.type in kinds:
            yield node
        else:
            waiting += node.children[::-1]


def text_of(node: "Node") -> str:
    return (node.text or b"").decode(ENCODING)


def _parts(node: "Node") -> list["Node"]:
    """Return a node's children, without punctuation, keywords and comments."""
    return [child for child in node.named_children if not child.is_extra]


def _name(declaration: "Node") -> str:
    return text_of(_parts(declaration)[0])


def _entity(node: "Node", context: str) -> Entity:
    def declared_in(clause_kind: str) -> list[Declaration]:
        lists = [listed for clause in nodes_of(node, clause_kind) for listed in nodes_of(clause, "interface_list")]
        return [declared for listed in lists for item in _parts(listed) for declared in _declarations(item)]

    generics = {generic.name.lower(): generic for generic in declared_in("generic_clause")}
    return Entity(_name(node), context, generics, declared_in("port_clause"))


def _declarations(node: "Node") -> Iterator[Declaration]:
    """Yield a declaration for each name in a line such as `a, b : in natural := 8`."""
    subtype = next(nodes_of(node, "subtype_indication"), None)
    if not subtype:  # a generic type or package
        return
    mode = next((text_of(found).lower() for found in nodes_of(node, "mode")), "in")
    default = next((text_of(_parts(found)[-1]) for found in nodes_of(node, "initialiser")), None)
    for names in nodes_of(node, "identifier_list"):
        yield from (Declaration(text_of(name), _subtype(subtype), mode, default) for name in _parts(names))


def _subtype(node: "Node") -> Subtype:
    name = next(part for part in _parts(node) if part.type == "name")
    last_word = [part for part in _parts(name) if part.type != "parenthesis_group"][-1]
    return Subtype(text_of(node), text_of(last_word).lstrip(". ").lower())


def _definitions(package: "Node") -> Iterator[tuple[str, Definition]]:
    for declaration in nodes_of(package, "type_declaration", "subtype_declaration"):
        name = _name(declaration).lower()
        definition = _parts(declaration)[-1]
        if definition.type == "subtype_indication":
            yield name, _subtype(definition)
        elif definition.type == "array_type_definition":
            *_, indices, element = _parts(definition)
            yield name, Array(len(_parts(indices)), _subtype(element))
        elif definition.type == "record_type_definition":
            lines = nodes_of(definition, "element_declaration")
            yield name, Record([field for line in lines for field in _declarations(line)])
        elif definition.type in ("enumeration_type_definition", "range_constraint"):
            yield name, Discrete()

"""Lists all edits of a design, in the order in which they are worth trying."""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import NamedTuple, get_args

from convdv.design.source_map import SourceMap
from convdv.design.syntax import Node, SourceFile
from convdv.flows.debug.causes.hypothesis import Cause

from .declaration_edits import declaration_edits
from .edit import Edit, EditKind
from .expression_edits import Signals, expression_edits
from .shapes import name_of
from .sites import Site, constant_functions, find_sites
from .statement_edits import statement_edits

_KINDS = get_args(EditKind)
_LIKELY_KINDS: dict[str, tuple[EditKind, ...]] = {
    "sign": ("sign", "cast"),
    "overflow": ("width",),
    "power_up": ("reset", "clear"),
    "stale": ("reset", "clear"),
    "stall": ("operator", "negation", "guard"),
    "filter_order": ("order", "name"),
}


class Hints(NamedTuple):
    """Holds what is known of a failure before its repair is sought."""

    causes: Sequence[Cause] = ()
    scopes: Sequence[str] = ()  # the paths of signals or instances that are near the fault


class Candidates(NamedTuple):
    """Holds a design's edits, and the sites at which they are switched."""

    edits: list[Edit]
    sites: dict[SourceFile, list[Site]]


def find_candidates(source_map: SourceMap, top: str, hints: Hints, outside: Collection[str] = ()) -> Candidates:
    """Return the edits of all modules but those `outside` the device. `top` is the adapter's top module."""
    distances = _distances(source_map, hints.scopes)
    likely = {kind for cause in hints.causes for kind in _LIKELY_KINDS.get(cause.kind, ())}
    constants = constant_functions(source_map)
    sites: dict[SourceFile, list[Site]] = {}
    ranks: dict[Edit, tuple[float, bool, int]] = {}
    for name, unit in source_map.units.items():
        if name in outside:
            continue
        own_sites = list(find_sites(unit, source_map, constants))
        sites.setdefault(unit.file, []).extend(own_sites)
        for edit in _edits_of(unit, own_sites, source_map, is_top=name == top):
            ranks.setdefault(edit, (distances.get(name, math.inf), edit.kind not in likely, _KINDS.index(edit.kind)))
    distinct: dict[tuple[SourceFile, object], Edit] = {}
    for edit in sorted(ranks, key=ranks.__getitem__):
        distinct.setdefault((edit.file, edit.change), edit)
    return Candidates(list(distinct.values()), sites)


def _distances(source_map: SourceMap, scopes: Sequence[str]) -> dict[str, int]:
    """Return for each module the fewest steps through the hierarchy from one of its instances to one of the scopes."""
    near = [holder[0].split(".") for scope in scopes if (holder := source_map.module_holding(scope))]
    distances: dict[str, int] = {}
    for start, (instance, module) in product(near, source_map.instances.items()):
        end = instance.split(".")
        shared = sum(start[:depth] == end[:depth] for depth in range(1, min(len(start), len(end)) + 1))
        steps = len(start) + len(end) - 2 * shared
        distances[module] = min(steps, distances.get(module, steps))
    return distances


def _edits_of(unit: Node, sites: Sequence[Site], source_map: SourceMap, is_top: bool) -> Iterator[Edit]:
    signals = _signals(unit, source_map)
    yield from declaration_edits(unit, sites, source_map, is_top)
    for site in sites:
        for expression in site.expressions():
            edits = expression_edits(expression, source_map, signals)
            yield from filter(_keeps_a_loop_finite, edits) if site.node.kind == "ForLoopStatement" else edits
        yield from statement_edits(site, source_map, signals)


def _keeps_a_loop_finite(edit: Edit) -> bool:
    """Return whether an edit of a loop's header only moves one of its bounds."""
    old = edit.file.text[edit.change.start : edit.change.end]
    return edit.kind in ("constant", "offset") or {old, edit.change.text} in ({"<", "<="}, {">", ">="})


def _signals(unit: Node, source_map: SourceMap) -> Signals:
    """Return the types of a module's ports, variables and parameters."""
    types = {name_of(declarator): source_map.type_of(declarator.children[0]) for declarator in unit.find("Declarator")}
    return {name: value_type for name, value_type in types.items() if value_type and name not in value_type.members}

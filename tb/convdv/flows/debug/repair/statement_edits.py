"""Proposes what may be missing from a statement or a condition, or may be too much: a reset, a guard, an assignment."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from convdv.design.source_map import SourceMap
from convdv.design.syntax import Node

from .edit import Edit, direct_edit
from .expression_edits import Signals
from .shapes import NAMES, assignment_in, is_written, name_of
from .sites import Site

_CLOCKED_BLOCKS = ("AlwaysBlock", "AlwaysFFBlock")
_RESET = re.compile(r"rst|reset", re.IGNORECASE)
_CLOCK = re.compile(r"clk|clock", re.IGNORECASE)
_HANDSHAKE = re.compile(r"valid|vld|ready|rdy|gnt|ack", re.IGNORECASE)
_MOST_GUARDS = 6
_MOST_CLEARS = 8
_LOOSER_THAN_AND = ("LogicalOrExpression", "ConditionalExpression")


def statement_edits(site: Site, source_map: SourceMap, signals: Signals) -> Iterator[Edit]:
    """Yield the edits that add something to a site, or delete it."""
    if assignment := assignment_in(site.node):
        yield from _clears(site.node, signals)
        yield direct_edit("deletion", site.node, ";")
        target: Node | None = assignment.parts[0]
        value = assignment.parts[1]
    else:
        target = site.target
        value = site.node
    target_type = target and source_map.type_of(target)
    is_flag = bool(target_type and target_type.width == 1 and value.find(*NAMES))
    if site.form == "condition" or is_flag:
        yield from _guards(value, signals)


def _clears(statement: Node, signals: Signals) -> Iterator[Edit]:
    """Yield a clear, after the last assignment of a branch, of each register that only other branches assign."""
    block = next((node for node in statement.ancestors() if node.kind in _CLOCKED_BLOCKS), None)
    assert statement.parent
    is_in_sequence = statement.parent.kind == "SequentialBlockStatement"
    branch = statement.parent if is_in_sequence else statement
    own = [part for part in branch.parts if assignment_in(part)] if is_in_sequence else [statement]
    if not block or own[-1] is not statement:
        return
    assigned_here = {name for part in own for name in _registers(part)}
    missing = [name for name in _registers(block) if name not in assigned_here and name in signals]
    is_reset = _is_under_reset(branch)
    for name in missing if is_reset else missing[:_MOST_CLEARS]:
        if signals[name].dimensions:
            continue
        clear = f"{name} <= {signals[name].members[0] if signals[name].members else 0};"
        text = (
            f"{statement.text}{_line_break(statement)}{clear}"
            if is_in_sequence
            else f"begin {statement.text} {clear} end"
        )
        yield direct_edit("reset" if is_reset else "clear", statement, text)


@lru_cache
def _registers(node: Node) -> list[str]:
    """Return the names that nonblocking assignments below a node write to."""
    assignments = node.find("NonblockingAssignmentExpression")
    names = (name for assignment in assignments for name in assignment.parts[0].find(*NAMES) if is_written(name))
    return list(dict.fromkeys(map(name_of, names)))


def _is_under_reset(branch: Node) -> bool:
    """Return whether a statement is the first branch of an `if` whose condition looks like a reset."""
    parent = branch.parent
    return bool(parent and parent.kind == "ConditionalStatement" and _RESET.search(parent.parts[0].text))


def _line_break(statement: Node) -> str:
    """Return what goes between a statement and a new one after it: a like line, if it starts a line itself."""
    text = statement.file.text
    before = text[text.rfind("\n", 0, statement.start) + 1 : statement.start]
    return " " if before.strip() else ("\r\n" if "\r\n" in text else "\n") + before


def _guards(value: Node, signals: Signals) -> Iterator[Edit]:
    """Yield a flag with a further term, from those of handshakes and then those that its module uses most."""
    *_, unit = value.ancestors()
    present = {name_of(name) for name in value.find(*NAMES)}
    flags = [name for name in _names_by_use(unit) if name in signals and name not in present]
    flags = [name for name in flags if signals[name].width == 1 and not signals[name].dimensions]
    flags = [name for name in flags if not (_CLOCK.search(name) or _RESET.search(name))]
    flags.sort(key=lambda name: not _HANDSHAKE.search(name))
    operand = f"({value.text})" if value.kind in _LOOSER_THAN_AND else value.text
    for name in flags[:_MOST_GUARDS]:
        for text in (f"{operand} && {name}", f"{operand} && !{name}", f"{value.text} || {name}"):
            yield direct_edit("guard", value, text)


@lru_cache(maxsize=1)
def _names_by_use(unit: Node) -> list[str]:
    """Return the names that a module reads, the most frequent first."""
    uses = Counter(name_of(name) for name in unit.find("IdentifierName") if not is_written(name))
    return [name for name, _ in uses.most_common()]

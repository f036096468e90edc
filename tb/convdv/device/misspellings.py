"""Finds a member of a user's class that was meant for convdv, and that convdv would never read."""

import ast
import inspect
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from convdv_golden import did_you_mean

_LIKENESS = 0.8  # difflib's ratio; `limit` has 0.91 with `limits`, and `lanes` 0.6 with `flags`
_OURS = ("convdv.", "pyuvm.", "builtins.", "abc.", "typing.")


def misspelt_member(
    subject: type, known: Collection[str], hints: Mapping[str, str], attributes: Iterable[str] = ()
) -> str | None:
    """Return what is wrong with the first such member, or None.

    A class may have any helpers of its own, so only a member that nothing in its modules uses is suspect. It is a
    mistake if it looks like one of the `known` names, or has one of the `hints`. `attributes` are an instance's.
    """
    classes = [owner for owner in subject.__mro__ if not f"{owner.__module__}.".startswith(_OURS)]
    members = [*(name for owner in classes for name in vars(owner)), *attributes]
    for name in dict.fromkeys(members):
        if name in known or name.startswith("_"):
            continue
        hint = hints.get(name) or _likeness(name, known)
        if hint and not any(name in _names_used(owner) for owner in classes):
            return f".{name}: nothing reads this; {hint}"
    return None


def _likeness(name: str, known: Collection[str]) -> str | None:
    if name.isupper() and name.lower() not in known:  # a constant of the user's, such as TABLE beside `tables`
        return None
    if suggestion := did_you_mean(name, known):
        return suggestion.removeprefix("; ")
    close = get_close_matches(name.lower(), list(known), n=1, cutoff=_LIKENESS)
    return f"did you mean '{close[0]}'? If not, start its name with an underscore" if close else None


def _names_used(owner: type) -> frozenset[str]:
    """Return the names that are read in the Python files beside a class's own."""
    try:
        own = Path(inspect.getfile(owner))
    except (OSError, TypeError):
        return frozenset()
    return frozenset(name for file in {own, *own.parent.glob("*.py")} for name in _read_in(file))


@cache
def _read_in(file: Path) -> frozenset[str]:
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (OSError, SyntaxError, ValueError):
        return frozenset()
    attributes = (node.attr for node in nodes if isinstance(node, ast.Attribute) and _is_a_use(node))
    # In a class's body, a member is used by its bare name.
    bodies = (line for node in nodes if isinstance(node, ast.ClassDef) for line in node.body)
    values = (line.value for line in bodies if isinstance(line, ast.Assign | ast.AnnAssign) and line.value)
    names = (node.id for value in values for node in ast.walk(value) if isinstance(node, ast.Name))
    return frozenset([*attributes, *names])


def _is_a_use(node: ast.Attribute) -> bool:
    """A misspelt hook may well call `super()` under its own name."""
    is_of_super = isinstance(node.value, ast.Call) and getattr(node.value.func, "id", None) == "super"
    return isinstance(node.ctx, ast.Load) and not is_of_super

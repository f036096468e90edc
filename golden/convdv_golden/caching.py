"""Helps objects whose properties are cached. A search for random jobs asks for those millions of times."""

from functools import cache, cached_property
from typing import Any


def uncached_state(owner: object) -> dict[str, Any]:
    """Return an object's attributes, without the values of its cached properties."""
    kind: type = type(owner)
    cached = _cached_names(kind)
    return {name: value for name, value in vars(owner).items() if name not in cached}


def forget_cached(owner: object) -> None:
    """Have an object work its cached properties out again."""
    kind: type = type(owner)
    for name in _cached_names(kind):
        vars(owner).pop(name, None)


@cache
def _cached_names(kind: type) -> frozenset[str]:
    members = (member for base in kind.__mro__ for member in vars(base).items())
    return frozenset(name for name, member in members if isinstance(member, cached_property))

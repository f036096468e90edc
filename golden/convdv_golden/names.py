"""String enums to which users can add members."""

from collections.abc import Mapping
from enum import StrEnum
from functools import cache
from typing import Any, Self, TypeVar

from .caching import forget_cached
from .errors import JobError

_E = TypeVar("_E", bound="OpenEnum")
_DEFINITIONS: dict[type, dict[Any, Any]] = {}


class OpenEnum(StrEnum):
    """Holds names, each with a definition. Iterating gives the built-in names, and `known` the registered ones too."""

    @classmethod
    def known(cls) -> tuple[Self, ...]:
        """Return the built-in names and the registered ones, in the order of their definition."""
        return tuple(_DEFINITIONS[cls])

    @classmethod
    def _implicit(cls) -> Mapping[str, Any]:
        """Return the definitions that hold unless a user registers the name."""
        return {}

    @classmethod
    def _define(cls, name: str, definition: object) -> Self:
        """Give a name its definition. A user's name may be defined again, since an adapter can be loaded twice."""
        if not (isinstance(name, str) and name.isascii() and name.isidentifier() and name == name.lower()):
            raise JobError(f"a name must be a lower-case word of letters, digits and underscores, not {name!r}")
        member: Self = _member(cls, str(name))
        definitions = _DEFINITIONS.setdefault(cls, {})
        if member in list(cls) and definitions.get(member, definition) != definition:
            raise JobError(f"'{name}' is built in, and cannot be redefined")
        definitions[member] = definition
        forget_cached(member)
        return member

    @property
    def _definition(self) -> Any:
        try:
            return _DEFINITIONS[type(self)].get(self) or self._implicit()[self]
        except KeyError:
            raise JobError(f"'{self}' is not registered in this process") from None

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        if isinstance(value, str) and value in cls._implicit():
            implicit: Self = _member(cls, str(value))
            return implicit
        return next((member for member in cls.known() if member == value), None)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        # A simulator may unpickle a job before it loads the adapter that registers the name.
        return _member, (type(self), self.value)


@cache
def _member(names: type[_E], value: str) -> _E:
    """Return the one member of this value, which is made if it is not built in."""
    for member in names:
        if member == value:
            return member
    member = str.__new__(names, value)
    member._name_ = value.upper()
    member._value_ = value
    return member

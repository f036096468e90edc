"""Fails a job whose adapter takes an X or a Z from a pin for a number or a truth value.

cocotb would raise an error that names no signal, or say that `valid == 1` is false. Reading such a value is no
failure, so an adapter may sample data that is not valid, and may ask `is_resolvable`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from cocotb.handle import LogicArrayObject, LogicObject, PackedObject
from cocotb.types import Logic, LogicArray

from convdv.ports.clock import now_ps


def watch_for_unknowns(report: Callable[[str, int], None]) -> None:
    """Have each use of an unknown value call `report` with the pin's name and the time in ps at which it was read.

    Such a use gives 0, so that a bus model's task lives until the job has been failed.
    """

    def watched(get: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def watched_get(pin: Any) -> Any:
            value = get(pin)
            if value.is_resolvable:
                return value
            return _reporting(value, partial(report, pin._path.partition(".")[2], now_ps()))

        return watched_get

    for kind in (LogicObject, LogicArrayObject, PackedObject):
        kind.get = watched(kind.get)  # type: ignore[method-assign,assignment]


def _reporting(value: Any, report: Callable[[], None]) -> Any:
    if not isinstance(value, Logic | LogicArray) or value.is_resolvable:
        return value
    unknown: Any
    if isinstance(value, Logic):
        unknown = object.__new__(_UnknownBit)
        unknown._repr = value._repr
    else:
        unknown = _UnknownVector(str(value), value.range)
    unknown.report = report
    return unknown


def _passed_on(name: str) -> Any:
    """Return an operator whose result still names the pin."""

    def operator(self: Any, *others: Any) -> Any:
        return _reporting(getattr(self.unwatched(), name)(*others), self.report)

    return operator


class _Unknown:
    report: Callable[[], None]
    __and__ = __rand__ = _passed_on("__and__")
    __or__ = __ror__ = _passed_on("__or__")
    __xor__ = __rxor__ = _passed_on("__xor__")
    __invert__ = _passed_on("__invert__")

    def unwatched(self) -> Any:
        raise NotImplementedError

    def __int__(self) -> int:
        self.report()
        return 0

    def __bool__(self) -> bool:
        return bool(int(self))

    def __eq__(self, other: object) -> bool:
        """Report a comparison with a number. To compare it with "X", or with another unknown, is to ask about it."""
        is_known = not other.strip("01") if isinstance(other, str) else getattr(other, "is_resolvable", False)
        if is_known or isinstance(other, int):
            self.report()
        return bool(self.unwatched() == (other.unwatched() if isinstance(other, _Unknown) else other))

    __hash__ = None  # type: ignore[assignment]


class _UnknownBit(_Unknown, Logic):
    def unwatched(self) -> Logic:
        return Logic(str(self))

    def resolve(self, resolver: Any) -> Any:
        return self.unwatched().resolve(resolver)


class _UnknownVector(_Unknown, LogicArray):
    __getitem__ = _passed_on("__getitem__")

    def unwatched(self) -> LogicArray:
        return LogicArray(str(self), self.range)

    def to_unsigned(self) -> int:
        return int(self)

    to_signed = to_unsigned

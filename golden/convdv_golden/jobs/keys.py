"""The keys of a job: how a value is read, and what it is when left out.

A job class declares a key as a field of the type `Annotated[type, Key(...)]`. The aliases here are those that
several operations share.
"""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from operator import itemgetter
from typing import Annotated, Any, Literal, get_args

from convdv_golden.errors import JobError, shown
from convdv_golden.numbers.formats import WIDEST_OPERAND, DType, read_known_operand_type, read_type
from convdv_golden.tensors.layouts import Layout
from convdv_golden.values import is_list, read_flag, read_integer, read_name, read_number

MAX_EXTENT = 65_535
MAX_WINDOW = 255
MAX_SEED = 2**63 - 1  # the largest integer of TOML

KeyValues = Mapping[str, Any]
"""The values of a job's keys, by name. Each key has a type of its own."""


@dataclass(frozen=True, eq=False)
class Key:
    """Defines one key of an operation. Its class methods make the usual kinds.

    Attributes:
        read: Checks a value and returns it in its usual, hashable form, or raises JobError.
        default: A value, or a function of the keys before this one. It is None if the key must be given.
        usual: The values that random jobs choose from.
        per_axis: Whether the job holds a value for each spatial axis.
    """

    read: Callable[[Any], Any]
    default: Any = None
    usual: Sequence[Any] = ()
    per_axis: bool = False

    @classmethod
    def integer(cls, low: int, high: int, default: int | Callable[[KeyValues], int] | None = None) -> "Key":
        """Return a key for a whole number from `low` to `high`, both included."""
        candidates = {low, low + 1, (low + high) // 2, high - 1, high}
        usual = sorted(number for number in candidates if low <= number <= high)
        return cls(partial(read_integer, low, high), default, usual)

    @classmethod
    def number(cls, default: float | Callable[[KeyValues], float] | None = None) -> "Key":
        """Return a key for any finite number."""
        return cls(read_number, default, (1, -1, 0, 0.5, 2, 0.3))

    @classmethod
    def flag(cls, default: bool | None = None) -> "Key":
        """Return a key that is true or false."""
        return cls(read_flag, default, (False, True))

    @classmethod
    def choice(
        cls,
        names: Iterable[str] | Callable[[], Iterable[str]],
        default: str | Callable[[KeyValues], str] | None = None,
    ) -> "Key":
        """Return a key for one of some names. `names` is a function where more can be registered."""
        if isinstance(names, Iterable):
            usual = tuple(names)
            return cls(partial(read_name, usual), default, usual)
        return cls(lambda value: read_name(names(), value), default)

    @classmethod
    def choice_or_none(cls, names: Iterable[str]) -> "Key":
        """Return a key for one of some names, whose default is None. A file spells that "none"."""
        usual = tuple(names)

        def read(value: object) -> str | None:
            name = "none" if value is None else read_name((*usual, "none"), value)
            return None if name == "none" else name

        return cls(read, no_value, usual)

    @classmethod
    def for_each_axis(cls, low: int, default: int | Callable[[KeyValues], Sequence[int]] | None = None) -> "Key":
        """Return a key for a whole number from `low` to 255 on each spatial axis. One number serves for all."""
        smallest_usual = max(low, 0)
        return cls(partial(_read_per_axis, low), default, range(smallest_usual, smallest_usual + 3), per_axis=True)

    def default_among(self, keys: KeyValues) -> Any:
        """Return the default in a job whose other keys have these values."""
        return self.default(keys) if callable(self.default) else self.default


def no_value(keys: KeyValues) -> None:
    """Serve as the `default` of a key that may be None, since a default of None means that it must be given."""


def own_keys(job_class: type) -> dict[str, Key]:
    """Return the keys that one class declares itself, in the order in which they are written."""
    keys = {}
    for name, annotation in inspect.get_annotations(job_class).items():
        for note in getattr(annotation, "__metadata__", ()):
            if isinstance(note, Key):
                keys[name] = note
    return keys


def keys_of(job_class: type, without: Collection[str] = ()) -> Mapping[str, Key]:
    """Return the keys of a job class: `op`, its own in the order in which they are written, and then its bases'.

    Random jobs draw their keys in this order, so another order gives a seed other jobs.
    """
    keys = _all_keys(job_class)
    return {name: key for name, key in keys.items() if name not in without} if without else keys


@cache
def _all_keys(job_class: type) -> Mapping[str, Key]:
    keys: dict[str, Key] = {}
    for base in job_class.__mro__:
        for name, key in own_keys(base).items():
            keys.setdefault(name, key)
    return {"op": keys["op"]} | keys


def for_each_axis(name: str, value: int | tuple[int, ...], axes: int) -> tuple[int, ...]:
    """Return the value of a per-axis key with an entry for each of so many axes, or raise JobError."""
    if isinstance(value, int):
        return (value,) * axes
    if len(value) != axes:
        raise JobError(f"{name}: must be one number or a list of {axes}, as size is, not {shown(list(value))}")
    return value


def _read_size(value: object) -> tuple[int, ...]:
    if not is_list(value) or len(value) not in (2, 3):
        raise JobError(f"must be [H, W] or [D, H, W], and [1, W] for 1-D, not {shown(value)}")
    return tuple(read_integer(1, MAX_EXTENT, entry) for entry in value)


def _read_per_axis(low: int, value: object) -> int | tuple[int, ...]:
    if is_list(value):
        return tuple(read_integer(low, MAX_WINDOW, entry) for entry in value)
    return read_integer(low, MAX_WINDOW, value)


def read_operand_type(value: object) -> DType:
    """Read the name of a float type, or of any integer type that is narrow enough to be an operand."""
    return read_type(value, WIDEST_OPERAND)


KNOWN_OPERAND_TYPE = Key(read_known_operand_type)
"""A `dtype` that takes the known types, and not the other integer widths."""

Compare = Literal["exact", "bound"]

ExtentKey = Annotated[int, Key.integer(1, MAX_EXTENT)]
SizeKey = Annotated[tuple[int, ...], Key(_read_size)]
OperandTypeKey = Annotated[DType, Key(read_operand_type)]
KnownOperandTypeKey = Annotated[DType, KNOWN_OPERAND_TYPE]
LayoutKey = Annotated[Layout, Key.choice(Layout, default=Layout.NCHW)]
OtherLayoutKey = Annotated[Layout, Key.choice(Layout, default=itemgetter("layout"))]
FlagKey = Annotated[bool, Key.flag(default=False)]
CompareKey = Annotated[Compare, Key.choice(get_args(Compare), default="exact")]

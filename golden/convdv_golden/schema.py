"""Checks the keys and values of the TOML files that users write: jobs, test plans and waivers."""

import math
import numbers
import reprlib
import tomllib
from collections.abc import Callable, Collection, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .errors import JobError, did_you_mean, located

T = TypeVar("T")
_REQUIRED: Any = object()


def shown(value: object) -> str:
    """A value as a message quotes it, cut short if it is long."""
    if isinstance(value, bool):
        return str(value).lower()
    try:
        return reprlib.repr(str(value) if isinstance(value, str) else value)
    except ValueError:  # Python refuses to print integers of thousands of digits
        return "a huge number"


def read_number(value: Any) -> int | float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        hint = "; leave out the quotes" if isinstance(value, str) and value[-1:].isdigit() else ""
        raise JobError(f"must be a number, not {shown(value)}{hint}")
    if isinstance(value, numbers.Integral):
        return int(value)
    if not math.isfinite(value):
        raise JobError(f"must be finite, not {value}")
    return float(value)


def read_integer(low: int, high: int, value: Any) -> int:
    number = read_number(value)
    if number != int(number):
        raise JobError(f"must be a whole number, not {number}")
    if not low <= number <= high:
        raise JobError(f"must be from {low:,} to {high:,}, not {shown(number)}")
    return int(number)


def read_flag(value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise JobError(f"must be true or false, not {shown(value)}")
    return bool(value)


def read_text(value: Any) -> str:
    if not isinstance(value, str):
        raise JobError(f"must be text, not {shown(value)}")
    return value


def parse_toml(data: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise JobError(f"is not UTF-8 text (at byte {error.start}); save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise JobError(f"is not valid TOML: {error}") from None


def _read_list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise JobError(f"must be a list, not {shown(value)}")
    return value


def _read_table(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise JobError(f"must be a table, not {shown(value)}")
    return value


def _hint(word: str, choices: Collection[str]) -> str:
    return did_you_mean(word, choices) or f"; choose from {', '.join(choices)}"


class Table(NamedTuple):
    """A TOML table. A wrong key or value raises a `JobError` that says where it is.

    A key that is asked for without a default must be there.
    """

    where: str
    keys: Mapping[str, Any]

    @classmethod
    def from_file(cls, path: str | PathLike[str], version: int) -> "Table":
        """The top of a file that must state this `version` of its format."""
        with located(path):
            try:
                lines = Path(path).read_bytes().splitlines()  # with any of the three line ends
                top = cls(str(path), parse_toml(b"\n".join(lines)))
            except OSError as error:
                raise JobError(f"cannot be read: {error.strerror}") from None
        if (stated := top.get("version", lambda value: value)) != version:
            raise top.error("version", f"this release reads version {version} of the format, not {shown(stated)}")
        return top

    def error(self, key: str, cause: str) -> JobError:
        return JobError(f"{self.where}: {key}: {cause}")

    def unknown_keys(self, *known: str) -> list[JobError]:
        return [self.error(key, f"unknown key{_hint(key, known)}") for key in self.keys if key not in known]

    def allow(self, *known: str) -> None:
        for error in self.unknown_keys(*known):
            raise error

    def get(self, key: str, read: Callable[[Any], T], default: T = _REQUIRED) -> T:
        if key in self.keys:
            with located(f"{self.where}: {key}"):
                return read(self.keys[key])
        if default is _REQUIRED:
            raise self.error(key, "is missing")
        return default

    def flag(self, key: str) -> bool:
        return self.get(key, read_flag, False)

    def integer(self, key: str, low: int, high: int) -> int | None:
        return self.get(key, lambda value: read_integer(low, high, value), None)

    def text(self, key: str) -> str:
        return self.get(key, read_text)

    def texts(self, key: str) -> list[str]:
        return self.get(key, lambda value: [read_text(entry) for entry in _read_list(value)], [])

    def choice(self, key: str, choices: Collection[str], default: str) -> Any:
        """In any case, unless two choices differ only by theirs."""
        value = self.get(key, read_text, default)
        matches = [value] if value in choices else [name for name in choices if name.lower() == value.lower()]
        if len(matches) != 1:
            raise self.error(key, f"'{value}' is unknown{_hint(value, choices)}")
        return matches[0]

    def table(self, key: str) -> "Table":
        return Table(f"{self.where}: {key}", self.get(key, _read_table))

    def tables(self, key: str) -> list["Table"]:
        """Those written as `[[key]]`, of which there must be one or more."""
        tables = self.get(key, lambda value: value)
        if not (tables and isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
            raise self.error(key, f"must be a list of one or more tables, as [[{key}]] makes")
        return [Table(f"{self.where}: {key} {number}", table) for number, table in enumerate(tables, start=1)]

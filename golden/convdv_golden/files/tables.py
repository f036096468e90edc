"""Checks the keys and values of the TOML files that users write: jobs, test plans and waivers."""

import tomllib
from collections.abc import Callable, Collection, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from convdv_golden.errors import JobError, did_you_mean, located, shown
from convdv_golden.values import read_flag, read_integer, read_text

T = TypeVar("T")
_REQUIRED: Any = object()


def parse_toml(data: bytes) -> dict[str, Any]:
    """Parse UTF-8 text, with or without a BOM, or raise JobError."""
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise JobError(f"is not UTF-8 text (at byte {error.start}); save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise JobError(f"is not valid TOML: {error}") from None


def _read_list(value: object) -> list[Any]:
    if not isinstance(value, list):
        raise JobError(f"must be a list, not {shown(value)}")
    return value


def _read_table(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise JobError(f"must be a table, not {shown(value)}")
    return value


def _hint(word: str, choices: Collection[str]) -> str:
    return did_you_mean(word, choices) or f"; choose from {', '.join(choices)}"


class Table(NamedTuple):
    """Reads a TOML table. A wrong key or value raises a `JobError` that says where it is.

    A key that is asked for without a default must be there.

    Attributes:
        where: The file and the table's place in it, for messages.
        keys: The values as the file has them.
    """

    where: str
    keys: Mapping[str, Any]

    @classmethod
    def from_file(cls, path: str | PathLike[str], version: int) -> "Table":
        """Return the top table of the file at `path`, which must state this `version` of its format."""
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
        """Return an error that says what is wrong with a key."""
        return JobError(f"{self.where}: {key}: {cause}")

    def unknown_keys(self, *known: str) -> list[JobError]:
        """Return an error for each key that is not among the `known`."""
        return [self.error(key, f"unknown key{_hint(key, known)}") for key in self.keys if key not in known]

    def allow(self, *known: str) -> None:
        """Refuse the first key that is not among the `known`."""
        for error in self.unknown_keys(*known):
            raise error

    def get(self, key: str, read: Callable[[Any], T], default: T = _REQUIRED) -> T:
        """Return what `read` makes of a key's value, or `default` if the table lacks the key."""
        if key in self.keys:
            with located(f"{self.where}: {key}"):
                return read(self.keys[key])
        if default is _REQUIRED:
            raise self.error(key, "is missing")
        return default

    def flag(self, key: str) -> bool:
        """Return a key that is true or false, and false if it is left out."""
        return self.get(key, read_flag, False)

    def integer(self, key: str, low: int, high: int) -> int | None:
        """Return a whole number from `low` to `high`, or None if the key is left out."""
        return self.get(key, lambda value: read_integer(low, high, value), None)

    def text(self, key: str) -> str:
        """Return a text that must be there."""
        return self.get(key, read_text)

    def texts(self, key: str) -> list[str]:
        """Return a list of texts, which is empty if the key is left out."""
        return self.get(key, lambda value: [read_text(entry) for entry in _read_list(value)], [])

    def choice(self, key: str, choices: Collection[str], default: str) -> Any:
        """Return one of `choices`. It may be written in any case, unless two choices differ only by theirs."""
        value = self.get(key, read_text, default)
        matches = [value] if value in choices else [name for name in choices if name.lower() == value.lower()]
        if len(matches) != 1:
            raise self.error(key, f"'{value}' is unknown{_hint(value, choices)}")
        return matches[0]

    def table(self, key: str) -> "Table":
        """Return a table that must be there."""
        return Table(f"{self.where}: {key}", self.get(key, _read_table))

    def tables(self, key: str) -> list["Table"]:
        """Return the tables that are written as `[[key]]`, of which there must be one or more."""
        tables = self.get(key, lambda value: value)
        if not (tables and isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
            raise self.error(key, f"must be a list of one or more tables, as [[{key}]] makes")
        return [Table(f"{self.where}: {key} {number}", table) for number, table in enumerate(tables, start=1)]

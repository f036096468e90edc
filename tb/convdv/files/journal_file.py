"""journal.jsonl, from which an interrupted command goes on.

Its first line says what is being run. Each further line is an entry, which is added as soon as it is known.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from convdv.core.errors import SetupError

FORMAT_VERSION = 1
JOURNAL = "journal.jsonl"

# All that the entries depend on, each under the words that an error uses for it.
Identity = Mapping[str, str]

Entry = TypeVar("Entry", bound=msgspec.Struct)


class _Heading(msgspec.Struct):
    version: int
    identity: dict[str, str] = {}


class JournalFile(Generic[Entry]):
    """Reads and appends to the journal.jsonl of a folder. Each entry is a struct of the class `entry_type`."""

    def __init__(self, folder: Path, entry_type: type[Entry], identity: Identity) -> None:
        self._folder = folder
        self._path = folder / JOURNAL
        self._entry_type = entry_type
        self._identity = identity

    def start(self) -> None:
        """Begin the file anew, with no entry."""
        self._path.write_bytes(_line(_Heading(FORMAT_VERSION, dict(self._identity))))

    def append(self, entry: Entry) -> None:
        with self._path.open("ab") as file:
            file.write(_line(entry))

    def resume(self) -> list[Entry]:
        """Return the entries so far. Raise SetupError if the file is missing, damaged or of another identity."""
        if not self._path.exists():
            raise SetupError(f"--resume: {self._folder} holds no regression to resume")
        whole_lines = self._path.read_bytes().rpartition(b"\n")[0]  # a kill may have cut the last one short
        try:
            heading, *lines = map(json.loads, whole_lines.splitlines())
            self._check(msgspec.convert(heading, _Heading))
            entries = [msgspec.convert(line, self._entry_type) for line in lines]
        except (ValueError, msgspec.ValidationError) as error:
            raise SetupError(f"{self._path}: is damaged ({error}); run without --resume") from None
        os.truncate(self._path, len(whole_lines) + 1)
        return entries

    def _check(self, heading: _Heading) -> None:
        if heading.version != FORMAT_VERSION:
            raise SetupError(
                f"{self._path}: this release reads version {FORMAT_VERSION} of the format, not {heading.version}"
            )
        changed = [what for what, value in self._identity.items() if heading.identity.get(what, "") != value]
        if changed:
            raise SetupError(
                f"--resume: {' and '.join(changed)} changed since {self._folder} was started; run without --resume"
            )


def _line(struct: msgspec.Struct) -> bytes:
    # msgspec's own encoder would write a NaN as null, and refuse a name that is not UTF-8.
    return json.dumps(msgspec.to_builtins(struct, enc_hook=float)).encode() + b"\n"

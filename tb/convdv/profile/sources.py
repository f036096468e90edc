"""Tells what kind of list a file holds, and hands it to its reader."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import webencodings

from convdv_golden import JobError, load_job, read_job

from ..errors import SetupError
from ..job_files import find_job_files
from .benchdnn import has_descriptors, read_shapes
from .miopen import has_commands, read_log
from .problem import Problem, Refused
from .selection import Entry, limited
from .sheet import find_header, read_sheet

_MOST_BYTES = 64 << 20


def read_source(path: Path, operation: str | None, out: Path) -> Iterator[Entry]:
    """A file that cannot be read at all is one refusal, so that the other files still run."""
    try:
        if path.is_dir() or path.suffix.lower() == ".toml":
            yield from (_job_file(name, file) for name, file in find_job_files([path], out).items())
        else:
            yield from _listed(path, _lines(path), operation)
    except (JobError, SetupError) as error:
        yield _refusal(path.name, path, error)


def _job_file(name: str, path: Path) -> Problem | Refused:
    try:
        job, tensors = read_job(path)
        if tensors:
            load_job(path)  # wrong arrays show now, and not in the simulator
        return Problem(name, str(path), job, file=path if tensors else None)
    except JobError as error:
        return _refusal(name, path, error)


def _refusal(name: str, path: Path, error: Exception) -> Refused:
    """The error may start with the path, and with a line's number."""
    where = re.match(rf"({re.escape(str(path))}(?::[0-9]+)?): ", str(error))
    return Refused(name, where[1], str(error)[where.end() :]) if where else Refused(name, str(path), str(error))


def _lines(path: Path) -> list[str]:
    try:
        with path.open("rb") as stream:
            data = stream.read(_MOST_BYTES + 1)
    except OSError as error:
        raise JobError(f"cannot be read: {error.strerror}") from None
    if len(data) > _MOST_BYTES:
        raise JobError("is larger than 64 MiB, the limit for a list; grep the commands out of it")
    text, _ = webencodings.decode(data, "utf-8")  # or what a BOM says; a stray byte spoils only its own letter
    return re.split(r"\r*\n|\r", text)


def _listed(path: Path, lines: Sequence[str], operation: str | None) -> Iterable[Entry]:
    """A log may hold a table, as the driver's own statistics do, and a table may quote a command."""
    header = find_header(lines)
    if has_commands(lines) and not (header and path.suffix.lower() in (".csv", ".tsv")):
        return read_log(path, lines)
    if header:
        if entries := limited(read_sheet(path, lines, header, operation)):
            return entries
        raise JobError("has no rows below its header")
    if has_descriptors(lines):
        return read_shapes(path, lines)
    raise JobError(
        "holds no MIOpenDriver command, no CSV header with columns such as n, h, w, c and k, "
        "and no benchdnn descriptor such as ic8ih8oc8kh3; a workbook must be saved as CSV"
    )

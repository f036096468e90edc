"""Tells what kind of list a file holds, and hands it to its reader."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from convdv.core.errors import SetupError
from convdv.files.job_files import find_job_files, parse_job
from convdv.flows.profile.problem import Problem, Refused
from convdv.flows.profile.selection import Entry, limited
from convdv_golden import JobError

from .benchdnn import has_descriptors, read_shapes
from .columns import find_headers
from .cutlass import has_profiler_commands, read_profiler_commands
from .miopen import has_commands, read_log
from .onednn import has_primitives, read_verbose
from .sheet import read_sheets
from .text import read_lines

_LOG_READERS = (
    (has_commands, read_log),
    (has_profiler_commands, read_profiler_commands),
    (has_primitives, read_verbose),
)


def read_source(path: Path, operation: str | None, out: Path) -> Iterator[Entry]:
    """A file that cannot be read at all is one refusal, so that the other files still run."""
    try:
        if path.is_dir() or path.suffix.lower() == ".toml":
            yield from (_job_file(name, file) for name, file in find_job_files([path], out).items())
        else:
            yield from _listed(path, read_lines(path), operation)
    except (JobError, SetupError) as error:
        yield _refusal(path.name, path, error)


def _job_file(name: str, path: Path) -> Problem | Refused:
    try:
        file = parse_job(path)
        if file.tensors:
            file.load()  # wrong arrays show now, and not in the simulator
        return Problem(name, str(path), file.job, file=file if file.tensors else None)
    except JobError as error:
        return _refusal(name, path, error)


def _refusal(name: str, path: Path, error: Exception) -> Refused:
    """The error may start with the path, and with a line's number."""
    where = re.match(rf"({re.escape(str(path))}(?::[0-9]+)?): ", str(error))
    return Refused(name, where[1], str(error)[where.end() :]) if where else Refused(name, str(path), str(error))


def _listed(path: Path, lines: Sequence[str], operation: str | None) -> Iterable[Entry]:
    """A log may hold a table, as the driver's own statistics do, and a table may quote a command."""
    headers = find_headers(lines)
    readers = [read for holds, read in _LOG_READERS if holds(lines)]
    tables = [header for header in headers if header.has_sizes]
    is_report = tables and readers == [read_profiler_commands]  # its rows are what those commands ran
    if readers and not is_report and not (headers and path.suffix.lower() in (".csv", ".tsv")):
        cause = "starts a table among commands; put it in a file of its own"
        unread = [Refused(path.name, f"{path}:{header.line}", cause) for header in tables]
        return itertools.chain(*(read(path, lines) for read in readers), unread)
    if headers:
        if entries := limited(read_sheets(path, lines, headers, operation)):
            return entries
        raise JobError("has no rows below its header")
    if has_descriptors(lines) and (entries := limited(read_shapes(path, lines))):
        return entries
    raise JobError(
        "holds no MIOpenDriver or cutlass_profiler command, no convolution or pooling that oneDNN ran, "
        "no CSV header with columns such as n, h, w, c and k, and no benchdnn descriptor such as ic8ih8oc8kh3"
    )

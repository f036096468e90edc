"""Tells what kind of list a file holds, and hands it to its reader."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from convdv.core.errors import SetupError
from convdv.device.base import Device
from convdv.files.job_files import find_job_files, parse_job
from convdv.flows.profile.problem import Entry, Problem, Refused
from convdv.flows.profile.selection import limited
from convdv_golden import JobError

from . import benchdnn, cutlass, miopen, onednn
from .tables.header import find_headers
from .tables.problems import read_tables
from .text import read_lines

_LOG_READERS = (miopen, cutlass, onednn)
_TABLE_SUFFIXES = (".csv", ".tsv")


def read_source(path: Path, device: Device, operation: str | None, out: Path) -> Iterator[Entry]:
    """Yield what a list, a job file or a folder of job files holds.

    A file that cannot be read at all is one refusal, so that the other files still run.

    Args:
        path: The file or folder.
        device: The adapter, whose own options a job file may set.
        operation: That of a table's rows which name none.
        out: The run's output folder. The copies of failed jobs in it are not read.
    """
    try:
        if path.is_dir() or path.suffix.lower() == ".toml":
            for name, job_file in find_job_files([path], out).items():
                yield _read_job_file(name, job_file, device)
        else:
            yield from _read_list(path, read_lines(path), operation)
    except (JobError, SetupError) as error:
        yield _refusal(path.name, path, error)


def _read_job_file(name: str, path: Path, device: Device) -> Problem | Refused:
    try:
        file = parse_job(path, device)
        if not file.tensors:
            return Problem(name, str(path), file.job)
        file.load()  # wrong arrays show now, and not in the simulator
        return Problem(name, str(path), file.job, file=file)
    except JobError as error:
        return _refusal(name, path, error)


def _refusal(name: str, path: Path, error: Exception) -> Refused:
    """Return the refusal for an error, whose message may start with the path and a line's number."""
    message = str(error)
    if prefix := re.match(rf"(?P<origin>{re.escape(str(path))}(:[0-9]+)?): ", message):
        return Refused(name, prefix["origin"], message[prefix.end() :])
    return Refused(name, str(path), message)


def _read_list(path: Path, lines: Sequence[str], operation: str | None) -> Iterable[Entry]:
    """Choose the reader. A log may hold a table, as the driver's statistics are, and a table may quote a command."""
    headers = find_headers(lines)
    problem_headers = [header for header in headers if header.has_sizes]
    log_readers = [reader for reader in _LOG_READERS if reader.has_problems(lines)]
    is_table_file = bool(headers) and path.suffix.lower() in _TABLE_SUFFIXES
    is_cutlass_report = bool(problem_headers) and log_readers == [cutlass]  # its rows are what its commands ran

    if log_readers and not is_table_file and not is_cutlass_report:
        cause = "starts a table among commands; put it in a file of its own"
        unread_tables = [Refused(path.name, f"{path}:{header.line}", cause) for header in problem_headers]
        return itertools.chain(*(reader.read_problems(path, lines) for reader in log_readers), unread_tables)
    if headers:
        if entries := limited(read_tables(path, lines, headers, operation)):
            return entries
        raise JobError("has no rows below its header")
    if benchdnn.has_problems(lines) and (entries := limited(benchdnn.read_problems(path, lines))):
        return entries
    raise JobError(
        "holds no MIOpenDriver or cutlass_profiler command, no convolution, pooling or matmul that oneDNN ran, "
        "no CSV header with columns such as n, h, w, c and k, and no benchdnn descriptor such as ic8ih8oc8kh3"
    )

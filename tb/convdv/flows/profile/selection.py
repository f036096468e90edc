"""Turns what the sources gave into the list of problems: picked by name, and with the flags applied."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from convdv.core.errors import SetupError
from convdv_golden import JobError, edit_job

from .problem import MOST_PROBLEMS, Draft, Entry, Problem, Refused, Settings
from .resolve import Overrides, resolve


def limited(entries: Iterable[Entry]) -> list[Entry]:
    """Return the entries as a list, or raise SetupError as soon as there are too many."""
    found = list(itertools.islice(entries, MOST_PROBLEMS + 1))
    _check_count(len(found))
    return found


def picked(entries: Sequence[Entry], only: Sequence[str], skip: Sequence[str]) -> list[Entry]:
    """Return the entries that `--only` and `--skip` keep. A line that could not be read stays, as it has no name."""
    names = [entry.name for entry in entries if not isinstance(entry, Refused)]
    if not names:
        return list(entries)
    _check_patterns("--only", only, names)
    _check_patterns("--skip", skip, names)
    kept = {name for name in names if (not only or _matches(name, only)) and not _matches(name, skip)}
    if not kept:
        raise SetupError("--skip leaves no problem")
    return [entry for entry in entries if isinstance(entry, Refused) or entry.name in kept]


def resolved(entries: Sequence[Entry], overrides: Overrides) -> Iterator[Problem | Refused]:
    """Yield the problems of all the entries."""
    _check_count(len(entries) * len(overrides.choices))
    for entry in entries:
        if isinstance(entry, Draft):
            yield from resolve(entry, overrides)
        elif isinstance(entry, Refused):
            yield entry
        else:
            try:
                yield _with_batch(entry, overrides)
            except JobError as error:
                yield Refused(entry.name, entry.origin, str(error))


def _with_batch(problem: Problem, overrides: Overrides) -> Problem:
    """Apply the flags to a job file or a model's layer. Either is complete, so only its batch can change."""
    if overrides.operation or list(overrides.choices) != [Settings()]:
        source = "a job file" if problem.is_job_file else "a model's layer"
        raise JobError(f"{source} has its own operation, types and layouts; of the flags only --batch applies")
    key = "batch" if "batch" in problem.job.operation.keys else "n"
    batch = problem.job.get(key, 1)
    if overrides.batch in (None, batch):
        return problem
    if problem.file:
        raise JobError(f"--batch: the job's tensors have a batch of {batch}")
    return problem._replace(job=edit_job(problem.job, **{key: overrides.batch}))


def _check_patterns(flag: str, patterns: Sequence[str], names: Sequence[str]) -> None:
    for pattern in patterns:
        if not any(_matches(name, [pattern]) for name in names):
            raise SetupError(f"{flag} {pattern!r} matches no whole name, such as {names[-1]!r}; * is any text")


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(name == pattern or fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)


def _check_count(count: int) -> None:
    if count > MOST_PROBLEMS:
        raise SetupError(f"there are more than {MOST_PROBLEMS:,} problems, the limit for one run")

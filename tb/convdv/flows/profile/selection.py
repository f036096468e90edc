"""From what the sources gave to the list of problems: picked by name, and with the flags applied."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from convdv.core.errors import SetupError
from convdv_golden import JobError, job_keys, make_job

from .problem import MOST_PROBLEMS, Draft, Problem, Refused, Settings
from .resolve import Overrides, resolve

Entry = Draft | Problem | Refused


def limited(entries: Iterable[Entry]) -> list[Entry]:
    found = list(itertools.islice(entries, MOST_PROBLEMS + 1))
    _check_count(len(found))
    return found


def picked(entries: Sequence[Entry], only: Sequence[str], skip: Sequence[str]) -> list[Entry]:
    """A line that could not be read stays, since its name is unknown."""
    names = [entry.name for entry in entries if not isinstance(entry, Refused)]
    for flag, patterns in (("--only", only), ("--skip", skip)):
        for pattern in patterns:
            if names and not any(_matches(name, [pattern]) for name in names):
                raise SetupError(f"{flag} {pattern!r} matches no whole name, such as {names[-1]!r}; * is any text")
    kept = {name for name in names if (not only or _matches(name, only)) and not _matches(name, skip)}
    if names and not kept:
        raise SetupError("--skip leaves no problem")
    return [entry for entry in entries if isinstance(entry, Refused) or entry.name in kept]


def resolved(entries: Sequence[Entry], overrides: Overrides) -> Iterator[Problem | Refused]:
    _check_count(len(entries) * len(overrides.choices))
    for entry in entries:
        if isinstance(entry, Draft):
            yield from resolve(entry, overrides)
        else:
            yield _overridden(entry, overrides) if isinstance(entry, Problem) else entry


def _overridden(problem: Problem, overrides: Overrides) -> Problem | Refused:
    """A job file or a layer is complete, so only its batch can change."""
    try:
        if overrides.operation or list(overrides.choices) != [Settings()]:
            kind = "a job file" if problem.origin.lower().endswith(".toml") else "a model's layer"
            raise JobError(f"{kind} has its own operation, types and layouts; of the flags only --batch applies")
        if overrides.batch in (None, problem.job.n):
            return problem
        if problem.file:
            raise JobError(f"--batch: the job's tensors have a batch of {problem.job.n}")
        return problem._replace(job=make_job(**job_keys(problem.job) | {"n": overrides.batch}))
    except JobError as error:
        return Refused(problem.name, problem.origin, str(error))


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(name == pattern or fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)


def _check_count(count: int) -> None:
    if count > MOST_PROBLEMS:
        raise SetupError(f"there are more than {MOST_PROBLEMS:,} problems, the limit for one run")

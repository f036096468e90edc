"""The one exception that bad input raises, and the wording of its suggestions."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class JobError(ValueError):
    """A job, its file or one of its arrays is wrong. The message says where and why."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """The end of a message that proposes the nearest choice, or nothing if none is near."""
    nearest = difflib.get_close_matches(word.lower(), list(choices), n=1)
    return f"; did you mean '{nearest[0]}'?" if nearest else ""


@contextmanager
def located(where: object) -> Iterator[None]:
    """Put a file, key or array name in front of any JobError raised inside."""
    try:
        yield
    except JobError as error:
        raise JobError(f"{where}: {error}") from None

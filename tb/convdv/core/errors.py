"""The two ways in which a command can go wrong, besides a bad job, and how to word them."""

import logging
from collections.abc import Iterable
from functools import cache

from convdv_golden import did_you_mean


class SetupError(Exception):
    """The input or the set-up is wrong, so nothing was checked. The message names the cause; the exit status is 2."""


class CheckError(AssertionError):
    """A check on the device failed. `kind` is one word for the class of failure, such as `hang`."""

    def __init__(self, message: str, kind: str = "check", cycle: int | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.cycle = cycle


@cache
def note(text: str) -> None:
    """Tell the user, once, of input that is taken but is unlikely to do what was meant."""
    logging.getLogger("convdv").warning("note: %s", text)


def waiver_hint(check: str) -> str:
    """Return the end of a message that says how to waive a check."""
    return f'if that is intended, give the adapter skip_checks = {{"{check}": "the reason"}}'


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return the end of a message about an unknown name: the nearest choice, or else all of them."""
    names = list(choices)
    return did_you_mean(word, names) or f"; choose from {', '.join(names)}"

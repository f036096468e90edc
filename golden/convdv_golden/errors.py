"""The one exception that bad input raises, and the wording of its suggestions."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class JobError(ValueError):
    """A job, its file or one of its arrays is wrong. The message says where and why."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """The end of a message that proposes the one choice that `word` is a misspelling of, or else nothing.

    Nearness is not enough: uint8 is near int8, and means something else.
    """
    names = list(dict.fromkeys(choices))
    meant = [name for name in names if "".join(_parts(name)) == "".join(_parts(word))]
    meant = meant or [name for name in names if _is_misspelt(_parts(word), _parts(name))]
    return f"; did you mean '{meant[0]}'?" if len(meant) == 1 else ""


def _parts(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())


def _is_misspelt(typed: list[str], right: list[str]) -> bool:
    """A part more or less, as in ceil_mode and mode, makes another name."""
    return len(typed) == len(right) and all(map(_is_slip, typed, right))


def _is_slip(typed: str, right: str) -> bool:
    if typed == right.rstrip("0123456789") or typed == right:
        return True
    if re.sub(r"\D", "", typed) != re.sub(r"\D", "", right):
        return False
    if re.sub(r"(\D)\1", r"\1", typed) == right:
        return True
    # In an abbreviation such as nchw or dy every letter counts, and so does the first of any word.
    if len(right) < 3 or not re.search("[aeiou]", right) or right[0] not in (typed[0], typed[1:2]):
        return False
    same = next(place for place in range(len(right) + 1) if typed[place : place + 1] != right[place : place + 1])
    ours, theirs = typed[same:], right[same:]
    swapped = ours[1::-1] + ours[2:] == theirs
    replaced = len(right) > 4 and ours[1:] == theirs[1:]  # in a short word that gives another word: bits, bias
    return swapped or (same > 0 and (replaced or ours[1:] == theirs or ours == theirs[1:]))


@contextmanager
def located(where: object) -> Iterator[None]:
    """Put a file, key or array name in front of any JobError raised inside."""
    try:
        yield
    except JobError as error:
        raise JobError(f"{where}: {error}") from None

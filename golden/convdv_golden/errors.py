"""The one exception that bad input raises, and the wording of its messages."""

import re
import reprlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import zip_longest

_SHORTEST_WORD = 3  # a shorter name is an abbreviation
_LONGEST_SHORT_WORD = 4


class JobError(ValueError):
    """Raised when a job, its file or one of its arrays is wrong. The message says where and why."""


@contextmanager
def located(where: object) -> Iterator[None]:
    """Put a place in front of the message of any JobError that is raised inside the block.

    Args:
        where: The name of a file, key or array.
    """
    try:
        yield
    except JobError as error:
        raise JobError(f"{where}: {error}") from None


def shown(value: object) -> str:
    """Return `value` as a message quotes it: spelt as in TOML, and cut short if it is long."""
    if isinstance(value, bool):
        return str(value).lower()
    try:
        return reprlib.repr(str(value) if isinstance(value, str) else value)
    except ValueError:  # Python refuses to print integers of thousands of digits
        return "a huge number"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Propose the one choice that a word is a misspelling of.

    Nearness is not enough: uint8 is near int8, and means something else.

    Args:
        word: What the user typed.
        choices: The names that would have been right.

    Returns:
        The end of a message, such as "; did you mean 'pad'?", or "" unless exactly one choice fits.
    """
    names = list(dict.fromkeys(choices))
    meant = [name for name in names if "".join(_words(name)) == "".join(_words(word))]
    if not meant:
        meant = [name for name in names if _is_misspelt(_words(word), _words(name))]
    return f"; did you mean '{meant[0]}'?" if len(meant) == 1 else ""


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())


def _is_misspelt(typed: list[str], right: list[str]) -> bool:
    # A word more or less, as in ceil_mode and mode, makes another name.
    return len(typed) == len(right) and all(map(_is_slip, typed, right))


def _is_slip(typed: str, right: str) -> bool:
    """Return whether a word is the right one, or one slip of the fingers away from it."""
    if typed in (right, right.rstrip("0123456789")):
        return True
    if re.sub(r"\D", "", typed) != re.sub(r"\D", "", right):  # other digits name another width
        return False
    if re.sub(r"(\D)\1", r"\1", typed) == right:  # doubled letters
        return True
    # In an abbreviation such as nchw or dy every letter counts, and so does the first of any word.
    is_abbreviation = len(right) < _SHORTEST_WORD or not re.search("[aeiou]", right)
    if is_abbreviation or right[0] not in typed[:2]:
        return False
    same = next(place for place, (ours, theirs) in enumerate(zip_longest(typed, right)) if ours != theirs)
    typed_rest = typed[same:]
    right_rest = right[same:]
    if typed_rest[1::-1] + typed_rest[2:] == right_rest:  # two letters swapped
        return True
    # In a short word, a replaced letter gives another word: bits, bias.
    has_replaced_letter = len(right) > _LONGEST_SHORT_WORD and typed_rest[1:] == right_rest[1:]
    has_extra_letter = typed_rest[1:] == right_rest
    lacks_letter = typed_rest == right_rest[1:]
    return same > 0 and (has_replaced_letter or has_extra_letter or lacks_letter)

"""Reads cutlass_profiler's flags. Each is a list of values or ranges, and the problems are their product."""

import itertools
import math
import random
from collections.abc import Collection, Iterator, Mapping, Sequence

from convdv.flows.profile.arguments import FLAG_SETTINGS, SHAPE, ArgumentValues, draft_of, reader_of, settings_of
from convdv.flows.profile.problem import MOST_PROBLEMS, Draft, Place, Settings
from convdv.flows.profile.values import read_integer
from convdv_golden import JobError, located, shown

FlagValues = Mapping[str, Sequence[object]]
"""All the values of each flag that was given."""


def read_flags(texts: Mapping[str, str]) -> FlagValues:
    """Return the values of each flag, from its comma list."""
    flags = {}
    for name, text in texts.items():
        with located(f"--{name}"):
            flags[name] = _read_list(name, text)
    count = math.prod(len(values) for values in flags.values())
    if count > MOST_PROBLEMS:
        lists = " x ".join(f"{len(values):,} of --{name}" for name, values in flags.items() if len(values) > 1)
        raise JobError(f"the flags span {count:,} problems ({lists}), over the limit of {MOST_PROBLEMS:,}")
    return flags


def flag_settings(flags: FlagValues) -> list[Settings]:
    """Return each combination of the settings."""
    return [settings_of(values) for values in _combinations(flags, FLAG_SETTINGS)]


def flag_drafts(flags: FlagValues, operation: str | None) -> Iterator[Draft]:
    """Yield each combination of the shape's flags, named by those that vary."""
    for values in _combinations(flags, SHAPE):
        varying = [f"{name}={value}" for name, value in values.items() if len(flags[name]) > 1]
        name = " ".join(varying) or "problem"
        yield draft_of(Place(name, name), operation, values)


def _combinations(flags: FlagValues, among: Collection[str]) -> Iterator[ArgumentValues]:
    names = [name for name in flags if name in among]
    for values in itertools.product(*(flags[name] for name in names)):
        yield dict(zip(names, values, strict=True))


def _read_list(name: str, text: str) -> Sequence[object]:
    """Return the values of a flag that takes a list or a range."""
    items = [item.strip() for item in text.split(",")]
    if "" in items:
        raise JobError(f"{shown(text)} lacks a value")
    read = reader_of(name)
    if read is not read_integer:
        return [read(item) for item in items]

    rng = random.Random(name)  # the same command gives the same problems
    integers: list[int] = []
    for item in items:
        first, *rest = item.split(":")
        integers += _draw(rest, rng) if first.lower() == "rand" else _read_range(item)
        _check_count(len(integers))
    return integers


def _read_range(text: str) -> range:
    """Read `value`, `first:last` or `first:last:step`. The last value is included."""
    match [read_integer(part) for part in text.split(":")]:
        case [first]:
            return range(first, first + 1)
        case [first, last]:
            step = 1
        case [first, last, step]:
            pass
        case _:
            raise JobError(f"a range is first:last or first:last:step, not {shown(text)}")
    stop = last + 1 if step > 0 else last - 1
    values = range(first, stop, step) if step else range(0)
    if not values:
        raise JobError(f"steps of {step} do not lead from {first} to {last}")
    _check_count(len(values))
    return values


def _draw(parts: Sequence[str], rng: random.Random) -> list[int]:
    """Draw the values of `rand:min:max:count[:multiple]`, from its parts after `rand`."""
    if len(parts) not in (3, 4):
        raise JobError("random values are rand:min:max:count or rand:min:max:count:multiple")
    low, high, count, *optional = map(read_integer, parts)
    multiple = optional[0] if optional else 1
    if count < 1 or multiple < 1:
        raise JobError("the count and the multiple of rand must be at least 1")
    first_multiple = low + -low % multiple
    candidates = range(first_multiple, high + 1, multiple)
    if not candidates:
        raise JobError(f"no multiple of {multiple} lies from {low} to {high}")
    _check_count(count)
    return [rng.choice(candidates) for _ in range(count)]


def _check_count(count: int) -> None:
    if count > MOST_PROBLEMS:
        raise JobError(f"has {count:,} values, over the limit of {MOST_PROBLEMS:,} problems")

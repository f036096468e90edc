"""The problem space that cutlass_profiler's flags span: the product of their lists and ranges."""

import itertools
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from convdv.flows.profile.arguments import SETTINGS, SHAPE, draft_of, settings_of, whole
from convdv.flows.profile.problem import MOST_PROBLEMS, Draft, Settings
from convdv_golden import JobError, located, shown

Space = Mapping[str, Sequence[Any]]


def read_flags(texts: Mapping[str, str]) -> Space:
    """The values of each flag."""
    space = {}
    for name, text in texts.items():
        with located(f"--{name}"):
            items, read = [item.strip() for item in text.split(",")], SETTINGS.get(name, whole)
            if "" in items:
                raise JobError(f"{shown(text)} lacks a value")
            space[name] = _integers(name, items) if read is whole else [read(item) for item in items]
    if (count := math.prod(map(len, space.values()))) > MOST_PROBLEMS:
        lists = " x ".join(f"{len(values):,} of --{name}" for name, values in space.items() if len(values) > 1)
        raise JobError(f"the flags span {count:,} problems ({lists}), over the limit of {MOST_PROBLEMS:,}")
    return space


def choices(space: Space) -> list[Settings]:
    return [settings_of(point) for point in _points({name: space[name] for name in space if name in SETTINGS})]


def flag_drafts(space: Space, operation: str | None) -> Iterator[Draft]:
    """Each is named by the flags that vary."""
    for point in _points({name: space[name] for name in space if name in SHAPE}):
        name = " ".join(f"{key}={value}" for key, value in point.items() if len(space[key]) > 1) or "problem"
        yield draft_of(name, name, operation, point)


def _points(space: Space) -> Iterator[dict[str, Any]]:
    return (dict(zip(space, values, strict=True)) for values in itertools.product(*space.values()))


def _integers(name: str, items: Sequence[str]) -> list[int]:
    rng = random.Random(name)  # the same command gives the same problems
    values: list[int] = []
    for item in items:
        first, *rest = item.split(":")
        values += _drawn(rest, rng) if first.lower() == "rand" else _range([first, *rest])
        _check_count(len(values))
    return values


def _range(parts: Sequence[str]) -> range:
    text, numbers = ":".join(parts), [whole(part) for part in parts]
    if len(numbers) > 3:
        raise JobError(f"a range is first:last or first:last:step, not {shown(text)}")
    first, last, step = numbers if len(numbers) == 3 else (numbers[0], numbers[-1], 1)
    if step == 0 or not (values := range(first, last + (1 if step > 0 else -1), step)):
        raise JobError(f"steps of {step} do not lead from {first} to {last}")
    _check_count(len(values))
    return values


def _drawn(parts: Sequence[str], rng: random.Random) -> list[int]:
    if len(parts) not in (3, 4):
        raise JobError("random values are rand:min:max:count or rand:min:max:count:multiple")
    low, high, count, multiple = [*map(whole, parts), 1][:4]
    if count < 1 or multiple < 1:
        raise JobError("the count and the multiple of rand must be at least 1")
    if not (candidates := range(-(-low // multiple) * multiple, high + 1, multiple)):
        raise JobError(f"no multiple of {multiple} lies from {low} to {high}")
    _check_count(count)
    return [rng.choice(candidates) for _ in range(count)]


def _check_count(count: int) -> None:
    if count > MOST_PROBLEMS:
        raise JobError(f"has {count:,} values, over the limit of {MOST_PROBLEMS:,} problems")

"""Finds jobs that an adapter's `refusal` lets through, where it takes only a few of those within the limits.

The jobs that are found are *witnesses*. Each is found once, from fixed random numbers, and is then moved towards every
random sketch that the device refuses, as far as the device allows.
"""

import inspect
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from itertools import groupby, islice
from random import Random

from convdv.device.base import Device
from convdv.device.values import Constraints, allows, between
from convdv_golden import Layout, Op

from .limit_spaces import spaces_of
from .shapes import has_shape
from .sketch import Move, Sketch, random_sketch, sketch_in
from .space import REMEMBERED_SPACES, Space
from .wishes import Form

_FIRST_TRIES = 6
_WIDE_SEARCH = 40_000  # sketches, once for each operation
_BRIEF_SEARCH = 1_000  # sketches, for a dict of the limits beside one that has a witness
_NEAR_SEARCH = 60  # sketches, for a space beside a known witness
_LONGEST_SCAN = 4096  # values of one key
_RANDOM_TRIES = 2_000
_RANDOM_FORMS: list[Form] = ["corner", "layer"]
_MENTIONED_SHARE = 0.6  # the share of the sizes of a random try, which take a number that the adapter mentions
_PROBES = 8  # values beside a witness, which show whether the device takes most of a range
_MOST_ALIKE = 32  # witnesses that differ in one key
_MOST_SPACES = 6
_ROUND_NUMBERS = sorted({*range(1, 17), *(odd << power for odd in (1, 3, 5, 7, 15) for power in range(13))})
_NUMBER = re.compile(r"\d+")


@lru_cache(maxsize=REMEMBERED_SPACES)
def witness(space: Space) -> Sketch | None:
    """Return a small job of the space that the device takes, or None if the search finds none."""
    if not has_shape(space):
        return None
    rng = Random(0)
    tried = []
    for sketch in _first_tries(space, rng):
        if not sketch.refusal:
            return sketch
        tried.append(sketch)
    if not any(sketch.is_legal for sketch in tried):  # the device was never asked
        return _search(tried[:1], _NEAR_SEARCH, rng)
    starts = [_moved_into(space, known, rng) for known in _known_witnesses(space.device, space.op)]
    if found := _first_taken(starts):
        return found
    return _search(starts[:1], _NEAR_SEARCH, rng) if starts else None


def as_far_as_taken(space: Space, preferences: Iterable[Constraints]) -> Space:
    """Narrow a space by each preference in turn, skipping any that would leave the device no job."""
    for constraints in preferences:
        if witness(part := space.preferring(constraints)):
            space = part
    return space


def why_none(space: Space) -> str:
    """Say why a space has no witness."""
    return sketch_in(space, {}, Random(0)).refusal or "the device refuses it"


def taken_near(wanted: Sketch, rng: Random) -> Sketch | None:
    """Return a sketch that the device takes, and that has as much of `wanted` as it allows."""
    space = wanted.space
    known = _known_witnesses(space.device, space.op) if wanted.is_legal else []
    start = _moved_into(space, rng.choice(known), rng) if known else None
    sketch = start if start and not start.refusal else witness(space)
    if not sketch:
        return None
    changes: list[Move | str] = [*sketch.moves(), *wanted.options]
    rng.shuffle(changes)
    if not (with_options := replace(sketch, options=wanted.options)).refusal:
        sketch = with_options
    for change in changes:
        for changed in _changed(sketch, wanted, change):
            if (changed.shape, changed.options) != (sketch.shape, sketch.options) and not changed.refusal:
                sketch = changed
                break
    return sketch


def _changed(sketch: Sketch, wanted: Sketch, change: Move | str) -> Iterator[Sketch]:
    """Yield the sketch with one option, or the sizes of one move, taken from `wanted`."""
    if isinstance(change, str):
        yield replace(sketch, options=sketch.options | {change: wanted.options[change]})
    elif all(slot in wanted.shape for slot in change):
        yield sketch.wishing({slot: wanted.shape[slot] for slot in change})
        yield sketch.wishing(dict.fromkeys(change, wanted.shape[change[-1]]))


def _first_taken(sketches: Iterable[Sketch]) -> Sketch | None:
    return next((sketch for sketch in sketches if not sketch.refusal), None)


def _first_tries(space: Space, rng: Random) -> Iterator[Sketch]:
    """Yield the smallest sketch with various options. The first has the default layouts, which are the quickest."""
    first = sketch_in(space, {}, rng)
    layouts = (key for key in first.options if key.endswith("layout") and allows(space.options[key], key, Layout.NCHW))
    yield replace(first, options=first.options | dict.fromkeys(layouts, Layout.NCHW))
    yield from (sketch_in(space, {}, rng) for _ in range(_FIRST_TRIES))


def _moved_into(space: Space, known: Sketch, rng: Random) -> Sketch:
    """Return the sketch of a space that is most like a witness of another."""
    sketch = sketch_in(space, known.shape, rng)
    if (space.only("dtype"), space.only("requant")) != (known.space.only("dtype"), known.space.only("requant")):
        kept = {key: value for key, value in known.options.items() if key.endswith("layout")}
    else:
        kept = known.options
    allowed = {
        key: value for key, value in kept.items() if key in sketch.options and allows(space.options[key], key, value)
    }
    return replace(sketch, options=sketch.options | allowed)


@cache
def _known_witnesses(device: Device, op: Op) -> list[Sketch]:
    """Return witnesses of an operation: one, and others for each key in which the device takes only a few values."""
    rng = Random(0)
    spaces = list(filter(has_shape, spaces_of(device, op)))
    known = []
    by_limit = [list(own) for _, own in groupby(spaces, key=lambda space: id(space.limit))]
    firsts = [_first_taken(sketch for space in own for sketch in _first_tries(space, rng)) for own in by_limit]
    # A `refusal` that takes the plainest jobs of one dict has most likely switched the other off.
    effort = _BRIEF_SEARCH if any(firsts) else _WIDE_SEARCH
    for own, first in zip(by_limit, firsts, strict=True):
        if not first:
            starts = [sketch_in(space, {}, rng) for space in rng.sample(own, min(len(own), _MOST_SPACES))]
            first = _search(starts, effort, rng)
        if first:
            known += [first, *(alike for move in first.moves() for alike in _alike(first, move))]
    return known


def _alike(known: Sketch, move: Move) -> Iterator[Sketch]:
    """Yield the witnesses that differ in one move, unless random draws would find them anyway."""
    own = known.shape[move[-1]]
    others = (value for value in between(known.space.numbers[move[-1]], low=0)[:_LONGEST_SCAN] if value != own)
    values = sorted(others, key=lambda value: abs(value - own))
    sketches = (known.wishing(dict.fromkeys(move, value)) for value in values)
    probes = [sketch for sketch in islice(sketches, _PROBES) if not sketch.refusal]
    if len(probes) < min(len(values), _PROBES) / 2:
        yield from probes
        yield from islice((sketch for sketch in sketches if not sketch.refusal), _MOST_ALIKE)


def _search(starts: Sequence[Sketch], effort: int, rng: Random) -> Sketch | None:
    """Try the neighbours of each start in turn.

    A sketch that is refused for a new reason may have passed one of several rules, so it becomes a start too.
    """
    reasons = {_reason(start) for start in starts}
    queue = deque(trials for start in starts for trials in (_neighbours(start), _random_sketches(start, rng)))
    for _ in range(effort):
        if not queue:
            break
        trials = queue.popleft()
        if (sketch := next(trials, None)) is None:
            continue
        if not sketch.refusal:
            return sketch
        queue.append(trials)
        if _reason(sketch) not in reasons:
            reasons.add(_reason(sketch))
            queue.append(_neighbours(sketch))
    return None


def _reason(sketch: Sketch) -> str:
    """Return a refusal without its numbers, so that it stands for the rule."""
    return _NUMBER.sub("", sketch.refusal or "")


def _neighbours(start: Sketch) -> Iterator[Sketch]:
    """Yield the sketches that differ in one move, those with likely values first."""
    numbers = start.space.numbers
    moves = list(start.moves())
    for move in moves:  # a key that the space fixes may have to be matched
        for value in dict.fromkeys(start.shape.values()):
            if value > 1:
                yield start.wishing(dict.fromkeys(move, value))
    for values in (_mentioned_numbers(start), _ROUND_NUMBERS):
        for value in values:
            yield from (start.wishing(dict.fromkeys(move, value)) for move in moves if value in numbers[move[-1]])
    for index in range(_LONGEST_SCAN):
        for move in moves:
            rising = between(numbers[move[-1]], low=0)
            if index < len(rising):
                yield start.wishing(dict.fromkeys(move, rising[index]))


def _random_sketches(start: Sketch, rng: Random) -> Iterator[Sketch]:
    """Yield random jobs, and jobs made of the numbers that the adapter mentions."""
    space = start.space
    moves = list(start.moves())
    mentioned = _mentioned_numbers(start)
    for _ in range(_RANDOM_TRIES):
        yield random_sketch(space, rng.choice(_RANDOM_FORMS), rng)
        wishes = dict(start.shape)
        for move in rng.sample(moves, len(moves)):
            fitting = [value for value in mentioned if value in space.numbers[move[-1]]]
            if fitting and rng.random() < _MENTIONED_SHARE:
                wishes |= dict.fromkeys(move, rng.choice(fitting))
        yield sketch_in(space, wishes, rng)


def _mentioned_numbers(sketch: Sketch) -> list[int]:
    """Return the numbers in a refusal, in the adapter's `refusal` itself and in the design's parameters."""
    device = sketch.space.device
    text = f"{sketch.refusal} {list(device.parameters.values())} {_refusal_source(device)}"
    return list(dict.fromkeys(map(int, _NUMBER.findall(text))))


@cache
def _refusal_source(device: Device) -> str:
    with suppress(OSError, TypeError):
        return inspect.getsource(type(device).refusal)
    return ""

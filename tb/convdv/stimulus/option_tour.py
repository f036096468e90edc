"""The tours of options: for each operation, few jobs that have every pair, or every triple, of its choices."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations, islice, permutations, zip_longest
from random import Random

import numpy as np
from numpy.typing import NDArray

from convdv.device.base import Device
from convdv_golden import Op

from .choices import Choice, choices_of
from .search import witness
from .shapes import has_shape
from .sizing import is_affordable, most_cycles
from .space import SIZE_KEYS, Space
from .tours import Stop, Tour, spaces_by_op

PAIRS = "pairs"  # the names of the goals start with it
_MOST_TRIES = 6  # spaces in which a combination is sought
_SURELY_SMALL = 0.01  # a share of the most cycles: below this, the rough count needs no estimate from the device
_Flags = NDArray[np.bool_]


def pair_names(op: Op, choices: Sequence[Choice]) -> list[str]:
    """Return the name of each pair among choices that are in the order of `choices_of`."""
    pairs = combinations([(choice.key, str(choice)) for choice in choices], 2)
    return [f"{PAIRS}/{op},{first},{second}" for (key, first), (other, second) in pairs if key != other]


@cache
def option_tour(device: Device, strength: int) -> Tour:
    """Return the tour of every `strength` choices that a job can have together. The operations take turns."""
    tours = [_Planner(spaces, strength).stops() for spaces in spaces_by_op(device)]
    return Tour(stop for stops in zip_longest(*tours) for stop in stops if stop)


def _counts(flags: _Flags) -> NDArray[np.int64]:
    """Return how many flags are set at each index of the first axis."""
    return np.array([np.count_nonzero(row) for row in flags])


class _Planner:
    """Builds a covering array for one operation, greedily: each job takes the choices that complete the most.

    A choice goes by its index, and a combination is `strength` choices of different keys.
    """

    def __init__(self, spaces: Sequence[Space], strength: int) -> None:
        self._spaces = spaces
        self._strength = strength
        self._rng = Random(0)
        self._choices = choices_of(spaces[0].device, spaces[0].op)
        keys = np.array([choice.key for choice in self._choices])
        self._same_key: _Flags = keys[:, None] == keys
        # For each space, the choices that it holds.
        self._offered = np.array([[bool(choice.narrow(space)) for choice in self._choices] for space in spaces])
        self._missing: _Flags = np.zeros((len(keys),) * strength, bool)  # an axis for each member of a combination
        self._lacking = np.zeros(len(keys), int)  # the missing combinations of each choice

    def stops(self) -> Iterator[Stop]:
        """Yield stops until no combination is missing."""
        if not self._choices:
            return
        self._missing = self._pairs_offered() if self._strength == 2 else self._triples_offered()
        while self._missing.any():
            self._lacking = _counts(self._missing)
            wanted = self._most_wanted()
            if not (found := self._completed(wanted)):
                self._strike(wanted)
                continue
            space, chosen = found
            self._missing[np.ix_(*[chosen] * self._strength)] = False
            choices = [self._choices[index] for index in sorted(chosen)]
            yield Stop(space, pair_names(space.op, choices) if self._strength == 2 else ())  # triples have no bins

    def _pairs_offered(self) -> _Flags:
        """Return the pairs of which one space holds both choices."""
        offered = self._offered.astype(int)
        return np.asarray((offered.T @ offered > 0) & ~self._same_key)

    def _triples_offered(self) -> _Flags:
        """Return the triples that one space holds, and of which each pair has been found."""
        found = {goal for stop in option_tour(self._spaces[0].device, 2).stops for goal in stop.goals}
        pairs = np.zeros_like(self._same_key)
        for first, second in combinations(range(len(self._choices)), 2):
            names = pair_names(self._spaces[0].op, [self._choices[first], self._choices[second]])
            pairs[first, second] = pairs[second, first] = not found.isdisjoint(names)
        offered = self._offered.astype(np.float32)
        triples = np.einsum("si,sj,sk->ijk", offered, offered, offered, optimize=True) > 0
        return np.asarray(triples & pairs[:, :, None] & pairs[:, None, :] & pairs[None, :, :])

    def _strike(self, members: Sequence[int]) -> None:
        """Give up a combination that no job has."""
        for order in permutations(members):
            self._missing[order] = False

    def _most_wanted(self) -> list[int]:
        """Return a missing combination, of the choices that lack the most."""
        members = [int(self._lacking.argmax())]
        missing = self._missing[members[0]]
        while missing.ndim:
            members.append(int(_counts(missing).argmax()))
            missing = np.asarray(missing[members[-1]])
        return members

    def _completed(self, wanted: list[int]) -> tuple[Space, list[int]] | None:
        """Return a space that has the wanted choices and one of each other key, or None if no job has them."""
        able = np.flatnonzero(self._offered[:, wanted].all(axis=1)).tolist()
        self._rng.shuffle(able)
        gains = self._gains(wanted)
        able.sort(key=lambda index: -gains[self._offered[index]].sum())
        # The most promising space of each limit goes first, since its spaces tend to fail together.
        firsts = {}
        for index in reversed(able):
            firsts[id(self._spaces[index].limit), self._spaces[index].has_same_padding] = index
        in_order = list(dict.fromkeys([*able[:1], *firsts.values(), *able]))
        for index in in_order[: len(firsts) + _MOST_TRIES]:
            if start := self._with_choices(self._spaces[index], wanted):
                space, chosen = self._filled(start, wanted, self._offered[index], is_careful=False)
                if witness(space):
                    return space, chosen
                return self._filled(start, wanted, self._offered[index], is_careful=True)
        return None

    def _with_choices(self, whole: Space, members: Sequence[int]) -> Space | None:
        """Return a part of a space that has these choices and a job that is short enough, or None."""
        parts = [whole]
        for index in members:
            parts = [part for space in parts for part in map(space.within, self._choices[index].ways) if part]
        parts += [part.preferring({"ceil_mode": [True]}) for part in parts if "ceil_mode" in part.options]
        shaped = islice(filter(has_shape, parts), 2)
        return next((part for part in shaped if self._is_usable(part, whole)), None)

    def _is_usable(self, part: Space, whole: Space) -> bool:
        small = witness(part)
        is_small = small and small.work < _SURELY_SMALL * most_cycles(part.device)
        return bool(is_small) or is_affordable(part, whole, most_cycles(part.device))

    def _gains(self, chosen: list[int]) -> NDArray[np.int64]:
        """Return how many missing combinations each choice would complete beside the chosen ones."""
        beside = self._missing[np.ix_(*[chosen] * (self._strength - 1))]
        return np.asarray(np.count_nonzero(beside.reshape(-1, len(self._choices)), axis=0))

    def _filled(self, start: Space, wanted: list[int], offered: _Flags, is_careful: bool) -> tuple[Space, list[int]]:
        """Add the choices that complete something. If `is_careful`, the device is asked after each."""
        space = start
        chosen = list(wanted)
        open_choices = offered & ~self._same_key[chosen].any(axis=0)
        tie_breaks = self._lacking / (self._lacking.max() + 1)
        while open_choices.any():
            scores = np.where(open_choices, self._gains(chosen) + tie_breaks, 0)
            index = int(scores.argmax())
            if not scores[index]:
                break  # the seed chooses the rest
            choice = self._choices[index]
            part = choice.narrow(space)
            if part and (choice.key not in SIZE_KEYS or has_shape(part)) and (not is_careful or witness(part)):
                space = part
                chosen.append(index)
                open_choices &= ~self._same_key[index]
            open_choices[index] = False
        return space, chosen

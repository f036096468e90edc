"""Where a device lets tensors lie, and addresses for them there."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Integral
from random import Random
from typing import NamedTuple

from convdv.core.errors import SetupError

_USUAL_ALIGNMENT = 4
_OTHERS = "*"
_SCATTER_TRIES = 4
# Shares of the tensors. Each includes those before it.
_AT_AN_END, _WITHOUT_A_CARRY, _WITHOUT_A_WORD_CARRY = 0.2, 0.5, 0.75


class NoRoomError(SetupError):
    """Tensors do not fit beside what is in memory already."""


@dataclass(frozen=True)
class Window:
    """A range of addresses in which tensors may lie.

    Args:
        start: Its first byte address.
        size: Its length in bytes.
        alignment: A tensor's address is a multiple of this.
        memory: The name of the memory, as the ports that lead to it give it.
        fixed: Whether the tensor always lies at `start`.
    """

    start: int
    size: int
    alignment: int = _USUAL_ALIGNMENT
    memory: str = ""
    fixed: bool = False

    def __post_init__(self) -> None:
        for name in ("start", "size", "alignment"):
            if not isinstance(value := getattr(self, name), Integral):
                raise TypeError(f"a window's {name} must be a whole number, not {value!r}")
            object.__setattr__(self, name, int(value))
        if not isinstance(self.memory, str):
            raise TypeError(f"a window's memory must be a name, not {self.memory!r}")
        if self.start < 0 or min(self.size, self.alignment) < 1 or self.end > 1 << 64:
            raise ValueError(f"a window needs a size and an alignment from 1, and 64-bit addresses, not {self}")

    @property
    def end(self) -> int:
        """The address past its last byte."""
        return self.start + self.size

    def aligned_to(self, alignment: int) -> "Window":
        """Return the window with this alignment besides its own."""
        return replace(self, alignment=math.lcm(self.alignment, alignment))

    def holds(self, address: int, size: int) -> bool:
        """Return whether a tensor of this size may lie at this address."""
        placed = address == self.start if self.fixed else address >= self.start and address % self.alignment == 0
        return placed and address + size <= self.end


Windows = Window | Sequence[Window] | Mapping[str, Window | Sequence[Window]]
Choices = Mapping[str, tuple[Window, ...]]  # for each tensor; all of one tensor's are in one memory


class Span(NamedTuple):
    """Holds the addresses that something takes in one memory."""

    memory: str
    start: int
    end: int  # the address past the last


def holds_a_window(declared: object) -> bool:
    """Return whether there is a `Window` anywhere in a declaration."""
    if isinstance(declared, Mapping | list | tuple):
        return any(map(holds_a_window, declared.values() if isinstance(declared, Mapping) else declared))
    return isinstance(declared, Window)


def choices_for(declared: Windows, names: Sequence[str]) -> Choices:
    """Return the windows of each tensor by its name, or raise SetupError for a faulty `address_windows`."""
    by_name = declared if isinstance(declared, Mapping) else {_OTHERS: declared}
    choices = {}
    for name in names:
        if name not in by_name and _OTHERS not in by_name:
            raise SetupError(f"the adapter's address_windows has no entry for '{name}', and no '{_OTHERS}'")
        given = by_name.get(name, by_name.get(_OTHERS))
        listed = tuple(given) if isinstance(given, list | tuple) else (given,)
        are_windows = all(isinstance(window, Window) for window in listed)
        if not are_windows or len({window.memory for window in listed}) != 1:
            raise SetupError(
                f"the adapter's address_windows must give '{name}' a Window, or a list of them in one memory,"
                f" not {given!r}"
            )
        choices[name] = listed
    return choices


def lack_of_room(sizes: Mapping[str, int], choices: Choices) -> str | None:
    """Return why the tensors do not fit their windows, or None if they do."""
    placed = _try_to_place(sizes, choices, 1, None)
    if not isinstance(placed, str):
        return None
    room = max(window.size for window in choices[placed])
    beside = "" if sizes[placed] > room else " once the tensors are aligned and side by side"
    return f"{placed} takes {sizes[placed]:,} bytes, and does not fit its address window of {room:,}{beside}"


def place(
    sizes: Mapping[str, int],
    choices: Choices,
    seed: int,
    alignment: int,
    pinned: Mapping[str, int],
    taken: Sequence[Span] = (),
) -> dict[str, int]:
    """Return an address for each tensor, clear of `taken`, or raise NoRoomError.

    `alignment` and `pinned` are wishes, as the windows may have been edited.
    """
    if _are_allowed(pinned, sizes, choices, taken):
        return {name: pinned[name] for name in sizes}
    rng = Random(seed)
    wished = alignment if alignment > _USUAL_ALIGNMENT else 1
    # Scattered tensors can leave no gap for another. The last try is that of `lack_of_room`.
    for step, scatter in (*[(wished, rng)] * _SCATTER_TRIES, (1, rng), (1, None)):
        if not isinstance(placed := _try_to_place(sizes, choices, step, scatter, taken), str):
            return {name: placed[name] for name in sizes}
    crowded = f"what is in the address window of {placed} leaves no room for it"
    raise NoRoomError(lack_of_room(sizes, choices) or f"{crowded}; give the driver's buffers a window of their own")


def _are_allowed(
    addresses: Mapping[str, int], sizes: Mapping[str, int], choices: Choices, taken: Sequence[Span]
) -> bool:
    """Return whether each tensor has an address within one of its windows, and no two overlap."""
    for name, size in sizes.items():
        if name not in addresses or not any(window.holds(addresses[name], size) for window in choices[name]):
            return False
    own = [Span(choices[name][0].memory, addresses[name], addresses[name] + sizes[name]) for name in sizes]
    return all(low.memory != high.memory or low.end <= high.start for low, high in pairwise(sorted([*own, *taken])))


def _try_to_place(
    sizes: Mapping[str, int], choices: Choices, step: int, rng: Random | None, before: Sequence[Span] = ()
) -> dict[str, int] | str:
    """Return the addresses, or else the name of a tensor for which no room was left."""

    def leeway(name: str) -> tuple[int, ...]:
        """Rank a tensor, so that the one with the fewest places is placed first."""
        windows = choices[name]
        return sum(0 if window.fixed else window.size for window in windows), -windows[0].alignment, -sizes[name]

    addresses: dict[str, int] = {}
    taken = list(before)
    for name in sorted(sizes, key=leeway):
        size = max(sizes[name], 1)
        ranges = [free for window in choices[name] for free in _free_ranges(window, size, step, taken)]
        if not ranges:
            return name
        addresses[name] = ranges[0].start if rng is None else _pick(rng.choice(ranges), size, rng)
        taken.append(Span(choices[name][0].memory, addresses[name], addresses[name] + size))
    return addresses


def _free_ranges(window: Window, size: int, step: int, taken: list[Span]) -> list[range]:
    """Return the addresses that the tensor could have, in each gap that holds it."""
    spans = sorted((start, end) for memory, start, end in taken if memory == window.memory)
    gaps = zip([0, *(end for _, end in spans)], [*(start for start, _ in spans), window.end], strict=True)
    step, last = (1, window.start) if window.fixed else (math.lcm(step, window.alignment), window.end)
    ranges = []
    for start, end in gaps:
        lowest = -(-max(start, window.start) // step) * step
        highest = min(min(end, window.end) - size, last)
        if lowest <= highest:
            ranges.append(range(lowest, highest + 1, step))
    return ranges


def _pick(allowed: range, size: int, rng: Random) -> int:
    """Draw an address: often an end, or one at which a carry into a high bit falls inside the tensor."""
    lowest, highest = allowed[0], allowed[-1]
    roll = rng.random()
    if roll < _AT_AN_END:
        return lowest if roll < _AT_AN_END / 2 else highest
    wish = rng.randint(lowest, highest)
    if roll > _WITHOUT_A_CARRY:
        top = (lowest ^ (highest + size)).bit_length()
        # The carry between the two registers of a 64-bit address is the one most often lost.
        bit = 32 if top > 32 and roll > _WITHOUT_A_WORD_CARRY else rng.randrange(max(top, 1))
        wish = ((wish >> bit | 1) << bit) - rng.randrange(1, max(size, 2))
    return min(max(wish - (wish - lowest) % allowed.step, lowest), highest)

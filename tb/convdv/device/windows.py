"""Where a device lets tensors lie, and addresses for them there."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from random import Random

from convdv.core.errors import SetupError

_USUAL_ALIGNMENT = 4
_OTHERS = "*"
_SCATTER_TRIES = 4


@dataclass(frozen=True)
class Window:
    """`size` bytes from `start`, behind the ports whose parameter `Memory` is `memory`."""

    start: int
    size: int
    alignment: int = _USUAL_ALIGNMENT
    memory: str = ""
    fixed: bool = False  # the tensor always lies at `start`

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
        return self.start + self.size

    def holds(self, address: int, size: int) -> bool:
        placed = address == self.start if self.fixed else address >= self.start and address % self.alignment == 0
        return placed and address + size <= self.end


Windows = Window | Sequence[Window] | Mapping[str, Window | Sequence[Window]]
Choices = Mapping[str, tuple[Window, ...]]  # for each tensor; all of one tensor's are in one memory
_Taken = list[tuple[str, int, int]]  # a memory, the first address, and the one past the last


def holds_a_window(declared: object) -> bool:
    """Return whether there is a `Window` anywhere in a declaration."""
    if isinstance(declared, Mapping | list | tuple):
        return any(map(holds_a_window, declared.values() if isinstance(declared, Mapping) else declared))
    return isinstance(declared, Window)


def choices_for(declared: Windows, names: Sequence[str]) -> Choices:
    by_name = declared if isinstance(declared, Mapping) else {_OTHERS: declared}
    choices = {}
    for name in names:
        if name not in by_name and _OTHERS not in by_name:
            raise SetupError(f"the adapter's address_windows has no entry for '{name}', and no '{_OTHERS}'")
        given = by_name.get(name, by_name.get(_OTHERS))
        listed = tuple(given) if isinstance(given, list | tuple) else (given,)
        if not all(isinstance(it, Window) for it in listed) or len({it.memory for it in listed}) != 1:
            raise SetupError(
                f"the adapter's address_windows must give '{name}' a Window, or a list of them in one memory,"
                f" not {given!r}"
            )
        choices[name] = listed
    return choices


def lack_of_room(sizes: Mapping[str, int], choices: Choices) -> str | None:
    """Why the tensors do not fit, if they do not."""
    placed = _try_to_place(sizes, choices, 1, None)
    if not isinstance(placed, str):
        return None
    room = max(window.size for window in choices[placed])
    beside = "" if sizes[placed] > room else " once the tensors are aligned and side by side"
    return f"{placed} takes {sizes[placed]:,} bytes, and does not fit its address window of {room:,}{beside}"


def place(
    sizes: Mapping[str, int], choices: Choices, seed: int, alignment: int, pinned: Mapping[str, int]
) -> dict[str, int]:
    """An address for each tensor. `alignment` is a wish, and so is `pinned`: a replay may be older than the windows."""
    if _are_allowed(pinned, sizes, choices):
        return {name: pinned[name] for name in sizes}
    rng, wished = Random(seed), alignment if alignment > _USUAL_ALIGNMENT else 1
    # Scattered tensors can leave no gap for another. The last try is that of `lack_of_room`.
    for step, scatter in (*[(wished, rng)] * _SCATTER_TRIES, (1, rng), (1, None)):
        if not isinstance(placed := _try_to_place(sizes, choices, step, scatter), str):
            return {name: placed[name] for name in sizes}
    raise SetupError(str(lack_of_room(sizes, choices)))


def _are_allowed(addresses: Mapping[str, int], sizes: Mapping[str, int], choices: Choices) -> bool:
    if not all(
        name in addresses and any(it.holds(addresses[name], sizes[name]) for it in choices[name]) for name in sizes
    ):
        return False
    spans = sorted((choices[name][0].memory, addresses[name], addresses[name] + sizes[name]) for name in sizes)
    return all(low[0] != high[0] or low[2] <= high[1] for low, high in pairwise(spans))


def _try_to_place(sizes: Mapping[str, int], choices: Choices, step: int, rng: Random | None) -> dict[str, int] | str:
    """The addresses, or the name of a tensor for which no room was left."""

    def freedom(name: str) -> tuple[int, ...]:
        windows = choices[name]
        return sum(0 if it.fixed else it.size for it in windows), -windows[0].alignment, -sizes[name]

    addresses: dict[str, int] = {}
    taken: _Taken = []
    for name in sorted(sizes, key=freedom):
        size = max(sizes[name], 1)
        ranges = [it for window in choices[name] for it in _free_ranges(window, size, step, taken)]
        if not ranges:
            return name
        addresses[name] = ranges[0].start if rng is None else _pick(rng.choice(ranges), size, rng)
        taken.append((choices[name][0].memory, addresses[name], addresses[name] + size))
    return addresses


def _free_ranges(window: Window, size: int, step: int, taken: _Taken) -> list[range]:
    """The addresses that the tensor could have, in each gap that holds it."""
    spans = sorted((start, end) for memory, start, end in taken if memory == window.memory)
    gaps = zip([0, *(end for _, end in spans)], [*(start for start, _ in spans), window.end], strict=True)
    step, last = (1, window.start) if window.fixed else (math.lcm(step, window.alignment), window.end)
    ranges = (
        range(-(-max(start, window.start) // step) * step, min(min(end, window.end) - size, last) + 1, step)
        for start, end in gaps
    )
    return [it for it in ranges if it]


def _pick(allowed: range, size: int, rng: Random) -> int:
    """Seeks out the ends, and the addresses at which a carry into a high bit falls inside the tensor."""
    lowest, highest, roll = allowed[0], allowed[-1], rng.random()
    if roll < 0.2:
        return lowest if roll < 0.1 else highest
    wish = rng.randint(lowest, highest)
    if roll > 0.5:
        top = (lowest ^ (highest + size)).bit_length()
        # The carry between the two registers of a 64-bit address is the one most often lost.
        bit = 32 if top > 32 and roll > 0.75 else rng.randrange(max(top, 1))
        wish = ((wish >> bit | 1) << bit) - rng.randrange(1, max(size, 2))
    return min(max(wish - (wish - lowest) % allowed.step, lowest), highest)

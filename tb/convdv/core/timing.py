"""How the bench's side of a device's ports behaves in time during a job."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from .chance import one_of

CHANNELS = ("ar", "r", "aw", "w", "b")
"""What can stall: read requests, read data, write requests, write data and write responses."""

Side = Literal["inputs", "outputs"]
SIDES: tuple[Side, ...] = ("inputs", "outputs")
PERIODS = (3, 4, 6, 8, 12, 16, 24, 32, 48, 64)  # the periods of the steady paces that tests draw
USUAL_IN_FLIGHT = 16
DEEP_IN_FLIGHT = 256  # more bursts than a device is likely to count

_LARGEST = 0xFFFF  # the harness holds each setting in 16 bits
_LATENCY = 32
_WIDEST_BEAT = 128  # bytes
_READY_WAIT_CYCLES = 3  # the cycles that a transfer loses if ready waits for valid
_UNSTALLED_SHARE = 0.4  # of the channels
_LIGHTLY_STALLED_SHARE = 0.4


@dataclass(frozen=True)
class Stall:
    """How one channel is held up.

    Args:
        chance: The chance that a run of stalled cycles follows a free cycle.
        longest: The most cycles in such a run.
        shortest: The fewest.
    """

    chance: float = 0.0
    longest: int = 1
    shortest: int = 1

    def __post_init__(self) -> None:
        if not (0 <= self.chance <= 1 and 1 <= self.longest <= _LARGEST):
            raise ValueError(f"a stall needs a chance from 0 to 1 and a longest run from 1 to {_LARGEST}, not {self}")
        if not 1 <= self.shortest <= self.longest:
            raise ValueError(f"a stall needs a shortest run from 1 to its longest, not {self}")

    @classmethod
    def steady(cls, period: int) -> Self:
        """Return the stall that leaves exactly one free cycle in every `period`."""
        if not 2 <= period <= _LARGEST + 1:
            raise ValueError(f"a steady pace needs a period from 2 to {_LARGEST + 1}, not {period}")
        return cls(1.0, int(period) - 1, int(period) - 1)  # JSON cannot store NumPy's integers

    @property
    def period(self) -> int:
        """The number of cycles of which a steady stall leaves one free. For any other stall it is 1."""
        return self.longest + 1 if self.chance == 1 and self.shortest == self.longest else 1

    @property
    def mean(self) -> float:
        """The mean number of stalled cycles for each free cycle."""
        return self.chance * (self.shortest + self.longest) / 2


class Delays(NamedTuple):
    """Upper estimates of the time that a bus's behaviours cost. The watchdog allows for them."""

    transfer: float = 0  # cycles that each transfer to or from memory takes longer, on average
    wait: int = 0  # cycles in a row for which they can hold up every handshake
    register_access: int = 0  # what a register access takes longer, in multiples of its usual time


@dataclass(frozen=True)
class _CommonTiming:
    """The settings that every kind of port understands."""

    ar: Stall = Stall()
    r: Stall = Stall()  # also of input streams
    aw: Stall = Stall()
    w: Stall = Stall()  # also of output streams
    b: Stall = Stall()
    min_latency: int = _LATENCY  # cycles from a read's address to its first beat
    max_latency: int = _LATENCY
    in_flight: int = USUAL_IN_FLIGHT  # bursts, each way
    reorder: bool = False  # read data of different IDs overtakes and interleaves
    ready_waits: bool = False  # each ready rises only after its valid
    junk: bool = False  # on what is not valid, and on lanes that are not used
    bandwidth: int | None = None  # the most bytes a cycle, each way

    # Those that are on, by name and with their values.
    behaviours: tuple[tuple[str, bool | str], ...] = ()
    # If it is set, the device's buses have yet to draw their behaviours from it.
    behaviour_seed: int | None = None
    # It is filled in when a job starts, since it depends on the device's buses.
    delays: Delays = field(default=Delays(), compare=False, repr=False)


_COMMON = frozenset(setting.name for setting in fields(_CommonTiming))


class BusTiming(_CommonTiming):
    """The timing of all ports during one job. The default has no stalls, and cycles are quoted under it.

    Besides the common settings, it takes any bus's behaviours by name: `BusTiming(r=Stall(0.2, 4), late_writes=True)`.
    """

    def __init__(self, *stalls: Stall, **settings: Any) -> None:
        common = {name: value for name, value in settings.items() if name in _COMMON}
        behaviours = dict(common.pop("behaviours", ()))
        behaviours.update((name, value) for name, value in settings.items() if name not in _COMMON)
        switched_on = tuple(sorted((name, value) for name, value in behaviours.items() if value))
        common.update(zip(CHANNELS, stalls, strict=False))
        super().__init__(**common, behaviours=switched_on)
        self._check_ranges()

    def _check_ranges(self) -> None:
        if not 1 <= self.min_latency <= self.max_latency <= _LARGEST:
            raise ValueError(f"latencies must rise within 1 to {_LARGEST}, not {self.min_latency}, {self.max_latency}")
        if not 1 <= self.in_flight <= _LARGEST:
            raise ValueError(f"in_flight must be from 1 to {_LARGEST}, not {self.in_flight}")
        if self.bandwidth is not None and not 1 <= self.bandwidth <= _LARGEST:
            raise ValueError(f"bandwidth must be from 1 to {_LARGEST}, or None, not {self.bandwidth}")

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Return the timing that `to_dict` has stored."""
        stalls = {channel: Stall(**values[channel]) for channel in CHANNELS if channel in values}
        return cls(**{**values, **stalls})

    def to_dict(self) -> dict[str, Any]:
        """Return the settings and the behaviours side by side, for a JSON file."""
        values = asdict(self)
        del values["delays"]
        if self.behaviour_seed is None:
            del values["behaviour_seed"]
        behaviours = dict(values.pop("behaviours"))
        return values | behaviours

    def behaviour(self, name: str) -> bool | str:
        """Return the value of one of a bus's behaviours, or False if it is off."""
        return dict(self.behaviours).get(name, False)

    @property
    def stalls(self) -> tuple[Stall, ...]:
        """The stall of each channel, in the order of `CHANNELS`."""
        return self.ar, self.r, self.aw, self.w, self.b

    @property
    def pace(self) -> int:
        """The largest period of the stalls. It is 1 if none is steady."""
        return max(stall.period for stall in self.stalls)

    @property
    def host_slowdown(self) -> int:
        """An upper estimate of how many times longer a register access takes than with the default timing."""
        return 1 + self.delays.register_access

    @property
    def longest_wait(self) -> int:
        """The most cycles for which the memory itself can hold up every handshake. An idle limit must be larger."""
        longest_stall = max(stall.longest for stall in self.stalls)
        return self.max_latency + longest_stall + self._pause + self.delays.wait + 2

    @property
    def slowdown(self) -> float:
        """An upper estimate of how many times longer a job takes than with the default timing.

        It takes the worst traffic, bursts of one beat, and lets no delay overlap another. It bounds the mean, so the
        budget of a job with only a few transfers also needs some multiples of `longest_wait`.
        """
        round_trip = max(1, self.max_latency / _LATENCY) * max(1, USUAL_IN_FLIGHT / self.in_flight)
        # A transfer that comes at a random moment is more likely to meet a long run than a short one.
        waits = sum(max(stall.mean, stall.longest * stall.mean / (1 + stall.mean)) for stall in self.stalls)
        handshakes = _READY_WAIT_CYCLES if self.ready_waits else 0
        return round_trip + waits + handshakes + self._pause + self.delays.transfer + self.delays.register_access

    @property
    def _pause(self) -> int:
        """The most cycles that the bandwidth puts between two beats."""
        return _WIDEST_BEAT // self.bandwidth if self.bandwidth else 0


PROMPT = BusTiming(min_latency=1, max_latency=4)  # for tests in which stalls would only add cycles


@dataclass(frozen=True)
class BusError:
    """An error response that the memory gives once in a job.

    Args:
        channel: Whether it is for a read beat or a write burst.
        index: Which of the job's beats or bursts gets it, counted from 0.
        response: The kind of error.
    """

    channel: Literal["read", "write"]
    index: int
    response: Literal["SLVERR", "DECERR"] = "SLVERR"

    def __post_init__(self) -> None:
        known = self.channel in ("read", "write") and self.response in ("SLVERR", "DECERR")
        if not (known and 0 <= self.index < 1 << 32):
            raise ValueError(f"a bus error needs read or write, an index from 0, and SLVERR or DECERR, not {self}")

    @property
    def code(self) -> int:
        """The value of RRESP or BRESP."""
        return 2 if self.response == "SLVERR" else 3


def random_timing(rng: np.random.Generator) -> BusTiming:
    """Draw no, light or heavy stalls for each channel, and a random choice of every other legal behaviour."""
    ar, r, aw, w, b = (_random_stall(rng) for _ in CHANNELS)
    max_latency = one_of([1, 4, 16, 32, 64], rng)
    # Few bursts in flight at a long latency would only make the job slow.
    limits = [limit for limit in (1, 2, 4, 8, 16, 16) if max_latency <= 8 * limit]
    timing = BusTiming(
        ar=ar,
        r=r,
        aw=aw,
        w=w,
        b=b,
        min_latency=1 if rng.random() < 0.5 else int(rng.integers(1, max_latency + 1)),
        max_latency=max_latency,
        in_flight=one_of(limits, rng),
        reorder=bool(rng.random() < 0.5),
        ready_waits=bool(rng.random() < 0.2),
        junk=True,
    )
    return _with_random_behaviours(timing, rng)


def back_pressure(channel: str, rng: np.random.Generator) -> BusTiming:
    """Draw stalls of hundreds of cycles on one channel, which fill the queues behind it."""
    if channel not in CHANNELS:
        raise ValueError(f"the channel must be one of {', '.join(CHANNELS)}, not {channel!r}")
    stall: dict[str, Any] = {channel: Stall(round(float(rng.uniform(0.03, 0.1)), 3), int(rng.integers(200, 600)))}
    return _with_random_behaviours(replace(BusTiming(junk=True), **stall), rng)


def steady_pace(side: Side, period: int, rng: np.random.Generator) -> BusTiming:
    """Return a timing in which the inputs, or the outputs, move one beat in every `period` cycles.

    All else is prompt, so `rng` draws only behaviours that cost no time.
    """
    if side not in SIDES:
        raise ValueError(f"the side must be 'inputs' or 'outputs', not {side!r}")
    stall = Stall.steady(period)
    in_flight, reorder = one_of([USUAL_IN_FLIGHT, DEEP_IN_FLIGHT], rng), bool(rng.random() < 0.5)
    prompt = BusTiming(min_latency=1, max_latency=1, in_flight=in_flight, reorder=reorder, junk=True)
    if side == "outputs":
        return replace(prompt, w=stall)
    # A word port takes a period of 2 on R for one of the random stalls, and so paces its reads only by AR.
    return replace(prompt, r=stall, ar=stall if period == 2 else Stall())


def at_most_paced(timing: BusTiming, period: int) -> BusTiming:
    """Return the timing with no steady pace slower than one beat in `period` cycles."""
    stalls = zip(CHANNELS, timing.stalls, strict=True)
    faster: dict[str, Any] = {channel: Stall.steady(period) for channel, stall in stalls if stall.period > period}
    return replace(timing, **faster) if faster else timing


def _with_random_behaviours(timing: BusTiming, rng: np.random.Generator) -> BusTiming:
    """Give the timing a seed for the buses' behaviours. It takes nothing from `rng`, which also draws the job."""
    state = rng.bit_generator.state
    seed = int(rng.integers(1 << 63))
    rng.bit_generator.state = state
    return replace(timing, behaviour_seed=seed)


def _random_stall(rng: np.random.Generator) -> Stall:
    light = rng.uniform(0.05, 0.3)
    heavy = rng.uniform(0.7, 2)
    roll = rng.random()
    if roll < _UNSTALLED_SHARE:
        return Stall()
    mean = light if roll < _UNSTALLED_SHARE + _LIGHTLY_STALLED_SHARE else heavy
    longest = one_of([1, 3, 8, 24], rng)
    return Stall(min(1.0, round(2 * mean / (longest + 1), 3)), longest)

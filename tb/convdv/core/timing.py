"""How the harness's memory behaves during a job, and what the harness counts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

CHANNELS = ("ar", "r", "aw", "w", "b")
_LARGEST = 0xFFFF  # the harness holds each setting in 16 bits
_LATENCY = 32
_IN_FLIGHT = 16


@dataclass(frozen=True)
class Stall:
    """After each free cycle, with this chance, a channel stalls for 1 to `longest` cycles."""

    chance: float = 0.0
    longest: int = 1

    def __post_init__(self) -> None:
        if not (0 <= self.chance <= 1 and 1 <= self.longest <= _LARGEST):
            raise ValueError(f"a stall needs a chance from 0 to 1 and a longest run from 1 to {_LARGEST}, not {self}")

    @property
    def mean(self) -> float:
        """Stall cycles for each free cycle."""
        return self.chance * (self.longest + 1) / 2


@dataclass(frozen=True)
class BusTiming:
    """The memory's timing. The default has no stalls, and is the one under which cycles are quoted."""

    ar: Stall = Stall()
    r: Stall = Stall()
    aw: Stall = Stall()
    w: Stall = Stall()
    b: Stall = Stall()
    min_latency: int = _LATENCY  # cycles from a read's address to its first beat
    max_latency: int = _LATENCY
    in_flight: int = _IN_FLIGHT  # bursts, each way
    reorder: bool = False  # read data of different IDs overtakes and interleaves
    ready_waits: bool = False  # each ready rises only after its valid
    junk: bool = False  # on R and B while they are not valid, and on the lanes that a read does not use

    def __post_init__(self) -> None:
        if not 1 <= self.min_latency <= self.max_latency <= _LARGEST:
            raise ValueError(f"latencies must rise within 1 to {_LARGEST}, not {self.min_latency}, {self.max_latency}")
        if not 1 <= self.in_flight <= _LARGEST:
            raise ValueError(f"in_flight must be from 1 to {_LARGEST}, not {self.in_flight}")

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`."""
        stalls = {channel: Stall(**values[channel]) for channel in CHANNELS if channel in values}
        return cls(**{**values, **stalls})

    def in_words(self, field: str) -> str:
        """The behaviour of the memory that a field stands for."""
        return {
            "min_latency": f"a read latency of {self.min_latency} to {self.max_latency} cycles",
            "in_flight": f"at most {self.in_flight} bursts in flight",
            "reorder": "read data of different IDs out of order",
            "ready_waits": "a ready that waits for its valid",
            "junk": "junk on data that is not valid",
        }.get(field, f"{field} = {getattr(self, field)}")

    @property
    def stalls(self) -> tuple[Stall, ...]:
        """In the order of `CHANNELS`."""
        return self.ar, self.r, self.aw, self.w, self.b

    @property
    def longest_wait(self) -> int:
        """The most cycles for which the memory itself can hold up every handshake. An idle limit must be larger."""
        return self.max_latency + max(stall.longest for stall in self.stalls) + 2

    @property
    def slowdown(self) -> float:
        """An upper estimate of how many times longer a job takes than with the default timing.

        It takes the worst traffic, bursts of one beat, and lets no delay overlap another. It bounds the mean, so the
        budget of a job with only a few transfers also needs some multiples of `longest_wait`.
        """
        # A transfer that comes at a random moment is more likely to meet a long run than a short one.
        waits = sum(max(stall.mean, stall.longest * stall.mean / (1 + stall.mean)) for stall in self.stalls)
        round_trip = max(1, self.max_latency / _LATENCY) * max(1, _IN_FLIGHT / self.in_flight)
        return round_trip + waits + 3 * self.ready_waits


PROMPT = BusTiming(min_latency=1, max_latency=4)  # for tests in which stalls would only add cycles


@dataclass(frozen=True)
class BusError:
    """An error response for one read beat or one write burst of a job. `index` counts from 0."""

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


@dataclass(frozen=True)
class BusCounters:
    """What the harness saw of one job."""

    cycles: int = 0  # from the first start to the last interrupt
    launches: int = 0
    bytes_read: int = 0  # beats requested, times their size
    bytes_written: int = 0  # strobed bytes
    stalled_ar: int = 0  # cycles with valid and without ready
    stalled_r: int = 0
    stalled_aw: int = 0
    stalled_w: int = 0
    stalled_b: int = 0
    longest_read: int = 0  # beats in a burst
    longest_write: int = 0
    most_reads: int = 0  # bursts in flight
    most_writes: int = 0
    reads_ending_at_4k: int = 0
    writes_ending_at_4k: int = 0
    read_errors: int = 0  # error responses that the device took
    write_errors: int = 0


def random_timing(rng: np.random.Generator) -> BusTiming:
    """No, light or heavy stalls on each channel, and a random choice of the memory's other freedoms."""
    ar, r, aw, w, b = (_random_stall(rng) for _ in CHANNELS)
    max_latency = int(rng.choice([1, 4, 16, 32, 64]))
    # Few bursts in flight at a long latency would only make the job slow.
    limits = [limit for limit in (1, 2, 4, 8, 16, 16) if max_latency <= 8 * limit]
    return BusTiming(
        ar=ar,
        r=r,
        aw=aw,
        w=w,
        b=b,
        min_latency=1 if rng.random() < 0.5 else int(rng.integers(1, max_latency + 1)),
        max_latency=max_latency,
        in_flight=int(rng.choice(limits)),
        reorder=bool(rng.random() < 0.5),
        ready_waits=bool(rng.random() < 0.2),
        junk=True,
    )


def back_pressure(channel: str, rng: np.random.Generator) -> BusTiming:
    """Stalls of hundreds of cycles on one channel, which fill the queues behind it."""
    if channel not in CHANNELS:
        raise ValueError(f"the channel must be one of {', '.join(CHANNELS)}, not {channel!r}")
    stall: dict[str, Any] = {channel: Stall(round(float(rng.uniform(0.03, 0.1)), 3), int(rng.integers(200, 600)))}
    return replace(BusTiming(junk=True), **stall)


def _random_stall(rng: np.random.Generator) -> Stall:
    mean = float(rng.choice([0, rng.uniform(0.05, 0.3), rng.uniform(0.7, 2)], p=[0.4, 0.4, 0.2]))
    if mean == 0:
        return Stall()
    longest = int(rng.choice([1, 3, 8, 24]))
    return Stall(min(1.0, round(2 * mean / (longest + 1), 3)), longest)

"""How the harness's memory behaves during a job, and what the harness counts."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

CHANNELS = ("ar", "r", "aw", "w", "b")
_LARGEST = 0xFFFF  # the harness holds each setting in 16 bits
_LATENCY = 32
_IN_FLIGHT = 16
_DEEP = 256  # bursts in flight: more than a device is likely to count
_LINGERING = 40  # the most cycles, beyond a read's latency, for which a write's response waits to be passed
_HOST_DELAY = 16  # the most cycles for which the AXI4-Lite host holds back a transfer
_WIDEST_BEAT = 128  # bytes, in AXI4
Side = Literal["inputs", "outputs"]
SIDES: tuple[Side, ...] = ("inputs", "outputs")
PERIODS = (3, 4, 6, 8, 12, 16, 24, 32, 48, 64)  # of the steady paces that tests draw
FIRST_SERVED = (None, "reads", "writes")

# What a failure's first lines name, since few memories and hosts in a designer's own tests behave so.
MEMORY_FREEDOMS = ("aw_waits_for_w", "w_waits_for_aw", "reorder_b", "late_writes", "single_port")
HOST_FREEDOMS = ("slow_responses", "split_writes", "overlapping_writes")
APB_FREEDOMS = ("shared_apb", "back_to_back_apb")


@dataclass(frozen=True)
class Stall:
    """After each free cycle, with this chance, a channel stalls for `shortest` to `longest` cycles."""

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
        """Returns the stall that leaves exactly one free cycle in every `period`."""
        if not 2 <= period <= _LARGEST + 1:
            raise ValueError(f"a steady pace needs a period from 2 to {_LARGEST + 1}, not {period}")
        return cls(1.0, int(period) - 1, int(period) - 1)  # JSON cannot store NumPy's integers

    @property
    def period(self) -> int:
        """A steady stall has one free cycle in this many. For any other stall it is 1."""
        return self.longest + 1 if self.chance == 1 and self.shortest == self.longest else 1

    @property
    def mean(self) -> float:
        """Stall cycles for each free cycle."""
        return self.chance * (self.shortest + self.longest) / 2


@dataclass(frozen=True)
class BusTiming:
    """The timing of memory and host. The default has no stalls, and is the one under which cycles are quoted."""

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
    junk: bool = False  # on what is not valid, and on lanes that are not used; also TCDM grants without a request
    aw_waits_for_w: bool = False  # AWREADY rises only after the burst's WVALID
    w_waits_for_aw: bool = False  # WREADY rises only after the burst's AWVALID
    reorder_b: bool = False  # write responses of different IDs overtake
    late_writes: bool = False  # a write reaches the memory only with its response
    single_port: Literal["reads", "writes"] | None = None  # one burst at a time, and which kind goes first
    slow_responses: bool = False  # the AXI4-Lite host stalls BREADY and RREADY
    split_writes: bool = False  # it offers a write's address and data apart
    overlapping_writes: bool = False  # it does not wait for one write's response before the next write
    bandwidth: int | None = None  # the most bytes a cycle, each way
    shared_apb: bool = False  # the APB host makes transfers to other completers, with PSEL low
    back_to_back_apb: bool = False  # it keeps PSEL high from one transfer to the next

    def __post_init__(self) -> None:
        if not 1 <= self.min_latency <= self.max_latency <= _LARGEST:
            raise ValueError(f"latencies must rise within 1 to {_LARGEST}, not {self.min_latency}, {self.max_latency}")
        if not 1 <= self.in_flight <= _LARGEST:
            raise ValueError(f"in_flight must be from 1 to {_LARGEST}, not {self.in_flight}")
        if self.bandwidth is not None and not 1 <= self.bandwidth <= _LARGEST:
            raise ValueError(f"bandwidth must be from 1 to {_LARGEST}, or None, not {self.bandwidth}")
        if self.single_port not in FIRST_SERVED:
            raise ValueError(f"single_port must be 'reads', 'writes' or None, not {self.single_port!r}")

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`."""
        stalls = {channel: Stall(**values[channel]) for channel in CHANNELS if channel in values}
        return cls(**{**values, **stalls})

    def in_words(self, field: str) -> str:
        """The behaviour of the memory or the host that a field stands for."""
        return {
            "min_latency": f"a read latency of {self.min_latency} to {self.max_latency} cycles",
            "in_flight": f"at most {self.in_flight} bursts in flight",
            "bandwidth": f"at most {self.bandwidth} bytes a cycle",
            "reorder": "read data of different IDs out of order",
            "ready_waits": "a ready that waits for its valid",
            "junk": "junk on data that is not valid",
            "aw_waits_for_w": "an AWREADY that waits for WVALID",
            "w_waits_for_aw": "a WREADY that waits for AWVALID",
            "reorder_b": "B responses of different IDs out of order",
            "late_writes": "old data for a read that does not wait for the write's response",
            "single_port": f"a single port that serves one burst at a time, {self.single_port} first",
            "slow_responses": "stalled BREADY and RREADY on AXI4-Lite",
            "split_writes": "a write's address and data apart on AXI4-Lite",
            "overlapping_writes": "several writes in flight on AXI4-Lite",
            "shared_apb": "transfers to other completers on APB",
            "back_to_back_apb": "APB transfers back to back",
        }.get(field, f"{field} = {getattr(self, field)}")

    @property
    def stalls(self) -> tuple[Stall, ...]:
        """In the order of `CHANNELS`."""
        return self.ar, self.r, self.aw, self.w, self.b

    @property
    def pace(self) -> int:
        """This is the largest period of the stalls, so it is 1 if none is steady."""
        return max(stall.period for stall in self.stalls)

    @property
    def host_slowdown(self) -> int:
        """An upper estimate of how many times longer a register access takes than with the default timing."""
        return 1 + _HOST_DELAY // 8 * (self.slow_responses + self.split_writes)

    @property
    def longest_wait(self) -> int:
        """The most cycles for which the memory itself can hold up every handshake. An idle limit must be larger."""
        return (
            self.max_latency
            + max(stall.longest for stall in self.stalls)
            + self._lingering
            + self._pause
            + 2
            + 4 * bool(self.single_port)
        )

    @property
    def slowdown(self) -> float:
        """An upper estimate of how many times longer a job takes than with the default timing.

        It takes the worst traffic, bursts of one beat, and lets no delay overlap another. It bounds the mean, so the
        budget of a job with only a few transfers also needs some multiples of `longest_wait`.
        """
        # A transfer that comes at a random moment is more likely to meet a long run than a short one.
        waits = sum(max(stall.mean, stall.longest * stall.mean / (1 + stall.mean)) for stall in self.stalls)
        round_trip = max(1, self.max_latency / _LATENCY) * max(1, _IN_FLIGHT / self.in_flight)
        turns = (self.max_latency + 12) * bool(self.single_port)  # a read and a write, one after the other
        handshakes = 3 * (self.ready_waits + self.aw_waits_for_w + self.w_waits_for_aw)
        return round_trip + waits + turns + handshakes + self._lingering / 4 + self.host_slowdown - 1 + self._pause

    @property
    def _pause(self) -> int:
        """The most cycles that the bandwidth puts between two beats."""
        return _WIDEST_BEAT // self.bandwidth if self.bandwidth else 0

    @property
    def _lingering(self) -> int:
        return (self.max_latency + _LINGERING) * (self.reorder_b or self.late_writes)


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
    timing = BusTiming(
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
    return _with_freedoms(timing, rng)


def back_pressure(channel: str, rng: np.random.Generator) -> BusTiming:
    """Stalls of hundreds of cycles on one channel, which fill the queues behind it."""
    if channel not in CHANNELS:
        raise ValueError(f"the channel must be one of {', '.join(CHANNELS)}, not {channel!r}")
    stall: dict[str, Any] = {channel: Stall(round(float(rng.uniform(0.03, 0.1)), 3), int(rng.integers(200, 600)))}
    return _with_freedoms(replace(BusTiming(junk=True), **stall), rng)


def steady_pace(side: Side, period: int, rng: np.random.Generator) -> BusTiming:
    """The producer of the inputs, or the consumer of the outputs, moves one beat in every `period` cycles.

    All else is prompt, so `rng` draws only freedoms that cost no time.
    """
    if side not in SIDES:
        raise ValueError(f"the side must be 'inputs' or 'outputs', not {side!r}")
    stall = Stall.steady(period)
    in_flight, reorder = int(rng.choice([_IN_FLIGHT, _DEEP])), bool(rng.random() < 0.5)
    prompt = BusTiming(min_latency=1, max_latency=1, in_flight=in_flight, reorder=reorder, junk=True)
    if side == "outputs":
        return replace(prompt, w=stall)
    # A word port takes a period of 2 on R for one of the random stalls, and so paces its reads only by AR.
    return replace(prompt, r=stall, ar=stall if period == 2 else Stall())


def at_most_paced(timing: BusTiming, period: int) -> BusTiming:
    """Return the timing with no steady pace slower than one beat in `period` cycles."""
    stalls = zip(CHANNELS, timing.stalls, strict=True)
    faster: dict[str, Any] = {channel: Stall.steady(period) for channel, stall in stalls if stall.period > period}
    return replace(timing, **faster)


def _with_freedoms(timing: BusTiming, rng: np.random.Generator) -> BusTiming:
    """Leaves `rng` where it is, so that the jobs and data of a seed do not depend on how many freedoms there are."""
    own = np.random.default_rng(deepcopy(rng).integers(1 << 63))
    drawn: dict[str, Any] = {name: bool(own.random() < 0.4) for name in (*MEMORY_FREEDOMS, *HOST_FREEDOMS)}
    # A single port at a long latency would only make the job slow.
    is_single = drawn["single_port"] and timing.max_latency <= 16
    drawn["single_port"] = FIRST_SERVED[own.integers(1, 3)] if is_single else None
    if timing.in_flight == _IN_FLIGHT and own.random() < 0.5:
        drawn["in_flight"] = _DEEP
    drawn |= {name: bool(own.random() < 0.5) for name in APB_FREEDOMS}
    return replace(timing, **drawn)


def _random_stall(rng: np.random.Generator) -> Stall:
    mean = float(rng.choice([0, rng.uniform(0.05, 0.3), rng.uniform(0.7, 2)], p=[0.4, 0.4, 0.2]))
    if mean == 0:
        return Stall()
    longest = int(rng.choice([1, 3, 8, 24]))
    return Stall(min(1.0, round(2 * mean / (longest + 1), 3)), longest)

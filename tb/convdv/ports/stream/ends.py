"""The driver of an input stream and the monitor of an output stream, as an adapter uses them."""

import math
from collections.abc import Awaitable, Callable, Collection, Mapping
from itertools import accumulate, pairwise
from typing import Any

import cocotb
import numpy as np
from cocotb.task import Task
from cocotb.triggers import Event, Lock
from numpy.typing import ArrayLike

from convdv.core.errors import CheckError, SetupError, waiver_hint
from convdv.core.timing import BusTiming, Stall

from . import InputStream, OutputStream, Stream
from .beats import from_words, to_words, word_count
from .engine import WITHDRAWN, Channel
from .sides import QUALIFIERS, Beats, Words, lane_qualifiers, with_null_lanes_inverted
from .signals import StreamPorts


def beats(count: int) -> str:
    """Return a number of beats in words."""
    return f"{count:,} {'beat' if count == 1 else 'beats'}"


class StreamEnd:
    """What the driver and the monitor of a stream share: its signals, and its state in the engine."""

    def __init__(self, name: str, declaration: Stream, ports: StreamPorts, clock: int, news: Any) -> None:
        self.name = name
        self.ports = ports
        self._news = news
        is_input = isinstance(declaration, InputStream)
        self._channel = Channel(clock, is_input, [ports.valid, ports.ready, *ports.signals.values()])
        self.state = self._channel.state
        self.state.is_fifo = declaration.fifo
        self._widths = {role: len(pin) for role, pin in ports.signals.items()}
        starts = [0, *accumulate(map(word_count, self._widths.values()))]
        self._places = {role: slice(*ends) for role, ends in zip(self._widths, pairwise(starts), strict=True)}
        self._beat_words = starts[-1]
        self._can_stall = declaration.stalls and (ports.valid if is_input else ports.ready) is not None
        self._turn = Lock()
        self._counted_from = 0

    @property
    def passed(self) -> int:
        """Beats since the job began, or since a reset cut it short."""
        return int(self.state.passed - self._counted_from)

    def begin(self, timing: BusTiming, rng: np.random.Generator) -> None:
        """Seed the stream's stalls and junk for a job, and count from 0."""
        state = self.state
        state.stall_random, state.junk_random = map(int, rng.integers(1 << 63, size=2))
        self._counted_from = state.passed
        state.stalled = 0

    def set_stall(self, stall: Stall) -> None:
        self.state.longest, self.state.shortest = stall.longest, stall.shortest
        self.state.chance = round(stall.chance * 2**32) if self._can_stall else 0
        self._channel.end_stall()

    def stop_stalling(self) -> None:
        """Switch the stalls off. The lengths of the runs stay, so the stalls go on when `state.chance` is restored."""
        self.state.chance = 0
        self._channel.end_stall()

    def rest(self) -> None:
        self._channel.rest()

    def abandon(self) -> None:
        """Keep a task that is left over from a run that was cut short from taking the next run's beats."""
        self._turn = Lock()
        self._counted_from = self.state.passed

    def unknown_bit(self) -> str:
        """Describe the X or Z that the engine has found."""
        pins = list(self.ports.signals.values())
        passed = beats(self.state.fault_beat - self._counted_from)
        if self.state.fault_signal < len(pins):
            return f"unknown {pins[self.state.fault_signal]._name}: in a valid beat of {self.name}, after {passed}"
        theirs = self.ports.ready if isinstance(self, Source) else self.ports.valid
        return f"unknown {theirs._name}: in the handshake of {self.name}, after {passed}"

    def overrun(self) -> str:
        """Describe the read of an empty FIFO, or the write to a full one, that the engine has seen."""
        ports = self.ports
        enable, flag = (ports.ready, ports.valid) if isinstance(self, Source) else (ports.valid, ports.ready)
        return (
            f"the FIFO {self.name} has {enable._name} high while {flag._name} is low, after "
            f"{beats(self.state.fault_beat - self._counted_from)}; {waiver_hint('stream_handshakes')}"
        )

    async def _pass(self, more: int) -> None:
        """Sleep until so many more beats have passed, or for ever if a reset abandons the run."""
        turn = self._turn
        target = self.state.passed + more
        while self.state.passed < target:
            self.state.wake_at = min(self.state.wake_at, target)
            await self._news.value_change
            if turn is not self._turn:
                await Event().wait()

    def _check_names(self, sides: dict[str, ArrayLike]) -> None:
        if unknown := sides.keys() - self.ports.signals.keys():
            raise ValueError(f"the stream {self.name} has no `{min(unknown)}`, only {', '.join(self.ports.signals)}")

    def _columns(self, rows: Words) -> dict[str, Words]:
        """Return views of each signal's words, in an array with a row for each beat."""
        return {role: rows[:, place] for role, place in self._places.items()}

    def _fill(self, column: Words, role: str, values: ArrayLike, shape: tuple[int, ...]) -> None:
        """Put a signal's values, broadcast to the shape of the beats, into its column."""
        if type(values) is int and values in (0, 1):  # as most side signals are
            column[:] = 0
            column[:, 0] = values
            return
        given = np.shape(values)
        words = to_words(values, self._widths[role], self.ports.signals[role]._name)
        aligned = zip(reversed(given), reversed(shape), strict=False)
        if len(given) > len(shape) or any(size not in (1, wanted) for size, wanted in aligned):
            raise ValueError(f"`{role}` has the shape {given}, and the beats {shape}")
        row = words.shape[1:]
        column.reshape(shape + row)[...] = words.reshape(given + row)


class Source(StreamEnd):
    """The driver of an input stream."""

    def __init__(
        self,
        name: str,
        declaration: InputStream,
        ports: StreamPorts,
        clock: int,
        news: Any,
        posted_writes: Callable[[], list[Awaitable[object]]],
    ) -> None:
        super().__init__(name, declaration, ports, clock, news)
        self._takes_junk = declaration.junk
        self._posted_writes = posted_writes
        self._held_back: list[Task[None]] = []

    def send(self, data: ArrayLike, **sides: ArrayLike) -> None:
        """Queue beats behind earlier ones, and return at once.

        Args:
            data: Integers of any shape, which are sent row by row.
            **sides: Side signals by name, broadcast to that shape. One that is left out is 0, but `keep` is all ones.
        """
        self._check_names(sides)
        given = {"data": data, "keep": -1, "strb": -1, **sides}
        if self._widths.get("keep") == self._widths.get("strb"):  # TSTRB high with TKEEP low is reserved
            given["strb"] = sides.get("strb", given["keep"])
        shape = np.shape(data)
        rows = np.empty((math.prod(shape), self._beat_words), np.uint32)
        columns = self._columns(rows)
        for role, column in columns.items():
            self._fill(column, role, given.get(role, 0), shape)
        if self.state.junk and lane_qualifiers(self._widths):
            columns["data"][:] = with_null_lanes_inverted(columns, self._widths)
        # The adapter has every right to think that the registers which it wrote before are set by now.
        self._held_back = [task for task in self._held_back if not task.done()]
        if earlier := [*self._posted_writes(), *self._held_back[-1:]]:
            self._held_back.append(cocotb.start_soon(self._send_after(earlier, rows)))
        else:
            self._channel.send(rows)

    async def _send_after(self, earlier: list[Awaitable[object]], rows: Words) -> None:
        for event in earlier:
            await event
        self._channel.send(rows)

    def rest(self) -> None:
        for task in self._held_back:
            task.cancel()
        self._held_back.clear()
        super().rest()

    async def sent(self) -> None:
        """Wait until the device has taken every beat."""
        if self._held_back:
            await self._held_back[-1]
        while self.state.queued:
            await self._pass(self.state.queued)

    def begin(self, timing: BusTiming, rng: np.random.Generator) -> None:
        super().begin(timing, rng)
        self.set_stall(timing.r)
        self.state.junk = timing.junk and self._takes_junk

    def backlog(self) -> str | None:
        return f"{self.state.queued:,} more to send" if self.state.queued else None


class Sink(StreamEnd):
    """The monitor of an output stream. It collects beats all the time."""

    def __init__(
        self, name: str, declaration: OutputStream, ports: StreamPorts, clock: int, news: Any, waived: Collection[str]
    ) -> None:
        super().__init__(name, declaration, ports, clock, news)
        self.is_axi = bool(declaration.axi_prefix)
        self._checks_bytes = "null_bytes" not in waived
        # The bench itself looks at `keep` and `strb`, if it can tell which bits of the data they stand for.
        sides = ports.signals.keys() - {"data", *lane_qualifiers(self._widths)}
        self._to_be_seen = {role for role in sides if _check_of(role) not in waived}
        self._seen: set[str] = set()  # the signals that the adapter has looked at
        self._first_empty: dict[str, int] = {}  # for `keep` and `strb`, the first beat in which it is 0
        self._has_received = False
        self.quiet = declaration.quiet
        self.state.strict = declaration.strict
        self._wanted = 0
        for index, (role, pin) in enumerate(ports.signals.items()):
            if role in QUALIFIERS and 8 * len(pin) == len(ports.signals["data"]):
                self.state.byte_qualifiers |= 1 << index

    async def receive(self, count: int | tuple[int, ...], **expected: ArrayLike) -> Beats:
        """Wait for the next beats, and return an unsigned array for each signal, as `.data`, `.last` and so on.

        Args:
            count: The number of beats, or the shape of the arrays.
            **expected: The right values of side signals by name. A beat that has another fails the job.
        """
        shape = tuple(map(int, np.atleast_1d(count)))
        self._check_names(expected)
        if min(shape, default=0) < 0:
            raise ValueError(f"the stream {self.name} cannot give {count} beats")
        async with self._turn:
            self._wanted = total = math.prod(shape)
            await self._pass(total - self.state.queued)
            self._wanted = 0
            first = self.passed - self.state.queued
            words = self._columns(self._channel.take(total, self._beat_words))
        seen = {role: from_words(column) for role, column in words.items()}
        for role, values in expected.items():
            column = np.empty_like(words[role])
            self._fill(column, role, values, shape)
            right = from_words(column)
            for at in np.flatnonzero(seen[role] != right)[:1]:
                port = self.ports.signals[role]._name
                raise CheckError(
                    f"the stream {self.name} has {port} = {seen[role][at]} in place of {right[at]} "
                    f"after {beats(first + int(at))}",
                    "protocol",
                )
        if self._checks_bytes and lane_qualifiers(self._widths):
            self._check_qualifiers(words, first)
            seen["data"] = from_words(with_null_lanes_inverted(words, self._widths))
        self._has_received |= total > 0
        self._seen.update(expected)
        return Beats(self._seen, **{role: values.reshape(shape) for role, values in seen.items()})

    def _check_qualifiers(self, words: Mapping[str, Words], first: int) -> None:
        if "keep" in words and self._widths["keep"] == self._widths.get("strb"):
            for at in np.flatnonzero((words["strb"] & ~words["keep"]).any(axis=1))[:1]:
                keep, strb = (self.ports.signals[role]._name for role in QUALIFIERS)
                raise CheckError(
                    f"the stream {self.name} has {strb} high where {keep} is low after {beats(first + int(at))}, "
                    f"which AXI-Stream reserves; {waiver_hint('null_bytes')}",
                    "protocol",
                )
        for role in lane_qualifiers(self._widths):
            for at in np.flatnonzero(~words[role].any(axis=1))[:1]:
                self._first_empty.setdefault(role, first + int(at))

    def forget_sides(self) -> None:
        """Start anew, for another `run` of the adapter, to record which side signals it looks at."""
        self._seen.clear()
        self._first_empty.clear()
        self._has_received = False

    def require_sides_seen(self) -> None:
        """Raise for a side signal that matters, if the adapter's `run` has neither given nor read its values."""
        for role, passed in self._first_empty.items():
            if role not in self._seen:
                raise CheckError(
                    f"the stream {self.name} has {self.ports.signals[role]._name} = 0 after {beats(passed)}, "
                    f"so that beat holds no data; {waiver_hint('null_bytes')}",
                    "protocol",
                )
        if self._has_received and (unseen := sorted(self._to_be_seen - self._seen)):
            role = unseen[0]
            raise SetupError(
                f"the adapter never looks at {self.ports.signals[role]._name}: give the right values to "
                f"{self.name}.receive as `{role}=`, or check `.{role}` of the beats; {waiver_hint(_check_of(role))}"
            )

    def begin(self, timing: BusTiming, rng: np.random.Generator) -> None:
        super().begin(timing, rng)
        self.set_stall(timing.w)
        self.state.ready_waits = timing.ready_waits and self._can_stall and self.state.strict and not self.state.is_fifo

    def abandon(self) -> None:
        super().abandon()
        self._wanted = 0

    def backlog(self) -> str | None:
        missing = self._wanted - self.state.queued
        return f"{missing:,} more to come" if missing > 0 else None

    def drop_surplus(self, when: str) -> None:
        """Drop the beats that no one has received, and raise for them unless that is waived."""
        if not (count := self.state.queued):
            return
        if self.quiet:
            first = from_words(self._columns(self._channel.take(1, self._beat_words))["data"])[0]
            raise CheckError(
                f"the stream {self.name} gave {beats(count)} too many {when}, "
                f"after {beats(self.passed - count)}; the first holds {first:#x}; {waiver_hint('surplus_beats')}",
                "surplus",
            )
        self._channel.take(count, self._beat_words)

    def broken_rule(self) -> str:
        """Describe the rule of the handshake that the engine has seen broken."""
        changed = list(self.ports.signals.values())[self.state.fault_signal]
        what = f"{self.ports.valid._name} fell" if self.state.fault == WITHDRAWN else f"{changed._name} changed"
        return (
            f"the stream {self.name} broke the handshake after {beats(self.state.fault_beat - self._counted_from)}: "
            f"{what} while a beat waited for {self.ports.ready._name}; {waiver_hint('stream_handshakes')}"
        )


def _check_of(role: str) -> str:
    """Return the name of the check that makes the adapter look at a side signal."""
    if role in QUALIFIERS:
        return "null_bytes"
    return "stream_last" if role == "last" else "stream_sides"

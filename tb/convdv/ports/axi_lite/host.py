"""Python's side of `convdv_axil_host`: cocotbext-axi's manager, made to sleep while it is idle."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from random import Random
from typing import Any

import cocotb
from cocotb.triggers import Event
from cocotbext.axi import AxiLiteBus, AxiLiteMaster
from cocotbext.axi.axil_master import AxiLiteReadResp, AxiLiteWriteResp
from cocotbext.axi.stream import StreamMonitor

from convdv.core.errors import CheckError
from convdv.core.timing import BusTiming
from convdv.ports.axi4.models import quieten
from convdv.ports.registers.host import RegisterHost, unanswered, users_line
from convdv.ports.registers.responses import ResponseCheck

from . import AxiLitePort
from .monitor import Observer, start_monitor
from .queue import DEPTH, Batch, WordQueue

_WORD_BYTES = 4
_JUNK_BITS = 36  # the bits of WSTRB and WDATA


class _PostedWrite(Event):
    """Keeps the response that cocotbext-axi sets it with, since cocotb deprecates an event's own `data`."""

    response: Any = None

    def set(self, data: object = None) -> None:
        self.response = data
        super().set()


class AxiLiteHost(AxiLiteMaster, RegisterHost):
    """The manager of cocotbext-axi, with a job's timing.

    While writes overlap, `write_dword` returns at once, as a processor's store does. Any other access waits for the
    responses first.
    """

    bus = AxiLitePort

    def __init__(self, handle: Any, responses: ResponseCheck) -> None:
        AxiLiteMaster.__init__(self, AxiLiteBus.from_prefix(handle, "bus"), handle.clk_i)
        RegisterHost.__init__(self)
        self._handle = handle
        self._posted: list[_PostedWrite] = []
        self._posted_from: dict[int, str | None] = {}  # by address; a posted write runs in a task of its own
        self._responses = responses
        self._queue = WordQueue(handle.u_queue)
        self._queued_from: str | None = None
        # Every way to make an access, `init_write` and `init_read` too, ends in one of these two.
        self.write_if.write = self._watched(self.write_if.write, is_write=True)
        self.read_if.read = self._watched(self.read_if.read, is_write=False)

    def _watched(self, access: Callable[..., Awaitable[Any]], is_write: bool) -> Callable[..., Awaitable[Any]]:
        async def watched_access(address: int, *arguments: Any, **keywords: Any) -> Any:
            description = _described(is_write, address)
            with self._awaiting(description, self._posted_from.pop(address, None)):
                await self._queue.idle_for(is_write)
                response = await access(address, *arguments, **keywords)
            return self._responses.watched(response, description)

        return watched_access

    def begin(self, timing: BusTiming, seed: int) -> None:
        self.overlaps_writes = bool(timing.behaviour("overlapping_writes"))
        self._handle.slow_responses.value = bool(timing.behaviour("slow_responses"))
        self._handle.split_writes.value = bool(timing.behaviour("split_writes"))
        self._handle.seed.value = seed
        self._handle.junk.value = _junk(seed) if timing.junk else 0

    async def write_dword(self, address: int, data: int, byteorder: Any = "little", **keywords: Any) -> None:
        word = int(data).to_bytes(4, byteorder)
        if self.overlaps_writes:
            self._posted_from[address] = users_line()
            self._posted.append(self.init_write(address, word, event=_PostedWrite(), **keywords))
        else:
            self._responses.require_okay(await self.write(address, word, **keywords))

    async def read_dword(self, address: int, byteorder: Any = "little", **keywords: Any) -> int:
        return self._word_of(await self.read(address, _WORD_BYTES, **keywords), address, byteorder)

    def observe(self, observer: Observer) -> None:
        start_monitor(self, observer)
        self._queue.observers.append(observer)

    def posted_writes(self) -> list[Awaitable[object]]:
        return [write.wait() for write in self._posted if not write.is_set()]

    async def writes_answered(self) -> None:
        while self._posted:
            last = self._posted[-1]
            await last.wait()
            answered = [write for write in self._posted if write.is_set()]
            self._posted = [write for write in self._posted if not write.is_set()]
            for write in answered:
                self._responses.require_okay(write.response)

    async def write(self, address: int, data: bytes, *arguments: Any, **keywords: Any) -> Any:
        await self.writes_answered()
        if arguments or keywords or len(data) != _WORD_BYTES or not self._can_queue([address]):
            return await super().write(address, data, *arguments, **keywords)
        (response,) = await self._queued(Batch([int(address)], [int.from_bytes(data, "little")]))
        return response

    async def read(self, address: int, length: int, *arguments: Any, **keywords: Any) -> Any:
        await self.writes_answered()
        if arguments or keywords or length != _WORD_BYTES or not self._can_queue([address]):
            return await super().read(address, length, *arguments, **keywords)
        (response,) = await self._queued(Batch([int(address)], None))
        return response

    async def write_registers(self, writes: Sequence[tuple[int, int]]) -> None:
        await self.writes_answered()
        for start in range(0, len(writes), DEPTH):
            some = writes[start : start + DEPTH]
            addresses, words = ([int(value) for value in values] for values in zip(*some, strict=True))
            if not (self._can_queue(addresses) and all(0 <= word < 1 << 8 * _WORD_BYTES for word in words)):
                await RegisterHost.write_registers(self, some)
                continue
            for response in await self._queued(Batch(addresses, words, self.overlaps_writes)):
                self._responses.require_okay(response)

    async def read_registers(self, addresses: Sequence[int]) -> list[int]:
        await self.writes_answered()
        if not (0 < len(addresses) <= DEPTH and self._can_queue(addresses)):
            return await RegisterHost.read_registers(self, addresses)
        responses = await self._queued(Batch(list(map(int, addresses)), None))
        return [self._word_of(response, address) for response, address in zip(responses, addresses, strict=True)]

    def waiting_for(self) -> str | None:
        if batch := self._queue.batch:
            return unanswered(_described(batch.words is not None, self._queue.stuck_address), self._queued_from)
        return RegisterHost.waiting_for(self)

    def _can_queue(self, addresses: Sequence[int]) -> bool:
        """Return whether the queue can stand in for the model, which is idle and has no pauses of the user's."""
        write, read = self.write_if, self.read_if
        channels = (write.aw_channel, write.w_channel, write.b_channel, read.ar_channel, read.r_channel)
        if self._queue.batch or not self.idle() or any(channel.pause or channel._pause_cr for channel in channels):
            return False
        return all(address % _WORD_BYTES == 0 and 0 <= address < 1 << self._queue.address_bits for address in addresses)

    async def _queued(self, batch: Batch) -> list[Any]:
        """Return the response to each access as the model would give it."""
        self._queued_from = users_line()
        answers = await self._queue.run(batch)
        if answers is None:
            return [None] * len(batch.addresses)
        is_write = batch.words is not None
        responses = []
        for address, (word, resp) in zip(batch.addresses, answers, strict=True):
            if is_write:
                response = AxiLiteWriteResp(address, _WORD_BYTES, resp)
            else:
                response = AxiLiteReadResp(address, word.to_bytes(_WORD_BYTES, "little"), resp)
            responses.append(self._responses.watched(response, _described(is_write, address)))
        return responses

    def _word_of(self, response: Any, address: int, byteorder: Any = "little") -> int:
        if response is None:
            raise CheckError(f"a reset cut the AXI4-Lite read of {address:#x} short")
        self._responses.require_okay(response)
        return int.from_bytes(response.data, byteorder)


def _described(is_write: bool, address: int) -> str:
    return f"AXI4-Lite {'write to' if is_write else 'read of'} {address:#x}"


def _junk(seed: int) -> int:
    """Return the bits that the host inverts: all, which is sure to be wrong, or for every other seed random ones."""
    return (1 << _JUNK_BITS) - 1 if seed % 2 else Random(seed).getrandbits(_JUNK_BITS)


def axil_master(handle: Any, responses: ResponseCheck | None = None) -> AxiLiteHost:
    """Return a manager on a `convdv_axil_host`. A transfer that a reset cuts short returns None."""
    quieten(handle)
    with _without_signal_watchers():
        master = AxiLiteHost(handle, responses or ResponseCheck())
    cocotb.start_soon(_watch(handle, master))
    return master


@contextmanager
def _without_signal_watchers() -> Iterator[None]:
    """Keep the models that are made within from watching their handshakes.

    Verilator polls each signal that Python waits on, several times a cycle. The five on which an idle manager waits
    cost more than the whole harness, so `_watch` does their work with one signal. cocotbext-axi has no option for that.
    """
    watchers = StreamMonitor._run_valid_monitor, StreamMonitor._run_ready_monitor
    StreamMonitor._run_valid_monitor = StreamMonitor._run_ready_monitor = _nothing
    try:
        yield
    finally:
        StreamMonitor._run_valid_monitor, StreamMonitor._run_ready_monitor = watchers


async def _nothing(_: object) -> None:
    pass


async def _watch(handle: Any, master: AxiLiteMaster) -> None:
    """Pass the reset on to the manager, and wake it for responses."""
    read, write = master.read_if, master.write_if
    parts = (read.ar_channel, read.r_channel, read, write.aw_channel, write.w_channel, write.b_channel, write)
    signal, out_of_reset = handle.news, None
    while True:
        await signal.value_change
        running, bvalid, rvalid = (bit == "1" for bit in str(signal.value))
        if running != out_of_reset:
            out_of_reset = running
            for part in parts:
                part.assert_reset(not running)
        if rvalid:
            read.r_channel.wake_event.set()
        if bvalid:
            write.b_channel.wake_event.set()

"""Python's side of `convdv_transfer_queue`. It wakes once for up to 16 transfers."""

from collections import deque
from collections.abc import Awaitable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import cocotb
from cocotb.task import Task
from cocotb.triggers import Event

from convdv.core.timing import BusTiming
from convdv.ports.base import Port

from .host import users_line
from .responses import ResponseCheck
from .word_host import Answer, Response, Transfer, WordHost

_PAGE_BYTES = 4096  # no burst crosses a multiple of it
_SIZE_BITS = 3
_REST_BITS = 8


@dataclass
class _Access:
    """Holds the transfers of one read or write, and the answers that have come."""

    transfers: Sequence[Transfer]
    answers: list[Answer] = field(default_factory=list)
    ended: Event = field(default_factory=Event)


class QueuedHost(WordHost):
    """The manager of a `QueuedPort`. With the behaviour `posted_writes`, `write_dword` returns at once."""

    def __init__(self, queue: Any, bus: type[Port], title: str, has_strobes: bool, responses: ResponseCheck) -> None:
        self._queue = queue
        self._depth = len(queue.transfers)
        self.bus = bus
        self._has_strobes = has_strobes
        word_bytes = len(queue.answers[0]) // 8
        address_bits = len(queue.transfers[0]) - 1 - _SIZE_BITS - _REST_BITS - 9 * word_bytes
        super().__init__(title, address_bits, word_bytes, responses)
        self._waiting: deque[tuple[_Access, Transfer]] = deque()
        self._has_work = Event()
        self._posted: deque[Task[Response | None]] = deque()
        cocotb.start_soon(self._serve())

    def begin(self, timing: BusTiming, seed: int) -> None:
        self.overlaps_writes = bool(timing.behaviour("posted_writes"))
        self._queue.has_gaps.value = bool(timing.behaviour("register_gaps"))
        self._queue.is_shared.value = bool(timing.behaviour("shared_bus"))
        self._queue.has_junk.value = timing.junk
        self._queue.seed.value = seed

    async def read(self, address: int, length: int) -> Response | None:
        return await self._in_turn(Transfer(False, int(address), bytes(length)))

    async def write(self, address: int, data: bytes) -> Response | None:
        return await self._in_turn(Transfer(True, int(address), bytes(data)))

    async def write_dword(self, address: int, data: int) -> None:
        access = self._register_write(address, data)
        if self.overlaps_writes:
            self._posted.append(cocotb.start_soon(self._access(access, users_line())))
        else:
            self._responses.require_okay(await self._in_turn(access))

    def posted_writes(self) -> list[Awaitable[object]]:
        return [write for write in self._posted if not write.done()]

    async def writes_answered(self) -> None:
        while self._posted:
            write = self._posted[0]
            self._responses.require_okay(await write)
            if write in self._posted:  # another task may have waited for it too
                self._posted.remove(write)

    def abandon(self) -> None:
        self._posted.clear()
        self._end_all(self._waiting)
        self._waiting.clear()

    async def _in_turn(self, access: Transfer) -> Response | None:
        """Make an access behind the posted writes, whose tasks may not have started yet."""
        if not self._posted:
            return await self._access(access)
        response = await cocotb.start_soon(self._access(self._in_reach(access), users_line()))
        await self.writes_answered()
        return response

    def _transfers_of(self, access: Transfer) -> list[Transfer]:
        transfers = super()._transfers_of(access)
        return transfers if self._has_strobes else [part for whole in transfers for part in _aligned_parts(whole)]

    async def _carry_out(self, transfers: Sequence[Transfer]) -> list[Answer] | None:
        if not transfers:
            return []
        access = _Access(transfers)
        self._waiting.extend((access, transfer) for transfer in transfers)
        self._has_work.set()
        await access.ended.wait()
        return access.answers if len(access.answers) == len(transfers) else None

    async def _serve(self) -> None:
        """Hand the waiting transfers to the HDL, as many at a time as it holds."""
        queue = self._queue
        asked = False
        while True:
            while not self._waiting:
                self._has_work.clear()
                await self._has_work.wait()
            batch = [self._waiting.popleft() for _ in range(min(self._depth, len(self._waiting)))]
            for index, (rest, (_, transfer)) in enumerate(zip(self._rests(batch), batch, strict=True)):
                queue.transfers[index].value = self._packed(transfer, rest)
            queue.count.value = len(batch)
            queue.asked.value = asked = not asked
            while bool(queue.answered.value) != asked:
                await queue.answered.value_change
            if queue.was_reset.value:
                self._end_all([*batch, *self._waiting])
                self._waiting.clear()
                continue
            for index, (access, _) in enumerate(batch):
                failed, word = divmod(int(queue.answers[index].value), 1 << 8 * self._word_bytes)
                access.answers.append(Answer(word, not failed))
                if len(access.answers) == len(access.transfers):
                    access.ended.set()

    @staticmethod
    def _end_all(transfers: Collection[tuple[_Access, Transfer]]) -> None:
        for access, _ in transfers:
            access.ended.set()

    def _rests(self, batch: Sequence[tuple[_Access, Transfer]]) -> list[int]:
        """Return how many beats of its burst follow each transfer. A burst is of whole words of one access."""
        rests = [0] * len(batch)
        for index in reversed(range(len(batch) - 1)):
            (access, transfer), (next_access, following) = batch[index : index + 2]
            are_whole = len(transfer.data) == len(following.data) == self._word_bytes
            if access is next_access and are_whole and following.address % _PAGE_BYTES:
                rests[index] = rests[index + 1] + 1
        return rests

    def _packed(self, transfer: Transfer, rest: int) -> int:
        """Return a transfer as the HDL holds it. Its size is that of the least aligned block that has its bytes."""
        size = (transfer.address ^ (transfer.address + len(transfer.data) - 1)).bit_length()
        strobes, data = transfer.lanes(self._word_bytes)
        packed = int(transfer.is_write)
        for value, bits in (
            (transfer.address >> size << size, self._address_bits),
            (size, _SIZE_BITS),
            (rest, _REST_BITS),
            (strobes, self._word_bytes),
            (data, 8 * self._word_bytes),
        ):
            packed = packed << bits | value
        return packed


def _aligned_parts(transfer: Transfer) -> Iterator[Transfer]:
    """Yield the fewest transfers of a power of two of bytes, each at a multiple of its length."""
    address = transfer.address
    data = transfer.data
    while data:
        length = 1 << len(data).bit_length() - 1
        while address % length:
            length //= 2
        yield transfer._replace(address=address, data=data[:length])
        address += length
        data = data[length:]

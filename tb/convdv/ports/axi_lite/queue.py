"""Python's side of `convdv_axil_queue`. It wakes once for up to 32 accesses."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cocotb
from cocotb.task import Task
from cocotbext.axi import AxiResp

from convdv.ports.registers.access import ALL_BYTES, RegisterAccess

DEPTH = 32
_WORD_BITS = 32
_ANSWER_BITS = 34


class Answer(NamedTuple):
    """What one access got back."""

    word: int
    resp: AxiResp


class Batch(NamedTuple):
    """Holds accesses that are all writes or all reads."""

    addresses: Sequence[int]
    words: Sequence[int] | None  # None for reads
    overlaps: bool = False


class WordQueue:
    """Runs one batch at a time."""

    def __init__(self, handle: Any) -> None:
        self.address_bits = len(handle.addresses) // DEPTH
        self.observers: list[Callable[[RegisterAccess], None]] = []
        self.batch: Batch | None = None  # the one under way
        self._handle = handle
        self._asked = bool(handle.asked.value == 1)  # an earlier test's queue may have flipped it
        self._task: Task[list[Answer] | None] | None = None

    @property
    def stuck_address(self) -> int:
        """The address of the oldest access without a response."""
        assert self.batch
        return self.batch.addresses[int(self._handle.responses.value)]

    async def run(self, batch: Batch) -> list[Answer] | None:
        """Return the answers, or None if a reset cuts the batch short. It goes on even if the caller is cancelled."""
        handle = self._handle
        self.batch = batch
        handle.addresses.value = _packed(batch.addresses, self.address_bits)
        if batch.words is not None:
            handle.words.value = _packed(batch.words, _WORD_BITS)
        handle.order.value = (batch.words is not None) << 7 | batch.overlaps << 6 | len(batch.addresses)
        handle.asked.value = self._asked = not self._asked
        self._task = cocotb.start_soon(self._answers_to(batch))
        return await self._task

    async def idle_for(self, is_write: bool) -> None:
        """Wait until the queue has left the channels of writes, or those of reads."""
        while self._task and self.batch and is_write == (self.batch.words is not None):
            await self._task.complete

    async def _answers_to(self, batch: Batch) -> list[Answer] | None:
        handle = self._handle
        while bool(handle.answered.value) != self._asked:
            await handle.answered.value_change
        self.batch = None
        if handle.was_reset.value:
            return None
        packed = int(handle.answers.value)
        answers = []
        for index, address in enumerate(batch.addresses):
            code, word = divmod(packed >> _ANSWER_BITS * index & (1 << _ANSWER_BITS) - 1, 1 << _WORD_BITS)
            answers.append(Answer(word if batch.words is None else batch.words[index], AxiResp(code)))
            for observe in self.observers:
                observe(RegisterAccess(batch.words is not None, address, answers[-1].word, ALL_BYTES, not code))
        return answers


def _packed(values: Sequence[int], bits: int) -> int:
    return sum(value << bits * index for index, value in enumerate(values))

"""Python's side of `convdv_apb_host`. It wakes once for each transfer."""

from collections.abc import Sequence
from typing import Any

from cocotb.triggers import Lock

from convdv.core.timing import BusTiming
from convdv.ports.registers.responses import ResponseCheck
from convdv.ports.registers.word_host import Answer, Transfer, WordHost

from . import ApbPort

_WORD_BYTES = 4


class ApbMaster(WordHost):
    """The manager on an instance of `convdv_apb_host`."""

    bus = ApbPort
    error_name = "PSLVERR"

    def __init__(self, host: Any, responses: ResponseCheck | None = None) -> None:
        super().__init__("APB", len(host.address), _WORD_BYTES, responses)
        self._host = host
        self._lock = Lock()

    def begin(self, timing: BusTiming, seed: int) -> None:
        self._host.shared.value = bool(timing.behaviour("shared_apb"))
        self._host.back_to_back.value = bool(timing.behaviour("back_to_back_apb"))
        self._host.seed.value = seed

    async def _carry_out(self, transfers: Sequence[Transfer]) -> list[Answer] | None:
        answers = []
        for transfer in transfers:
            if not (answer := await self._transfer(transfer)):
                return None
            answers.append(answer)
        return answers

    async def _transfer(self, transfer: Transfer) -> Answer | None:
        host = self._host
        strobes, data = transfer.lanes(_WORD_BYTES)
        async with self._lock:
            was_asked = bool(host.asked.value)
            await self._answer(was_asked)  # to a transfer whose task was cancelled
            asked = not was_asked
            host.address.value = transfer.address - transfer.address % _WORD_BYTES
            host.wdata.value = data
            host.strobes.value = strobes if transfer.is_write else 0
            host.asked.value = asked
            await self._answer(asked)
            return None if host.was_reset.value else Answer(int(host.rdata.value), not host.failed.value)

    async def _answer(self, asked: bool) -> None:
        while bool(self._host.answered.value) != asked:
            await self._host.answered.value_change

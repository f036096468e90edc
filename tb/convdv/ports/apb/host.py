"""Python's side of `convdv_apb_host`. It wakes once for each transfer."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

from cocotb.triggers import Lock
from cocotbext.axi import AxiResp

from convdv.core.errors import CheckError
from convdv.core.timing import BusTiming
from convdv.ports.registers.access import RegisterAccess
from convdv.ports.registers.host import RegisterHost
from convdv.ports.registers.responses import ResponseCheck

from . import ApbPort


class ApbResponse(NamedTuple):
    """The answer to a `read` or a `write`."""

    data: bytes  # the bytes of a read
    resp: AxiResp


class ApbMaster(RegisterHost):
    """An APB manager with the methods of an AxiLiteMaster. An access that a reset cuts short gives None."""

    bus = ApbPort

    def __init__(self, host: Any, responses: ResponseCheck | None = None) -> None:
        super().__init__()
        self._observers: list[Callable[[RegisterAccess], None]] = []
        self._host = host
        self._lock = Lock()
        self._responses = responses or ResponseCheck()

    def observe(self, observer: Callable[[RegisterAccess], None]) -> None:
        self._observers.append(observer)

    def begin(self, timing: BusTiming, seed: int) -> None:
        self._host.shared.value = bool(timing.behaviour("shared_apb"))
        self._host.back_to_back.value = bool(timing.behaviour("back_to_back_apb"))
        self._host.seed.value = seed

    async def read(self, address: int, length: int) -> ApbResponse | None:
        return await self._access(int(address), bytes(length), is_write=False)

    async def write(self, address: int, data: bytes) -> ApbResponse | None:
        return await self._access(int(address), bytes(data), is_write=True)

    async def read_dword(self, address: int) -> int:
        if (response := await self.read(address, 4)) is None:
            raise CheckError(f"a reset cut the APB read of {address:#x} short")
        self._responses.require_okay(response)
        return int.from_bytes(response.data, "little")

    async def write_dword(self, address: int, data: int) -> None:
        if not 0 <= data < 1 << 32:
            raise ValueError(f"{data} does not fit in the 32-bit register at {address:#x}")
        self._responses.require_okay(await self.write(address, int(data).to_bytes(4, "little")))

    async def _access(self, address: int, data: bytes, is_write: bool) -> ApbResponse | None:
        """Read or write any run of bytes, with one transfer for each word that it touches."""
        end = address + len(data)
        bits = len(self._host.address)
        if address < 0 or end > 1 << bits:
            raise ValueError(f"the address {address:#x} is beyond the {bits} bits of the APB host")
        access = f"APB {'write to' if is_write else 'read of'} {address:#x}"
        lane = address % 4
        okay = True
        read = b""
        for word in range(address - lane, end, 4):
            first, last = max(word, address), min(word + 4, end)
            value = int.from_bytes(data[first - address : last - address], "little") << 8 * (first - word)
            strobes = (1 << last - word) - (1 << first - word)
            with self._awaiting(access):
                seen = await self._transfer(word, value, strobes if is_write else 0)
            if not seen:
                return None
            okay &= seen.okay
            read += seen.data.to_bytes(4, "little")
        response = ApbResponse(read[lane : lane + len(data)], AxiResp.OKAY if okay else AxiResp.SLVERR)
        return cast(ApbResponse, self._responses.watched(response, access, "PSLVERR"))

    async def _transfer(self, address: int, data: int, strobes: int) -> RegisterAccess | None:
        """Make one transfer, and return it, or None if a reset cut it short."""
        host = self._host
        async with self._lock:
            await self._answer(bool(host.asked.value))  # to a transfer whose task was cancelled
            asked = not host.asked.value
            host.address.value, host.wdata.value, host.strobes.value = address, data, strobes
            host.asked.value = asked
            await self._answer(asked)
            if host.was_reset.value:
                return None
            data = data if strobes else int(host.rdata.value)
            access = RegisterAccess(bool(strobes), address, data, strobes or 0b1111, not host.failed.value)
        for observe in self._observers:
            observe(access)
        return access

    async def _answer(self, asked: bool) -> None:
        while bool(self._host.answered.value) != asked:
            await self._host.answered.value_change

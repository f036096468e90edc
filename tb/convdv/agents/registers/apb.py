"""Python's side of `convdv_apb_host`. It wakes once for each transfer."""

from collections.abc import Callable
from typing import Any, NamedTuple

from cocotb.triggers import Lock
from cocotbext.axi import AxiResp

from ...core.errors import CheckError
from .access import RegisterAccess


class ApbResponse(NamedTuple):
    data: bytes  # of a read
    resp: AxiResp


class ApbMaster:
    """Has the methods of cocotbext-axi's AxiLiteMaster. A `read` or `write` that a reset cuts short gives None."""

    def __init__(self, host: Any) -> None:
        self.observers: list[Callable[[RegisterAccess], None]] = []
        self._host, self._lock = host, Lock()

    async def read(self, address: int, length: int) -> ApbResponse | None:
        return await self._access(int(address), bytes(length), is_write=False)

    async def write(self, address: int, data: bytes) -> ApbResponse | None:
        return await self._access(int(address), bytes(data), is_write=True)

    async def read_dword(self, address: int) -> int:
        return int.from_bytes(_okay(await self.read(address, 4), f"read of {address:#x}"), "little")

    async def write_dword(self, address: int, data: int) -> None:
        if not 0 <= data < 1 << 32:
            raise ValueError(f"{data} does not fit in the 32-bit register at {address:#x}")
        if response := await self.write(address, int(data).to_bytes(4, "little")):
            _okay(response, f"write to {address:#x}")

    async def _access(self, address: int, data: bytes, is_write: bool) -> ApbResponse | None:
        end, bits = address + len(data), len(self._host.address)
        if address < 0 or end > 1 << bits:
            raise ValueError(f"the address {address:#x} is beyond the {bits} bits of the APB host")
        lane, okay, read = address % 4, True, b""
        for word in range(address - lane, end, 4):
            first, last = max(word, address), min(word + 4, end)
            value = int.from_bytes(data[first - address : last - address], "little") << 8 * (first - word)
            strobes = (1 << last - word) - (1 << first - word)
            if not (seen := await self._transfer(word, value, strobes * is_write)):
                return None
            okay, read = okay and seen.okay, read + seen.data.to_bytes(4, "little")
        return ApbResponse(read[lane : lane + len(data)], AxiResp.OKAY if okay else AxiResp.SLVERR)

    async def _transfer(self, address: int, data: int, strobes: int) -> RegisterAccess | None:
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
        for observe in self.observers:
            observe(access)
        return access

    async def _answer(self, asked: bool) -> None:
        while bool(self._host.answered.value) != asked:
            await self._host.answered.value_change


def _okay(response: ApbResponse | None, access: str) -> bytes:
    if response is None:
        raise CheckError(f"a reset cut the APB {access} short")
    if response.resp != AxiResp.OKAY:
        raise CheckError(f"the APB {access} got PSLVERR", "device_error")
    return response.data

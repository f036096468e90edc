"""cocotbext-axi's models, attached to the harness's ports for them."""

import logging
import warnings
from collections.abc import Awaitable, Callable, Iterator
from random import Random
from typing import Any
from unittest.mock import patch

import cocotb
import numpy as np
from cocotb.triggers import Event
from cocotbext.axi import AxiLiteBus, AxiLiteMaster
from cocotbext.axi.stream import StreamMonitor

from convdv.core.errors import CheckError
from convdv.core.timing import BusTiming, Stall

from .responses import ResponseCheck

_JUNK_BITS = 36  # of WSTRB and WDATA


class _PostedWrite(Event):
    """Keeps the response that cocotbext-axi sets it with, since cocotb deprecates an event's own `data`."""

    response: Any = None

    def set(self, data: object = None) -> None:
        self.response = data
        super().set()


class AxiLiteHost(AxiLiteMaster):
    """cocotbext-axi's manager, with a job's timing.

    While writes overlap, `write_dword` returns at once, as a processor's store does. Any other access waits for the
    responses first.
    """

    def __init__(self, handle: Any, responses: ResponseCheck) -> None:
        super().__init__(AxiLiteBus.from_prefix(handle, "bus"), handle.clk_i)
        self.overlaps_writes = False
        self._handle = handle
        self._posted: list[_PostedWrite] = []
        self._responses = responses
        # Every way to make an access, `init_write` and `init_read` too, ends in one of these two.
        self.write_if.write = self._watched(self.write_if.write, "write to")
        self.read_if.read = self._watched(self.read_if.read, "read of")

    def _watched(self, access: Callable[..., Awaitable[Any]], kind: str) -> Callable[..., Awaitable[Any]]:
        async def watched_access(address: int, *arguments: Any, **keywords: Any) -> Any:
            response = await access(address, *arguments, **keywords)
            return self._responses.watched(response, f"AXI4-Lite {kind} {address:#x}")

        return watched_access

    def set_timing(self, timing: BusTiming, seed: int) -> None:
        self.overlaps_writes = timing.overlapping_writes
        self._handle.slow_responses.value = timing.slow_responses
        self._handle.split_writes.value = timing.split_writes
        self._handle.seed.value = seed
        self._handle.junk.value = _junk(seed) if timing.junk else 0

    async def write_dword(self, address: int, data: int, byteorder: Any = "little", **keywords: Any) -> None:
        word = int(data).to_bytes(4, byteorder)
        if self.overlaps_writes:
            self._posted.append(self.init_write(address, word, event=_PostedWrite(), **keywords))
        else:
            self._responses.require_okay(await self.write(address, word, **keywords))

    async def read_dword(self, address: int, byteorder: Any = "little", **keywords: Any) -> int:
        if (response := await self.read(address, 4, **keywords)) is None:
            raise CheckError(f"a reset cut the AXI4-Lite read of {address:#x} short")
        self._responses.require_okay(response)
        return int.from_bytes(response.data, byteorder)

    async def writes_answered(self) -> None:
        while self._posted:
            last = self._posted[-1]
            await last.wait()
            answered = [write for write in self._posted if write.is_set()]
            self._posted = [write for write in self._posted if not write.is_set()]
            for write in answered:
                self._responses.require_okay(write.response)

    async def write(self, *arguments: Any, **keywords: Any) -> Any:
        await self.writes_answered()
        return await super().write(*arguments, **keywords)

    async def read(self, *arguments: Any, **keywords: Any) -> Any:
        await self.writes_answered()
        return await super().read(*arguments, **keywords)


def _junk(seed: int) -> int:
    """Return the bits that the host inverts: all, which is sure to be wrong, or for every other seed random ones."""
    return (1 << _JUNK_BITS) - 1 if seed % 2 else Random(seed).getrandbits(_JUNK_BITS)


def axil_master(handle: Any, responses: ResponseCheck | None = None) -> AxiLiteHost:
    """A manager on a `convdv_axil_host`. It sleeps when idle. A transfer that a reset cuts short returns None."""
    quieten(handle)
    # Verilator polls each signal that Python waits on, several times a cycle. The five on which an idle master waits
    # cost more than the whole harness, so one watcher of one signal does their work.
    with patch.multiple(StreamMonitor, _run_valid_monitor=_nothing, _run_ready_monitor=_nothing):
        master = AxiLiteHost(handle, responses or ResponseCheck())
    cocotb.start_soon(_watch(handle, master))
    return master


async def _nothing(_: object) -> None:
    pass


async def _watch(handle: Any, master: AxiLiteMaster) -> None:
    """Passes the reset on to the master, and wakes it for responses."""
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


def pauses(stall: Stall, rng: np.random.Generator) -> Iterator[bool]:
    while True:
        yield False
        if rng.random() < stall.chance:
            yield from [True] * int(rng.integers(stall.shortest, stall.longest + 1))


def quieten(handle: Any) -> None:
    logging.getLogger(f"cocotb.{handle._name}").setLevel(logging.ERROR)
    # cocotbext-axi still supports cocotb 1, through calls that cocotb 2 deprecates.
    warnings.filterwarnings("ignore", category=DeprecationWarning, module=r"cocotbext\.axi|cocotb_bus")

"""cocotbext-axi's models, attached to the harness's ports for them."""

import logging
import warnings
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

import cocotb
import numpy as np
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiSlave
from cocotbext.axi.stream import StreamMonitor

from ..core.timing import BusError, BusTiming, Stall
from .memory.regions import RegionTable

_JUNK = 0xA5


def axil_master(handle: Any) -> AxiLiteMaster:
    """A manager on a `convdv_axil_host`. It sleeps when idle. A transfer that a reset cuts short returns None."""
    _quieten(handle)
    # Verilator polls each signal that Python waits on, several times a cycle. The five on which an idle master waits
    # cost more than the whole harness, so one watcher of one signal does their work.
    with patch.multiple(StreamMonitor, _run_valid_monitor=_nothing, _run_ready_monitor=_nothing):
        master = AxiLiteMaster(AxiLiteBus.from_prefix(handle, "bus"), handle.clk_i)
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


class PythonMemory:
    """An AxiSlave on a `convdv_python_port`. Of a timing it takes only the stalls; the rest is the model's own."""

    def __init__(self, port: Any, clock: Any, reset_n: Any, table: RegionTable) -> None:
        _quieten(port)
        slave = AxiSlave(AxiBus.from_prefix(port, "bus"), clock, reset_n, table, reset_active_level=False)
        read, write = slave.read_if, slave.write_if
        self._channels = (read.ar_channel, read.r_channel, write.aw_channel, write.w_channel, write.b_channel)
        self._error: BusError | None = None
        self._sent = {"read": 0, "write": 0}
        self._junk = int.from_bytes(bytes([_JUNK]) * read.byte_lanes)
        self._intercept(read.r_channel, "read")
        self._intercept(write.b_channel, "write")

    def begin_job(self, timing: BusTiming, seed: int, error: BusError | None) -> None:
        self.end_job()
        self._error = error
        self._sent = {"read": 0, "write": 0}
        for number, (channel, stall) in enumerate(zip(self._channels, timing.stalls, strict=True)):
            if stall.chance:
                channel.set_pause_generator(pauses(stall, np.random.default_rng([seed, number])))

    def end_job(self) -> None:
        for channel in self._channels:
            channel.clear_pause_generator()
            channel.pause = False

    def _intercept(self, channel: Any, direction: str) -> None:
        """Injects errors as responses are sent, since the model's target cannot tell one burst from the next."""
        send = channel.send

        async def send_or_fail(response: Any) -> None:
            error = self._error
            if error is not None and (error.channel, error.index) == (direction, self._sent[direction]):
                if direction == "read":
                    response.rresp, response.rdata = error.code, self._junk
                else:
                    response.bresp = error.code
            self._sent[direction] += 1
            await send(response)

        channel.send = send_or_fail


def pauses(stall: Stall, rng: np.random.Generator) -> Iterator[bool]:
    while True:
        yield False
        if rng.random() < stall.chance:
            yield from [True] * int(rng.integers(1, stall.longest + 1))


def _quieten(handle: Any) -> None:
    logging.getLogger(f"cocotb.{handle._name}").setLevel(logging.ERROR)
    # cocotbext-axi still supports cocotb 1, through calls that cocotb 2 deprecates.
    warnings.filterwarnings("ignore", category=DeprecationWarning, module=r"cocotbext\.axi|cocotb_bus")

"""Observes AXI4-Lite accesses at the pins.

Verilator polls every signal that Python waits on. So the manager's queues wake the monitor, which then reads the pins
at each clock edge until nothing is in flight.
"""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import cocotb
from cocotb.triggers import RisingEdge
from cocotbext.axi import AxiLiteMaster, AxiResp

from convdv.ports.registers.access import ALL_BYTES, RegisterAccess

Observer = Callable[[RegisterAccess], None]


class _Request(NamedTuple):
    channel: Any
    signals: tuple[str, ...]  # to record at each handshake


def start_monitor(manager: AxiLiteMaster, observer: Observer) -> None:
    """Call `observer` at each response from now on."""
    write, read = manager.write_if, manager.read_if
    cocotb.start_soon(_watch(observer, read.r_channel, _Request(read.ar_channel, ("araddr",))))
    address, data = _Request(write.aw_channel, ("awaddr",)), _Request(write.w_channel, ("wdata", "wstrb"))
    cocotb.start_soon(_watch(observer, write.b_channel, address, data))


async def _watch(observer: Observer, response: Any, *requests: _Request) -> None:
    """Pair each response of one direction with its requests, and report the access."""
    busy = requests[0].channel.active_event
    edge, pins = RisingEdge(response.clock), response.bus
    reset_n = pins._entity.rst_ni
    accepted = [deque[list[int]]() for _ in requests]
    while True:
        if not (busy.is_set() or any(accepted)):
            await busy.wait()
        await edge
        for queue, (channel, signals) in zip(accepted, requests, strict=True):
            if _fires(channel):
                queue.append([int(getattr(channel.bus, name).value) for name in signals])
        if not reset_n.value:
            for queue in accepted:
                queue.clear()
        elif all(accepted) and _fires(response):
            address, *written = (value for queue in accepted for value in queue.popleft())
            data, strobes = written or (int(pins.rdata.value), ALL_BYTES)
            okay = int((pins.bresp if written else pins.rresp).value) == AxiResp.OKAY
            observer(RegisterAccess(bool(written), address & ~3, data, strobes, okay))


def _fires(channel: Any) -> bool:
    return bool(channel.valid.value and channel.ready.value)

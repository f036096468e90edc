"""An AXI4 manager for scripted_top.sv. It plays lists of bursts, and logs each handshake by its cycle."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from cocotb.triggers import FallingEdge, RisingEdge
from cocotb.types import LogicArray

BUS_BYTES = 16
FIXED, INCR, WRAP = range(3)


@dataclass(frozen=True)
class Burst:
    addr: int
    beats: int = 1
    size: int = 4
    id: int = 0
    kind: int = INCR

    @property
    def request(self) -> dict[str, int]:
        return {"addr": self.addr, "len": self.beats - 1, "size": self.size, "id": self.id, "burst": self.kind}

    def addresses(self, beat: int) -> range:
        width = 1 << self.size
        start = (self.addr // width + beat * (self.kind != FIXED)) * width
        if self.kind == WRAP:
            whole = self.beats * width
            start = self.addr // whole * whole + start % whole
        return range(start if self.kind == WRAP else max(start, self.addr), start + width)


@dataclass
class Log:
    cycles: dict[str, list[int]] = field(default_factory=lambda: {name: [] for name in ("ar", "r", "aw", "w", "b")})
    r: list[tuple[int, int, bytes]] = field(default_factory=list)  # ID, response, data
    b: list[tuple[int, int]] = field(default_factory=list)
    idle_rdata: set[int] = field(default_factory=set)
    early_ready: bool = False  # seen without its valid


def pattern(address: int) -> int:
    """What the manager writes there."""
    return (address * 7 + (address >> 8)) & 0xFF


def drive(dut: Any, prefix: str = "", **values: int) -> None:
    for name, value in values.items():
        getattr(dut, prefix + name).value = value if isinstance(value, LogicArray) else int(value)


async def pulse_start(dut: Any) -> None:
    """Returns at the start of the launch's cycle 1."""
    await RisingEdge(dut.clk)
    drive(dut, start=1, done=0)
    await RisingEdge(dut.clk)
    drive(dut, start=0)


async def launch(
    dut: Any, reads: Sequence[Burst] = (), writes: Sequence[Burst] = (), aw_delay: int = 0, dawdle: float = 0
) -> Log:
    """Runs the bursts from cycle 1 and raises `done` after them. `dawdle` is the chance to refuse R or B."""
    queues = {
        "ar": deque(burst.request for burst in reads),
        "aw": deque(burst.request for burst in writes),
        "w": deque(_write_beat(burst, beat) for burst in writes for beat in range(burst.beats)),
    }
    log, rng, cycle = Log(), np.random.default_rng(0), 1
    read_beats = sum(burst.beats for burst in reads)
    await pulse_start(dut)
    while len(log.r) < read_beats or len(log.b) < len(writes):
        offered = {name: bool(queue) and (name != "aw" or cycle > aw_delay) for name, queue in queues.items()}
        for name, valid in offered.items():
            drive(dut, name, valid=valid, **(queues[name][0] if valid else {}))
        drive(dut, take_r=rng.random() >= dawdle, take_b=rng.random() >= dawdle)
        await FallingEdge(dut.clk)
        for name, valid in offered.items():
            ready = bool(getattr(dut, name + "ready").value)
            log.early_ready |= ready and not valid
            if valid and ready:
                queues[name].popleft()
                log.cycles[name].append(cycle)
        _take_responses(dut, log, cycle)
        await RisingEdge(dut.clk)
        cycle += 1
    drive(dut, done=1, take_r=1, take_b=1)
    return log


def _write_beat(burst: Burst, beat: int) -> dict[str, int]:
    addresses = burst.addresses(beat)
    return {
        "data": sum(pattern(address) << 8 * (address % BUS_BYTES) for address in addresses),
        "strb": sum(1 << address % BUS_BYTES for address in addresses),
        "last": beat == burst.beats - 1,
    }


def _take_responses(dut: Any, log: Log, cycle: int) -> None:
    if not dut.rvalid.value:
        log.idle_rdata.add(int(dut.rdata.value))
    elif dut.rready.value:
        log.cycles["r"].append(cycle)
        log.r.append((int(dut.rid.value), int(dut.rresp.value), int(dut.rdata.value).to_bytes(BUS_BYTES, "little")))
    if dut.bvalid.value and dut.bready.value:
        log.cycles["b"].append(cycle)
        log.b.append((int(dut.bid.value), int(dut.bresp.value)))


def rest(dut: Any) -> None:
    """Takes back everything that a script may have left on the bus."""
    drive(dut, start=0, done=0, arvalid=0, awvalid=0, wvalid=0, take_r=1, take_b=1)
    drive(dut, lite_open=1, false_bvalid=0, false_rvalid=0, hide_valid=0, flip_payload=0, exokay=0)

"""cocotb tests of the ports, around the device of copier_bench.sv."""

import cocotb
import numpy as np
import pytest
from cocotb.triggers import select

from convdv import BusTiming, CheckError, Stall, Window
from convdv.core.point import Point
from convdv.core.timing import random_timing, steady_pace
from convdv.harness.control import Harness
from convdv.ports.behaviours import timing_on
from convdv.ports.builtin import BUSES

PORTS = SRAM, STALLING, COMBINATIONAL, OBI, TCDM, AXI = range(6)
SKIPS, OVERRUNS, HANGS, WITHDRAWS, WRITES_LATE, IGNORES_GRANT = range(1, 7)
WINDOWS = {SRAM: Window(0, 192, 1, "odd"), COMBINATIONAL: Window(0, 128, 1, "file")}
READ_BYTES = (3, 2, 1, 4, 36, 1)
COUNT = 24
STALLS = BusTiming(*[Stall(0.5, 3)] * 5, min_latency=1, max_latency=4, junk=True)


class Copier:
    @classmethod
    async def out_of_reset(cls, dut):
        self = cls()
        self.dut, self.harness = dut, Harness(dut.u_harness)
        await self.harness.reset()
        self.bus = self.harness.apb_master(dut.u_host)
        return self

    async def copy(self, source, target, timing=STALLS, seed=1, fault=0, skew=0):
        """The harness's fault, if there is one."""
        harness, memory = self.harness, self.harness.memory
        windows = {name: (WINDOWS.get(port, Window(0, 1 << 64, 1)),) for name, port in (("x", source), ("y", target))}
        await harness.restart_clocks(seed)
        memory.release()
        memory.lay_out_in_windows({"x": COUNT, "y": COUNT}, windows, seed, {}, 4)
        memory.allow_writes("y")
        harness.begin_job(timing, seed, 20_000, 1000)
        addresses = memory.address("x") + skew, memory.address("y")
        await self.bus.write(0, b"".join(it.to_bytes(8, "little") for it in addresses))
        await self.bus.write_dword(16, COUNT)
        self.dut["from"].value, self.dut.to.value, self.dut.fault.value = source, target, fault
        await harness.pulse(self.dut.start)
        _, error = await select(harness.interrupt(), harness.fault())
        await harness.wait_cycles(20)
        harness.end_job()
        return error

    def copied(self):
        return (self.harness.memory.view("x") == self.harness.memory.view("y")).all()


@cocotb.test
async def every_port_to_every_other(dut):
    copier, rng = await Copier.out_of_reset(dut), np.random.default_rng(0)
    for seed, (source, target) in enumerate(np.ndindex(6, 6)):
        timing = timing_on(BUSES, random_timing(rng)) if seed % 5 else BusTiming()
        error = await copier.copy(source, target, timing, seed)
        assert not error, (error, source, target, timing)
        counters = copier.harness.counters()
        assert copier.copied(), (source, target)
        assert (counters.bytes_read, counters.bytes_written) == (COUNT * READ_BYTES[source], COUNT)
        assert (counters.launches, counters.cycles > 3 * COUNT) == (1, True)


@cocotb.test
async def the_bandwidth_holds_where_a_port_can_stall(dut):
    copier = await Copier.out_of_reset(dut)
    for port, slows in ((SRAM, False), (OBI, True), (TCDM, True)):
        cycles = []
        for timing in (BusTiming(), BusTiming(bandwidth=1)):
            assert not await copier.copy(port, port, timing)
            assert copier.copied()
            cycles.append(copier.harness.counters().cycles)
        assert (cycles[1] > cycles[0]) == slows, (port, cycles)
        assert cycles[1] >= COUNT * READ_BYTES[port] * slows


@cocotb.test
async def obi_takes_a_given_latency(dut):
    copier, cycles = await Copier.out_of_reset(dut), []
    for latency in (None, 1, 11):
        copier.harness.point = Point(latency=latency)
        assert not await copier.copy(OBI, SRAM, BusTiming())
        cycles.append(copier.harness.counters().cycles)
    assert cycles[1] == cycles[0] == pytest.approx(cycles[2] - 10 * COUNT * 1.3, abs=2)  # its clock is slower


@cocotb.test
async def stalls_come_where_the_protocol_has_them(dut):
    copier = await Copier.out_of_reset(dut)
    for port in PORTS:
        for timing in (BusTiming(), STALLS):
            await copier.copy(port, port, timing)
            counters = copier.harness.counters()
            stalls = timing is STALLS and port not in WINDOWS
            assert (counters.stalled_ar > 0, counters.stalled_w > 0) == (stalls, stalls), port
            await copier.copy(port, port, timing, fault=IGNORES_GRANT * (port == STALLING))
            assert copier.copied() == (port != STALLING or not stalls)


@cocotb.test
async def a_steady_pace_slows_its_own_side_of_each_port_that_can_stall(dut):
    copier, rng = await Copier.out_of_reset(dut), np.random.default_rng(0)

    async def cycles(source, target, timing):
        assert not await copier.copy(source, target, timing)
        assert copier.copied()
        return copier.harness.counters().cycles

    prompt = BusTiming(min_latency=1, max_latency=1)
    for port in (STALLING, OBI, TCDM, AXI):
        for side, ends in (("inputs", (port, SRAM)), ("outputs", (SRAM, port))):
            timing = steady_pace(side, 64, rng)
            assert await cycles(*ends, timing) > 40 * (COUNT - 2), (port, side)  # a port's clock may be faster
            assert await cycles(*ends[::-1], timing) <= await cycles(*ends[::-1], prompt) + 2 * 64, (port, side)


@cocotb.test
async def a_job_takes_the_same_time_after_any_other(dut):
    copier, seen = await Copier.out_of_reset(dut), []
    for port in PORTS:
        await copier.copy(port, port, seed=port)
        await copier.copy(OBI, TCDM, seed=9)
        seen.append((copier.harness.counters(), copier.harness.memory.written_at("y").tolist()))
    assert seen == seen[:1] * 6


@cocotb.test
async def missing_and_stray_writes(dut):
    copier = await Copier.out_of_reset(dut)
    for port in PORTS:
        await copier.copy(SRAM, port, fault=SKIPS)
        assert (copier.harness.memory.written_at("y") < 0).tolist() == [False] * (COUNT - 1) + [True]
        error = await copier.copy(OBI if port in WINDOWS else SRAM, port, seed=6, fault=OVERRUNS)
        assert error.kind == "stray_write"
        assert f"stray write to {copier.harness.memory.address('y') + COUNT:#010x}" in str(error)
        assert "1 byte past the end of y" in str(error)
        assert ("of the memory 'odd'" in str(error)) == (port == SRAM)
        await copier.harness.reset()


@cocotb.test
async def stray_reads(dut):
    copier = await Copier.out_of_reset(dut)
    copier.harness.memory.check_reads()
    for port in PORTS:
        assert not await copier.copy(port, port)
    for port in PORTS:
        error = await copier.copy(port, OBI, seed=6, skew=48)
        assert (error.kind, "of x" in str(error)) == ("stray_read", True), port
        assert 'skip_checks = {"stray_reads"' in str(error)
        await copier.harness.reset()


@cocotb.test
async def a_hang(dut):
    copier = await Copier.out_of_reset(dut)
    error = await copier.copy(OBI, OBI, fault=HANGS)
    assert "no bus handshake for 1,000 cycles; no handshake is pending, and the launch has not ended" in str(error)
    await copier.harness.reset()
    assert not await copier.copy(TCDM, TCDM, BusTiming(ar=Stall(1, 300)))
    assert copier.harness.counters().cycles > 1000


@cocotb.test
async def apb(dut):
    copier = await Copier.out_of_reset(dut)
    bus, seen = copier.bus, []
    bus.observe(seen.append)
    await bus.write_dword(20, 0x11223344)
    assert await bus.read_dword(20) == 0x11223344
    assert seen == [(True, 20, 0x11223344, 15, True), (False, 20, 0x11223344, 15, True)]
    assert (await bus.read(21, 2)).data == b"\x33\x22"
    assert (await bus.read(32, 4)).resp == 2
    with pytest.raises(CheckError, match="the APB write to 0x20 got PSLVERR"):
        await bus.write_dword(32, 0)
    with pytest.raises(ValueError, match="beyond the 8 bits"):
        await bus.read_dword(256)
    cut_short = cocotb.start_soon(bus.read(0, 32))
    await copier.harness.reset()
    assert await cut_short is None


@cocotb.test
@cocotb.parametrize((("port", "fault"), [(OBI, WITHDRAWS), (TCDM, WITHDRAWS), (SRAM, WRITES_LATE)]))
async def violation(dut, port, fault):
    await (await Copier.out_of_reset(dut)).copy(port, port, fault=fault)

"""cocotb tests of the harness. None may trip an assertion. test_simulation.py runs them."""

import sys
from collections import defaultdict, deque
from dataclasses import replace

import cocotb
import numpy as np
import pytest
from cocotb.triggers import RisingEdge, with_timeout

from convdv.core.clock import CLOCK_PERIOD_PS
from convdv.core.errors import CheckError
from convdv.core.timing import CHANNELS, BusError, BusTiming, Stall, random_timing, steady_pace
from convdv.harness.control import Harness
from convdv.ports.axi_lite.host import axil_master
from convdv.ports.behaviours import timing_on, with_delays
from convdv.ports.builtin import BUSES
from convdv.ports.memory.settings import BusCounters
from system.harness.manager import BUS_BYTES, Burst, drive, launch, pattern, pulse_start, rest

X, Y, SIZE = 0x1_0000, 0xFFFF_C000, 0x4000
DEFAULT = BusTiming()
HEAVY = BusTiming(*[Stall(0.3, 5)] * 5, min_latency=1, max_latency=20, in_flight=5, reorder=True, junk=True)
both_memories = cocotb.parametrize(python=[False, True])


def case(function):
    return cocotb.test(timeout_time=1, timeout_unit="ms")(function)


async def set_up(dut, python=False):
    harness = Harness(dut.u_harness, python)
    rest(dut)
    await harness.reset()
    harness.memory.lay_out({"x": SIZE, "y": SIZE}, seed=1, pinned={"x": X, "y": Y})
    harness.memory.allow_writes("y")
    return harness


async def job(dut, harness, timing=DEFAULT, seed=0, error=None, **script):
    timing = with_delays(BUSES, timing)
    harness.begin_job(timing, seed, 50_000, timing.longest_wait + 100, error)
    log = await launch(dut, **script)
    await harness.interrupt()
    harness.end_job()
    return log


def random_bursts(rng, base, count):
    """Narrow, unaligned and with any ID, each within a 4 KiB page."""
    bursts = []
    for _ in range(count):
        size, addr = int(rng.integers(5)), base + int(rng.integers(SIZE))
        room = (4096 >> size) - (addr % 4096 >> size)
        bursts.append(Burst(addr, min(room, int(rng.choice([1, 1, 2, 7, 16]))), size, int(rng.integers(8))))
    return bursts


def check_reads(log, reads, x):
    by_id = defaultdict(deque)
    for burst in reads:
        by_id[burst.id].extend(burst.addresses(beat) for beat in range(burst.beats))
    for rid, response, data in log.r:
        addresses = by_id[rid].popleft()
        assert response == 0
        assert [data[address % BUS_BYTES] for address in addresses] == [x[address - X] for address in addresses]


def clock_edges(dut):
    return int(dut.u_harness.u_clock.edges.value)


def start_ps(dut):
    return int(dut.u_harness.u_job.start_ps.value)


@case
async def default_timing_is_exact(dut):
    harness = await set_up(dut)
    reads = [Burst(X + 4096 - 64 * (n + 1), 4) for n in range(3)]
    writes = [Burst(Y + 4096 - 32 * (n + 1), 2) for n in range(3)]
    log = await job(dut, harness, reads=reads, writes=writes)
    r = list(range(33, 45))
    assert log.cycles == {"ar": [1, 2, 3], "r": r, "aw": [1, 2, 3], "w": [1, 2, 3, 4, 5, 6], "b": [3, 5, 7]}
    assert log.idle_rdata == {0}
    assert harness.counters() == BusCounters(
        cycles=45,
        launches=1,
        bytes_read=192,
        bytes_written=96,
        longest_read=4,
        longest_write=2,
        most_reads=3,
        most_writes=2,
        reads_ending_at_4k=1,
        writes_ending_at_4k=1,
    )
    assert list(harness.memory.written_at("y")[4096 - 112 : 4096 + 16 : 16]) == [-1, 5, 6, 3, 4, 1, 2, -1]
    assert start_ps(dut) == (clock_edges(dut) - 45) * CLOCK_PERIOD_PS


@case
async def sixteen_bursts_are_in_flight_each_way(dut):
    harness = await set_up(dut)
    log = await job(dut, harness, reads=[Burst(X, 4)] * 20, writes=[Burst(Y, 16)] * 20)
    assert log.cycles["ar"][:17] == [*range(1, 17), 37]
    assert log.cycles["r"] == list(range(33, 113))
    assert log.cycles["w"] == list(range(1, 321))
    assert (harness.counters().most_reads, harness.counters().most_writes) == (16, 16)


@case
async def the_bandwidth_holds_each_way(dut):
    harness = await set_up(dut)
    for bandwidth, cycles in ((1, 960), (5, 192), (12, 80), (16, 60), (100, 60)):  # for 60 beats of 16 bytes
        log = await job(
            dut, harness, BusTiming(bandwidth=bandwidth), reads=[Burst(X, 16)] * 4, writes=[Burst(Y, 16)] * 4
        )
        assert (log.cycles["r"][0], log.cycles["w"][0]) == (33, 1)
        assert [log.cycles[channel][60] - log.cycles[channel][0] for channel in "rw"] == [cycles, cycles]


@case
async def each_freedom_of_the_memory_shows(dut):
    harness = await set_up(dut)
    script = {"reads": [Burst(X, 4, id=n % 3) for n in range(12)], "writes": [Burst(Y, 4)] * 12}
    plain = await job(dut, harness, **script)
    assert plain.early_ready
    assert (await job(dut, harness, BusTiming(min_latency=1, max_latency=1), **script)).cycles["r"][0] == 2
    assert [beat[0] for beat in (await job(dut, harness, BusTiming(reorder=True), **script)).r] != [
        beat[0] for beat in plain.r
    ]
    assert not (await job(dut, harness, BusTiming(ready_waits=True), **script)).early_ready
    assert len((await job(dut, harness, BusTiming(junk=True), **script)).idle_rdata) > 10
    await job(dut, harness, BusTiming(in_flight=1), **script)
    assert (harness.counters().most_reads, harness.counters().most_writes) == (1, 1)
    for channel in CHANNELS:
        log = await job(dut, harness, replace(DEFAULT, **{channel: Stall(1, 30)}), **script)
        assert 10 < max(np.diff(log.cycles[channel])) <= 31, channel


@case
@both_memories
async def a_steady_pace_is_exact(dut, python):
    harness, rng = await set_up(dut, python), np.random.default_rng(0)
    script = {"reads": [Burst(X, 4)] * 3, "writes": [Burst(Y, 4)] * 3}
    for period in (2, 3, 64):
        for side, slow, prompt in (("inputs", "r", "w"), ("outputs", "w", "r")):
            log = await job(dut, harness, steady_pace(side, period, rng), **script)
            assert set(np.diff(log.cycles[slow])) == {period}, (side, period, log.cycles)
            assert np.median(np.diff(log.cycles[prompt])) == 1


@case
@both_memories
async def runs_last_from_shortest_to_longest(dut, python):
    harness = await set_up(dut, python)
    log = await job(dut, harness, BusTiming(r=Stall(1, 6, shortest=4)), reads=[Burst(X, 64)])
    assert set(np.diff(log.cycles["r"])) == {5, 6, 7}


@case
@both_memories
async def data_survives_stalls(dut, python):
    harness = await set_up(dut, python)
    rng = np.random.default_rng(5)
    for number, timing in enumerate([HEAVY, *(timing_on(BUSES, random_timing(rng)) for _ in range(5))]):
        reads, writes = random_bursts(rng, X, 20), random_bursts(rng, Y, 20)
        if number == 1:
            reads.append(Burst(X + 4096, 256))
            writes.append(Burst(Y + SIZE - 4096, 256))
        written = [address for burst in writes for beat in range(burst.beats) for address in burst.addresses(beat)]
        y = harness.memory.view("y")
        y[:] = 0
        expected = y.copy()
        expected[np.array(written) - Y] = [pattern(address) for address in written]
        harness.memory.allow_writes("y")
        log = await job(dut, harness, timing, number, reads=reads, writes=writes, aw_delay=number % 2 * 40, dawdle=0.2)
        check_reads(log, reads, harness.memory.view("x"))
        assert np.array_equal(y, expected)
        assert set(np.flatnonzero(harness.memory.written_at("y") >= 0) + Y) == set(written)
        in_order = sorted if timing.behaviour("reorder_b") else list
        assert in_order(log.b) == in_order((burst.id, 0) for burst in writes)
        counters = harness.counters()
        assert counters.bytes_written == len(written)
        assert counters.bytes_read == sum(burst.beats << burst.size for burst in reads)
        if timing is HEAVY:
            assert all(getattr(counters, f"stalled_{channel}") for channel in CHANNELS)
        if number == 1:
            assert log.cycles["w"][0] < log.cycles["aw"][0]


@case
@both_memories
async def timing_does_not_depend_on_history(dut, python):
    harness = await set_up(dut, python)
    rng = np.random.default_rng(6)
    script = {"reads": random_bursts(rng, X, 12), "writes": random_bursts(rng, Y, 12)}
    first = await job(dut, harness, HEAVY, 7, **script)
    assert (await job(dut, harness, HEAVY, 8, **script)).cycles != first.cycles
    await job(dut, harness, BusTiming(w=Stall(0.5, 90), ready_waits=True), 9, writes=[Burst(Y, 3)])
    await harness.wait_cycles(13)
    again = await job(dut, harness, HEAVY, 7, **script)
    assert (again.cycles, again.r) == (first.cycles, first.r)


@case
async def launches_share_a_job(dut):
    harness = await set_up(dut)
    logs = []
    for gap in (5, 50):
        harness.begin_job(HEAVY, 3, 10_000, 200)
        assert (harness.counters(), harness.cycle, start_ps(dut)) == (BusCounters(), 0, 0)
        for _ in range(2):
            await harness.wait_cycles(gap)
            logs.append((await launch(dut, reads=[Burst(X, 8)] * 4)).cycles)
            await harness.interrupt()
        counters = harness.counters()
        assert (counters.launches, counters.bytes_read, counters.cycles) == (2, 1024, harness.cycle - 1)
        assert counters.cycles == logs[-2]["r"][-1] + logs[-1]["r"][-1] + gap + 4
    assert logs[0] != logs[1]
    assert logs[:2] == logs[2:]


@case
@both_memories
async def errors_reach_one_response(dut, python):
    harness = await set_up(dut, python)
    script = {"reads": [Burst(X, 3)] * 2, "writes": [Burst(Y, 2)] * 3}
    log = await job(dut, harness, HEAVY, error=BusError("read", 4, "DECERR"), **script)
    assert [beat[1] for beat in log.r] == [0, 0, 0, 0, 3, 0]
    assert log.r[4][2] != log.r[1][2]
    assert (harness.counters().read_errors, harness.counters().write_errors) == (1, 0)
    log = await job(dut, harness, HEAVY, error=BusError("write", 0), **script)
    assert [response for _, response in log.b] == [2, 0, 0]
    assert (harness.counters().read_errors, harness.counters().write_errors) == (0, 1)
    await job(dut, harness, HEAVY, **script)
    assert (harness.counters().read_errors, harness.counters().write_errors) == (0, 0)


@case
async def unmapped_reads_follow_the_seed(dut):
    harness = await set_up(dut)
    data = [(await job(dut, harness, seed=seed, reads=[Burst(0x500, 2)])).r for seed in (1, 2, 1)]
    assert data[0] == data[2] != data[1]
    assert data[0][0] != data[0][1]


@case
@both_memories
async def stray_writes_are_reported_and_dropped(dut, python):
    harness = await set_up(dut, python)
    harness.memory.lay_out({"z": 13}, seed=1, pinned={"z": 0x100})
    harness.memory.allow_writes("z")
    harness.memory.allow_writes("y", np.arange(SIZE) != 5)
    for addr, stray, words in (
        (0x100, 0x10D, "1 byte past the end of z"),
        (X + 12, X + 12, "byte 12 of x"),
        (Y, Y + 5, "byte 5 of y"),
        (0x4000_0000, 0x4000_0000, "far from every tensor"),
    ):
        before = (await job(dut, harness, reads=[Burst(stray)])).r[0][2][stray % BUS_BYTES]
        assert before != pattern(stray)
        fault = cocotb.start_soon(harness.fault())
        cycle = (await job(dut, harness, writes=[Burst(addr)])).cycles["w"][0]
        error = fault.result()
        assert (error.kind, error.cycle) == ("stray_write", cycle)
        assert str(error) == f"stray write to {stray:#010x} ({words}) at cycle {cycle}"
        await harness.reset()
        assert (await job(dut, harness, reads=[Burst(stray)])).r[0][2][stray % BUS_BYTES] == before


@case
async def a_fault_that_no_one_awaits_fails_the_job(dut):
    harness = await set_up(dut)
    harness.memory.forbid_writes()
    with pytest.raises(CheckError, match="byte 0 of y"):
        await job(dut, harness, writes=[Burst(Y)])


async def hang(dut, harness, timing=DEFAULT, once=None, **held):
    """The message for a launch that offers `once` for a cycle, and `held` for ever."""
    harness.begin_job(timing, 0, 10_000, 100)
    drive(dut, "ar", **Burst(X).request)
    drive(dut, "aw", **Burst(Y).request)
    await pulse_start(dut)
    drive(dut, wlast=1, wstrb=0, **held, **dict.fromkeys(once or (), 1))
    await RisingEdge(dut.clk)
    drive(dut, **dict.fromkeys(once or (), 0))
    error = await harness.fault()
    assert error.kind == "hang"
    reset = cocotb.start_soon(harness.reset())
    await harness.wait_cycles(1)
    rest(dut)
    await reset
    return str(error)


@case
async def a_hang_names_what_is_stuck(dut):
    harness = await set_up(dut)
    assert await hang(dut, harness) == (
        "hang at cycle 99: no bus handshake for 100 cycles; no handshake is pending, and the launch has not ended"
    )
    message = await hang(dut, harness, once=["arvalid"], take_r=0)
    assert message.endswith("; R is valid and never accepted; 1 read burst waits for data")
    message = await hang(dut, harness, once=["awvalid", "wvalid"], take_b=0)
    assert message.endswith("; B is valid and never accepted; 1 write burst waits for a response")
    message = await hang(dut, harness, BusTiming(in_flight=2), awvalid=1)
    assert message.endswith("; AW is valid and never accepted; 2 write bursts wait for data")
    message = await hang(dut, harness, wvalid=1)
    assert message.endswith("; W is valid and never accepted; write data waits for its address")
    assert "budget of 10,000 cycles; the device still uses the bus" in await hang(dut, harness, arvalid=1)
    check_reads(await job(dut, harness, reads=[Burst(X)]), [Burst(X)], harness.memory.view("x"))


@case
async def a_hang_names_an_interrupt_that_was_never_cleared(dut):
    harness = await set_up(dut)
    await job(dut, harness, reads=[Burst(X)])
    harness.begin_job(DEFAULT, 0, 10_000, 100)
    drive(dut, start=1)
    await RisingEdge(dut.clk)
    drive(dut, start=0)
    assert "the done signal is still high from before this launch" in str(await harness.fault())


@case
async def the_budget_runs_from_begin_job_to_end_job(dut):
    harness = await set_up(dut)
    harness.begin_job(DEFAULT, 0, 50, 10)
    await harness.wait_cycles(50)
    harness.end_job()
    await harness.wait_cycles(200)
    harness.begin_job(DEFAULT, 0, 50, 10)
    edges = clock_edges(dut)
    assert "budget of 50 cycles; no launch is running" in str(await harness.fault())
    assert clock_edges(dut) == edges + 51


@case
@both_memories
async def a_reset_drops_what_is_in_flight(dut, python):
    harness = await set_up(dut, python)
    for delay in (3, 8, 21):
        harness.begin_job(HEAVY, delay, 10_000, 200)
        running = cocotb.start_soon(launch(dut, [Burst(X, 16)] * 8, [Burst(Y, 16)] * 8))
        await harness.wait_cycles(delay)
        reset = cocotb.start_soon(harness.reset())
        await harness.wait_cycles(1)
        running.cancel()
        rest(dut)
        await reset
        reads = [Burst(X + 512, 5, id=1)]
        log = await job(dut, harness, HEAVY, reads=reads, writes=[Burst(Y, 3, id=2)])
        check_reads(log, reads, harness.memory.view("x"))
        assert log.b == [(2, 0)]


@case
async def the_register_host_loses_and_repeats_nothing(dut):
    host = axil_master(dut.u_host)
    harness = await set_up(dut)
    for n in range(1, 41):
        await host.write_dword(4, n)
        await harness.wait_cycles(n % 3)
        assert await host.read_dword(4) == n * (n + 1) // 2
    await host.write_dwords(0, [1, 2, 3, 4])
    assert await host.read_dwords(0, 4) == [1, 822, 3, 4]


@case
async def the_register_host_survives_a_reset(dut):
    host = axil_master(dut.u_host)
    harness = await set_up(dut)
    for delay in range(8):
        transfers = [cocotb.start_soon(host.write(0, bytes(16))), cocotb.start_soon(host.read(0, 16))]
        await harness.wait_cycles(delay)
        await harness.reset(cycles=1 + delay % 3)
        assert [transfer.result() for transfer in transfers] == [None, None]
        await host.write_dword(8, 77)
        assert await host.read_dword(8) == 77


@case
async def python_sleeps_while_a_job_runs(dut):
    host = axil_master(dut.u_host)
    harness = await set_up(dut)
    await host.write_dword(0, await host.read_dword(0))
    harness.begin_job(HEAVY, 0, 20_000, 200)
    await pulse_start(dut)
    drive(dut, "ar", valid=1, **Burst(X, 16).request)
    calls = []
    sys.setprofile(lambda *_: calls.append(None))
    await with_timeout(harness.fault(), 1, "ms")
    sys.setprofile(None)
    assert harness.counters().bytes_read > 100_000
    assert len(calls) < 2_000
    reset = cocotb.start_soon(harness.reset())
    await harness.wait_cycles(1)
    rest(dut)
    await reset

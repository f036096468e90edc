"""cocotb tests of what AXI leaves to a memory and a host, and of the check on reads."""

from dataclasses import replace

import cocotb
import numpy as np
import pytest
from cocotb.simtime import get_sim_time
from cocotb.triggers import FallingEdge, with_timeout

from convdv.core.errors import CheckError
from convdv.core.timing import BusTiming
from system.harness import cases
from system.harness.cases import DEFAULT, HEAVY, SIZE, X, Y, check_reads, job, random_bursts, set_up
from system.harness.manager import BUS_BYTES, FIXED, WRAP, Burst, drive, pattern, pulse_start, rest

QUICK = BusTiming(min_latency=1, max_latency=2)
RACING = BusTiming(slow_responses=True, split_writes=True, overlapping_writes=True)
BEAT = {"valid": 1, "last": 1, "strb": 0, "data": 0}


async def hang(dut, harness, timing, **channels):
    """Offers each channel's transfer until it is taken, and never another."""
    harness.begin_job(timing, 0, 1000, 200)
    await pulse_start(dut)
    for name, values in channels.items():
        drive(dut, name, **{"valid": 1, **values})
    fault = cocotb.start_soon(harness.fault())
    while not fault.done():
        await FallingEdge(dut.clk)
        taken = [name for name in channels if dut[name + "ready"].value]
        await harness.wait_cycles(1)
        drive(dut, **{name + "valid": 0 for name in taken})
    reset = cocotb.start_soon(harness.reset())
    await harness.wait_cycles(1)
    rest(dut)
    await reset
    return str(fault.result())


@cases.case
async def a_hang_names_the_behaviour_that_it_waits_on(dut):
    harness, write = await set_up(dut), Burst(Y).request
    assert "AWREADY waits for WVALID" in await hang(dut, harness, BusTiming(aw_waits_for_w=True), aw=write)
    assert "WREADY waits for AWVALID" in await hang(dut, harness, BusTiming(w_waits_for_aw=True), w=BEAT)
    said = await hang(dut, harness, BusTiming(single_port="writes"), aw=write, ar=Burst(X).request)
    assert "AR is valid and never accepted" in said
    assert "single port that serves one burst at a time, writes first" in said
    assert "memory" not in await hang(dut, harness, DEFAULT, aw=write)


@cases.case
async def data_survives_every_freedom(dut):
    harness, rng = await set_up(dut), np.random.default_rng(0)
    waits = {"aw_waits_for_w": True, "w_waits_for_aw": True}
    late = {"reorder_b": True, "late_writes": True}
    for seed, freedoms in enumerate([waits, late, waits | late | {"single_port": "reads", "ready_waits": True}]):
        reads, writes, y = random_bursts(rng, X, 12), random_bursts(rng, Y, 12), harness.memory.view("y")
        wanted = y.copy()
        for address in (it for burst in writes for beat in range(burst.beats) for it in burst.addresses(beat)):
            wanted[address - Y] = pattern(address)
        log = await job(dut, harness, replace(HEAVY, **freedoms), seed, reads=reads, writes=writes, dawdle=0.3)
        check_reads(log, reads, harness.memory.view("x"))
        assert (y == wanted).all()


@cases.case
async def only_responses_of_different_ids_overtake(dut):
    harness, writes = await set_up(dut), [Burst(Y, id=n % 3) for n in range(12)]
    for timing in (QUICK, replace(QUICK, reorder_b=True)):
        ids = [bid for bid, _ in (await job(dut, harness, timing, writes=writes)).b]
        assert sorted(ids) == sorted(it.id for it in writes)
        assert (ids != [it.id for it in writes]) == timing.behaviour("reorder_b")


@cases.case
async def a_read_that_does_not_wait_for_the_response_gets_old_data(dut):
    harness, bursts = await set_up(dut), [Burst(Y + BUS_BYTES * n) for n in range(12)]
    y, new = harness.memory.view("y")[: 12 * BUS_BYTES], bytes(map(pattern, range(Y, Y + 12 * BUS_BYTES)))
    for late in (False, True):
        y[:] = 0
        timing = BusTiming(min_latency=4, max_latency=4, late_writes=late)
        log = await job(dut, harness, timing, reads=bursts, writes=bursts)
        old = [data == bytes(BUS_BYTES) for _, _, data in log.r]
        assert any(old) == late
        assert old == [b >= r for b, r in zip(log.cycles["b"], log.cycles["r"], strict=True)]
        assert (harness.stale_reads() or "0").split()[0] == str(sum(old))
        assert y.tobytes() == new


@cases.case
async def a_single_port_serves_one_burst_at_a_time(dut):
    harness = await set_up(dut)
    for first in ("reads", "writes"):
        timing = replace(QUICK, single_port=first)
        cycles = (await job(dut, harness, timing, reads=[Burst(X, 2)] * 2, writes=[Burst(Y, 2)] * 2)).cycles
        events = sorted((cycle, name) for name in ("ar", "r", "aw", "b") for cycle in cycles[name])
        reads, writes = ["ar", "r", "r"] * 2, ["aw", "b"] * 2
        assert [name for _, name in events] == (reads + writes if first == "reads" else writes + reads)


@cases.case
@cases.both_memories
async def fixed_and_wrap_bursts_are_served(dut, python):
    harness = await set_up(dut, python)
    harness.memory.check_reads()
    shapes = [(4096 - 32, 4, 4, WRAP), (0x10C, 8, 2, WRAP), (0x201, 2, 0, WRAP), (SIZE - 16, 16, 4, FIXED)]
    shapes += [] if python else [(0x305, 3, 2, FIXED)]  # cocotbext-axi moves the lanes of a narrow one
    reads, writes = ([Burst(base + at, beats, size, 0, kind) for at, beats, size, kind in shapes] for base in (X, Y))
    assert [reads[0].addresses(beat)[0] - X for beat in range(4)] == [4064, 4080, 4032, 4048]
    check_reads(await job(dut, harness, reads=reads, writes=writes), reads, harness.memory.view("x"))
    written = sorted({it for burst in writes for beat in range(burst.beats) for it in burst.addresses(beat)})
    assert list(np.flatnonzero(harness.memory.written_at("y") >= 0) + Y) == written
    assert [harness.memory.view("y")[it - Y] for it in written] == [pattern(it) for it in written]
    assert (harness.counters().reads_ending_at_4k, harness.counters().writes_ending_at_4k) == (2, 2)


@cases.case
@cases.both_memories
async def a_read_must_touch_a_tensor(dut, python):
    harness = await set_up(dut, python)
    harness.memory.lay_out({"z": 14}, seed=1, pinned={"z": 0x104})
    await job(dut, harness, reads=[Burst(0x100, 3)])
    harness.memory.check_reads()
    await job(dut, harness, reads=[Burst(0x100, 2)])
    for burst, words in ((Burst(0x100, 3), r"0x00000120 \(15 bytes past the end of z"), (Burst(0x100, 1, 2), "before")):
        with pytest.raises(CheckError, match=f"stray read of .*{words}") as caught:
            await job(dut, harness, reads=[burst])
        assert caught.value.kind == "stray_read"
        await harness.reset()
    harness.memory.release(["x"])
    with pytest.raises(CheckError, match="stray read"):
        await job(dut, harness, reads=[Burst(0x100)])


@cases.case
async def any_access_is_allowed_until_the_next_job(dut):
    harness = await set_up(dut)
    harness.memory.check_reads()
    before = harness.memory.view("x").copy()
    running = cocotb.start_soon(job(dut, harness, reads=[Burst(0)], writes=[Burst(0), Burst(X)]))
    await harness.wait_cycles(1)
    harness.memory.allow_any_access()
    await running
    assert (harness.memory.view("x") == before).all()
    with pytest.raises(CheckError, match="stray write"):
        await job(dut, harness, writes=[Burst(X)])


async def watch_the_host(dut, seen, wrote):
    while True:
        await FallingEdge(dut.clk)
        seen |= {name for name in ("aw_alone", "w_alone", "b_stalled", "r_stalled", "overlap") if dut[name].value}
        if dut.wrote.value:
            wrote.append(int(dut.wrote_data.value))


@cases.case
async def a_racing_host_loses_nothing_and_can_be_prompt(dut):
    harness = await set_up(dut)
    host, total = harness.axil_master(dut.u_host), 0
    await harness.reset()

    async def accesses():
        nonlocal total
        seen, wrote = set(), []
        watcher = cocotb.start_soon(watch_the_host(dut, seen, wrote))
        for n in range(12):
            await host.write_dword(4 * (n % 4), n)
        total += 66
        assert sum([await host.read_dword(4 * n) for n in range(4)]) == total
        watcher.cancel()
        assert wrote == list(range(12))
        return seen

    seen = set()
    for seed in range(3):
        harness.begin_job(RACING, seed, 10_000, 10_000)
        seen |= await accesses()
    assert seen == {"aw_alone", "w_alone", "b_stalled", "r_stalled", "overlap"}
    with harness.prompt_host():
        assert not await accesses()
    assert await accesses()
    harness.begin_job(DEFAULT, 0, 10_000, 10_000)
    assert not await accesses()


@cases.case
async def a_launch_begins_after_the_writes_before_it(dut):
    harness = await set_up(dut)
    host = harness.axil_master(dut.u_host)
    await harness.reset()
    harness.begin_job(RACING, 0, 10_000, 10_000)
    before = get_sim_time()
    await host.write_dword(0, 1)
    assert get_sim_time() == before
    await with_timeout(harness.pulse(dut.start), 2, "us")
    assert host.idle()


@cases.case
async def the_host_drives_junk_on_all_that_is_not_valid(dut):
    harness = await set_up(dut)
    host = harness.axil_master(dut.u_host)
    await harness.reset()
    harness.begin_job(BusTiming(junk=True), 1, 10_000, 10_000)
    await host.write_dword(4, 0x11)
    await host.write(8, b"\x22")
    assert [await host.read_dword(8), await host.read_dword(4)] == [0xFFFFFF22, 0x11]  # the registers ignore WSTRB
    idle = (dut.idle_awaddr, dut.idle_araddr, dut.idle_wdata)
    assert [int(pin.value) for pin in idle] == [8 ^ 15, 4 ^ 15, 0xFFFFFFDD]


@cases.case
async def an_error_response_fails_unless_the_adapter_looks_at_it(dut):
    harness = await set_up(dut)
    host = harness.axil_master(dut.u_host)
    await harness.reset()
    dut.slverr.value = 1
    for access in (host.write_dword(4, 0), host.read_dword(4)):
        with pytest.raises(CheckError, match=r"the AXI4-Lite \w+ \w+ 0x4 got SLVERR.*error_responses"):
            await access
    assert (await host.read(4, 4)).resp
    harness.check_responses()
    await host.read_dwords(0, 2)
    with pytest.raises(CheckError, match="read of 0x0 got SLVERR"):
        harness.check_responses()
    harness.begin_job(RACING, 0, 10_000, 10_000)
    await host.write_dword(8, 0)
    with pytest.raises(CheckError, match="write to 0x8 got SLVERR"):
        await harness.writes_answered()
    dut.slverr.value = 0

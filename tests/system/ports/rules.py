"""cocotb tests of the rules and freedoms of OBI, TCDM, APB and AXI4's attributes, on the pins of rules_bench.sv."""

from itertools import pairwise
from typing import NamedTuple

import cocotb
import pytest
from cocotb.triggers import RisingEdge

from convdv import BusError, BusTiming, CheckError, SetupError
from convdv.harness.control import Harness

REST = {"obi_req": 0, "tcdm_req": 0, "we": 0, "be": 15, "addr": 0, "done": 0, "rready": 1}
REST |= {"arvalid": 0, "lock": 0, "cache": 0, "prot": 0, "len": 0}
EXCLUSIVE = {"arvalid": 1, "lock": 1}
UNANSWERED = [{"obi_req": 1, "rready": 0}, {"obi_req": 0}, {"done": 1}]


class Script(NamedTuple):
    """Holds the pins to change in each cycle of a launch, the assertion that must then fail, and the waivers."""

    steps: list[dict[str, int]]
    assertion: str | None = None
    waived: tuple[str, ...] = ()


SCRIPTS = [
    Script([{"obi_req": 1, "be": 0b0110, "addr": 1}, {"be": 0b1000, "addr": 0}, {"obi_req": 0}, {"done": 1}]),
    Script([{"obi_req": 1, "be": 0}], "enables_are_contiguous"),
    Script([{"obi_req": 1, "be": 0b0101}], "enables_are_contiguous"),
    Script([{"obi_req": 1, "be": 0b0101}], waived=("obi_byte_enables",)),
    Script([{"obi_req": 1, "be": 0b0110, "addr": 2}], "address_fits_the_enables"),
    Script([{"obi_req": 1, "be": 0b0110, "addr": 2}], waived=("obi_addresses",)),
    Script(UNANSWERED, "answered_at_the_interrupt"),
    Script(UNANSWERED, waived=("obi_responses",)),
    Script([{"done": 1}, {}, {"obi_req": 1}], "reads_only_in_a_launch"),
    Script([{"done": 1}, {}, {"tcdm_req": 1}], "reads_only_in_a_launch"),
    Script([{"done": 1}, {}, {"tcdm_req": 1}], waived=("idle_reads",)),
    Script([{"arvalid": 1, "cache": 0b1111, "prot": 2}, {}]),
    Script([{"arvalid": 1}, {"prot": 1}], "attributes_are_stable"),
    Script([{"arvalid": 1, "cache": 0b0101}], "cache_type_exists"),
    Script([EXCLUSIVE], "access_is_not_exclusive"),
    Script([EXCLUSIVE | {"len": 1, "addr": 8}], waived=("exclusive_accesses",)),
    Script([EXCLUSIVE | {"len": 1, "addr": 4}], "exclusive_has_a_legal_size", ("exclusive_accesses",)),
    Script([EXCLUSIVE | {"len": 2}], "exclusive_has_a_legal_size", ("exclusive_accesses",)),
    Script([EXCLUSIVE | {"cache": 0b1111}], "exclusive_is_not_cached", ("exclusive_accesses",)),
]


async def out_of_reset(dut, *waived):
    for name, value in REST.items():
        dut[name].value = value
    harness = Harness(dut.u_harness, waived=waived)
    await harness.reset()
    return harness


@cocotb.test
async def scripts(dut):
    for script in SCRIPTS:
        harness = await out_of_reset(dut, *script.waived)
        harness.begin_job(BusTiming(), 0, 1000, 1000)
        await harness.pulse(dut.start)
        for step in script.steps:
            for name, value in step.items():
                dut[name].value = value
            await harness.wait_cycles(1)


@cocotb.test
async def freedom_obi_gives_only_enabled_bytes_and_can_answer_with_an_error(dut):
    harness, words = await out_of_reset(dut), []
    harness.begin_job(BusTiming(), 0, 1000, 1000, BusError("read", 2))
    await harness.pulse(dut.start)
    for enables in (0b1111, 0b0010, 0b1111):
        dut.obi_req.value, dut.be.value = 1, enables
        await harness.wait_cycles(1)
        assert dut.obi_rvalid.value
        words.append((int(dut.rdata.value), int(dut.u_obi.err.value)))
    (whole, _), (part, _), _ = words
    assert whole ^ part == 0xFFFF00FF
    assert [failed for _, failed in words] == [0, 0, 1]


@cocotb.test
async def freedom_tcdm_grants_without_a_request_and_answers_no_such_grant(dut):
    for waived, grants in (((), 1), (("idle_grants",), 0)):
        harness = await out_of_reset(dut, *waived)
        harness.begin_job(BusTiming(junk=True), 0, 1000, 1000)
        await harness.wait_cycles(4)
        assert (dut.tcdm_gnt.value, dut.tcdm_rvalid.value) == (grants, 0)
    with pytest.raises(SetupError, match=r"Held 0.*held_requests"):
        harness.check_set_up()
    (await out_of_reset(dut, "held_requests")).check_set_up()


@cocotb.test
async def freedom_apb_is_shared_and_back_to_back(dut):
    harness, cycles = await out_of_reset(dut), []
    bus = harness.apb_master(dut.u_host)

    async def watch():
        while True:
            await RisingEdge(dut.clk)
            cycles.append(f"{dut.psel.value}{dut.penable.value}")

    cocotb.start_soon(watch())
    for shared, back_to_back in ((False, False), (True, False), (False, True), (True, True)):
        harness.begin_job(BusTiming(shared_apb=shared, back_to_back_apb=back_to_back), 3, 1000, 1000)
        cycles.clear()
        for number in range(12):
            await bus.write_dword(4 * number, number)
        await harness.wait_cycles(6)
        steps = list(pairwise(cycles))
        assert cycles.count("10") == steps.count(("10", "11")) == cycles.count("11") == 12
        assert ("01" in cycles, ("11", "10") in steps) == (shared, back_to_back)


@cocotb.test
async def freedom_an_apb_error_must_be_looked_at(dut):
    harness = await out_of_reset(dut)
    bus = harness.apb_master(dut.u_host)
    assert (await bus.write(128, bytes(4))).resp
    harness.check_responses()
    await bus.write(128, bytes(4))
    with pytest.raises(CheckError, match=r"the APB write to 0x80 got PSLVERR.*error_responses"):
        harness.check_responses()
    lenient = (await out_of_reset(dut, "error_responses")).apb_master(dut.u_host)
    assert await lenient.read_dword(128) == 7

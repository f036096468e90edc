"""cocotb tests that each break one rule of the checkers. They share a simulation that errors do not end.

Each writes down when it ran, so that test_simulation.py can tell whose error is whose.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import cocotb
from cocotb.simtime import get_sim_time

from convdv.core.timing import BusTiming
from convdv.harness.control import Harness
from system.harness.manager import FIXED, WRAP, Burst, drive, rest

Y = 0x1000
ONE_BEAT = Burst(Y)


@dataclass(frozen=True)
class Violation:
    """`steps` are the signals to change in each cycle. `memory.` and `host.` name those of the two bus models."""

    assertion: str
    words: str
    steps: list[dict[str, int]]


def request(channel, of=ONE_BEAT, **changes):
    return {channel + name: value for name, value in {"valid": 1, **of.request, **changes}.items()}


def memory(**values):
    return {f"memory.{name}": value for name, value in values.items()}


def host(**values):
    return {f"host.{name}": value for name, value in values.items()}


BEAT = {"wvalid": 1, "wlast": 1, "wstrb": 0, "wdata": 0}
OPEN = memory(arready=1, awready=1, wready=1)
QUIET = {"arvalid": 0, "awvalid": 0, "wvalid": 0}
READ = [OPEN | request("ar"), QUIET]
WRITE = [OPEN | request("aw") | BEAT, QUIET]
RESET = [{"reset": 1}, {}]
LITE = {
    "ar": host(arvalid=1, araddr=0),
    "aw": host(awvalid=1, awaddr=0),
    "w": host(wvalid=1, wdata=0),
    "r": host(arvalid=1, araddr=0),
    "b": host(awvalid=1, awaddr=0, wvalid=1, wdata=0),
}


def handshake_violations(unit, name, stall, drop, change, offer):
    """The three rules of one channel. `stall` leaves it valid and not ready."""
    return [
        Violation(f"{unit}.valid_is_held", f"{name} dropped valid", [*stall, drop]),
        Violation(f"{unit}.payload_is_stable", f"{name} changed its payload", [*stall, change]),
        Violation(f"{unit}.quiet_in_reset", f"{name} is valid during reset", [*RESET, offer]),
    ]


def request_violations(channel):
    name, unit, offer = channel.upper(), f"u_{channel}_request", request(channel)
    return [
        *handshake_violations(
            f"u_harness.u_axi.u_checker.u_{channel}", name, [offer], QUIET, {f"{channel}id": 4}, offer
        ),
        Violation(f"{unit}.only_in_a_launch", "while no launch is running", [{"done": 1}, offer]),
        Violation(f"{unit}.burst_type_exists", "type 3, which AXI reserves", [request(channel, burst=3)]),
        Violation(f"{unit}.fixed_is_short", "FIXED burst of 17", [request(channel, Burst(Y, 17, kind=FIXED))]),
        Violation(f"{unit}.wrap_has_a_legal_length", "WRAP burst of 3", [request(channel, Burst(Y, 3, kind=WRAP))]),
        Violation(f"{unit}.wrap_is_aligned", "at 0x00001004", [request(channel, Burst(Y + 4, 2, kind=WRAP))]),
        Violation(f"{unit}.size_fits_the_bus", "32 bytes a beat on a bus of 16", [request(channel, size=5)]),
        Violation(f"{unit}.stays_within_4k", "256 beats at 0x00001010", [request(channel, Burst(Y + 16, 256))]),
        Violation(f"{unit}.stays_within_4k", "2 beats at 0xffffffff", [request(channel, Burst(0xFFFFFFFF, 2, 0))]),
    ]


def lite_violations(channel):
    unit, name, offer = f"u_host.u_checker.u_{channel}", f"AXI4-Lite {channel.upper()}", LITE[channel]
    if channel in "rb":
        # The registers take the request once, and then wait for their response to be taken.
        stall = [offer, *[{}] * 12]
        return handshake_violations(
            unit, name, stall, {"hide_valid": 1}, {"flip_payload": 1}, {f"false_{channel}valid": 1}
        )
    drop, change = host(**{f"{channel}valid": 0}), host(**{"wdata" if channel == "w" else f"{channel}addr": 4})
    return handshake_violations(unit, name, [offer | {"lite_open": 0}], drop, change, offer | {"lite_open": 0})


R, B = memory(rvalid=1, rid=0, rlast=1, rdata=0, rresp=0), memory(bvalid=1, bid=0, bresp=0)
EXOKAY_UNSEEN = {"exokay": 1, "hide_valid": 1}
UNIT = "u_harness.u_axi.u_checker.u_"
VIOLATIONS = [
    *request_violations("ar"),
    *request_violations("aw"),
    *handshake_violations(UNIT + "w", "W", [BEAT], QUIET, {"wdata": 1 << 127}, BEAT),
    *handshake_violations(UNIT + "r", "R", [*READ, R | {"take_r": 0}], memory(rvalid=0), memory(rdata=1), R),
    *handshake_violations(UNIT + "b", "B", [*WRITE, B | {"take_b": 0}], memory(bvalid=0), memory(bresp=2), B),
    Violation("data_only_in_a_launch", "W is valid while no launch", [{"done": 1}, BEAT]),
    Violation("r_answers_a_read", "no read with that ID", [*READ, R | memory(rid=1)]),
    Violation("r_answers_a_read", "no read with that ID", [READ[0] | R]),
    Violation("rlast_ends_the_burst", "RLAST is 0", [*READ, R | memory(rlast=0)]),
    Violation("rlast_ends_the_burst", "RLAST is 1", [OPEN | request("ar", Burst(Y, 2)), QUIET | R]),
    Violation("b_answers_a_write", "B is valid with ID 1", [*WRITE, B | memory(bid=1)]),
    Violation("b_answers_a_write", "all its data", [OPEN | request("aw"), QUIET | B]),
    Violation("b_answers_a_write", "its address", [OPEN | BEAT, QUIET | B]),
    Violation("idle_at_the_interrupt", "the launch ended with bursts in flight: 1 read, 0 write", [*READ, {"done": 1}]),
    Violation("idle_at_the_interrupt", "0 read, 1 write", [*WRITE, {"done": 1}]),
    Violation("idle_at_the_interrupt", "0 read, 1 write", [OPEN | BEAT | {"wlast": 0}, QUIET, {"done": 1}]),
    Violation("wlast_ends_the_burst", "WLAST is 0 on beat 1 of 1", [WRITE[0] | {"wlast": 0}]),
    Violation("wlast_ends_the_burst", "WLAST is 1 on beat 1 of 2", [OPEN | BEAT, QUIET | request("aw", Burst(Y, 2))]),
    Violation("strobes_stay_in_their_lanes", "lanes 0xfffc", [WRITE[0] | {"awaddr": Y + 2, "wstrb": 0x2}]),
    Violation("strobes_stay_in_their_lanes", "lanes 0x00f0", [WRITE[0] | {"awaddr": Y + 4, "awsize": 2, "wstrb": 256}]),
    *(violation for channel in LITE for violation in lite_violations(channel)),
    Violation("u_host.u_checker.b_answers_a_write", "AXI4-Lite B is valid before", [{"false_bvalid": 1}]),
    Violation("u_host.u_checker.r_answers_a_read", "AXI4-Lite R is valid though", [{"false_rvalid": 1}]),
    Violation("b_is_not_exokay", "BRESP is EXOKAY", [LITE["b"] | EXOKAY_UNSEEN, *[{}] * 12, {"hide_valid": 0}]),
    Violation("r_is_not_exokay", "RRESP is EXOKAY", [LITE["r"] | EXOKAY_UNSEEN, *[{}] * 12, {"hide_valid": 0}]),
]


def apply(dut, step):
    for name, value in step.items():
        model, _, signal = name.rpartition(".")
        if name == "reset":
            dut.u_harness.u_clock.reset_request.value = value
        elif model:
            drive(dut.u_host if model == "host" else dut.u_harness.u_axi.gen_main.u_python, "bus_", **{signal: value})
        else:
            drive(dut, **{name: value})


async def commit(dut, harness, violation):
    """Plays the steps from cycle 1 of a job, and returns the times between which they took effect."""
    # The script takes the place of the Python memory, so that it can break the memory's rules too.
    dut.u_harness.u_clock.python_memory.value = 1
    apply(dut, RESET[0])
    await harness.wait_cycles(1)
    rest(dut)
    apply(dut, memory(arready=0, awready=0, wready=0, rvalid=0, bvalid=0))
    apply(dut, host(arvalid=0, awvalid=0, wvalid=0, rready=0, bready=0))
    await harness.reset()
    harness.begin_job(BusTiming(), 0, 1000, 1000)
    begin = get_sim_time("ps")
    for step in [{"start": 1}, *violation.steps]:
        await harness.clock.rising_edge
        apply(dut, {"start": 0} | step)
    await harness.wait_cycles(1)
    return begin, get_sim_time("ps")


@cocotb.test()
async def every_violation(dut):
    harness = Harness(dut.u_harness)
    await harness.reset()
    Path("times.json").write_text(json.dumps([await commit(dut, harness, violation) for violation in VIOLATIONS]))


@cocotb.test()
async def one_violation(dut):
    """Drops ARVALID in cycle 22."""
    harness = Harness(dut.u_harness)
    await harness.reset()
    await commit(dut, harness, Violation("", "", [*[{}] * 20, request("ar"), QUIET]))

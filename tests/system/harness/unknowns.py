"""A cocotb test with an X or a Z on one signal in each job, in a simulation that unknowns do not end."""

import cocotb
from cocotb.types import LogicArray

from convdv.harness.control import Harness
from system.harness.violations import BEAT, LITE, OPEN, QUIET, Violation, commit, request

X, Z = "X", "Z"  # in the lowest bit
FULL = BEAT | {"wstrb": 0xFFFF}
BYTE_3 = LogicArray("0" * 96 + "0001000X" + "0" * 24)
ANSWER = [{}] * 12  # cycles in which the registers get their response ready


def answered(channel, **changes):
    return [LITE[channel] | {"hide_valid": 1}, *ANSWER, {"hide_valid": 0} | changes]


# The end of the message, and the signals to change in each cycle.
UNKNOWNS = [
    ("x on start_i", [{"start": X}]),
    ("z on done_i", [{"done": Z}]),
    *((f"x on {name.upper()}", [{name: X}]) for name in ("arvalid", "awvalid", "wvalid")),
    ("x on ARVALID", [request("ar"), {"arvalid": X}]),  # which also breaks the rule that valid is held
    ("x on RREADY", [OPEN | request("ar"), QUIET | {"memory.rvalid": 1, "memory.rlast": 1, "take_r": X}]),
    ("x on BREADY", [OPEN | request("aw") | BEAT, QUIET | {"memory.bvalid": 1, "take_b": X}]),
    *(
        (f"on {channel.upper()}{field.upper()}", [request(channel) | {channel + field: X}])
        for channel in ("ar", "aw")
        for field in ("addr", "len", "size", "burst", "id")
    ),
    ("z on WLAST", [FULL | {"wlast": Z}]),
    ("on WSTRB", [FULL | {"wstrb": X}]),
    ("'b0001000x in strobed byte 3 of WDATA", [FULL | {"wdata": BYTE_3}]),
    ("x on AXI4-Lite AWREADY", [LITE["b"] | {"lite_open": 0}, *ANSWER, {"lite_open": X}, *ANSWER]),
    ("x on AXI4-Lite ARREADY", [LITE["r"] | {"lite_open": 0}, *ANSWER, {"lite_open": X}, *ANSWER]),
    ("x on AXI4-Lite BVALID", [{"false_bvalid": X}]),
    ("x on AXI4-Lite RVALID", [{"false_rvalid": X}]),
    ("on AXI4-Lite BRESP", answered("b", flip_payload=X)),
    ("on AXI4-Lite RRESP", answered("r", exokay=X)),
    ("on AXI4-Lite RDATA", answered("r", flip_payload=X)),
]
HARMLESS = [
    [dict.fromkeys(("araddr", "arlen", "awaddr", "awid", "wdata", "wstrb", "wlast", "flip_payload"), X), {}, {}],
    [request("aw") | BEAT | {"wstrb": 0xFFF7, "wdata": BYTE_3}, {}, {}, OPEN, {}],
]


@cocotb.test()
async def every_unknown(dut):
    def driven(name, value):
        return LogicArray(value.rjust(len(getattr(dut, name)), "0")) if isinstance(value, str) else value

    harness = Harness(dut.u_harness)
    await harness.reset()
    for steps in [*HARMLESS, *(steps for _, steps in UNKNOWNS)]:
        script = [{name: driven(name, value) for name, value in step.items()} for step in steps]
        await commit(dut, harness, Violation("", "", script))

"""As harness/unknowns.py, for the pins of pins_bench.sv."""

import cocotb

from convdv.core.timing import BusTiming
from convdv.harness.control import Harness

REST = {"req": 0, "we": 0, "be": 3, "addr": 0, "wdata": 0, "done": 0, "runs": 1, "resets": 0}
REST |= {"rready": 1, "pready": 1, "pslverr": 0, "prdata": 0}
HIGH_BYTE = "0000Z00000000000"
WORD = {"req": 1, "we": 1}


def word_unknowns(name, to):
    return [
        (f"x on {name}'s request", {"to": to, "req": "X"}),
        (f"on {name}'s write enable", {"to": to, "req": 1, "we": "X"}),
        (f"'hX0 on {name}'s address", {"to": to, "req": 1, "addr": "000X0000"}),
        (f"on {name}'s byte enable", WORD | {"to": to, "be": "X0"}),
        (f"'b0000z000 in strobed byte 1 of {name}'s write data", WORD | {"to": to, "wdata": HIGH_BYTE}),
    ]


# The end of the message, and the pins to change. `apb` makes a transfer.
UNKNOWNS = [
    *word_unknowns("SRAM", 1),
    *word_unknowns("OBI", 2),
    *word_unknowns("TCDM", 4),
    ("on OBI's byte enable", {"to": 2, "req": 1, "be": "X0"}),
    ("x on OBI's rready", {"rready": "X"}),
    ("x on done_i", {"done": "X"}),
    ("x on the port's clk_i", {"runs": "X"}),
    ("x on the port's rst_ni", {"resets": "X"}),
    ("z on PREADY", {"apb": "write", "pready": "Z"}),
    ("x on PSLVERR", {"apb": "write", "pslverr": "X"}),
    ("'hxxxxxxxx on PRDATA", {"apb": "read", "prdata": "X" * 32}),
]
HARMLESS = [
    {"to": 7, "we": "X", "be": "XX", "addr": "X" * 8, "wdata": "X" * 16, "pready": "X", "pslverr": "X"},
    {"to": 7, "req": 1, "wdata": "X" * 16},
    {"to": 5, "req": 1, "be": "XX"},
    WORD | {"to": 7, "be": 1, "wdata": HIGH_BYTE},
    {"apb": "write", "prdata": "X" * 32},
    {"apb": "read", "prdata": "X" * 32, "pslverr": 1},
]


@cocotb.test
async def every_unknown(dut):
    harness = Harness(dut.u_harness)
    bus = harness.apb_master(dut.u_host)
    await harness.reset()
    for pins in [*HARMLESS, *(pins for _, pins in UNKNOWNS)]:
        harness.begin_job(BusTiming(), 0, 1000, 1000)
        await harness.pulse(dut.start)
        for name, value in pins.items():
            if name == "apb":
                cocotb.start_soon(bus.read(0, 4) if value == "read" else bus.write(0, bytes(4)))
            else:
                dut[name].value = value
        await harness.wait_cycles(4)
        dut.u_harness.u_clock.reset_request.value = 1
        await harness.wait_cycles(1)
        for name, value in REST.items():
            dut[name].value = value
        await harness.reset()

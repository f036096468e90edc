"""A bus that convdv does not have, added from this one folder with public names alone."""

from pathlib import Path
from typing import ClassVar

from convdv import Behaviour, Coverpoint, MemoryPort, Naming, PortAgent


class WishbonePort(MemoryPort):
    """A pipelined Wishbone manager that only reads."""

    naming = Naming(
        "Wishbone manager",
        inputs={"ack": "ack", "stall": "stall", "rdata": "dat"},
        outputs={"stb": "stb", "addr": "adr"},
        needs=["stb addr ack stall rdata"],
    )
    hdl = (Path(__file__).with_name("wishbone_memory.sv"),)
    behaviours = (Behaviour("late_ack", "an acknowledge that comes a cycle late"),)
    checks: ClassVar = {**MemoryPort.checks, "late_ack": "late acknowledges"}
    coverpoints = (Coverpoint("wishbone", {"late": lambda sample: sample.metrics["late_acks"] > 0}),)

    def connect(self, wiring):
        data_bytes, address_bits = self.sizes(wiring)
        pins = {
            "stb_i": wiring.read("stb"),
            "adr_i": wiring.read("addr", address_bits),
            "stall_o": wiring.drive("stall"),
            "ack_o": wiring.drive("ack"),
            "dat_o": wiring.drive("rdata", 8 * data_bytes),
        }
        wiring.instance("wishbone_memory", {"DataBytes": data_bytes, "AddrBits": address_bits}, pins)

    def attach(self, name, bench):
        return bench.add_agent(WishboneAgent(bench.dut[f"u_{name}"]))


class WishboneAgent(PortAgent):
    def __init__(self, instance):
        self.instance = instance

    def begin(self, timing, seed):
        self.instance.late.value = bool(timing.behaviour("late_ack"))
        self.instance.late_acks.value = 0

    def metrics(self):
        return {"late_acks": int(self.instance.late_acks.value)}

    def waiting_for(self):
        return f"Wishbone has given {int(self.instance.late_acks.value)} late acknowledges"

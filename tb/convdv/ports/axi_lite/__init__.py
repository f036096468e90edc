"""An AXI4-Lite port of the device, for its registers."""

from pathlib import Path
from typing import ClassVar

from convdv.core.timing import BusTiming, Delays
from convdv.ports.axi4 import CHANNELS, LEAST_FOR_WRITES, REQUESTS, RESPONSES
from convdv.ports.base import Behaviour, Bench
from convdv.ports.naming import Naming
from convdv.ports.registers import REGISTER_BITS, RegisterPort
from convdv.ports.wiring import Wiring

_MODULES = ("axil_checker", "host_gate", "axil_queue", "axil_host")
_DELAY_IN_ACCESSES = 2  # the host holds a transfer back for up to 16 cycles, and an access takes about 8
# What a full AXI4 subordinate gets on the signals that AXI4-Lite lacks: single beats of 32 bits.
_SINGLE_BEATS = {"wlast": "1'b1", "awsize": "3'd2", "arsize": "3'd2", "awburst": "2'b01", "arburst": "2'b01"}


class AxiLitePort(RegisterPort):
    """AXI4-Lite registers. In the simulator its name gives cocotbext-axi's `AxiLiteMaster`, with the job's timing.

    Args:
        prefix: What the names of its signals share, such as `s_axil`.
        start_address: The register whose write starts a launch. Cycles count from there.
        start_mask: If it is given, the write starts a launch only if it sets one of these bits.
        clock: The port of a `ClockPin`, if the bus does not run on the main clock.
        **signals: Ports by their names in the standard, for those that the prefix does not find.
    """

    naming = Naming("AXI4-Lite registers", REQUESTS, RESPONSES, [LEAST_FOR_WRITES], channels=CHANNELS)
    hdl = tuple(Path(__file__).with_name(f"convdv_{name}.sv") for name in _MODULES)
    address_roles = ("awaddr", "araddr")
    data_roles = ("wdata", "rdata")
    behaviours = (
        Behaviour("slow_responses", "stalled BREADY and RREADY on AXI4-Lite"),
        Behaviour("split_writes", "a write's address and data apart on AXI4-Lite"),
        Behaviour("overlapping_writes", "several writes in flight on AXI4-Lite"),
    )
    checks: ClassVar = {
        **RegisterPort.checks,
        "slow_responses": "stalls of BREADY and RREADY on AXI4-Lite",
        "split_writes": "split AXI4-Lite writes",
        "overlapping_writes": "overlapping AXI4-Lite writes",
    }

    @classmethod
    def delays(cls, timing: BusTiming) -> Delays:
        delayed = [name for name in ("slow_responses", "split_writes") if timing.behaviour(name)]
        return Delays(register_access=_DELAY_IN_ACCESSES * len(delayed))

    def connect(self, wiring: Wiring) -> None:
        address_bits = self.address_bits(wiring)
        to_device = dict.fromkeys(("awvalid", "wvalid", "bready", "arvalid", "rready"), 1)
        to_device |= {"awaddr": address_bits, "araddr": address_bits, "wdata": REGISTER_BITS, "wstrb": 4}
        from_device = dict.fromkeys(("awready", "wready", "bvalid", "arready", "rvalid"), 1)
        from_device |= {"bresp": 2, "rresp": 2, "rdata": REGISTER_BITS}

        pins = {f"axil_{role}_o": wiring.drive(role, bits) for role, bits in to_device.items()}
        pins |= {f"axil_{role}_i": wiring.read(role, bits) for role, bits in from_device.items()}
        wiring.instance("convdv_axil_host", {"AddrBits": address_bits}, pins)
        for role, value in _SINGLE_BEATS.items():
            wiring.assign(role, value)
        wrote = f"{wiring.name}.wrote"
        self.watch_for_start(wiring, wrote, f"{wrote}_addr", f"{wrote}_data", f"{wrote}_strb")

    def attach(self, name: str, bench: Bench) -> object:
        return bench.harness.axil_master(bench.dut[f"u_{name}"])

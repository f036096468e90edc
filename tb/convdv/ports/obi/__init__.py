"""Ports of the device with a request and a grant: an OBI manager for memory, and a subordinate for registers."""

from pathlib import Path
from typing import Any, ClassVar

from convdv.ports.memory import STALL_COUNTERS, WRITE_ENABLE_NAMES, direction_without_an_enable
from convdv.ports.memory.granted import REQUEST_NAMES, RESPONSE_NAMES, GrantedPort
from convdv.ports.naming import Naming
from convdv.ports.registers.queued import QUEUE_HDL, QueuedPort
from convdv.ports.wiring import Wiring

_CHANNELS = ("a", "r")


class ObiPort(GrantedPort):
    """An OBI port. Reads and writes are answered in order, in the cycle after the grant or later under stalls.

    Args:
        prefix: What the names of its signals share.
        memory: The name of the memory that it leads to.
        align_bytes: An address is rounded down to a multiple of this, which is a word's size by default.
        clock: The port of a `ClockPin`, if it does not run on the main clock.
        **signals: Ports by role, for those that the prefix does not find: `req`, `gnt`, `addr`, `we`, `be`, `wdata`,
            `rvalid`, `rready`, `rdata` and `err`.
    """

    naming = Naming(
        "OBI port",
        RESPONSE_NAMES,
        REQUEST_NAMES | {"we": WRITE_ENABLE_NAMES, "rready": "rready"},
        ["req gnt addr"],
        filler=_CHANNELS,
    )
    hdl = (Path(__file__).with_name("convdv_obi_port.sv"),)
    module = "convdv_obi_port"
    counters = STALL_COUNTERS | {"stalled_r"}
    checks: ClassVar = {
        **GrantedPort.checks,
        "obi_byte_enables": "that OBI's byte enables are contiguous, and select the bytes that are read",
        "obi_addresses": "that OBI's addresses agree with the byte enables",
        "obi_responses": "that every OBI request is answered before the launch ends",
    }

    def connect(self, wiring: Wiring) -> None:
        for lane in wiring.lanes(wiring.width("req")):
            data_bytes, address_bits = self.sizes(lane)
            pins = {
                "req_i": lane.read("req"),
                "gnt_o": lane.drive("gnt"),
                "we_i": lane.read("we", absent=direction_without_an_enable(lane)),
                "addr_i": lane.read("addr", address_bits),
                "be_i": lane.byte_enables("be", data_bytes),
                "wdata_i": lane.read("wdata", 8 * data_bytes),
                "rvalid_o": lane.drive("rvalid"),
                "rready_i": lane.read("rready", absent="1'b1"),
                "rdata_o": lane.drive("rdata", 8 * data_bytes),
            }
            lane.instance(self.module, self.word_parameters(lane, self.align_bytes), pins)
            lane.assign("err", f"{lane.name}.err")


class ObiRegisterPort(QueuedPort):
    """Registers behind a request and a grant, as OBI and PULP's peripheral bus have them.

    Its name gives a manager, as that of an `ApbPort` does. Without `rvalid`, a read's data comes with its grant.

    Args:
        prefix: What the names of its signals share.
        start_address: The register whose write starts a launch. Cycles count from there.
        start_mask: If it is given, the write starts a launch only if it sets one of these bits.
        word_addressed: Whether the device's address counts words. The adapter's always count bytes.
        write_response: Whether a write gets an `rvalid` too.
        clock: The port of a `ClockPin`, if the bus does not run on the main clock.
        **signals: Ports by role, as for an `ObiPort`. A `wen` is found as a `we` that is active low.
    """

    naming = Naming(
        "request/grant registers",
        REQUEST_NAMES | {"req": "req|valid", "we": f"{WRITE_ENABLE_NAMES}|!wen", "rready": "rready", "id": "id|aid"},
        RESPONSE_NAMES | {"gnt": "gnt|grant|ready", "err": "err|error", "rid": "rid"},
        ["req gnt addr we wdata"],
        filler=_CHANNELS,
    )
    hdl = (QUEUE_HDL, Path(__file__).with_name("convdv_obi_host.sv"))
    module = "convdv_obi_host"
    title = "OBI"

    def __init__(self, prefix: str = "", *, write_response: bool = True, **options: Any) -> None:
        super().__init__(prefix, **options)
        self.write_response = write_response

    def parameters(self, wiring: Wiring) -> dict[str, object]:
        return {"HasValid": f"1'b{wiring.has('rvalid'):d}", "WriteResponse": f"1'b{self.write_response:d}"}

    def connections(self, wiring: Wiring, address_bits: int, word_bytes: int) -> dict[str, str]:
        wiring.assign("rready", "1'b1")
        return {
            **{f"{role}_o": wiring.drive(role) for role in ("req", "we")},
            **{f"{role}_i": wiring.read(role) for role in ("gnt", "rvalid", "err")},
            "addr_o": self.drive_address(wiring, address_bits, word_bytes),
            "be_o": wiring.drive("be", word_bytes),
            "wdata_o": wiring.drive("wdata", 8 * word_bytes),
            "rdata_i": wiring.read("rdata", 8 * word_bytes),
        }

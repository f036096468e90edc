"""An OBI manager port of the device."""

from pathlib import Path
from typing import ClassVar

from convdv.ports.memory import STALL_COUNTERS, WRITE_ENABLE_NAMES, direction_without_an_enable
from convdv.ports.memory.granted import REQUEST_NAMES, RESPONSE_NAMES, GrantedPort
from convdv.ports.naming import Naming
from convdv.ports.wiring import Wiring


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
        "OBI port", RESPONSE_NAMES, REQUEST_NAMES | {"we": WRITE_ENABLE_NAMES, "rready": "rready"}, ["req gnt addr"]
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

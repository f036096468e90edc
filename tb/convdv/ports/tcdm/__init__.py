"""A TCDM port of the device, as PULP's accelerators have them."""

from pathlib import Path
from typing import Any, ClassVar

from convdv.ports.memory.granted import REQUEST_NAMES, RESPONSE_NAMES, GrantedPort
from convdv.ports.naming import Naming
from convdv.ports.wiring import Wiring


class TcdmPort(GrantedPort):
    """A TCDM port. The response always comes in the cycle after the grant.

    Args:
        prefix: What the names of its signals share.
        memory: The name of the memory that it leads to.
        align_bytes: An address is rounded down to a multiple of this, which is a word's size by default.
        write_response: Whether writes get a response too.
        held: Whether a request must stay as it is until its grant. False needs the waiver `held_requests`.
        clock: The port of a `ClockPin`, if it does not run on the main clock.
        **signals: Ports by role, for those that the prefix does not find: `req`, `gnt`, `addr`, `wen` (low for a
            write), `be`, `wdata`, `rvalid` and `rdata`.
    """

    naming = Naming("TCDM port", RESPONSE_NAMES, REQUEST_NAMES | {"wen": "wen"}, ["req gnt addr wen"])
    hdl = (Path(__file__).with_name("convdv_tcdm_port.sv"),)
    module = "convdv_tcdm_port"
    checks: ClassVar = {
        **GrantedPort.checks,
        "idle_grants": "TCDM grants without a request",
        "held_requests": "that a TCDM request is held until its grant",
    }

    def __init__(
        self,
        prefix: str = "",
        *,
        memory: str = "",
        align_bytes: int | None = None,
        write_response: bool = True,
        held: bool = True,
        clock: str | None = None,
        **signals: Any,
    ) -> None:
        super().__init__(prefix, memory=memory, align_bytes=align_bytes, clock=clock, **signals)
        self.write_response = write_response
        self.held = held

    def connect(self, wiring: Wiring) -> None:
        options = {"WriteResponse": f"1'b{self.write_response:d}", "Held": f"1'b{self.held:d}"}
        for lane in wiring.lanes(wiring.width("req")):
            data_bytes, address_bits = self.sizes(lane)
            pins = {
                "req_i": lane.read("req"),
                "gnt_o": lane.drive("gnt"),
                "wen_i": lane.read("wen"),
                "add_i": lane.read("addr", address_bits),
                "be_i": lane.byte_enables("be", data_bytes),
                "data_i": lane.read("wdata", 8 * data_bytes),
                "r_valid_o": lane.drive("rvalid"),
                "r_data_o": lane.drive("rdata", 8 * data_bytes),
            }
            lane.instance(self.module, self.word_parameters(lane, self.align_bytes) | options, pins)

"""A TCDM port of the device, as PULP's accelerators have them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

from convdv.ports.memory import QUEUED_HDL
from convdv.ports.memory.granted import REQUEST_NAMES, RESPONSE_NAMES, GrantedPort
from convdv.ports.naming import Naming, Signal
from convdv.ports.wiring import Wiring

_BANK_BYTES = 4  # a wide port spans several banks


class TcdmPort(GrantedPort):
    """A TCDM port. The response comes in the cycle after the grant, and with HCI's `r_ready` stays until it is taken.

    Args:
        prefix: What the names of its signals share.
        memory: The name of the memory that it leads to.
        align_bytes: An address is rounded down to a multiple of this, which is a word's size by default.
        write_response: Whether writes get a response too.
        held: Whether a request must stay as it is until its grant. False needs the waiver `held_requests`.
        clock: The port of a `ClockPin`, if it does not run on the main clock.
        **signals: Ports by role, for those that the prefix does not find: `req`, `gnt`, `addr`, `wen` (low for a
            write), `be`, `wdata`, `rvalid`, `rready` and `rdata`.
    """

    naming = Naming(
        "TCDM port", RESPONSE_NAMES, REQUEST_NAMES | {"wen": "wen", "rready": "rready|lrdy"}, ["req gnt addr wen"]
    )
    hdl = (QUEUED_HDL, *(Path(__file__).with_name(f"convdv_{name}_port.sv") for name in ("tcdm", "hci")))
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

    @classmethod
    def first_options(cls, signals: Mapping[str, Signal]) -> dict[str, object]:
        return {"align_bytes": _BANK_BYTES} if cls.word_bytes(signals) > _BANK_BYTES else {}

    @classmethod
    def describe(cls, signals: Mapping[str, Signal]) -> Iterator[str]:
        yield from super().describe(signals)
        if cls.first_options(signals):
            yield f"assumed: a word starts at any multiple of {_BANK_BYTES} bytes"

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
            if lane.has("rready"):
                pins["r_ready_i"] = lane.read("rready")
            module = "convdv_hci_port" if lane.has("rready") else self.module
            lane.instance(module, self.word_parameters(lane, self.align_bytes) | options, pins)

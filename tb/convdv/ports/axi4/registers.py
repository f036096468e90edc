"""An AXI4 subordinate port of the device, for its registers and any memory of its own."""

from collections.abc import Mapping
from pathlib import Path

from convdv.ports.bus import widest
from convdv.ports.naming import Naming, Signal
from convdv.ports.registers import REGISTER_BITS
from convdv.ports.registers.queued import QUEUE_HDL, QueuedPort
from convdv.ports.wiring import Wiring

from . import CHANNELS, LEAST_FOR_WRITES, REQUESTS, RESPONSES

_INCR = "2'b01"


class Axi4RegisterPort(QueuedPort):
    """An AXI4 subordinate port, or an AXI4-Lite one of 64 bits. Its name gives a manager, as an `ApbPort`'s does.

    With AWLEN and ARLEN, a `read` or a `write` of several words is made of bursts.

    Args:
        prefix: What the names of its signals share.
        start_address: The register whose write starts a launch. Cycles count from there.
        start_mask: If it is given, the write starts a launch only if it sets one of these bits.
        clock: The port of a `ClockPin`, if the bus does not run on the main clock.
        **signals: Ports by their names in the standard, for those that the prefix does not find.
    """

    naming = Naming("AXI4 subordinate", REQUESTS, RESPONSES, [LEAST_FOR_WRITES], channels=CHANNELS)
    hdl = (QUEUE_HDL, Path(__file__).with_name("convdv_axi_host.sv"))
    module = "convdv_axi_host"
    title = "AXI4"
    address_roles = ("awaddr", "araddr")

    @classmethod
    def is_meant(cls, signals: Mapping[str, Signal]) -> bool:
        return "awlen" in signals or widest(signals, *cls.data_roles) > REGISTER_BITS

    def parameters(self, wiring: Wiring) -> dict[str, object]:
        has_bursts = wiring.has("awlen") and wiring.has("arlen") == wiring.has("araddr")
        return {
            "IdBits": wiring.width("awid", "arid") or 1,
            "HasIds": f"1'b{all(map(wiring.has, ('awid', 'bid', 'arid', 'rid'))):d}",
            "HasLast": f"1'b{wiring.has('rlast'):d}",
            "HasBursts": f"1'b{has_bursts:d}",
        }

    def connections(self, wiring: Wiring, address_bits: int, word_bytes: int) -> dict[str, str]:
        id_bits = wiring.width("awid", "arid") or 1
        pins = {}
        for field, bits in {"addr": address_bits, "id": id_bits, "len": 8, "size": 3}.items():
            pins[f"{field}_o"] = f"{wiring.name}_{field}"
            wiring.wrapper.lines.append(f"logic [{bits - 1}:0] {wiring.name}_{field};")
            for channel in ("aw", "ar"):
                wiring.assign_from(channel + field, f"{wiring.name}_{field}")
        for role in ("awburst", "arburst"):
            wiring.assign(role, _INCR)

        to_device = dict.fromkeys(("awvalid", "wvalid", "wlast", "bready", "arvalid", "rready"), 1)
        to_device |= {"wdata": 8 * word_bytes, "wstrb": word_bytes}
        from_device = dict.fromkeys(("awready", "wready", "bvalid", "arready", "rvalid", "rlast"), 1)
        from_device |= {"bid": id_bits, "rid": id_bits, "bresp": 2, "rresp": 2, "rdata": 8 * word_bytes}
        pins |= {f"{role}_o": wiring.drive(role, bits) for role, bits in to_device.items()}
        return pins | {f"{role}_i": wiring.read(role, bits) for role, bits in from_device.items()}

"""An AXI4 manager port of the device. The bench is the memory behind it."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

from convdv.core.timing import BusTiming, Delays
from convdv.ports.base import Behaviour, Bench
from convdv.ports.memory import STALL_COUNTERS, MemoryPort
from convdv.ports.naming import Naming, Signal, named_as_roles
from convdv.ports.wiring import Wiring, quoted

_ADDRESS_FIELDS = ("valid", "addr", "id", "len", "size", "burst", "lock", "cache", "prot", "qos", "region", "user")
_ADDRESS_ROLES = " ".join(channel + field for channel in ("aw", "ar") for field in _ADDRESS_FIELDS)
REQUESTS = named_as_roles(f"{_ADDRESS_ROLES} wvalid wdata wstrb wlast wid wuser bready rready")
RESPONSES = named_as_roles("awready wready arready bvalid bid bresp buser rvalid rid rdata rresp rlast ruser")
CHANNELS = ("aw", "ar", "w", "b", "r")
LEAST_FOR_READS = "arvalid arready araddr rvalid rdata"
LEAST_FOR_WRITES = "awvalid awready awaddr wvalid wready wdata"

_ATTRIBUTE_BITS = {"cache": 4, "prot": 3, "qos": 4, "region": 4}
_FEWEST_ADDRESS_BITS = 12  # a page of 4 KiB
_LINGERING = 40  # the most cycles, beyond a read's latency, for which a write's response waits to be passed
_TURN_CYCLES = 12  # beyond a read's latency, for a read and a write that take turns
_HANDSHAKE_CYCLES = 3  # the cycles that a transfer loses if one channel waits for another
_MODULES = (
    "read_port write_port single_port subordinate python_port request_checker response_checker "
    "axi_checker access_monitor axi_widths axi_port axi_attributes harness"
)


class Axi4Port(MemoryPort):
    """An AXI4 manager port, which may also only read or only write.

    Args:
        prefix: What the names of its signals share, such as `m_axi`.
        memory: The name of the memory that it leads to.
        known_data: Under Icarus, also the bytes of WDATA that are not strobed must be free of X and Z.
        clock: The port of a `ClockPin`, if it does not run on the main clock.
        **signals: Ports by their names in the standard, for those that the prefix does not find: `araddr="rd_addr"`.
    """

    naming = Naming("AXI4 manager", RESPONSES, REQUESTS, [LEAST_FOR_READS, LEAST_FOR_WRITES], channels=CHANNELS)
    hdl = tuple(Path(__file__).with_name(f"convdv_{name}.sv") for name in _MODULES.split())
    module = "convdv_axi_port"
    address_roles = ("awaddr", "araddr")
    counters = STALL_COUNTERS | {"stalled_r", "reads_ending_at_4k", "writes_ending_at_4k"}
    behaviours = (
        Behaviour("aw_waits_for_w", "an AWREADY that waits for WVALID"),
        Behaviour("w_waits_for_aw", "a WREADY that waits for AWVALID"),
        Behaviour("reorder_b", "B responses of different IDs out of order"),
        Behaviour("late_writes", "old data for a read that does not wait for the write's response"),
        Behaviour(
            "single_port",
            "a single port that serves one burst at a time, {} first",
            values=("reads", "writes"),
            suits=lambda timing: timing.max_latency <= 16,  # at a long latency it would only make the job slow
        ),
    )
    checks: ClassVar = {
        **MemoryPort.checks,
        "aw_waits_for_w": "that WVALID does not wait for AWREADY",
        "w_waits_for_aw": "that AWVALID does not wait for WREADY",
        "single_port": "a single-port AXI4 memory",
        "exclusive_accesses": "the outcome of exclusive AXI4 accesses",
    }

    def __init__(
        self,
        prefix: str = "",
        *,
        memory: str = "",
        known_data: bool = False,
        clock: str | None = None,
        **signals: Any,
    ) -> None:
        super().__init__(prefix, memory=memory, clock=clock, **signals)
        self.known_data = known_data

    @classmethod
    def delays(cls, timing: BusTiming) -> Delays:
        transfer, wait = 0.0, 0
        for name in ("aw_waits_for_w", "w_waits_for_aw"):
            if timing.behaviour(name):
                transfer += _HANDSHAKE_CYCLES
        if timing.behaviour("single_port"):
            transfer += timing.max_latency + _TURN_CYCLES
            wait += 4
        if timing.behaviour("reorder_b") or timing.behaviour("late_writes"):
            lingering = timing.max_latency + _LINGERING
            transfer += lingering / 4
            wait += lingering
        return Delays(transfer, wait)

    @classmethod
    def describe(cls, signals: Mapping[str, Signal]) -> Iterator[str]:
        yield from super().describe(signals)
        if not {"awlen", "arlen"} & signals.keys():
            yield "single beats"

    def connect(self, wiring: Wiring) -> None:
        bus_bytes, address_bits = self.sizes(wiring)
        address_bits = max(address_bits, _FEWEST_ADDRESS_BITS)
        id_bits = wiring.width("awid", "arid") or 1
        whole_beats = f"3'd{bus_bytes.bit_length() - 1}"

        pins: dict[str, str] = {}
        for channel in ("aw", "ar"):
            request = {
                "valid": wiring.read(f"{channel}valid"),
                "addr": wiring.read(f"{channel}addr", address_bits),
                "len": wiring.read(f"{channel}len", 8),
                "size": wiring.read(f"{channel}size", 3, absent=whole_beats),
            }
            pins |= {f"axi_{channel}{field}_i": value for field, value in request.items()}
            pins[f"axi_{channel}id_i"] = wiring.read(f"{channel}id", id_bits)
            pins[f"axi_{channel}burst_i"] = wiring.read(f"{channel}burst", 2, absent="2'b01")
            pins[f"axi_{channel}ready_o"] = wiring.drive(f"{channel}ready")
            _check_attributes(wiring, channel, request, address_bits)
        pins |= {
            "axi_wvalid_i": wiring.read("wvalid"),
            "axi_wready_o": wiring.drive("wready"),
            "axi_wdata_i": wiring.read("wdata", 8 * bus_bytes),
            "axi_wstrb_i": wiring.byte_enables("wstrb", bus_bytes),
            "axi_wlast_i": wiring.read("wlast", absent="1'b1"),
            "axi_rdata_o": wiring.drive("rdata", 8 * bus_bytes),
            "axi_rlast_o": wiring.drive("rlast"),
        }
        for channel in ("b", "r"):
            pins[f"axi_{channel}valid_o"] = wiring.drive(f"{channel}valid")
            pins[f"axi_{channel}ready_i"] = wiring.read(f"{channel}ready", absent="1'b1")
            pins[f"axi_{channel}id_o"] = wiring.drive(f"{channel}id", id_bits)
            pins[f"axi_{channel}resp_o"] = wiring.drive(f"{channel}resp", 2)

        is_main = not (self.memory or self.clock) and wiring.wrapper.is_first("main AXI4 port")
        parameters = {
            "BusBytes": bus_bytes,
            "IdBits": id_bits,
            "AddrBits": address_bits,
            "Memory": quoted(self.memory),
            "Main": f"1'b{is_main:d}",
            "KnownData": f"1'b{self.known_data:d}",
        }
        wiring.instance(self.module, parameters, pins)

    def attach(self, name: str, bench: Bench) -> object:
        bench.harness.offer_to_python_memory(bench.dut[f"u_{name}"])
        return self


def _check_attributes(wiring: Wiring, channel: str, request: Mapping[str, str], address_bits: int) -> None:
    """Add the checker of LOCK, CACHE, PROT and the like to an address channel that has any of them."""
    if not any(wiring.has(channel + field) for field in ("lock", "user", *_ATTRIBUTE_BITS)):
        return
    user_bits = wiring.width(f"{channel}user") or 1
    lock = wiring.read(f"{channel}lock", wiring.width(f"{channel}lock"), absent="1'b0")
    pins = {f"{field}_i": value for field, value in request.items()}
    pins |= {f"{field}_i": wiring.read(channel + field, bits) for field, bits in _ATTRIBUTE_BITS.items()}
    pins["ready_i"] = wiring.read(f"{channel}ready")
    pins["lock_i"] = f"|{lock}"  # AXI3's has two bits
    pins["user_i"] = wiring.read(f"{channel}user", user_bits)
    parameters = {"Channel": quoted(channel.upper()), "AddrBits": address_bits, "UserBits": user_bits}
    wiring.instance("convdv_axi_attributes", parameters, pins, suffix=f"_{channel}_attributes")

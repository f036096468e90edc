"""Wishbone ports of the device: a manager for memory, and a subordinate for registers."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from convdv.ports.memory import QUEUED_HDL, MemoryPort, direction_without_an_enable
from convdv.ports.naming import Naming, Signal, named_as_roles
from convdv.ports.registers.queued import QUEUE_HDL, SHARED_BUS, QueuedPort
from convdv.ports.wiring import Wiring

_REQUESTS = named_as_roles("cyc stb we sel cti bte lock") | {"addr": "adr|addr", "wdata": "dat|data|wdata|datw|datmosi"}
_RESPONSES = named_as_roles("ack err rty stall") | {"rdata": "dat|data|rdata|datr|datmiso"}
_NEEDS = ["stb ack addr"]
_BYTE_ADDRESS_BITS = 32


def _mode(signals: Mapping[str, Signal]) -> str:
    return "pipelined" if "stall" in signals else "classic"


class WishbonePort(MemoryPort):
    """A Wishbone manager port. It is pipelined if it has STALL, and classic otherwise.

    Args:
        prefix: What the names of its signals share.
        memory: The name of the memory that it leads to.
        word_addressed: Whether the address counts words. One such as `adr[31:2]` counts bytes.
        clock: The port of a `ClockPin`, if the bus does not run on the main clock.
        **signals: Ports by role, for those that the prefix does not find: `cyc`, `stb`, `we`, `addr`, `sel`, `wdata`,
            `rdata`, `ack`, `err`, `rty` and `stall`.
    """

    naming = Naming("Wishbone manager", _RESPONSES, _REQUESTS, _NEEDS)
    hdl = (QUEUED_HDL, Path(__file__).with_name("convdv_wishbone_port.sv"))
    module = "convdv_wishbone_port"

    def __init__(self, prefix: str = "", *, word_addressed: bool = False, **options: Any) -> None:
        super().__init__(prefix, **options)
        self.counts_bytes = not word_addressed

    @classmethod
    def seems_to_count_words(cls, signals: Mapping[str, Signal]) -> bool:
        address = signals["addr"].port
        return address.width < _BYTE_ADDRESS_BITS and not address.low_index

    @classmethod
    def first_options(cls, signals: Mapping[str, Signal]) -> dict[str, object]:
        return {"word_addressed": True} if cls.seems_to_count_words(signals) else {}

    @classmethod
    def describe(cls, signals: Mapping[str, Signal]) -> Iterator[str]:
        yield from super().describe(signals)
        yield _mode(signals)
        yield f"assumed: {'word' if cls.seems_to_count_words(signals) else 'byte'} addresses"

    def connect(self, wiring: Wiring) -> None:
        data_bytes, address_bits = self.sizes(wiring)
        pins = {
            "cyc_i": wiring.read("cyc", absent="1'b1"),
            "stb_i": wiring.read("stb"),
            "we_i": wiring.read("we", absent=direction_without_an_enable(wiring)),
            "adr_i": wiring.read("addr", address_bits),
            "sel_i": wiring.byte_enables("sel", data_bytes),
            "dat_i": wiring.read("wdata", 8 * data_bytes),
            "dat_o": wiring.drive("rdata", 8 * data_bytes),
            "stall_o": wiring.drive("stall"),
            "ack_o": wiring.drive("ack"),
        }
        options = {"WordAddressed": f"1'b{not self.counts_bytes:d}", "Pipelined": f"1'b{wiring.has('stall'):d}"}
        wiring.instance(self.module, self.word_parameters(wiring) | options, pins)


class WishboneRegisterPort(QueuedPort):
    """Wishbone registers, pipelined if they have STALL. Its name gives a manager, as that of an `ApbPort` does.

    Args:
        prefix: What the names of its signals share.
        start_address: The register whose write starts a launch. Cycles count from there.
        start_mask: If it is given, the write starts a launch only if it sets one of these bits.
        word_addressed: Whether the device's address counts words. The adapter's always count bytes.
        clock: The port of a `ClockPin`, if the bus does not run on the main clock.
        **signals: Ports by role, as for a `WishbonePort`.
    """

    naming = Naming("Wishbone registers", _REQUESTS, _RESPONSES, _NEEDS)
    hdl = (QUEUE_HDL, Path(__file__).with_name("convdv_wishbone_host.sv"))
    module = "convdv_wishbone_host"
    title = "Wishbone"
    behaviours = (*QueuedPort.behaviours, SHARED_BUS)

    @classmethod
    def describe(cls, signals: Mapping[str, Signal]) -> Iterator[str]:
        yield from super().describe(signals)
        yield f"{_mode(signals)}, assumed: byte addresses"

    def parameters(self, wiring: Wiring) -> dict[str, object]:
        return {"Pipelined": f"1'b{wiring.has('stall'):d}"}

    def connections(self, wiring: Wiring, address_bits: int, word_bytes: int) -> dict[str, str]:
        return {
            **{f"{role}_o": wiring.drive(role) for role in ("cyc", "stb", "we")},
            "adr_o": self.drive_address(wiring, address_bits, word_bytes),
            "sel_o": wiring.drive("sel", word_bytes),
            "dat_o": wiring.drive("wdata", 8 * word_bytes),
            "dat_i": wiring.read("rdata", 8 * word_bytes),
            "stall_i": wiring.read("stall"),
            "ack_i": wiring.read("ack"),
            "err_i": " || ".join(wiring.read(role, absent="1'b0") for role in ("err", "rty")),
        }

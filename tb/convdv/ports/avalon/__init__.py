"""Avalon-MM ports of the device: a host for memory, and an agent for registers."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from convdv.ports.memory import QUEUED_HDL, MemoryPort
from convdv.ports.naming import Naming, Signal, named_as_roles
from convdv.ports.registers.queued import QUEUE_HDL, SHARED_BUS, QueuedPort
from convdv.ports.wiring import Wiring

_COMMANDS = named_as_roles("read write byteenable burstcount chipselect lock debugaccess")
_COMMANDS |= {"addr": "address|addr", "wdata": "writedata"}
_RESPONSES = named_as_roles("waitrequest readdatavalid writeresponsevalid response") | {"rdata": "readdata"}


class AvalonPort(MemoryPort):
    """An Avalon-MM host port. With `readdatavalid` its reads are pipelined, and it may make bursts.

    Args:
        prefix: What the names of its signals share, such as `avm_m0`.
        memory: The name of the memory that it leads to.
        word_addressed: Whether the address counts words. By Avalon's default, a host's counts bytes.
        clock: The port of a `ClockPin`, if the bus does not run on the main clock.
        **signals: Ports by their names in the standard, for those that the prefix does not find. The address and the
            data are `addr`, `wdata` and `rdata`.
    """

    naming = Naming(
        "Avalon-MM host",
        _RESPONSES,
        _COMMANDS,
        ["addr waitrequest read rdata", "addr waitrequest write wdata"],
        has_low_suffix=True,
    )
    hdl = (QUEUED_HDL, Path(__file__).with_name("convdv_avalon_port.sv"))
    module = "convdv_avalon_port"

    def __init__(self, prefix: str = "", *, word_addressed: bool = False, **options: Any) -> None:
        super().__init__(prefix, **options)
        self.counts_bytes = not word_addressed

    def connect(self, wiring: Wiring) -> None:
        if wiring.has("burstcount") and wiring.has("read") and not wiring.has("readdatavalid"):
            raise wiring.error("it has a burstcount, and Avalon's bursts of reads need readdatavalid")
        if wiring.has("writeresponsevalid"):
            raise wiring.error("the memory gives no write responses, so it cannot serve writeresponsevalid")
        data_bytes, address_bits = self.sizes(wiring)
        burst_bits = wiring.width("burstcount") or 1
        pins = {
            "read_i": wiring.read("read"),
            "write_i": wiring.read("write"),
            "address_i": wiring.read("addr", address_bits),
            "burstcount_i": wiring.read("burstcount", burst_bits, absent="1'b1"),
            "byteenable_i": wiring.byte_enables("byteenable", data_bytes),
            "writedata_i": wiring.read("wdata", 8 * data_bytes),
            "waitrequest_o": wiring.drive("waitrequest"),
            "readdatavalid_o": wiring.drive("readdatavalid"),
            "readdata_o": wiring.drive("rdata", 8 * data_bytes),
        }
        options = {
            "WordAddressed": f"1'b{not self.counts_bytes:d}",
            "Pipelined": f"1'b{wiring.has('readdatavalid'):d}",
            "BurstBits": burst_bits,
        }
        wiring.instance(self.module, self.word_parameters(wiring) | options, pins)


class AvalonRegisterPort(QueuedPort):
    """Avalon-MM registers. Its name gives a manager, as that of an `ApbPort` does.

    Args:
        prefix: What the names of its signals share.
        start_address: The register whose write starts a launch. Cycles count from there.
        start_mask: If it is given, the write starts a launch only if it sets one of these bits.
        word_addressed: Whether the device's address counts words, as an agent's does by Avalon's default. The
            adapter's always count bytes.
        read_wait: Avalon's `readWaitTime`. The default is 1, or 0 with `waitrequest` or `readdatavalid`.
        read_latency: Avalon's `readLatency`, for an agent without `readdatavalid`.
        clock: The port of a `ClockPin`, if the bus does not run on the main clock.
        **signals: Ports by role, as for an `AvalonPort`.
    """

    naming = Naming(
        "Avalon-MM registers", _COMMANDS, _RESPONSES, ["addr write wdata", "addr read rdata"], has_low_suffix=True
    )
    hdl = (QUEUE_HDL, Path(__file__).with_name("convdv_avalon_host.sv"))
    module = "convdv_avalon_host"
    title = "Avalon"
    behaviours = (*QueuedPort.behaviours, SHARED_BUS)

    def __init__(
        self,
        prefix: str = "",
        *,
        word_addressed: bool = True,
        read_wait: int | None = None,
        read_latency: int = 0,
        **options: Any,
    ) -> None:
        super().__init__(prefix, word_addressed=word_addressed, **options)
        for name, cycles in (("read_wait", read_wait or 0), ("read_latency", read_latency)):
            if not (isinstance(cycles, int) and cycles >= 0):
                raise ValueError(f"{name} must be a whole number from 0, not {cycles!r}")
        self.read_wait = read_wait
        self.read_latency = read_latency

    @classmethod
    def describe(cls, signals: Mapping[str, Signal]) -> Iterator[str]:
        yield from super().describe(signals)
        yield "assumed: word addresses"
        if not signals.keys() & {"waitrequest", "readdatavalid"}:
            yield "a read waits 1 cycle"

    def parameters(self, wiring: Wiring) -> dict[str, object]:
        sets_its_pace = wiring.has("waitrequest") or wiring.has("readdatavalid") or self.read_latency
        return {
            "HasSelect": f"1'b{wiring.has('chipselect'):d}",
            "HasReadValid": f"1'b{wiring.has('readdatavalid'):d}",
            "HasWriteValid": f"1'b{wiring.has('writeresponsevalid'):d}",
            "ReadWait": int(not sets_its_pace) if self.read_wait is None else self.read_wait,
            "ReadLatency": self.read_latency,
        }

    def connections(self, wiring: Wiring, address_bits: int, word_bytes: int) -> dict[str, str]:
        wiring.assign("burstcount", f"{wiring.width('burstcount')}'d1")
        return {
            **{f"{role}_o": wiring.drive(role) for role in ("chipselect", "read", "write")},
            **{f"{role}_i": wiring.read(role) for role in ("waitrequest", "readdatavalid", "writeresponsevalid")},
            "address_o": self.drive_address(wiring, address_bits, word_bytes),
            "byteenable_o": wiring.drive("byteenable", word_bytes),
            "writedata_o": wiring.drive("wdata", 8 * word_bytes),
            "readdata_i": wiring.read("rdata", 8 * word_bytes),
            "response_i": wiring.read("response", 2),
        }

"""A port of the device that leads to an SRAM with a fixed latency."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from convdv.core.modules import ModulePort
from convdv.ports import memory as names
from convdv.ports.bus import widest
from convdv.ports.memory import MemoryPort, direction_without_an_enable
from convdv.ports.naming import Naming, Signal, words
from convdv.ports.wiring import Wiring, Wrapper

_HLS_ADDRESS = re.compile(r"(\w+)_(?:address[01]|Addr_[AB])")
_PROCESSOR_ADDRESS_BITS = 32  # an address of this width is taken to count bytes


class SramPort(MemoryPort):
    """A port of an SRAM. With `raddr` and `waddr` it is a read port and a write port.

    Args:
        prefix: What the names of its signals share.
        memory: The name of the memory that it leads to.
        latency: Cycles from a read to its data. With 0 the read is combinational.
        word_addressed: Whether the address counts words. Otherwise it counts bytes.
        align_bytes: A byte address is rounded down to a multiple of this, which is a word's size by default.
        hold_data: Whether the read data stays until the next read. Otherwise it is noise while it is not valid.
        stalls: Whether the device obeys `ready`, which then falls at random.
        clock: The port of a `ClockPin`, if it does not run on the main clock.
        **signals: Ports by role, for those that the prefix does not find: `req`, `re`, `we`, `addr`, `raddr`,
            `waddr`, `be`, `wdata`, `rdata`, `rvalid` and `ready`. A name after `!` is active low.
    """

    naming = Naming(
        "SRAM port",
        inputs={"rdata": names.READ_DATA_NAMES, "rvalid": "rvalid|rdvalid", "ready": "ready"},
        outputs={
            "req": "req|en|ena|enable|ce|cs|valid|vld|!cen|!csn|!csb|!ceb|!ncs",
            "re": "re|rd|read|ren|rden|readen|readenable",
            "we": f"{names.WRITE_ENABLE_NAMES}|wen",
            "addr": names.ADDRESS_NAMES,
            "raddr": "raddr|rdaddr|readaddr",
            "waddr": "waddr|wraddr|writeaddr",
            "be": names.BYTE_ENABLE_NAMES,
            "wdata": names.WRITE_DATA_NAMES,
        },
        needs=["addr rdata", "raddr rdata", "addr wdata we", "addr wdata req", "waddr wdata we", "waddr wdata req"],
        filler=("w", "wr", "write", "r", "rd", "read"),
        has_low_suffix=True,
    )
    hdl = (Path(__file__).with_name("convdv_sram_port.sv"),)
    module = "convdv_sram_port"
    address_roles = ("addr", "raddr", "waddr")
    counters: frozenset[str] = frozenset()

    def __init__(
        self,
        prefix: str = "",
        *,
        memory: str = "",
        latency: int = 1,
        word_addressed: bool = True,
        align_bytes: int | None = None,
        hold_data: bool = True,
        stalls: bool = False,
        clock: str | None = None,
        **signals: Any,
    ) -> None:
        super().__init__(prefix, memory=memory, clock=clock, **signals)
        if not (isinstance(latency, int) and latency >= 0):
            raise ValueError(f"latency must be a whole number from 0, not {latency!r}")
        self.latency = latency
        self.counts_bytes = not word_addressed
        self.align_bytes = align_bytes
        self.hold_data = hold_data
        self.stalls = stalls
        if stalls:
            self.counters = names.STALL_COUNTERS

    @classmethod
    def of_instance(cls, parameters: Mapping[str, int]) -> MemoryPort:
        return cls(stalls=bool(parameters.get("Stalls")))

    @classmethod
    def groups(cls, ports: Sequence[ModulePort]) -> dict[tuple[str, ...], dict[str, Signal]]:
        groups = super().groups(ports)
        for signals in groups.values():
            _follow_an_active_low_enable(signals)
        return groups

    def _find_signals(self, name: str, wrapper: Wrapper) -> dict[str, Signal]:
        signals = super()._find_signals(name, wrapper)
        if "we" not in self.signals:  # the enable may have been given by name
            _follow_an_active_low_enable(signals)
        return signals

    @classmethod
    def first_options(cls, signals: Mapping[str, Signal]) -> dict[str, object]:
        options: dict[str, object] = {}
        if not cls.seems_to_count_words(signals):
            options["word_addressed"] = False
        if "ready" in signals:
            options["stalls"] = True
        addresses = [signals[role].port.name for role in cls.address_roles if role in signals]
        if array := _HLS_ADDRESS.fullmatch(addresses[0]):  # each array of an HLS block is a memory of its own
            options["memory"] = array[1]
        return options

    @classmethod
    def first_waivers(cls, signals: Mapping[str, Signal]) -> dict[str, str]:
        if "rdata" in signals and not signals.keys() & {"req", "re"}:
            return {"stray_reads": "an SRAM port without an enable reads in every cycle"}
        return {}

    @classmethod
    def describe(cls, signals: Mapping[str, Signal]) -> Iterator[str]:
        yield from super().describe(signals)
        yield f"assumed: {'word' if cls.seems_to_count_words(signals) else 'byte'} addresses"
        if "rdata" in signals:
            yield "reads take 1 cycle"
        if active_low := [signal.port.name for signal in signals.values() if signal.is_low]:
            yield f"{' and '.join(active_low)} active low"

    @classmethod
    def seems_to_count_words(cls, signals: Mapping[str, Signal]) -> bool:
        return widest(signals, *cls.address_roles) < _PROCESSOR_ADDRESS_BITS

    def connect(self, wiring: Wiring) -> None:
        if wiring.has("ready") and not self.stalls:
            raise wiring.error("the port has a ready, so declare it with stalls=True")
        if self.stalls and not wiring.has("ready"):
            raise wiring.error('stalls=True needs the signal that the device obeys; name it as ready="..."')
        reads = wiring.read("re", absent="")
        if wiring.width("we") > 1:  # it has a bit for each byte
            writes = f"(|{wiring.read('we', wiring.width('we'))})"
        else:
            writes = wiring.read("we", absent=direction_without_an_enable(wiring))
        read_address = "raddr" if wiring.has("raddr") else "addr"
        write_address = "waddr" if wiring.has("waddr") else "addr"

        if read_address != write_address and wiring.has(read_address) and wiring.has(write_address):
            self._add_port(wiring, reads, "1'b0", read_address, suffix="_read")
            self._add_port(wiring, writes, "1'b1", write_address, suffix="_write")
            return
        if wiring.has("we") and not wiring.has("rdata"):
            access = writes
        elif reads:
            access = f"{reads} || {writes}"
        else:
            access = ""
        self._add_port(wiring, access, writes, read_address if wiring.has(read_address) else write_address)

    def _add_port(self, wiring: Wiring, access: str, writes: str, address: str, suffix: str = "") -> None:
        """Add one instance. It is asked while `access` and any `req` hold; an empty `access` always holds."""
        data_bytes, address_bits = self.sizes(wiring)
        conditions = [f"({condition})" for condition in (wiring.read("req", absent=""), access) if condition]
        byte_role = "we" if wiring.width("we") > 1 and not wiring.has("be") else "be"
        answers = suffix != "_write"
        pins = {
            "req_i": " && ".join(conditions) or "1'b1",
            "we_i": writes,
            "addr_i": wiring.read(address, address_bits),
            "be_i": wiring.byte_enables(byte_role, data_bytes),
            "wdata_i": wiring.read("wdata", 8 * data_bytes),
            "rdata_o": wiring.drive("rdata", 8 * data_bytes) if answers else "",
            "rvalid_o": wiring.drive("rvalid") if answers else "",
            "ready_o": wiring.drive("ready") if answers else "",
        }
        if self.stalls and not answers:
            # The two ports share one ready, which the read port gives.
            pins["req_i"] = f"{pins['req_i']} && {wiring.read('ready')}"
        parameters = self.word_parameters(wiring, self.align_bytes) | {
            "WordAddressed": f"1'b{not self.counts_bytes:d}",
            "Latency": self.latency,
            "HoldData": f"1'b{self.hold_data:d}",
            "Stalls": f"1'b{self.stalls and answers:d}",
        }
        wiring.instance(self.module, parameters, pins, suffix)


def _follow_an_active_low_enable(signals: dict[str, Signal]) -> None:
    """Make WEN active low if the enable is, as on a memory macro."""
    enable, write = signals.get("req"), signals.get("we")
    if enable and enable.is_low and write and "wen" in words(write.port.name):
        signals["we"] = write._replace(is_low=True)

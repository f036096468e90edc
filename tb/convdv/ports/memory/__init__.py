"""What all ports of a memory share. `convdv_word_port` serves any bus whose requests are for one word each."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

from convdv.ports.bus import Bus, widest
from convdv.ports.naming import Signal
from convdv.ports.wiring import Wiring, quoted

_HERE = Path(__file__).parent
_MOST_ADDRESS_BITS = 64

# The usual names of signals that several buses have.
ADDRESS_NAMES = "addr|add|address|adr"
READ_DATA_NAMES = "rdata|rddata|readdata|data|dout|din|q|do"
WRITE_DATA_NAMES = "wdata|wrdata|writedata|data|din|dout|d|di"
BYTE_ENABLE_NAMES = "be|ben|strb|wstrb|mask|wmask|byteen|byteenable|sel|wrstrb|wrmask|wrbe"
WRITE_ENABLE_NAMES = "we|wr|write|wren|writeen|writeenable|!web|!nwe"

STALL_COUNTERS = frozenset({"stalled_ar", "stalled_aw", "stalled_w"})
SHARED_HDL = tuple(_HERE / f"convdv_{name}.sv" for name in ("counters", "staller", "words", "port_phase", "word_port"))
QUEUED_HDL = _HERE / "convdv_queued_port.sv"


class MemoryPort(Bus):
    """The base class of buses through which a device reads and writes tensors.

    Args:
        prefix: What the names of its signals share.
        memory: The name of the memory that it leads to, as in a `Window`. Each memory has addresses of its own.
        clock: The port of a `ClockPin`, if the bus does not run on the main clock.
        **signals: Ports by role, for those that the prefix does not find.
    """

    leads_to_memory = True
    checks: ClassVar = {"stray_reads": "reads outside the tensors", "input_writes": "the driver's writes to inputs"}

    module: ClassVar[str]
    """The module that stands for it in a wrapper."""

    counters: frozenset[str] = STALL_COUNTERS
    """The harness's counters that such a port can raise. Coverage asks only for those."""

    def __init__(self, prefix: str = "", *, memory: str = "", clock: str | None = None, **signals: Any) -> None:
        super().__init__(prefix, clock=clock, **signals)
        self.memory = memory

    @classmethod
    def of_instance(cls, parameters: Mapping[str, int]) -> "MemoryPort":
        """Return a declaration that has the counters of an instance of `module` with these parameters."""
        return cls()

    @classmethod
    def lane_count(cls, signals: Mapping[str, Signal]) -> int:
        """Return how many ports lie side by side in the same vectors."""
        return 1

    @classmethod
    def word_bytes(cls, signals: Mapping[str, Signal]) -> int:
        """Return the width of one port's data."""
        return whole_bytes(widest(signals, "rdata", "wdata") // cls.lane_count(signals))

    @classmethod
    def seems_to_count_words(cls, signals: Mapping[str, Signal]) -> bool:
        """Return whether `convdv init` takes the address to count words, and not bytes."""
        return False

    @classmethod
    def reach(cls, signals: Mapping[str, Signal]) -> int:
        """Return how many bytes one port's addresses reach, under the options that `convdv init` gives it."""
        addresses = 1 << widest(signals, *cls.address_roles) // cls.lane_count(signals)
        if cls.seems_to_count_words(signals):
            return addresses * cls.word_bytes(signals)
        return addresses << max(signals[role].port.low_index for role in cls.address_roles if role in signals)

    @classmethod
    def first_waivers(cls, signals: Mapping[str, Signal]) -> dict[str, str]:
        """Return the checks that such a port cannot pass, each with the reason, for `convdv init`."""
        return {}

    @classmethod
    def describe(cls, signals: Mapping[str, Signal]) -> Iterator[str]:
        lanes = cls.lane_count(signals)
        yield f"{widest(signals, *cls.address_roles) // lanes} bits of address, {8 * cls.word_bytes(signals)} of data"
        if lanes > 1:
            yield f"{lanes} ports"

    def sizes(self, wiring: Wiring) -> tuple[int, int]:
        """Return the bytes of a word and the bits of an address."""
        if len({whole_bytes(wiring.width(role)) for role in ("rdata", "wdata") if wiring.has(role)}) > 1:
            raise wiring.error("its read data and its write data differ in width; declare a port for each")
        address_bits = min(wiring.width(*self.address_roles), _MOST_ADDRESS_BITS)
        return whole_bytes(wiring.width("rdata", "wdata")), address_bits

    def word_parameters(self, wiring: Wiring, align_bytes: int | None = None) -> dict[str, object]:
        """Return the parameters that every port on `convdv_word_port` takes."""
        data_bytes, address_bits = self.sizes(wiring)
        # No interconnect rounds an address to a multiple of 36. It drops low bits.
        natural_alignment = data_bytes & -data_bytes
        return {
            "DataBytes": data_bytes,
            "AddrBits": address_bits,
            "AlignBytes": align_bytes or natural_alignment,
            "Memory": quoted(self.memory),
        }


def whole_bytes(bits: int) -> int:
    """Return the bytes that hold so many bits. A port without data has words of four."""
    return -(-bits // 8) or 4


def direction_without_an_enable(wiring: Wiring) -> str:
    """Return the write enable of a port that has none: it writes if it has only write data, and otherwise reads."""
    if wiring.has("wdata") and wiring.has("rdata") and not wiring.has("we"):
        raise wiring.error('it reads and writes, and no write enable was found; name it as we="..."')
    return "1'b1" if wiring.has("wdata") else "1'b0"

"""What all register buses share. The bench is their manager."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from convdv.ports.bus import Bus, widest
from convdv.ports.naming import Signal
from convdv.ports.wiring import Wiring

REGISTER_BITS = 32


class RegisterPort(Bus):
    """The base class of buses through which the adapter reads and writes a device's registers.

    Args:
        prefix: What the names of its signals share.
        start_address: The register whose write starts a launch. Cycles count from there.
        start_mask: If it is given, the write starts a launch only if it sets one of these bits.
        clock: The port of a `ClockPin`, if the bus does not run on the main clock.
        **signals: Ports by role, for those that the prefix does not find.
    """

    checks: ClassVar = {"error_responses": "error responses to register accesses"}
    data_roles: ClassVar[tuple[str, ...]]

    def __init__(
        self,
        prefix: str = "",
        *,
        start_address: int | None = None,
        start_mask: int | None = None,
        clock: str | None = None,
        **signals: Any,
    ) -> None:
        super().__init__(prefix, clock=clock, **signals)
        if start_address is not None and not (isinstance(start_address, int) and start_address >= 0):
            raise ValueError(f"start_address must be a whole number from 0, not {start_address!r}")
        if start_mask is not None and not (isinstance(start_mask, int) and 0 < start_mask < 1 << REGISTER_BITS):
            raise ValueError(f"start_mask must have some of {REGISTER_BITS} bits set, not {start_mask!r}")
        if start_mask is not None and start_address is None:
            raise ValueError("start_mask needs start_address")
        self.start_address = start_address
        self.start_mask = start_mask

    @classmethod
    def describe(cls, signals: Mapping[str, Signal]) -> Iterator[str]:
        yield f"{widest(signals, *cls.address_roles)} bits of address"

    def address_bits(self, wiring: Wiring) -> int:
        """Return the width of the address, or raise SetupError if the device's bus is not one that the host drives."""
        if (data_bits := wiring.width(*self.data_roles)) > REGISTER_BITS:
            raise wiring.error(
                f"it has {data_bits} bits of data, and at most {REGISTER_BITS} fit; Axi4RegisterPort takes more"
            )
        address_bits = wiring.width(*self.address_roles)
        self.check_start_address(wiring, address_bits)
        return address_bits

    def check_start_address(self, wiring: Wiring, address_bits: int) -> None:
        """Raise SetupError if no write could reach `start_address`."""
        if self.start_address is not None and self.start_address >> address_bits:
            raise wiring.error(f"start_address {self.start_address:#x} is beyond the {address_bits} bits of address")

    def watch_for_start(
        self, wiring: Wiring, wrote: str, address: str, data: str, strobes: str, word_bytes: int = REGISTER_BITS // 8
    ) -> None:
        """Let a write to `start_address` start a launch. The text arguments are expressions that describe a write."""
        if self.start_address is None:
            return
        word, first_lane = divmod(self.start_address, word_bytes)
        hits = []
        for lane in range(first_lane, min(first_lane + REGISTER_BITS // 8, word_bytes)):
            hit = f"{strobes}[{lane}]"
            if self.start_mask is not None:
                hit += f" && ({data}[{8 * lane} +: 8] & 8'h{self.start_mask >> 8 * (lane - first_lane) & 0xFF:x}) != 0"
            hits.append(f"({hit})")
        wiring.start_when(f"({wrote} && 64'({address}) / {word_bytes} == 64'd{word} && ({' || '.join(hits)}))")

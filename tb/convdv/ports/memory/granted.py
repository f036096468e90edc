"""What the buses with a request and a grant share."""

from collections.abc import Mapping
from typing import Any, ClassVar

from convdv.ports.naming import Signal

from . import ADDRESS_NAMES, BYTE_ENABLE_NAMES, READ_DATA_NAMES, WRITE_DATA_NAMES, MemoryPort

REQUEST_NAMES = {"req": "req", "addr": ADDRESS_NAMES, "be": BYTE_ENABLE_NAMES, "wdata": WRITE_DATA_NAMES}
RESPONSE_NAMES = {"gnt": "gnt|grant", "rvalid": "rvalid|rdvalid", "rdata": READ_DATA_NAMES, "err": "err"}


class GrantedPort(MemoryPort):
    """A memory port with byte addresses whose requests wait for a grant. A vector of `req` is several ports."""

    checks: ClassVar = {**MemoryPort.checks, "idle_reads": "OBI and TCDM reads while no launch is running"}

    def __init__(
        self,
        prefix: str = "",
        *,
        memory: str = "",
        align_bytes: int | None = None,
        clock: str | None = None,
        **signals: Any,
    ) -> None:
        super().__init__(prefix, memory=memory, clock=clock, **signals)
        self.align_bytes = align_bytes

    @classmethod
    def lane_count(cls, signals: Mapping[str, Signal]) -> int:
        return signals["req"].port.width

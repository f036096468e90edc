"""Which kinds of memory port a running simulation has. Each port's HDL sets a flag, so any wrapper serves."""

from collections.abc import Collection, Sequence
from typing import Any

from convdv.core.errors import SetupError, waiver_hint
from convdv.core.point import Point, flag_of
from convdv.ports.axi4 import Axi4Port
from convdv.ports.base import Port


class PresentPorts:
    """Reads the flags in the harness's `u_counters`. They are valid once time has passed."""

    def __init__(self, counters: Any) -> None:
        self._flags = counters

    @property
    def has_bursts(self) -> bool:
        """Whether there is an AXI4 port."""
        return bool(self._flags.has_axi_port.value)

    def as_simulated(self, kinds: Sequence[type[Port]], has_python_memory: bool) -> list[type[Port]]:
        """Return the classes of port whose behaviours take effect. The memory in Python has none."""
        others = [kind for kind in kinds if not issubclass(kind, Axi4Port)]
        return [Axi4Port, *others] if self.has_bursts and not has_python_memory else others

    def word_latency(self, point: Point) -> int:
        """Return the latency that `--latency` gives the OBI ports, or 0 if there are none or they keep their own."""
        return point.latency if point.latency and self._flags.has_obi_port.value else 0

    def check_point(self, point: Point) -> None:
        """Raise SetupError for a setting of the memory that none of the ports would follow."""
        for key in point.memory:
            if self.has_bursts or self._flags.has_obi_port.value:
                continue
            if key == "bandwidth" and self._flags.has_stalling_port.value:
                continue
            ports = "AXI4, OBI, TCDM or stalling SRAM" if key == "bandwidth" else "AXI4 or OBI"
            raise SetupError(f"{flag_of(key)}: it takes an {ports} port, and this device has none")

    def require_waivers(self, waived: Collection[str]) -> None:
        """Raise SetupError for a port's option that switches a check off, if the adapter gives no reason for it."""
        if self._flags.has_unheld_port.value and "held_requests" not in waived:
            raise SetupError(
                f"a convdv_tcdm_port has Held 0, which switches a check off; {waiver_hint('held_requests')}"
            )

"""The block-level handshake of Vivado and Vitis HLS. Their arrays are an `SramPort` each, and their FIFOs streams."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from convdv.ports.base import Bench
from convdv.ports.bus import Bus
from convdv.ports.naming import Naming, Signal, named_as_roles
from convdv.ports.wiring import Wiring, Wrapper

_CYCLES_TO_START = 2  # one until ap_start rises, and one until the harness has seen that


class ApControl(Bus):
    """The handshake `ap_ctrl_hs`, or with `ap_continue` that of `ap_ctrl_chain`. It starts and ends each launch.

    In the simulator its name gives `start` and `wait`, and `run`, which does both.

    Args:
        prefix: What the names of its signals share.
        **signals: Ports by role, for those that the prefix does not find: `start`, `ready`, `done`, `idle`, and
            `proceed` for `ap_continue`.
    """

    naming = Naming(
        "HLS handshake", {"start": "start", "proceed": "continue"}, named_as_roles("ready done idle"), ["start done"]
    )
    hdl = (Path(__file__).with_name("convdv_ap_control.sv"),)
    ends_launches = True

    def __init__(self, prefix: str = "ap", **signals: Any) -> None:
        super().__init__(prefix, **signals)
        if self.clock:
            raise ValueError("an ApControl runs on the main clock")

    @classmethod
    def is_meant(cls, signals: Mapping[str, Signal]) -> bool:
        return signals["start"].port.name.lower().endswith("ap_start")

    def connect(self, wiring: Wiring) -> None:
        options = {"HasReady": "ready", "HasIdle": "idle", "HasContinue": "proceed"}
        pins = {f"{role}_i": wiring.read(role) for role in ("ready", "done", "idle")}
        pins |= {"start_o": wiring.drive("start"), "continue_o": wiring.drive("proceed")}
        wiring.instance("convdv_ap_control", {key: f"1'b{wiring.has(role):d}" for key, role in options.items()}, pins)
        wiring.start_when(f"{wiring.name}.begins")
        # A cycle late, since HLS makes its last write in the very cycle of ap_done, which may be that of its start.
        wiring.end_when(f"{wiring.name}.ended_q")

    def check_leftovers(self, name: str, wrapper: Wrapper) -> None:
        """Leave the other ports that start with `ap`, such as `ap_return`, as pins."""

    def attach(self, name: str, bench: Bench) -> "Block":
        return Block(bench.harness, bench.dut[f"u_{name}"])


class Block:
    """What the name of an `ApControl` gives in the simulator."""

    def __init__(self, harness: Any, instance: Any) -> None:
        self._harness = harness
        self._asked = instance.asked

    async def start(self) -> None:
        """Raise `ap_start`, which then stays high until `ap_ready`."""
        await self._harness.wait_cycles(1)
        self._asked.value = not self._asked.value
        await self._harness.wait_cycles(_CYCLES_TO_START)

    async def wait(self) -> None:
        """Sleep until `ap_done`."""
        await self._harness.interrupt()

    async def run(self) -> None:
        """Start the block, and sleep until it is done."""
        await self.start()
        await self.wait()

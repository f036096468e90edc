"""Which device is simulated, and how."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from ..devices import Device
from ..devices.conv_accel.device import ConvAccel, own_rtl
from ..errors import SetupError, suggest
from .build import BuildSpec

Memory = Literal["hdl", "python"]


@dataclass(frozen=True)
class Bench:
    config: str = "default"
    rtl: Path | None = None  # another copy of the device's sources
    memory: Memory = "hdl"
    state_seed: int = 1  # of the registers' and memories' values at power-up
    waves: bool = False
    coverage: bool = False
    probes: bool = False

    @property
    def source_flags(self) -> list[str]:
        """The flags that name the same design on a command line."""
        return ["--rtl", str(self.rtl)] if self.rtl else []

    def with_sources_of(self, other: "Bench") -> "Bench":
        return replace(self, rtl=other.rtl)

    @property
    def build_key(self) -> "Bench":
        """Equal for benches that share a build."""
        return replace(self, memory="hdl", state_seed=1)

    def load_device(self) -> Device:
        if self.config not in ConvAccel.configs:
            raise SetupError(f"unknown configuration '{self.config}'{suggest(self.config, ConvAccel.configs)}")
        return ConvAccel(self.config, self.rtl or own_rtl())

    def build_spec(self) -> BuildSpec:
        device = self.load_device()
        sources = (*device.source_files(), *(device.inspector().probe_sources if self.probes else ()))
        parameters = device.configs[self.config]
        return BuildSpec(device.top, sources, parameters, tuple(device.flags), self.waves, self.coverage)


def state_seed(seed: int) -> int:
    """Verilator takes seeds from 1 to 2^31 - 1, and draws its own for 0."""
    return (seed - 1) % (2**31 - 1) + 1

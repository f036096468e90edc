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
        parameters = device.configs[self.config]
        return BuildSpec(device.top, device.source_files(), parameters, tuple(device.flags), self.waves, self.coverage)


def state_seed(seed: int) -> int:
    """Verilator takes seeds from 1 to 2^31 - 1, and draws its own for 0."""
    return (seed - 1) % (2**31 - 1) + 1

"""Which device is simulated, and how."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from ..core.device import Device
from ..core.errors import SetupError, suggest
from ..core.job_options import use_options_of
from .adapter import adapted_device, default_device, device_class

Memory = Literal["hdl", "python"]
ZERO_STATE = 0  # in place of a seed


@dataclass(frozen=True)
class SimConfig:
    config: str = "default"
    rtl: Path | None = None  # another copy of the device's sources
    memory: Memory = "hdl"
    state_seed: int = 1  # of the registers' and memories' values at power-up
    waves: bool = False
    coverage: bool = False
    probes: bool = False
    device: Path | None = None  # an adapter file; None is the default plug-in
    test: str | None = None  # the named test, whose components the simulator builds
    started_in: Path | None = None  # on a worker, what stands for the command's current folder

    @property
    def source_flags(self) -> list[str]:
        """The flags that name the same design on a command line."""
        given = {"--device": self.device, "--rtl": self.rtl}
        return [word for flag, path in given.items() if path for word in (flag, str(path))]

    def with_sources_of(self, other: "SimConfig") -> "SimConfig":
        return replace(self, rtl=other.rtl, device=other.device)

    def resolved(self) -> "SimConfig":
        """For a process in another folder."""
        return replace(self, rtl=self.rtl and self.rtl.absolute(), device=self.device and self.device.absolute())

    @property
    def build_key(self) -> "SimConfig":
        """Equal for benches that share a build."""
        return replace(self, memory="hdl", state_seed=1, test=None)

    @property
    def config_names(self) -> list[str]:
        return list((device_class(self.device.absolute()) if self.device else default_device()).configs)

    def load_device(self) -> Device:
        if self.config not in self.config_names:
            raise SetupError(f"unknown configuration '{self.config}'{suggest(self.config, self.config_names)}")
        if self.device:
            device = adapted_device(self.device.absolute(), self.config, self.rtl)
        else:
            device = default_device()(self.config, self.rtl or default_device().rtl_folder or Path())
        use_options_of(device)
        return device


def state_seed(seed: int, zero_state: bool = False) -> int:
    """Verilator takes seeds from 1 to 2^31 - 1, and picks its own for 0."""
    return ZERO_STATE if zero_state else (seed - 1) % (2**31 - 1) + 1

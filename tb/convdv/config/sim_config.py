"""Which device is simulated, and how."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from convdv.core.point import Point
from convdv.device.base import Device

from .device_choice import DeviceChoice

Memory = Literal["hdl", "python"]
Sim = Literal["verilator", "icarus"]
ZERO_STATE = 0  # in place of a state seed: everything powers up as zero

_LARGEST_STATE_SEED = 2**31 - 1  # the largest seed that Verilator takes; for 0 it would pick its own


@dataclass(frozen=True)
class SimConfig:
    """Holds all that a simulation depends on, besides its cases. It is small, so other processes are sent it."""

    config: str = "default"  # one of the device's named sets of parameters
    rtl: Path | None = None  # another copy of the device's sources
    memory: Memory = "hdl"
    state_seed: int = 1  # the seed of the registers' and memories' values at power-up
    waves: bool = False
    coverage: bool = False
    probes: bool = False
    device: Path | None = None  # an adapter's file; None is the default plug-in
    test: str | None = None  # the named test, whose components the simulator builds
    started_in: Path | None = None  # on a cluster's worker, what stands for the command's current folder
    point: Point = field(default_factory=Point)
    sim: Sim = "verilator"

    @property
    def _device_choice(self) -> DeviceChoice:
        parameters = Point(self.point.parameters)
        return DeviceChoice(self.device, self.config, self.rtl, parameters, has_small_jobs=self.is_on_icarus)

    def load_device(self) -> Device:
        """Return the device. It is made on the first call, and shared by all simulations of the same design."""
        return self._device_choice.load()

    @property
    def device_class(self) -> type[Device]:
        return self._device_choice.device_class

    def parameter_refusal(self) -> str | None:
        """Return why the adapter refuses the parameters that were given with --param, or None."""
        return self._device_choice.parameter_refusal()

    @property
    def is_on_icarus(self) -> bool:
        return self.sim == "icarus"

    @property
    def overrides(self) -> Point:
        """The part of the point that differs from the named configuration, on which cycles are recorded."""
        if not self.point:
            return self.point
        return self.point.without_defaults(self.device_class.configs[self.config])

    @property
    def build_key(self) -> "SimConfig":
        """A value that is equal for simulations that share a build."""
        return replace(self, memory="hdl", state_seed=1, test=None, point=Point(self.point.parameters))

    def with_config(self, name: str) -> "SimConfig":
        """Return a copy for the named configuration. Letter case counts only if it alone tells two names apart."""
        matches = [known for known in self.device_class.configs if known.lower() == name.lower()]
        return replace(self, config=matches[0] if len(matches) == 1 else name)

    def with_sources_of(self, other: "SimConfig") -> "SimConfig":
        """Return a copy with the other's adapter and RTL."""
        return replace(self, rtl=other.rtl, device=other.device)

    def resolved(self) -> "SimConfig":
        """Return a copy with absolute paths, for a process in another folder."""
        return replace(self, rtl=self.rtl and self.rtl.absolute(), device=self.device and self.device.absolute())

    @property
    def label(self) -> str:
        """The design and the simulator in words, such as `tiny with Rows=4 under Icarus`."""
        design = f"{self.config} with {self.point}" if self.point else self.config
        return f"{design} under Icarus" if self.is_on_icarus else design

    @property
    def sim_facts(self) -> dict[str, str]:
        """The simulator, for a stored file. A file that names none is Verilator's."""
        return {} if self.sim == "verilator" else {"sim": self.sim}

    @property
    def source_flags(self) -> list[str]:
        """The flags that name the same adapter, RTL and simulator on a command line."""
        flags = []
        if self.device:
            flags += ["--device", str(self.device)]
        if self.rtl:
            flags += ["--rtl", str(self.rtl)]
        if self.sim != "verilator":
            flags += ["--sim", self.sim]
        return flags


def state_seed(seed: int, zero_state: bool = False) -> int:
    """Return the seed of the state at power-up for a run's seed."""
    return ZERO_STATE if zero_state else (seed - 1) % _LARGEST_STATE_SEED + 1

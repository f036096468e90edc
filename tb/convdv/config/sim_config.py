"""Which device is simulated, and how."""

from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Literal

from convdv.core.errors import SetupError, suggest
from convdv.core.point import Point
from convdv.device.adapter import adapted_device, adapter_faults, default_device, device_class, instance
from convdv.device.base import Device, use_small_jobs
from convdv.device.job_options import use_options_of

Memory = Literal["hdl", "python"]
Sim = Literal["verilator", "icarus"]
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
    point: Point = field(default_factory=Point)
    sim: Sim = "verilator"

    @property
    def label(self) -> str:
        design = f"{self.config} with {self.point}" if self.point else self.config
        return f"{design} under Icarus" if self.has_four_states else design

    @property
    def has_four_states(self) -> bool:
        return self.sim == "icarus"

    @property
    def sim_facts(self) -> dict[str, str]:
        """For a stored file. One that names no simulator is Verilator's."""
        return {} if self.sim == "verilator" else {"sim": self.sim}

    @property
    def departure(self) -> Point:
        """How it differs from the plain configuration, on which cycles are recorded."""
        return self.point.departure(self.device_class.configs[self.config]) if self.point else self.point

    @property
    def source_flags(self) -> list[str]:
        """The flags that name the same design and simulator on a command line."""
        given = {"--device": self.device, "--rtl": self.rtl, "--sim": self.sim_facts.get("sim")}
        return [word for flag, value in given.items() if value for word in (flag, str(value))]

    def with_sources_of(self, other: "SimConfig") -> "SimConfig":
        return replace(self, rtl=other.rtl, device=other.device)

    def resolved(self) -> "SimConfig":
        """For a process in another folder."""
        return replace(self, rtl=self.rtl and self.rtl.absolute(), device=self.device and self.device.absolute())

    @property
    def build_key(self) -> "SimConfig":
        """Equal for benches that share a build."""
        return replace(self, memory="hdl", state_seed=1, test=None, point=Point(self.point.parameters))

    @property
    def device_class(self) -> type[Device]:
        return device_class(self.device.absolute()) if self.device else default_device()

    @property
    def config_names(self) -> list[str]:
        return list(self.device_class.configs)

    def parameter_refusal(self) -> str | None:
        """The adapter's, of the point's parameters. Its own configurations are taken on trust."""
        if self.config not in self.config_names:
            raise SetupError(f"unknown configuration '{self.config}'{suggest(self.config, self.config_names)}")
        if not self.point.parameters:
            return None
        kind = self.device_class
        with adapter_faults(self.device):  # on a bare instance, so that a plain method serves too
            cause = kind.__new__(kind).parameter_refusal({**kind.configs[self.config], **dict(self.point.parameters)})
        return f"{self.build_key.label}: {cause}" if cause else None

    def load_device(self) -> Device:
        """Return the device, and make jobs for it from now on. Benches of one design share an instance."""
        design = SimConfig(self.config, self.rtl, device=self.device, point=Point(self.point.parameters), sim=self.sim)
        device = _loaded(design, Path.cwd())
        use_options_of(device)
        return device


@cache
def _loaded(design: SimConfig, folder: Path) -> Device:
    """Relative paths start in `folder`, which is why it is a part of the cache's key."""
    if cause := design.parameter_refusal():
        raise SetupError(cause)
    overrides = dict(design.point.parameters)
    if design.device:
        device = adapted_device(design.device.absolute(), design.config, design.rtl, overrides)
    else:
        rtl = design.rtl or default_device().rtl_folder or Path()
        device = instance(default_device(), design.config, rtl, overrides)
    if design.has_four_states:
        use_small_jobs(device)
    return device


def state_seed(seed: int, zero_state: bool = False) -> int:
    """Verilator takes seeds from 1 to 2^31 - 1, and picks its own for 0."""
    return ZERO_STATE if zero_state else (seed - 1) % (2**31 - 1) + 1

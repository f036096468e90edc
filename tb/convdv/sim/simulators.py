"""Chooses the simulator, and builds a design with it."""

from pathlib import Path
from threading import Event

from ..config.sim_config import SimConfig
from .design.sources import all_flags, all_sources, entries
from .interface import BuildSpec
from .verilator.build import build
from .verilator.parameters import literal


def build_spec(sim_config: SimConfig) -> BuildSpec:
    """Raises for a source, flag or parameter that is wrong, and compiles nothing."""
    device, listed = sim_config.load_device(), entries(sim_config)
    sources = (*all_sources(device, listed), *(device.debug_hooks().probe_sources if sim_config.probes else ()))
    parameters = {name: literal(name, value) for name, value in device.configs[sim_config.config].items()}
    return BuildSpec(device.top, sources, parameters, all_flags(device, listed), sim_config.waves, sim_config.coverage)


def build_design(sim_config: SimConfig, stop: Event | None = None) -> Path:
    return build(build_spec(sim_config), stop)

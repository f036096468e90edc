"""Chooses the simulator, and builds a design with it. No other module knows which one it is."""

from dataclasses import replace
from pathlib import Path
from threading import Event

from convdv.config.sim_config import SimConfig
from convdv.design.description import Design
from convdv.design.netlist import Rtl, rtl_of
from convdv.design.sources import design_of
from convdv.tools.toolchain import Tool, verilator

from .icarus.simulator import Icarus
from .interface import BuildSpec, Simulator
from .verilator.compiler import build_environment
from .verilator.instances import read_instance
from .verilator.simulator import Verilator

DEFAULT_SIMULATOR: Simulator = Verilator()


def simulator_for(sim_config: SimConfig) -> Simulator:
    return Icarus(DEFAULT_SIMULATOR, device_rtl) if sim_config.sim == "icarus" else DEFAULT_SIMULATOR


def build_spec(sim_config: SimConfig) -> BuildSpec:
    """Raises for a source, flag or parameter that is wrong, and compiles nothing."""
    return simulator_for(sim_config).build_spec(design_of(sim_config), sim_config.waves, sim_config.coverage)


def build_design(sim_config: SimConfig, stop: Event | None = None) -> Path:
    return simulator_for(sim_config).build(build_spec(sim_config), stop)


def device_rtl(design: Design) -> Rtl:
    """What Yosys reads of a design: the adapter's `rtl_instance`, with the parameters that it has there."""
    return rtl_of(design, read_instance(design))


def bare_verilator() -> Tool:
    """Return Verilator with the environment that compiles its models, for a simulation without the bench."""
    tool = verilator()
    return replace(tool, environment=build_environment(tool))

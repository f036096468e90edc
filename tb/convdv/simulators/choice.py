"""Chooses the simulator, and builds a design with it. No other module knows which one it is."""

from dataclasses import replace
from pathlib import Path
from threading import Event

from convdv.config.sim_config import SimConfig
from convdv.design.description import Design
from convdv.design.sources import design_of
from convdv.tools.toolchain import Tool, verilator

from .icarus.simulator import Icarus
from .interface import BuildSpec, Simulator
from .verilator import lint
from .verilator.compiler import build_environment
from .verilator.simulator import Verilator

DEFAULT_SIMULATOR: Simulator = Verilator()


def simulator_for(sim_config: SimConfig) -> Simulator:
    """Return the simulator that `--sim` has chosen."""
    return Icarus(lint.check_design) if sim_config.sim == "icarus" else DEFAULT_SIMULATOR


def build_spec(sim_config: SimConfig) -> BuildSpec:
    """Return what is to be compiled, or raise SetupError for a source, flag or parameter that is wrong."""
    return simulator_for(sim_config).build_spec(design_of(sim_config), sim_config.waves, sim_config.coverage)


def build_design(sim_config: SimConfig, stop: Event | None = None) -> Path:
    """Return the simulator's executable, compiled unless the cache has it."""
    return simulator_for(sim_config).build(build_spec(sim_config), stop)


def check_readable(design: Design) -> None:
    """Raise SetupError if the default simulator cannot elaborate a design. Nothing is compiled."""
    lint.check_readable(design)


def bare_verilator() -> Tool:
    """Return Verilator with the environment that compiles its models, for a simulation without the bench."""
    tool = verilator()
    return replace(tool, environment=build_environment(tool))

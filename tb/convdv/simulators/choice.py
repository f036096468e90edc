"""Chooses the simulator, and builds a design with it. No other module knows which one it is."""

from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import cast

from convdv.config.sim_config import SimConfig
from convdv.design.description import Design
from convdv.design.sources import design_of, language_of
from convdv.tools.toolchain import Tool, verilator

from .ghdl.simulator import WithGhdl
from .icarus.simulator import Icarus
from .interface import BuildSpec, Simulator
from .verilator import lint
from .verilator.compiler import build_environment
from .verilator.simulator import Verilator

DEFAULT_SIMULATOR: Simulator = Verilator()


def simulator_for(sim_config: SimConfig) -> Simulator:
    """Return the simulator that `--sim` has chosen, with GHDL beside it for any VHDL.

    The bench of a design that is all VHDL runs under Icarus, so that a U or an X on a port is seen.
    """
    language = language_of(sim_config)
    host: Simulator = Icarus(lint.check_design) if sim_config.is_on_icarus or language == "vhdl" else DEFAULT_SIMULATOR
    return host if language == "verilog" else cast(Simulator, WithGhdl(host, is_all_vhdl=language == "vhdl"))


def has_four_states(sim_config: SimConfig) -> bool:
    """Return whether registers power up unknown, and not at random. Such a simulation is also slow."""
    return sim_config.is_on_icarus or language_of(sim_config) == "vhdl"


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

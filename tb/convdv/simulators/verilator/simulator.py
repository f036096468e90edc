"""Puts Verilator behind the interface of a simulator."""

from collections.abc import Sequence
from pathlib import Path

from convdv.config.sim_config import ZERO_STATE
from convdv.design.description import Design
from convdv.design.parameters import literal
from convdv.harness import MEMORY_SOURCE
from convdv.ports.stream import ENGINE_SOURCE
from convdv.simulators.interface import BuildSpec
from convdv.tools.toolchain import verilator

from . import build, coverage, log
from .diagnostics import NEEDED_WARNINGS, naming_flags

# The state at power-up, for +verilator+rand+reset.
_ZEROS = 0
_RANDOM = 2


class Verilator:
    """Implements `Simulator`. It has two states, and ends at its first error."""

    tool = staticmethod(verilator)
    build_guided = staticmethod(build.build_guided)
    build = staticmethod(build.build)
    first_error = staticmethod(log.first_error)
    finish_call = staticmethod(log.finish_call)
    complaints = staticmethod(log.complaints)
    check_data_was_read = staticmethod(log.check_data_was_read)
    coverage_counts = staticmethod(coverage.merged_counts)
    coverage_point = staticmethod(coverage.point_of)
    write_lcov = staticmethod(coverage.write_lcov)

    def build_spec(self, design: Design, waves: bool, coverage: bool) -> BuildSpec:
        sources = list(design.sources)
        if design.has_harness:
            sources.append(MEMORY_SOURCE)
        sources += design.probe_sources
        if design.has_streams:
            sources.append(ENGINE_SOURCE)
        flags = list(design.flags)
        if not design.has_harness:
            flags.append("--public-flat-rw")  # an adapter that drives ports itself may reach any signal
        flags += [*naming_flags(design), *NEEDED_WARNINGS]  # these come last, and so go over the user's -Wno-
        values = {name: literal(name, value) for name, value in design.parameters.items()}
        return BuildSpec(design.top, tuple(sources), values, tuple(flags), waves, coverage)

    def conditions(self, built: Path) -> tuple[str, ...]:
        return ()

    def command(self, built: Path, state_seed: int, waves: Path | None, coverage: Path | None) -> list[str]:
        if state_seed == ZERO_STATE:
            command = [str(built), f"+verilator+rand+reset+{_ZEROS}", "+verilator+seed+1"]
        else:
            command = [str(built), f"+verilator+rand+reset+{_RANDOM}", f"+verilator+seed+{state_seed}"]
        if waves:
            command.append(f"+convdv_waves={waves}")
        if coverage:
            command += ["--coverage-per-instance", f"+verilator+coverage+file+{coverage}"]
        return command

    def environment(self, data_folders: Sequence[Path]) -> dict[str, str]:
        return {
            "COCOTB_TRUST_INERTIAL_WRITES": "1",
            "CONVDV_DATA_FOLDERS": "\n".join(map(str, data_folders)),  # for convdv_data_files.cpp
        }

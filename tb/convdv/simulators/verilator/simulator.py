"""Verilator, behind the interface of a simulator."""

from collections.abc import Sequence
from pathlib import Path

from convdv.config.sim_config import ZERO_STATE
from convdv.design.description import Design
from convdv.design.parameters import literal
from convdv.harness import MEMORY_SOURCE
from convdv.ports.stream import ENGINE_SOURCE
from convdv.simulators.interface import BuildSpec
from convdv.tools.toolchain import verilator

from . import build, coverage, lint, log, ports
from .diagnostics import NEEDED_WARNINGS, naming_flags


class Verilator:
    tool = staticmethod(verilator)
    literal = staticmethod(literal)
    read_module = staticmethod(ports.read_module)
    check_design = staticmethod(lint.check_design)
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
        sources = (*design.sources, *([MEMORY_SOURCE] if design.has_harness else []), *design.probe_sources)
        sources += (ENGINE_SOURCE,) if design.has_streams else ()
        values = {name: self.literal(name, value) for name, value in design.parameters.items()}
        return BuildSpec(design.top, sources, values, (*design.flags, *_more_flags(design)), waves, coverage)

    def conditions(self, built: Path) -> tuple[str, ...]:
        return ()

    def command(self, built: Path, state_seed: int, waves: Path | None, coverage: Path | None) -> list[str]:
        reset, seed = (0, 1) if state_seed == ZERO_STATE else (2, state_seed)
        command = [str(built), f"+verilator+rand+reset+{reset}", f"+verilator+seed+{seed}"]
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


def _more_flags(design: Design) -> tuple[str, ...]:
    flags = (*naming_flags(design), *NEEDED_WARNINGS)  # these come last, and so go over the user's -Wno-
    if design.has_harness:
        return flags
    return ("--public-flat-rw", *flags)  # an adapter that drives ports itself may reach any signal

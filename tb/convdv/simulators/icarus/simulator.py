"""Puts Icarus Verilog behind the interface of a simulator."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from threading import Event

import cocotb_tools.config

from convdv.core.errors import SetupError
from convdv.core.results import FOUR_STATES, NETLIST
from convdv.coverage.code import Point
from convdv.design.description import Design
from convdv.design.parameters import literal
from convdv.simulators.interface import BuildSpec, Training
from convdv.tools.toolchain import icarus

from . import build, log
from .plugins import HARNESS_PLUGIN, STREAM_PLUGIN

_NO_COVERAGE = "Icarus measures no code coverage; use --sim verilator for that"


class Icarus:
    """Implements `Simulator`. It has four states, no DPI, and goes on after an error."""

    tool = staticmethod(icarus)
    first_error = staticmethod(log.first_error)
    finish_call = staticmethod(log.finish_call)
    complaints = staticmethod(log.complaints)
    check_data_was_read = staticmethod(log.check_data_was_read)

    def __init__(self, check_design: Callable[[Design, Path], None]) -> None:
        """`check_design` raises for an `$error` at elaboration or a miswired harness, which Icarus lets pass."""
        self._check_design = check_design

    def build_spec(self, design: Design, waves: bool, coverage: bool) -> BuildSpec:
        if coverage:
            raise SetupError(_NO_COVERAGE)
        if design.probe_sources:
            raise SetupError("probes run only under Verilator")
        sources = design.sources
        if design.has_harness:
            sources += HARNESS_PLUGIN
        if design.has_streams:
            sources += STREAM_PLUGIN
        values = {name: literal(name, value) for name, value in design.parameters.items()}
        flags = (*design.flags, f"-DCONVDV_TOP={design.top}")
        # `waves` plays no part, since any build of Icarus can write them.
        return BuildSpec(design.top, sources, values, flags, design=design)

    def build(self, spec: BuildSpec, stop: Event | None = None) -> Path:
        return build.build(spec, self._check_design, stop or Event())

    def build_guided(self, spec: BuildSpec, train: Training, stop: Event | None = None) -> Path | None:
        return None

    def conditions(self, built: Path) -> tuple[str, ...]:
        return (FOUR_STATES, NETLIST) if built.with_name(build.WHY_A_NETLIST).exists() else (FOUR_STATES,)

    def command(self, built: Path, state_seed: int, waves: Path | None, coverage: Path | None) -> list[str]:
        finder = built.with_name(build.DATA_FILE_FINDER)
        plugin = built.with_name(build.PLUGIN)
        command = ["env", f"LD_PRELOAD={finder}"] if finder.exists() else []
        # Without -i, an error could reach the log after its job's verdict. With -n, $stop ends the simulation.
        command += [str(icarus().path.with_name("vvp")), "-i", "-n"]
        if plugin.exists():
            command += ["-m", str(plugin.with_suffix(""))]
        command += ["-m", cocotb_tools.config.lib_entry("vpi", "icarus"), str(built)]
        command += ["-fst", f"+convdv_waves={waves}"] if waves else ["-none"]
        return command

    def environment(self, data_folders: Sequence[Path]) -> dict[str, str]:
        # Icarus does not delay an inertial write as the standard says, so cocotb must.
        return {"COCOTB_TRUST_INERTIAL_WRITES": "0", "CONVDV_DATA_FOLDERS": "\n".join(map(str, data_folders))}

    def coverage_counts(self, files: Iterable[Path]) -> Counter[str]:
        raise SetupError(_NO_COVERAGE)

    def coverage_point(self, key: str) -> Point | None:
        raise SetupError(_NO_COVERAGE)

    def write_lcov(self, path: Path, counts: Mapping[str, int], sources: Iterable[Path]) -> None:
        raise SetupError(_NO_COVERAGE)

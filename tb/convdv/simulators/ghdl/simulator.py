"""Adds GHDL to the simulator that runs the bench."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event

from convdv.core.errors import SetupError
from convdv.design.description import Design
from convdv.simulators.interface import BuildSpec, LoggedError, Simulator, Training
from convdv.tools.cache import cache_folder

from . import log

_LINK_SOURCE = Path(__file__).with_name("convdv_vhdl.cpp")


class WithGhdl:
    """Implements `Simulator`. What it does not define is the host's, which is the simulator of the bench.

    Args:
        host: Verilator or Icarus.
        is_all_vhdl: Whether the top is an entity. The waves are then GHDL's, since the host sees only ports.
    """

    def __init__(self, host: Simulator, is_all_vhdl: bool) -> None:
        self._host = host
        self._is_all_vhdl = is_all_vhdl

    def __getattr__(self, name: str) -> object:
        return getattr(self._host, name)

    def build_spec(self, design: Design, waves: bool, coverage: bool) -> BuildSpec:
        if coverage:
            raise SetupError("GHDL measures no code coverage, so a design with VHDL has none")
        spec = self._host.build_spec(design, waves, coverage)
        return replace(spec, sources=(*spec.sources, _LINK_SOURCE))

    def build_guided(self, spec: BuildSpec, train: Training, stop: Event | None = None) -> Path | None:
        return None  # the time goes to GHDL

    def command(self, built: Path, state_seed: int, waves: Path | None, coverage: Path | None) -> list[str]:
        if not waves:
            return self._host.command(built, state_seed, None, coverage)
        options = [f"--wave={waves.with_suffix('.ghw')}"]  # GHDL's FST has no records and no arrays
        if self._is_all_vhdl:
            options.append(f"--fst={waves}")
            # The plusarg still lets the host end the simulation after a fault's last cycle.
            command = [*self._host.command(built, state_seed, None, coverage), f"+convdv_waves={waves}"]
        else:
            command = self._host.command(built, state_seed, waves, coverage)
        return ["env", "CONVDV_GHDL_OPTIONS=" + "\n".join(options), *command]

    def environment(self, data_folders: Sequence[Path]) -> dict[str, str]:
        return self._host.environment(data_folders) | {"CONVDV_VHDL_CACHE": str(cache_folder() / "vhdl")}

    def first_error(self, log_text: str) -> LoggedError | None:
        errors = filter(None, [self._host.first_error(log_text), log.first_error(log_text)])
        return min(errors, key=lambda error: error.position, default=None)

    def complaints(self, log_text: str) -> list[str]:
        return log.complaints(log_text) or self._host.complaints(log_text)

"""Compiles a design as it is, or else with a netlist of its device, and caches that by what went into it."""

import hashlib
import logging
import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from threading import Event

import convdv.design
from convdv.core.errors import SetupError, note
from convdv.design.description import Design
from convdv.design.file_kinds import is_hdl, is_the_benchs, read_source
from convdv.design.netlist import device_rtl, files_read, four_state_netlist, with_netlist
from convdv.design.snapshot import Snapshot, take_snapshot
from convdv.simulators.interface import BUILD_LOG, EXECUTABLE, BuildSpec, unbuildable
from convdv.tools.cache import entry_for, fill_once
from convdv.tools.toolchain import icarus

from .plugins import FINDER_SOURCES, STARTUP_SOURCE, library

log = logging.getLogger("convdv")

# These lie beside the executable, in the builds that need them.
PLUGIN = "convdv.vpl"  # Python finds the functions of a plug-in only if it is a .vpl
DATA_FILE_FINDER = "data_files.so"
WHY_A_NETLIST = "why_a_netlist.txt"
_LINT_LOG = "lint.log"


def build(spec: BuildSpec, check: Callable[[Design, Path], None], stop: Event) -> Path:
    """Return what `vvp` runs, compiled unless the cache has it. `check` lints a design into a log."""
    design = spec.design
    assert design
    tool = icarus()
    snapshot = take_snapshot(spec.sources, spec.flags)
    data = {name: read_source(file) for name, file in files_read(snapshot, design).items()}
    inputs = (snapshot.digest, Snapshot(data, {}, ()).digest, spec.top, design.instance, dict(spec.parameters))
    folder = entry_for("builds", repr((inputs, str(tool.path), tool.version, _recipe())))

    def fill() -> None:
        log.info("Building %s with Icarus %s", spec.top, tool.version)
        check(design, folder / _LINT_LOG)
        if plugin_sources := [file for file in spec.sources if file.suffix == ".cpp" and is_the_benchs(file)]:
            shutil.copy(library([*plugin_sources, STARTUP_SOURCE]), folder / PLUGIN)
        if snapshot.reads_files:
            shutil.copy(library(FINDER_SOURCES), folder / DATA_FILE_FINDER)
        _compile(folder, spec, design, stop)

    try:
        fill_once(folder, fill, executable=EXECUTABLE, stop=stop)
    except OSError as error:
        raise unbuildable(spec.top, folder, error) from error
    check(design, folder / _LINT_LOG)  # a cached build has its notes too
    reason = folder / WHY_A_NETLIST
    if reason.exists():
        note(f"Icarus cannot read the design as it is, so it runs a Yosys netlist of it; {reason} says why")
    return folder / EXECUTABLE


def _compile(folder: Path, spec: BuildSpec, design: Design, stop: Event) -> None:
    """Compile the design as it is, or else with a netlist in place of the device."""
    from .compiler import compile_into  # cocotb's runner is slow to import

    # The compiler asks the plug-in for the types of its system functions.
    plugin_arguments = ["-L", str(folder), "-m", Path(PLUGIN).stem] if design.has_harness else []

    def errors_in(version: Design) -> str | None:
        snapshot = take_snapshot([file for file in version.sources if is_hdl(file.name)], spec.flags)
        return compile_into(folder, spec.top, snapshot, spec.parameters, plugin_arguments, stop)

    source_errors = errors_in(design)
    if not source_errors:
        return
    try:
        rtl = device_rtl(design)
        netlist = four_state_netlist(rtl)
    except SetupError as error:
        message = f"Icarus could not read the design:\n{source_errors}\nNor is there a netlist. {error}"
        raise SetupError(message) from None
    if errors := errors_in(with_netlist(design, rtl.instance, netlist)):
        raise SetupError(
            f"Icarus could not build the design, even with a netlist in place of {rtl.instance.module}:\n{errors}\n"
            "A wrapper must be in the SystemVerilog that Icarus reads, and may use only the device's ports."
            f" The full log is {folder / BUILD_LOG}"
        )
    (folder / WHY_A_NETLIST).write_text(f"{source_errors}\n")


@cache
def _recipe() -> str:
    """Return a digest of the code that decides what a build holds."""
    packages = (Path(__file__).parent, Path(convdv.design.__file__).parent)
    files = [file for package in packages for file in sorted(package.glob("*.py"))]
    return hashlib.sha256(b"".join(map(read_source, [*files, *FINDER_SOURCES, STARTUP_SOURCE]))).hexdigest()

"""Compiles a design as it is, or else with a netlist of its device, and caches that by what went into it."""

import hashlib
import logging
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Event

from convdv.core.errors import SetupError, note
from convdv.design.description import Design
from convdv.design.netlist import Rtl, files_read, four_state_netlist, with_netlist
from convdv.design.snapshot import Snapshot, read_source, take_snapshot
from convdv.design.units import is_hdl, is_the_benchs
from convdv.simulators.interface import BuildSpec
from convdv.tools.cache import EXECUTABLE, is_whole, locked, seal
from convdv.tools.toolchain import cache_folder, icarus

from .plugins import FINDER_SOURCES, library

log = logging.getLogger("convdv")

# Beside the executable, where it needs them. Python finds the functions of a plug-in only if it is a .vpl.
PLUGIN, DATA_FILE_FINDER, WHY_A_NETLIST = "convdv.vpl", "data_files.so", "why_a_netlist.txt"
_LINT_LOG = "lint.log"


def build(spec: BuildSpec, check: Callable[[Design, Path], None], rtl_of: Callable[[Design], Rtl], stop: Event) -> Path:
    assert spec.design
    whole, tool = take_snapshot(spec.sources, spec.flags), icarus()
    data = {name: read_source(file) for name, file in files_read(whole, spec.design).items()}
    inputs = (whole.digest, Snapshot(data, {}, ()).digest, spec.top, spec.design.instance, dict(spec.parameters))
    key = repr((inputs, str(tool.path), tool.version, _recipe()))
    folder = cache_folder() / "builds" / hashlib.sha256(key.encode()).hexdigest()[:20]
    try:
        if not is_whole(folder):
            folder.parent.mkdir(exist_ok=True)
            with locked(folder, stop):
                if not is_whole(folder):
                    log.info("Building %s with Icarus %s", spec.top, tool.version)
                    shutil.rmtree(folder, ignore_errors=True)
                    folder.mkdir()
                    check(spec.design, folder / _LINT_LOG)
                    _compile(folder, spec, whole.reads_files, rtl_of, stop)
                    seal(folder)
    except OSError as error:
        raise SetupError(f"cannot build {spec.top} in {folder}: {error}") from error
    with suppress(OSError):  # the cache may be read-only
        os.utime(folder)  # marks it as recently used
    check(spec.design, folder / _LINT_LOG)  # a cached build has its notes too
    if (why := folder / WHY_A_NETLIST).exists():
        note(f"Icarus cannot read the design as it is, so it runs a Yosys netlist of it; {why} says why")
    return folder / EXECUTABLE


def _compile(folder: Path, spec: BuildSpec, reads_files: bool, rtl_of: Callable[[Design], Rtl], stop: Event) -> None:
    from .compiler import compile_into  # cocotb's runner is slow to import

    def errors_of(design: Design) -> str | None:
        snapshot = take_snapshot([it for it in design.sources if is_hdl(it.name)], spec.flags)
        # The compiler asks the plug-in for the types of its system functions.
        plugin = ["-L", str(folder), "-m", Path(PLUGIN).stem] * design.has_harness
        return compile_into(folder, spec.top, snapshot, spec.parameters, plugin, stop)

    assert spec.design
    if plugin_sources := [it for it in spec.sources if it.suffix == ".cpp" and is_the_benchs(it)]:
        shutil.copy(library(plugin_sources), folder / PLUGIN)
    if reads_files:
        shutil.copy(library(FINDER_SOURCES), folder / DATA_FILE_FINDER)
    if not (as_it_is := errors_of(spec.design)):
        return
    try:
        rtl = rtl_of(spec.design)
        netlist = four_state_netlist(rtl)
    except SetupError as error:
        raise SetupError(f"Icarus could not read the design:\n{as_it_is}\nNor is there a netlist. {error}") from None
    if errors := errors_of(with_netlist(spec.design, rtl.instance, netlist)):
        raise SetupError(
            f"Icarus could not build the design, even with a netlist in place of {rtl.instance.module}:\n{errors}\n"
            "A wrapper must be in the SystemVerilog that Icarus reads, and may use only the device's ports."
            f" The full log is {folder / 'build.log'}"
        )
    (folder / WHY_A_NETLIST).write_text(f"{as_it_is}\n")


@cache
def _recipe() -> str:
    """A digest of the code that decides what a build holds."""
    sim = Path(__file__).parents[1]
    files = [*sorted(sim.glob("icarus/*.py")), *FINDER_SOURCES]
    files += [sim / name for name in ("../design/netlist.py", "../design/units.py", "verilator/instances.py")]
    return hashlib.sha256(b"".join(map(read_source, files))).hexdigest()

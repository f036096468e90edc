"""Says how a design is compiled into a simulator, and caches the result by what went into it."""

import logging
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from threading import Event

import cocotb_tools.config

from convdv.core.errors import SetupError
from convdv.design.file_kinds import digest_of, read_source
from convdv.design.snapshot import Snapshot, take_snapshot
from convdv.simulators.interface import BUILD_LOG, EXECUTABLE, BuildSpec, Training, unbuildable
from convdv.tools.cache import entry_for, fill_once, is_whole, last_uses, remove
from convdv.tools.toolchain import pgo_mode, verilator

from .compiler import PROFILE_USE, Inputs, compile_into
from .diagnostics import check_elaboration
from .outside_inputs import outside_inputs_changed
from .power_up import LOCATIONS
from .safeguards import safeguarded

log = logging.getLogger("convdv")

KEPT_BUILDS = 400  # most take under 1 MB, and one that is dropped may take minutes to make again
_VERILATE = (
    "--cc --exe --prefix Vtop --Mdir . --timing --assert --x-initial unique --x-assign unique "
    "--timescale 1ns/1ps -Wno-fatal --no-MMD -LDFLAGS -rdynamic"
)
_WAVES = "--trace-fst --trace-structs --trace-max-array 256"
_COVERAGE = "--coverage-line --coverage-toggle --coverage-user --coverage-per-instance"
_LEVELS = ("0", "1", "2", "3", "s")
_OWN_MAIN = Path(__file__).with_name("convdv_main.cpp")
_MAIN_HEADERS = tuple(Path(__file__).with_name(f"convdv_{name}.h") for name in ("clock", "timers", "watched"))
# Our main loop stands between cocotb and these two, to learn which signals Python waits on.
_RENAME_VPI = (
    "--eval=verilated_vpi.o: CPPFLAGS += -Dvpi_register_cb=verilated_register_cb -Dvpi_remove_cb=verilated_remove_cb"
)
_DATA_FILE_FINDER = Path(__file__).with_name("convdv_data_files.cpp")
_STOCK_MAIN = cocotb_tools.config.share_dir / "lib/verilator/verilator.cpp"


def build(spec: BuildSpec, stop: Event | None = None) -> Path:
    """Return the simulator's executable, compiled unless the cache has it. Its log lies beside it."""
    inputs = _inputs(spec)
    if pgo_mode() != "off" and _can_be_guided(spec):
        guided = _entry(inputs, is_guided=True)
        if _serves(guided):
            return _cached(spec, inputs, guided, stop)
    return _cached(spec, inputs, _entry(inputs, is_guided=False), stop)


def build_guided(spec: BuildSpec, train: Training, stop: Event | None = None) -> Path | None:
    """Return a profile-guided build, or None if there can be none.

    Any profile gives a correct simulator, so the profile is no part of its key.
    """
    if not _can_be_guided(spec):
        return None
    inputs = _inputs(spec)
    folder = _entry(inputs, is_guided=True)
    if not _serves(folder) and not train(build(spec, stop)):  # a design that fails does so before any more compiling
        log.info("Going on with the plain build: a sample of the run did not pass")
        return None
    try:
        return _cached(spec, inputs, folder, stop, train)
    except SetupError as error:
        log.info("Going on with the plain build: %s", error)
        return None


def _can_be_guided(spec: BuildSpec) -> bool:
    return not (spec.waves or spec.coverage or spec.stock) and "OPT_FAST=-O0" not in _optimisation(spec)


def _inputs(spec: BuildSpec) -> Inputs:
    main = spec.main or (_STOCK_MAIN if spec.stock or spec.waves else _OWN_MAIN)
    snapshot = take_snapshot((*spec.sources, main), spec.flags).with_edits(spec.edited)
    snapshot = safeguarded(_with_data_file_finder(snapshot))
    arguments = [*_options(spec), *snapshot.arguments]
    make_variables = () if spec.stock else _optimisation(spec)
    if main == _OWN_MAIN:
        snapshot = _with_files(snapshot, _MAIN_HEADERS)
        arguments.append("-DCONVDV_LOOP_DRIVES_CLOCK")
        make_variables += (_RENAME_VPI,)
    cocotb_version = None if spec.main else version("cocotb")
    return Inputs(verilator(), snapshot, arguments, _libraries(spec), make_variables, cocotb_version)


def _entry(inputs: Inputs, is_guided: bool) -> Path:
    """Return the cache's folder for a build."""
    recipe = (inputs.arguments, inputs.libraries, inputs.make_variables)
    tools = (str(inputs.tool.path), inputs.tool.version, inputs.cocotb_version)
    key = repr((*recipe, *tools, inputs.snapshot.digest))
    if inputs.snapshot.outside:
        key += digest_of(inputs.snapshot.outside)
    if is_guided:
        key += PROFILE_USE
    return entry_for("builds", key)


def _serves(folder: Path) -> bool:
    return is_whole(folder, EXECUTABLE) and not outside_inputs_changed(folder)


def _cached(spec: BuildSpec, inputs: Inputs, folder: Path, stop: Event | None, train: Training | None = None) -> Path:
    """Return the simulator in a folder of the cache, which is built if it is not there."""
    top = spec.top
    level = logging.DEBUG if spec.edited else logging.INFO  # the user has not asked for a build of edits

    def fill() -> None:
        how = " again, guided by a profile," if train else ""
        log.log(level, "Building %s%s with Verilator %s", top, how, inputs.tool.version)
        start = time.monotonic()
        compile_into(folder, inputs, stop, train)
        log.log(level, "Built %s in %.0f s", top, time.monotonic() - start)
        _prune(folder.parent)

    try:
        fill_once(folder, fill, executable=EXECUTABLE, is_stale=lambda: outside_inputs_changed(folder), stop=stop)
    except OSError as error:
        raise unbuildable(top, folder, error) from error
    check_elaboration(folder / BUILD_LOG, inputs.snapshot)  # a cached build has its notes too
    return folder / EXECUTABLE


def _with_data_file_finder(snapshot: Snapshot) -> Snapshot:
    """Add the code with which `$readmemh` and `$fopen` look in the design's folders, if the design calls them."""
    if not snapshot.reads_files:
        return snapshot
    return _with_files(snapshot, [_DATA_FILE_FINDER], "-LDFLAGS", "-Wl,--wrap=fopen", f"src/{_DATA_FILE_FINDER.name}")


def _with_files(snapshot: Snapshot, files: Sequence[Path], *arguments: str) -> Snapshot:
    origins = {f"src/{file.name}": file for file in files}
    contents = {name: read_source(file) for name, file in origins.items()}
    return replace(
        snapshot,
        contents=snapshot.contents | contents,
        origins=snapshot.origins | origins,
        arguments=(*snapshot.arguments, *arguments),
    )


def _options(spec: BuildSpec) -> list[str]:
    options = _VERILATE.split()
    options += ["--public-flat-rw"] if spec.stock else ["-O3", *LOCATIONS]
    options += ["--top-module", spec.top]
    options += [f"-G{name}={value}" for name, value in sorted(spec.parameters.items())]
    if spec.waves:
        options += _WAVES.split()
    if spec.coverage:
        options += _COVERAGE.split()
    if not spec.main:
        options.append("--vpi")
    return options


def _optimisation(spec: BuildSpec) -> tuple[str, ...]:
    """Return make's variables. Only the design's level can be chosen, so that all builds share Verilator's library."""
    level = "0" if spec.is_throwaway else os.environ.get("CONVDV_OPTIMISE") or "2"
    if level not in _LEVELS:
        raise SetupError(f"CONVDV_OPTIMISE is {level!r}, but must be one of {', '.join(_LEVELS)}")
    return f"OPT_FAST=-O{level}", "OPT_GLOBAL=-O2", "OPT_SLOW=-O0"


def _libraries(spec: BuildSpec) -> list[str]:
    if spec.main:
        return []
    folder = cocotb_tools.config.libs_dir
    return ["-Xlinker", "-rpath", "-Xlinker", str(folder), f"-L{folder}", "-lcocotbvpi_verilator"]


def _prune(builds: Path) -> None:
    for folder in list(last_uses(builds))[:-KEPT_BUILDS]:
        with suppress(OSError):  # it may be another user's
            remove(folder)

"""Says how a design is compiled into a simulator, and caches the result by what went into it."""

import errno
import hashlib
import logging
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from threading import Event

import cocotb_tools.config

from convdv.core.errors import SetupError
from convdv.design.outside_files import digest_of, outside_files
from convdv.design.snapshot import Snapshot, read_source, take_snapshot
from convdv.simulators.interface import BuildSpec, Training
from convdv.tools.cache import EXECUTABLE, is_whole, last_uses, locked, remove, seal
from convdv.tools.toolchain import cache_folder, pgo_mode, verilator

from .compiler import PROFILE_USE, Inputs, compile_into
from .diagnostics import check_elaboration
from .outside_inputs import outside_inputs_changed
from .power_up import LOCATIONS
from .safeguards import safeguarded

log = logging.getLogger("convdv")

KEPT_BUILDS = 400  # most take under 1 MB, and one that is dropped may take minutes to make again
_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)
_VERILATE = (
    "--cc --exe --prefix Vtop --Mdir . --timing --assert --x-initial unique --x-assign unique "
    "--timescale 1ns/1ps -Wno-fatal --no-MMD -LDFLAGS -rdynamic"
)
_WAVES = "--trace-fst --trace-structs --trace-max-array 256"
_COVERAGE = "--coverage-line --coverage-toggle --coverage-user --coverage-per-instance"
_LEVELS = ("0", "1", "2", "3", "s")
_COCOTB_MAIN = Path(__file__).with_name("convdv_main.cpp")
_MAIN_HEADERS = tuple(Path(__file__).with_name(name) for name in ("convdv_clock.h", "convdv_watched.h"))
# Our main loop stands between cocotb and these two, to learn which signals Python waits on.
_RENAME_VPI = (
    "--eval=verilated_vpi.o: CPPFLAGS += -Dvpi_register_cb=verilated_register_cb -Dvpi_remove_cb=verilated_remove_cb"
)
_DATA_FILE_FINDER = Path(__file__).with_name("convdv_data_files.cpp")
_STOCK_MAIN = cocotb_tools.config.share_dir / "lib/verilator/verilator.cpp"


def build(spec: BuildSpec, stop: Event | None = None) -> Path:
    """The simulator's executable, compiled unless the cache has it. `build.log` lies beside it."""
    inputs = _inputs(spec)
    if pgo_mode() != "off" and _can_be_guided(spec) and _serves(guided := _folder(inputs, guided=True)):
        return _used(guided, inputs)
    return _cached(spec, inputs, _folder(inputs, guided=False), stop or Event())


def build_guided(spec: BuildSpec, train: Training, stop: Event | None = None) -> Path | None:
    """None if there can be no such build. Any profile gives a correct one, so the profile is no part of its key."""
    if not _can_be_guided(spec):
        return None
    inputs = _inputs(spec)
    folder = _folder(inputs, guided=True)
    if not _serves(folder) and not train(build(spec, stop)):  # a design that fails does so before any more compiling
        log.info("Going on with the plain build: a sample of the run did not pass")
        return None
    try:
        return _cached(spec, inputs, folder, stop or Event(), train)
    except SetupError as error:
        log.info("Going on with the plain build: %s", error)
        return None


def _can_be_guided(spec: BuildSpec) -> bool:
    return not (spec.waves or spec.coverage or spec.stock) and _optimisation()[0] != "OPT_FAST=-O0"


def _inputs(spec: BuildSpec) -> Inputs:
    main = spec.main or (_STOCK_MAIN if spec.stock or spec.waves else _COCOTB_MAIN)
    tool, snapshot = verilator(), _with_data_file_finder(take_snapshot((*spec.sources, main), spec.flags))
    snapshot = safeguarded(snapshot)
    arguments = [*_options(spec), *snapshot.arguments]
    variables = () if spec.stock else _optimisation()
    if main == _COCOTB_MAIN:
        snapshot = _with_files(snapshot, _MAIN_HEADERS)
        arguments, variables = [*arguments, "-DCONVDV_LOOP_DRIVES_CLOCK"], (*variables, _RENAME_VPI)
    return Inputs(tool, snapshot, arguments, _libraries(spec), variables, None if spec.main else version("cocotb"))


def _folder(inputs: Inputs, guided: bool) -> Path:
    tool, snapshot, arguments, libraries, variables, cocotb_version = inputs
    key = repr((arguments, libraries, variables, str(tool.path), tool.version, cocotb_version, snapshot.digest))
    key += digest_of(outside) if (outside := outside_files(snapshot)) else ""
    return cache_folder() / "builds" / hashlib.sha256((key + PROFILE_USE * guided).encode()).hexdigest()[:20]


def _cached(spec: BuildSpec, inputs: Inputs, folder: Path, stop: Event, train: Training | None = None) -> Path:
    try:
        if not _serves(folder):
            folder.parent.mkdir(exist_ok=True)
            with locked(folder, stop):
                if not _serves(folder):
                    if (folder / EXECUTABLE).exists() and not is_whole(folder):
                        log.info("The cached simulator in %s is damaged", folder)
                    folder.mkdir(exist_ok=True)
                    how = " again, guided by a profile," if train else ""
                    log.info("Building %s%s with Verilator %s", spec.top, how, inputs.tool.version)
                    start = time.monotonic()
                    compile_into(folder, inputs, stop, train)
                    seal(folder)
                    log.info("Built %s in %.0f s", spec.top, time.monotonic() - start)
                    _prune(folder.parent)
    except OSError as error:
        hint = "; set CONVDV_CACHE to a folder that you can write" * (error.errno in _READ_ONLY)
        raise SetupError(f"cannot build {spec.top} in {folder}: {error}{hint}") from error
    return _used(folder, inputs)


def _used(folder: Path, inputs: Inputs) -> Path:
    with suppress(OSError):  # the cache may be read-only
        os.utime(folder)  # marks it as recently used
    check_elaboration(folder / "build.log", inputs.snapshot)  # a cached build has its notes too
    return folder / EXECUTABLE


def _with_data_file_finder(snapshot: Snapshot) -> Snapshot:
    """Lets `$readmemh` and `$fopen` look in the design's folders."""
    if not snapshot.reads_files:
        return snapshot
    return _with_files(snapshot, [_DATA_FILE_FINDER], "-LDFLAGS", "-Wl,--wrap=fopen", f"src/{_DATA_FILE_FINDER.name}")


def _with_files(snapshot: Snapshot, files: Sequence[Path], *arguments: str) -> Snapshot:
    origins = {f"src/{file.name}": file for file in files}
    contents = {name: read_source(file) for name, file in origins.items()}
    return Snapshot(snapshot.contents | contents, snapshot.origins | origins, (*snapshot.arguments, *arguments))


def _options(spec: BuildSpec) -> list[str]:
    return [
        *_VERILATE.split(),
        *(("--public-flat-rw",) if spec.stock else ("-O3", *LOCATIONS)),
        *("--top-module", spec.top),
        *(f"-G{name}={value}" for name, value in sorted(spec.parameters.items())),
        *(_WAVES.split() if spec.waves else ()),
        *(_COVERAGE.split() if spec.coverage else ()),
        *(() if spec.main else ("--vpi",)),
    ]


def _optimisation() -> tuple[str, ...]:
    """Only the design's level can be chosen, so that all builds share the compiled Verilator library."""
    level = os.environ.get("CONVDV_OPTIMISE") or "2"
    if level not in _LEVELS:
        raise SetupError(f"CONVDV_OPTIMISE is {level!r}, but must be one of {', '.join(_LEVELS)}")
    return f"OPT_FAST=-O{level}", "OPT_GLOBAL=-O2", "OPT_SLOW=-O0"


def _libraries(spec: BuildSpec) -> list[str]:
    if spec.main:
        return []
    folder = cocotb_tools.config.libs_dir
    return ["-Xlinker", "-rpath", "-Xlinker", str(folder), f"-L{folder}", "-lcocotbvpi_verilator"]


def _serves(folder: Path) -> bool:
    return is_whole(folder) and not outside_inputs_changed(folder)


def _prune(builds: Path) -> None:
    for folder in list(last_uses(builds))[:-KEPT_BUILDS]:
        with suppress(OSError):  # it may be another user's
            remove(folder)

"""Compiles a design into a simulator, and caches the result by what went into it."""

import errno
import hashlib
import logging
import os
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, suppress
from importlib.metadata import version
from pathlib import Path
from threading import Event

import cocotb_tools.config
from filelock import Timeout

from ...core.errors import SetupError
from ..design.snapshot import Snapshot, read_source, take_snapshot
from ..interface import BuildSpec
from ..tools.cache import EXECUTABLE, is_whole, last_uses, lock, remove, seal
from ..tools.tether import POLL_SECONDS, call
from ..tools.toolchain import Tool, cache_folder, cores, verilator
from .assertion_control import assume_assertions_on
from .diagnostics import advice, check_elaboration
from .outside_inputs import outside_inputs_changed, record_outside_inputs

log = logging.getLogger("convdv")

KEPT_BUILDS = 400  # most take under 1 MB, and one that is dropped may take minutes to make again
_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)
_ERROR_LINES = 12
_HEADER_TIME = 1_000_000_000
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
# What a calling make or the user's shell has set would change the build without changing its key.
_AMBIENT = re.compile(r"MAKE\w+|MFLAGS|(USER_)?(CPPFLAGS|CXXFLAGS|LDFLAGS|LDLIBS)|OPT|VERILATOR_TEST_FLAGS")


def build(spec: BuildSpec, stop: Event | None = None) -> Path:
    """The simulator's executable, compiled unless the cache has it. `build.log` lies beside it."""
    tool, stop = verilator(), stop or Event()
    main = spec.main or (_STOCK_MAIN if spec.stock or spec.waves else _COCOTB_MAIN)
    snapshot = _with_data_file_finder(take_snapshot((*spec.sources, main), spec.flags))
    arguments = [*_options(spec), *snapshot.arguments]
    libraries, variables = _libraries(spec), () if spec.stock else _optimisation()
    if main == _COCOTB_MAIN:
        snapshot = _with_files(snapshot, _MAIN_HEADERS)
        arguments, variables = [*arguments, "-DCONVDV_LOOP_DRIVES_CLOCK"], (*variables, _RENAME_VPI)
    cocotb_version = None if spec.main else version("cocotb")
    inputs_key = repr((arguments, libraries, variables, str(tool.path), tool.version, cocotb_version, snapshot.digest))
    folder = cache_folder() / "builds" / hashlib.sha256(inputs_key.encode()).hexdigest()[:20]
    with suppress(OSError):  # the cache may be read-only
        os.utime(folder)  # marks it as recently used
    try:
        if not _serves(folder):
            folder.parent.mkdir(exist_ok=True)
            with _locked(folder, stop):
                if not _serves(folder):
                    if (folder / EXECUTABLE).exists() and not is_whole(folder):
                        log.info("The cached simulator in %s is damaged", folder)
                    folder.mkdir(exist_ok=True)
                    log.info("Building %s with Verilator %s", spec.top, tool.version)
                    start = time.monotonic()
                    _compile(stop, tool, snapshot, arguments, libraries, variables, folder)
                    seal(folder)
                    log.info("Built %s in %.0f s", spec.top, time.monotonic() - start)
                    _prune(folder.parent)
    except OSError as error:
        hint = "; set CONVDV_CACHE to a folder that you can write" * (error.errno in _READ_ONLY)
        raise SetupError(f"cannot build {spec.top} in {folder}: {error}{hint}") from error
    check_elaboration(folder / "build.log", snapshot)  # a cached build has its notes too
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
        "--public-flat-rw" if spec.stock else "-O3",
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


def _locked(folder: Path, stop: Event) -> AbstractContextManager[object]:
    while not stop.is_set():
        with suppress(Timeout):
            return lock(folder).acquire(POLL_SECONDS)
    raise CancelledError


def _compile(
    stop: Event,
    tool: Tool,
    snapshot: Snapshot,
    arguments: list[str],
    libraries: list[str],
    variables: tuple[str, ...],
    folder: Path,
) -> None:
    for abandoned in folder.glob("work-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    log_path, started_ns = folder / "build.log", time.time_ns()
    with (
        tempfile.TemporaryDirectory(prefix="work-", dir=folder, ignore_cleanup_errors=True) as name,
        log_path.open("w") as output,
    ):
        work = Path(name)
        environment = _environment(tool) | {"TMPDIR": name}  # a compiler that is killed leaves its files behind

        def run(*command: str) -> None:
            print(shlex.join(command), file=output, flush=True)
            if call(command, stop, cwd=work, env=environment, stdout=output, stderr=output):
                check_elaboration(log_path, snapshot)
                errors = snapshot.with_original_names(_first_errors(log_path))
                errors += advice(errors)
                raise SetupError(f"Verilator could not build the design:\n{errors}\nThe full log is {log_path}")

        snapshot.write(work)
        run(str(tool.path), *arguments)
        check_elaboration(log_path, snapshot)
        if variables:  # a stock build has none, and is left as it is
            assume_assertions_on(work)
        # ccache reuses a precompiled header, and the objects made with it, only if its inputs' times match too.
        for header in work.glob("*.h"):
            os.utime(header, (_HEADER_TIME, _HEADER_TIME))
        # The compiler reads this file itself, so a path with spaces gets past make.
        (work / "libraries.txt").write_text(shlex.join(libraries))
        run("make", "-f", "Vtop.mk", *variables, f"-j{cores()}", "USER_LDLIBS=@libraries.txt")
        (work / EXECUTABLE).replace(folder / EXECUTABLE)  # atomic, so half a build is never found
        record_outside_inputs(work, folder, started_ns)


def _environment(tool: Tool) -> dict[str, str]:
    environment = {name: value for name, value in tool.environment.items() if not _AMBIENT.fullmatch(name)}
    prefix = tool.path.resolve().parent.parent
    if (prefix / "conda-meta").is_dir():  # conda's compiler does not look for zlib and lz4 in its own prefix
        environment |= {"CPATH": str(prefix / "include"), "LIBRARY_PATH": str(prefix / "lib")}
    return environment | {
        "OBJCACHE": "ccache" if shutil.which("ccache", path=environment.get("PATH")) else "",
        "CCACHE_DIR": str(cache_folder() / "ccache"),
        "CCACHE_MAXSIZE": "2G",
        # Lets ccache take precompiled headers, and files that Verilator wrote a moment ago.
        "CCACHE_SLOPPINESS": "pch_defines,time_macros,include_file_mtime,include_file_ctime",
    }


def _first_errors(log_path: Path) -> str:
    lines = log_path.read_text(errors="replace").splitlines()
    starts = (index for index, line in enumerate(lines) if re.search(r"^%Error|\berror:|undefined reference", line))
    start = next(starts, max(len(lines) - _ERROR_LINES, 0))
    return "\n".join(f"  {line}" for line in lines[start : start + _ERROR_LINES])


def _prune(builds: Path) -> None:
    for folder in list(last_uses(builds))[:-KEPT_BUILDS]:
        with suppress(OSError):  # it may be another user's
            remove(folder)

"""Runs Verilator and the C++ compiler."""

import os
import re
import shlex
import shutil
import tempfile
import time
from pathlib import Path
from threading import Event
from typing import NamedTuple

from convdv.core.errors import SetupError
from convdv.design.flags import is_waived
from convdv.design.snapshot import Snapshot
from convdv.simulators.interface import Training
from convdv.tools.cache import EXECUTABLE
from convdv.tools.tether import call
from convdv.tools.toolchain import Tool, cache_folder, cores

from .assertion_control import keep_assertions_on
from .diagnostics import advice, check_elaboration
from .outside_inputs import record_outside_inputs
from .power_up import randomise_two_state_registers, remove_locations, wait_for_the_reset

_ERROR_LINES = 12
_HEADER_TIME = 1_000_000_000
_PROFILE_GENERATE = "-fprofile-generate"
# The build also serves jobs of other kinds, so what the training did not reach is still compiled for speed.
PROFILE_USE = "-fprofile-use -fprofile-partial-training -Wno-missing-profile"
# What a calling make or the user's shell has set would change the build without changing its key.
_AMBIENT = re.compile(r"MAKE\w+|MFLAGS|(USER_)?(CPPFLAGS|CXXFLAGS|LDFLAGS|LDLIBS)|OPT|VERILATOR_TEST_FLAGS")


class Inputs(NamedTuple):
    tool: Tool
    snapshot: Snapshot
    arguments: list[str]  # Verilator's
    libraries: list[str]
    variables: tuple[str, ...]  # make's
    cocotb_version: str | None


def compile_into(folder: Path, inputs: Inputs, stop: Event, train: Training | None = None) -> None:
    """With `train` it compiles twice: with counters, and then by what they counted."""
    tool, snapshot, arguments, libraries, variables, _ = inputs
    for abandoned in folder.glob("work-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    log_path, started_ns = folder / "build.log", time.time_ns()
    with (
        tempfile.TemporaryDirectory(prefix="work-", dir=folder, ignore_cleanup_errors=True) as name,
        log_path.open("w") as output,
    ):
        work = Path(name)
        environment = build_environment(tool) | {"TMPDIR": name}  # a compiler that is killed leaves its files behind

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
            _edit_generated_code(work, inputs)
        # ccache reuses a precompiled header, and the objects made with it, only if its inputs' times match too.
        for header in work.glob("*.h"):
            os.utime(header, (_HEADER_TIME, _HEADER_TIME))
        # The compiler reads this file itself, so a path with spaces gets past make.
        (work / "libraries.txt").write_text(shlex.join(libraries))
        make = ("make", "-f", "Vtop.mk", *variables, f"-j{cores()}", "USER_LDLIBS=@libraries.txt")
        if train:
            run(*make, f"OPT_FAST+={_PROFILE_GENERATE}", f"USER_LDFLAGS={_PROFILE_GENERATE}")
            _take_profile(work, train)
            run(*make, f"OPT_FAST+={PROFILE_USE}")
        else:
            run(*make)
        (work / EXECUTABLE).replace(folder / EXECUTABLE)  # atomic, so half a build is never found
        record_outside_inputs(work, folder, started_ns)


def _edit_generated_code(work: Path, inputs: Inputs) -> None:
    snapshot = inputs.snapshot
    if not is_waived("two_state_power_up", snapshot.arguments):
        randomise_two_state_registers(work, snapshot)
    remove_locations(work)
    if inputs.cocotb_version:  # another main program may never let time pass
        wait_for_the_reset(work)
    if not is_waived("assertions_stay_on", snapshot.arguments):
        keep_assertions_on(work, snapshot)


def _take_profile(work: Path, train: Training) -> None:
    """Leaves the counts beside the sources, and deletes what was compiled to gather them."""
    if not train(work / EXECUTABLE):
        raise SetupError("the run for the compiler's profile failed")
    if not (counts := list(work.glob("*.gcda"))):
        raise SetupError("the compiler wrote no profile; that needs GCC")
    for file in (*(it.with_suffix(".o") for it in counts), *work.glob("*.fast.gch"), work / EXECUTABLE):
        file.unlink(missing_ok=True)


def build_environment(tool: Tool) -> dict[str, str]:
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

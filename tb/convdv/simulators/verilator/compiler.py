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
from convdv.design.flag_rules import is_waived
from convdv.design.snapshot import Snapshot
from convdv.simulators.interface import BUILD_LOG, EXECUTABLE, CompileError, Training
from convdv.tools.cache import cache_folder
from convdv.tools.runner import run_tool
from convdv.tools.toolchain import Tool, cores

from .assertion_control import keep_assertions_on
from .diagnostics import check_elaboration, error_places, explained_errors
from .outside_inputs import record_outside_inputs
from .power_up import randomise_two_state_registers, remove_locations, wait_for_the_reset

_HEADER_TIME = 1_000_000_000  # any fixed time serves
_PROFILE_GENERATE = "-fprofile-generate"
# The build also serves jobs of other kinds, so what the training did not reach is still compiled for speed.
PROFILE_USE = "-fprofile-use -fprofile-partial-training -Wno-missing-profile"
# What a calling make or the user's shell has set would change the build without changing its key.
_AMBIENT = re.compile(r"MAKE\w+|MFLAGS|(USER_)?(CPPFLAGS|CXXFLAGS|LDFLAGS|LDLIBS)|OPT|VERILATOR_TEST_FLAGS")


class Inputs(NamedTuple):
    """Holds all that goes into a build."""

    tool: Tool
    snapshot: Snapshot
    arguments: list[str]  # Verilator's
    libraries: list[str]  # the linker's arguments
    make_variables: tuple[str, ...]  # none for a stock build
    cocotb_version: str | None  # None for a build with a main program of its own


def compile_into(folder: Path, inputs: Inputs, stop: Event | None, train: Training | None = None) -> None:
    """Leave the simulator and its log in a folder, or raise SetupError.

    With `train` it compiles twice: with counters, and then by what they counted.
    """
    log = folder / BUILD_LOG
    started_ns = time.time_ns()
    with tempfile.TemporaryDirectory(prefix="work-", dir=folder, ignore_cleanup_errors=True) as name:
        work = Path(name)
        environment = build_environment(inputs.tool) | {"TMPDIR": name}  # a compiler that is killed leaves its files

        def run(*command: str) -> None:
            with log.open("a") as stream:
                print(shlex.join(command), file=stream)
            finished = run_tool(command, work, environment=environment, log=log, stop=stop)
            if finished.status:
                check_elaboration(log, inputs.snapshot)
                errors = explained_errors(finished.output, inputs.snapshot)
                error = CompileError(f"Verilator could not build the design:\n{errors}\nThe full log is {log}")
                error.places = error_places(finished.output, inputs.snapshot)
                raise error

        inputs.snapshot.write(work)
        run(str(inputs.tool.path), *inputs.arguments)
        check_elaboration(log, inputs.snapshot)
        if inputs.make_variables:  # a stock build is left as it is
            _edit_generated_code(work, inputs)
        # ccache reuses a precompiled header, and the objects made with it, only if its inputs' times match too.
        for header in work.glob("*.h"):
            os.utime(header, (_HEADER_TIME, _HEADER_TIME))
        # The compiler reads this file itself, so a path with spaces gets past make.
        (work / "libraries.txt").write_text(shlex.join(inputs.libraries))
        make = ("make", "-f", "Vtop.mk", *inputs.make_variables, f"-j{cores()}", "USER_LDLIBS=@libraries.txt")
        if train:
            run(*make, f"OPT_FAST+={_PROFILE_GENERATE}", f"USER_LDFLAGS={_PROFILE_GENERATE}")
            _take_profile(work, train)
            run(*make, f"OPT_FAST+={PROFILE_USE}")
        else:
            run(*make)
        (work / EXECUTABLE).replace(folder / EXECUTABLE)
        record_outside_inputs(work, folder, started_ns)


def build_environment(tool: Tool) -> dict[str, str]:
    """Return the whole environment in which Verilator's models are compiled."""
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
    """Leave the counts beside the sources, and delete what was compiled to gather them."""
    if not train(work / EXECUTABLE):
        raise SetupError("the run for the compiler's profile failed")
    counts = list(work.glob("*.gcda"))
    if not counts:
        raise SetupError("the compiler wrote no profile; that needs GCC")
    objects = [file.with_suffix(".o") for file in counts]
    for file in (*objects, *work.glob("*.fast.gch"), work / EXECUTABLE):
        file.unlink(missing_ok=True)

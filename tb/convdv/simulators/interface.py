"""Says what convdv asks of a simulator."""

import errno
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import NamedTuple, Protocol

from convdv.core.errors import SetupError
from convdv.coverage.code import Point
from convdv.design.description import Design
from convdv.tools.toolchain import Tool

EXECUTABLE = "Vtop"  # the name of the simulator in a build's folder
BUILD_LOG = "build.log"

# Runs typical work on the given simulator, and says whether that went well.
Training = Callable[[Path], bool]
TRAINING_PLUSARG = "+convdv_train_ps="  # the simulation ends at this time, and logs the line below
TRAINING_OVER = "convdv: training is over"


@dataclass(frozen=True)
class BuildSpec:
    """Says what to compile.

    `sources` are HDL, `.vlt` and C++ files, in order. A header that they include is listed there too, or lies in a
    folder that `flags` names with `+incdir+`, `-I` or `-y`. `main` is a C++ main program; without it, cocotb drives.
    `stock` builds as cocotb's own runner does, for comparison: its main loop, every signal public, and `-Os`.
    """

    top: str
    sources: tuple[Path, ...]
    parameters: Mapping[str, int | str] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    waves: bool = False
    coverage: bool = False
    main: Path | None = None
    stock: bool = False
    design: Design | None = None  # what it was made from, for a simulator that may need a netlist
    edited: Mapping[Path, bytes] = field(default_factory=dict)  # Verilator builds these in place of the files' own
    is_throwaway: bool = False  # it runs only short jobs, so compiling it fast counts for more than running it fast


class CompileError(SetupError):
    """Says that the simulator refuses a design's code. `places` has the file and the line of each error."""

    places: Sequence[tuple[Path, int]] = ()


def unbuildable(top: str, folder: Path, error: OSError) -> SetupError:
    """Return the error for a build that the file system does not allow."""
    message = f"cannot build {top} in {folder}: {error}"
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        message += "; set CONVDV_CACHE to a folder that you can write"
    return SetupError(message)


class LoggedError(NamedTuple):
    """Describes a failed assertion, `$error` or `$fatal`."""

    position: int  # in the text that was searched
    time: int  # in the simulator's steps
    file: str
    line: int
    scope: str
    text: str  # empty if the assertion has no message of its own
    has_label: bool = True  # the scope ends with the assertion's label, if it has one
    title: str | None = None  # what has failed, where the scope does not name it


class Simulator(Protocol):
    """Builds and runs designs. Nothing here promises two states, DPI, or a process that ends at its first error."""

    def tool(self) -> Tool:
        """Return the compiler, installed on first use."""

    def build_spec(self, design: Design, waves: bool, coverage: bool) -> BuildSpec:
        """Return the design with the sources and flags that this simulator needs."""

    def build(self, spec: BuildSpec, stop: Event | None = None) -> Path:
        """Return what `command` runs, compiled unless the cache has it."""

    def build_guided(self, spec: BuildSpec, train: Training, stop: Event | None = None) -> Path | None:
        """Return a build that is guided by a profile of `train`, or None. From then on `build` gives that one."""

    def conditions(self, built: Path) -> tuple[str, ...]:
        """Return what every result of this build gains in `exercised`."""

    def command(self, built: Path, state_seed: int, waves: Path | None, coverage: Path | None) -> list[str]:
        """Return the command that runs a build under cocotb, and writes the given files. Plusargs may follow it."""

    def environment(self, data_folders: Sequence[Path]) -> dict[str, str]:
        """Return the variables beside cocotb's own. Files that the design reads are looked for in `data_folders`."""

    def first_error(self, log_text: str) -> LoggedError | None:
        """Return the first failed assertion, `$error` or `$fatal` in a log."""

    def finish_call(self, log_text: str) -> tuple[str, str, int] | None:
        """Return the name, the file and the line of the design's call of `$finish` or `$stop`."""

    def complaints(self, log_text: str) -> list[str]:
        """Return the simulator's own error lines."""

    def check_data_was_read(self, log: Path, data_folders: Sequence[Path]) -> None:
        """Raise SetupError if `$readmemh` did not find its file."""

    def coverage_counts(self, files: Iterable[Path]) -> Counter[str]:
        """Return the sum of runs' code coverage, by keys of the simulator's own."""

    def coverage_point(self, key: str) -> Point | None:
        """Return the point that a key stands for, or None for a kind that is not reported."""

    def write_lcov(self, path: Path, counts: Mapping[str, int], sources: Iterable[Path]) -> None:
        """Write the counts of lines and branches in lcov's format, with the paths of `sources`."""

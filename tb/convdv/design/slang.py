"""Runs slang, the one parser of Verilog here, and caches what is read with it.

pyslang is imported only where it runs, so a command whose answers are all in the cache never loads it.
"""

import hashlib
import os
import pickle
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar, TypeVarTuple

from convdv.core.errors import SetupError
from convdv.tools.cache import entry_for, fill_once

from .file_kinds import is_verilog
from .flags import macro_flags, search_folder_flags, verilog_years

if TYPE_CHECKING:
    from pyslang import Diagnostic, SourceLocation, SourceRange
    from pyslang.driver import Driver

# As lenient as Verilator, which is the judge of whether the design builds.
SLANG_OPTIONS = (
    *("--single-unit", "--libraries-inherit-macros", "--compat", "vcs", "--timescale", "1ns/1ps"),
    *("--relax-enum-conversions", "-Wnone"),
)
MOST_LEXER_ERRORS = 1_000_000  # slang would take a file to end after a few
_MOST_PARSE_DEPTH = 4096  # for generated chains of `? :`

# The macros that each tool defines by itself.
VERILATOR_MACROS = ("VERILATOR", "verilator", "verilator3", "SYSTEMVERILOG", "VERILATOR_TIMING")
ICARUS_MACROS = ("__ICARUS__",)
YOSYS_MACROS = ("SYNTHESIS",)
MACROS_OF_EACH_TOOL = (VERILATOR_MACROS, ICARUS_MACROS, YOSYS_MACROS)

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")


class SlangInput(NamedTuple):
    """Holds all that slang is given, and so is the key of what it gives."""

    contents: Mapping[str, bytes]  # by the names in a snapshot
    arguments: Sequence[str]  # a snapshot's, which are Verilator's
    macros: Sequence[str]  # besides those of the arguments
    outside_digest: str  # a digest of the included files that are read where they lie


class Span(NamedTuple):
    """Locates a piece of HDL by its bytes. What a macro gives lies where that macro is used."""

    file: str  # its name in the snapshot, or else its absolute path
    start: int
    end: int


class Parsed:
    """Holds slang's driver after it has parsed a design, and translates its locations."""

    def __init__(self, driver: "Driver", folder: Path) -> None:
        self.driver = driver
        self._folder = folder
        self._files: dict[int, str] = {}  # by the number of slang's buffer

    def span(self, source_range: "SourceRange") -> Span:
        """Return where a piece of syntax lies. One that ends in another file gets no length."""
        manager = self.driver.sourceManager
        start = manager.getFullyExpandedLoc(source_range.start)
        end = source_range.end
        while manager.isMacroLoc(end):
            end = manager.getExpansionRange(end).end
        return Span(self._file(start), start.offset, end.offset if end.buffer == start.buffer else start.offset)

    def is_within(self, location: "SourceLocation", source_range: "SourceRange") -> bool:
        """Return whether a location lies in a piece of syntax."""
        span = self.span(source_range)
        location = self.driver.sourceManager.getFullyExpandedLoc(location)
        return self._file(location) == span.file and span.start <= location.offset <= span.end

    def message(self, diagnostic: "Diagnostic") -> str:
        """Return a diagnostic as one line, after its file and line if it has those."""
        text = self.driver.diagEngine.formatMessage(diagnostic)
        file, line = self.line_of(diagnostic.location)
        return f"{file}:{line}: {text}" if line else text

    def line_of(self, location: "SourceLocation") -> tuple[str, int]:
        """Return a location's file and line. The line is 0 if it has none."""
        manager = self.driver.sourceManager
        location = manager.getFullyExpandedLoc(location)
        return self._file(location), manager.getLineNumber(location)

    def _file(self, location: "SourceLocation") -> str:
        if location.buffer.id not in self._files:
            path = Path(self.driver.sourceManager.getFullPath(location.buffer))
            name = path.relative_to(self._folder) if path.is_relative_to(self._folder) else path
            self._files[location.buffer.id] = str(name)
        return self._files[location.buffer.id]


@contextmanager
def parsed(design: SlangInput, *options: str) -> Iterator[Parsed]:
    """Parse a design, whatever errors it has. `options` are further ones of slang's."""
    from pyslang.driver import Driver

    with tempfile.TemporaryDirectory(prefix="convdv-") as name:
        folder = Path(name).resolve()
        write_files(design.contents, folder)
        words = [*SLANG_OPTIONS, *options, *(f"-D{macro}" for macro in design.macros)]
        words += [f"--max-lexer-errors={MOST_LEXER_ERRORS}", f"--max-parse-depth={_MOST_PARSE_DEPTH}"]
        for file, year in verilog_years(design.arguments).items():
            words += ["--map-keyword-version", f"1364-{year}+{folder / file}"]
        words += slang_arguments(design.contents, design.arguments)
        (folder / "slang.f").write_bytes(command_file(words))
        driver = Driver()
        driver.addStandardArgs()
        if not (driver.parseCommandLine(f'slang -j 1 -F "{folder / "slang.f"}"') and driver.processOptions()):
            raise SetupError("slang does not take the design's files, flags or parameters")
        driver.parseAllSources()
        yield Parsed(driver, folder)


def slang_arguments(contents: Mapping[str, bytes], arguments: Sequence[str]) -> list[str]:
    """Return a snapshot's files and flags for slang. Verilator seeks headers and modules in either kind of folder."""
    words = []
    for folder in search_folder_flags(arguments):
        if any(name.startswith(f"{folder}/") for name in contents):  # an empty one is not in the copy
            words += ["-I", folder, "-y", folder]
    words += macro_flags(arguments)
    words += [word for word in arguments if word.startswith("+libext+")]
    return words + [word for word in arguments if word in contents and is_verilog(word)]


def command_file(words: Iterable[str]) -> bytes:
    """Return a file for slang's `-f`. There a word can hold spaces, and cannot be taken for a command of Yosys."""
    escaped = (re.sub(r'([\\"$])', r"\\\1", word) for word in words)
    return os.fsencode("".join(f'"{word}"\n' for word in escaped))


def write_files(contents: Mapping[str, bytes], folder: Path) -> None:
    """Write files below a folder, by their relative names."""
    for name, data in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def cached(read: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """Return `read(*arguments)`, from the cache if it is there.

    The result must depend on the arguments alone. `read` runs under a lock, so it must not call this function.
    """
    key = repr((_version_of_the_readers(), read.__module__, read.__name__, arguments))
    file = entry_for("parsed", key) / "result.pickle"
    try:
        fill_once(file.parent, lambda: file.write_bytes(pickle.dumps(read(*arguments))))
        result: Result = pickle.loads(file.read_bytes())
    except (OSError, EOFError, pickle.UnpicklingError):  # the cache is read-only or damaged
        return read(*arguments)
    return result


@cache
def _version_of_the_readers() -> str:
    code = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
    return f"{version('pyslang')} {hashlib.sha256(code).hexdigest()}"

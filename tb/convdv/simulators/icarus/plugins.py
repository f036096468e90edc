"""Compiles the bench's C++ into libraries that Icarus loads."""

from collections.abc import Sequence
from pathlib import Path

from convdv.core.errors import SetupError
from convdv.design.file_kinds import read_source
from convdv.harness import MEMORY_SOURCE
from convdv.ports.stream import ENGINE_SOURCE
from convdv.tools.cache import entry_for, fill_once
from convdv.tools.runner import run_tool
from convdv.tools.toolchain import build_tool, icarus

_HERE = Path(__file__).parent
HARNESS_PLUGIN = (MEMORY_SOURCE, _HERE / "convdv_regions_vpi.cpp")
STREAM_PLUGIN = (ENGINE_SOURCE,)
STARTUP_SOURCE = _HERE / "convdv_startup.cpp"
FINDER_SOURCES = (_HERE.parent / "verilator/convdv_data_files.cpp", _HERE / "convdv_fopen.cpp")
_FLAGS = "-std=c++17 -O2 -shared -fPIC -DCONVDV_ICARUS -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL"


def library(sources: Sequence[Path]) -> Path:
    """Return a shared library of the sources, compiled unless the cache has it."""
    key = repr((_FLAGS, icarus().version, [read_source(source) for source in sources]))
    built = entry_for("plugins", key) / "library.so"
    fill_once(built.parent, lambda: _compile(sources, built))
    return built


def _compile(sources: Sequence[Path], built: Path) -> None:
    """Compile with the compiler that Verilator uses."""
    compiler = build_tool("c++")
    headers = icarus().path.resolve().parents[1] / "include/iverilog"
    command: list[str | Path] = [compiler.path, *_FLAGS.split(), f"-I{headers}", *sources, "-ldl", "-o", built]
    finished = run_tool(command, built.parent, environment=compiler.environment)
    if finished.status:
        raise SetupError(f"cannot compile the testbench's plug-in for Icarus:\n{finished.output}")

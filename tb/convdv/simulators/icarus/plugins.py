"""The bench's C++, as libraries that Icarus loads."""

import hashlib
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from convdv.core.errors import SetupError
from convdv.design.snapshot import read_source
from convdv.harness import MEMORY_SOURCE
from convdv.ports.stream import ENGINE_SOURCE
from convdv.tools.tether import tethered
from convdv.tools.toolchain import cache_folder, icarus, verilator

_OWN, _SHARED = Path(__file__).parent, Path(__file__).parents[1] / "verilator"
HARNESS_PLUGIN = (MEMORY_SOURCE, _OWN / "convdv_regions_vpi.cpp")
STREAM_PLUGIN = (ENGINE_SOURCE,)
FINDER_SOURCES = (_SHARED / "convdv_data_files.cpp", _OWN / "convdv_fopen.cpp")
_FLAGS = "-std=c++17 -O2 -shared -fPIC -DCONVDV_ICARUS -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL"


def library(sources: Sequence[Path]) -> Path:
    """Compiled unless the cache has it, with the compiler that Verilator uses."""
    key = repr((_FLAGS, icarus().version, [read_source(it) for it in sources]))
    built = cache_folder() / "plugins" / f"{hashlib.sha256(key.encode()).hexdigest()[:20]}.so"
    if built.exists():
        return built
    built.parent.mkdir(exist_ok=True)
    tool = verilator()
    compiler = next(tool.path.parent.glob("*-conda-*-c++"), None) or shutil.which("c++")
    if not compiler:
        raise SetupError("the testbench's plug-in for Icarus needs a C++ compiler, and PATH has no c++")
    headers = icarus().path.resolve().parents[1] / "include/iverilog"
    with tempfile.TemporaryDirectory(dir=built.parent) as work:
        command = [str(compiler), *_FLAGS.split(), f"-I{headers}", *map(str, sources), "-ldl", "-o", "library.so"]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "errors": "replace"}
        with tethered(command, cwd=work, env=tool.environment, **output) as process:
            said, _ = process.communicate()
        if process.returncode:
            raise SetupError(f"cannot compile the testbench's plug-in for Icarus:\n{said}")
        Path(work, "library.so").replace(built)  # atomic, so half a library is never found
    return built

"""Makes the environment in which a built simulator runs a cocotb test module."""

import gc
import os
import sys
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec

from find_libpython import find_libpython

from convdv.core.errors import SetupError
from convdv.core.memory_need import YOUNG_OBJECTS

# Left over from another bench, these would skip tests or change how they run.
_FOREIGN = ("COCOTB_TEST_FILTER", "COCOTB_TESTCASE", "COCOTB_LIST_TESTS", "COCOTB_RESULTS_FILE", "TESTCASE", "MODULE")


def cocotb_environment(top: str, module: str) -> dict[str, str]:
    """Return a whole environment, in which `module` is imported as this process would import it."""
    libpython = _libpython()
    if libpython is None:
        raise SetupError(
            f"cocotb needs libpython, and {sys.executable} has none: "
            "install your system's libpython3 package, or use a Python built with --enable-shared"
        )
    return {name: value for name, value in os.environ.items() if name not in _FOREIGN} | {
        "GPI_USERS": f"{libpython};{_pygpi_library()},initialize",
        "PYGPI_PYTHON_BIN": sys.executable,
        # What imports make lives for ever, so collecting garbage among it is wasted time.
        "PYGPI_USERS": f"gc:disable,{__name__}:{_start.__name__}",
        # Absolute, since the simulator runs in another folder.
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        "COCOTB_TOPLEVEL": top,
        "COCOTB_TEST_MODULES": module,
        "TOPLEVEL_LANG": "verilog",
        # Otherwise pytest parses and rewrites every module that the bench imports, NumPy included.
        "COCOTB_REWRITE_ASSERTION_FILES": "",
        # Simulators run one to a core.
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
    }


@cache
def _libpython() -> str | None:
    return find_libpython()


def _pygpi_library() -> str:
    """Return the path of cocotb's Python module. cocotb_tools would import cocotb and pytest for that, slowly."""
    package = find_spec("cocotb")
    library = package and PathFinder.find_spec("cocotb.simulator", package.submodule_search_locations)
    if library is None or library.origin is None:
        raise SetupError(f"{sys.executable} has no cocotb.simulator; install cocotb again")
    return os.path.realpath(library.origin)


def _start() -> None:
    """Start cocotb inside the simulator, which imports the tests, and only then switch the garbage collector on."""
    from pygpi.entry import load_entry

    del os.environ["PYGPI_USERS"]
    load_entry()
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)
    gc.enable()

import subprocess
from pathlib import Path

import pytest

from convdv.harness import HARNESS_SOURCES, MEMORY_SOURCE
from convdv.simulators.cocotb_env import cocotb_environment
from convdv.simulators.interface import BuildSpec
from convdv.simulators.verilator.build import build
from convdv.simulators.verilator.simulator import Verilator

TOP = "scripted_top"


@pytest.fixture(scope="session")
def simulate():
    """Runs a module of cocotb tests in a folder, from random initial state."""
    executable = build(
        BuildSpec(TOP, (*HARNESS_SOURCES, MEMORY_SOURCE, Path(__file__).with_name(f"{TOP}.sv")), waves=True)
    )

    def run(folder, module, *plusargs, only=""):
        return subprocess.run(
            [executable, "+verilator+rand+reset+2", "+verilator+seed+11", *plusargs],
            cwd=folder,
            env=cocotb_environment(TOP, f"system.harness.{module}")
            | Verilator().environment([])
            | {"COCOTB_TEST_FILTER": only},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
            check=False,
        )

    return run

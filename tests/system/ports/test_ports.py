"""The SRAM, OBI, TCDM, AXI4 and APB modules in Verilator, all in one design."""

import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from convdv.harness import HARNESS_SOURCES, MEMORY_SOURCE
from convdv.simulators.cocotb_env import cocotb_environment
from convdv.simulators.interface import BuildSpec
from convdv.simulators.verilator.build import build
from convdv.simulators.verilator.simulator import Verilator

TOP = "copier_bench"


def simulate(folder, only, *plusargs):
    executable = build(BuildSpec(TOP, (*HARNESS_SOURCES, MEMORY_SOURCE, Path(__file__).with_name(f"{TOP}.sv"))))
    return subprocess.run(
        [executable, "+verilator+rand+reset+2", "+verilator+seed+11", *plusargs],
        cwd=folder,
        env=cocotb_environment(TOP, "system.ports.cases") | Verilator().environment([]) | {"COCOTB_TEST_FILTER": only},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
        check=False,
    )


def test_cases(tmp_path):
    done = simulate(tmp_path, "^(?!.*violation)")
    assert done.returncode == 0, done.stdout
    cases = list(ElementTree.parse(tmp_path / "results.xml").iter("testcase"))
    assert len(cases) == 10
    assert all(part.tag not in ("failure", "error", "skipped") for case in cases for part in case), done.stdout


@pytest.fixture(scope="module")
def violations(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("violations"), "violation", "+verilator+error+limit+10000").stdout


@pytest.mark.parametrize(
    "words", ["OBI's request dropped valid", "TCDM's request dropped valid", "SRAM writes to address 0x"]
)
def test_a_violation_trips_its_rule(violations, words):
    assert words in violations

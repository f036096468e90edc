"""The same harness under Icarus: its cycles, its rules, and its checks for unknowns."""

import re
import subprocess
from functools import cache
from xml.etree import ElementTree

import pytest

from commands import CHECKOUT
from convdv.config.sim_config import SimConfig
from convdv.core.clock import JOB_START_PREFIX
from convdv.design.description import Design
from convdv.harness import HARNESS_SOURCES
from convdv.run.post_mortem import logged_failure
from convdv.simulators.choice import simulator_for
from convdv.simulators.cocotb_env import cocotb_environment
from system.harness import unknowns as axi_unknowns
from system.harness.violations import VIOLATIONS
from system.ports import test_ports
from system.ports import unknowns as word_unknowns

ICARUS = simulator_for(SimConfig(sim="icarus"))
SCRIPTED, COPIER, PINS = "system/harness/scripted_top.sv", "system/ports/copier_bench.sv", "system/ports/pins_bench.sv"


@cache
def built(top):
    design = Design(top.stem, (*HARNESS_SOURCES, top), (), {}, (), has_harness=True)
    return ICARUS.build(ICARUS.build_spec(design, waves=False, coverage=False))


def under_icarus(folder, bench, module, *plusargs, only=""):
    """The log of a module of cocotb tests."""
    top = CHECKOUT / "tests" / bench
    return subprocess.run(
        [*ICARUS.command(built(top), 1, None, None), *plusargs],
        cwd=folder,
        env=cocotb_environment(top.stem, module) | ICARUS.environment([]) | {"COCOTB_TEST_FILTER": only},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
        check=False,
    ).stdout


def assert_passed(folder, log):
    cases = list(ElementTree.parse(folder / "results.xml").iter("testcase"))
    assert cases
    assert all(part.tag not in ("failure", "error", "skipped") for case in cases for part in case), log
    assert not ICARUS.first_error(log)


def starts(log):
    return re.findall(rf"{JOB_START_PREFIX}\d+", log)


def failures(folder, log):
    """What each job of the log would be failed for."""
    for job in log.split(JOB_START_PREFIX)[1:]:
        (folder / "job.log").write_text(JOB_START_PREFIX + job)
        yield logged_failure(ICARUS, folder / "job.log", HARNESS_SOURCES)


@pytest.mark.parametrize(
    ("module", "only"),
    [
        ("cases", "survives_stalls/python=False"),
        pytest.param("cases", "", marks=pytest.mark.nightly),
        pytest.param("freedoms", "", marks=pytest.mark.nightly),
    ],
)
def test_the_axi_cases_pass_in_the_same_cycles(simulate, tmp_path, module, only):
    log = under_icarus(tmp_path, SCRIPTED, f"system.harness.{module}", only=only)
    assert_passed(tmp_path, log)
    assert starts(log) == starts(simulate(tmp_path, module, only=only).stdout) != []


@pytest.mark.parametrize("only", ["every_port", pytest.param("^(?!.*violation)", marks=pytest.mark.nightly)])
def test_the_other_ports_pass_in_the_same_cycles(tmp_path, only):
    log = under_icarus(tmp_path, COPIER, "system.ports.cases", only=only)
    assert_passed(tmp_path, log)
    assert starts(log) == starts(test_ports.simulate(tmp_path, only).stdout) != []


def test_each_violation_trips_its_rule_by_name(tmp_path):
    log = under_icarus(tmp_path, SCRIPTED, "system.harness.violations", only="every_violation")
    for violation, failure in zip(VIOLATIONS, failures(tmp_path, log), strict=True):
        summary = failure.summary.replace("0x00000000", "0x")  # Icarus prints all 16 digits of an address
        assert (failure.kind, violation.words in summary) == ("assertion", True), (violation, failure)
        assert re.sub(r"\.(follow_[rb]|pair)", "", dict(failure.details)["in"]).endswith("." + violation.assertion)


@pytest.mark.parametrize(("bench", "cases"), [(SCRIPTED, axi_unknowns), (PINS, word_unknowns)])
def test_an_unknown_is_named_where_it_matters_and_nowhere_else(tmp_path, bench, cases):
    found = list(failures(tmp_path, under_icarus(tmp_path, bench, cases.__name__, "+convdv_past_unknowns")))
    assert found[: len(cases.HARMLESS)] == [None] * len(cases.HARMLESS)
    for (words, _), failure in zip(cases.UNKNOWNS, found[len(cases.HARMLESS) :], strict=True):
        assert failure, words
        assert failure.kind == "unknown"
        assert failure.summary.endswith(f"{words} at cycle {failure.cycle}")
    assert found[len(cases.HARMLESS)].cycle == 1


def test_an_unknown_ends_the_simulation(tmp_path):
    log = under_icarus(tmp_path, PINS, "system.ports.unknowns")
    assert len(starts(log)) == len(word_unknowns.HARMLESS) + 1

"""The harness in Verilator, around the scripted manager."""

import json
import re
import subprocess
from xml.etree import ElementTree

import pytest
import pywellen

from convdv.core.clock import CLOCK_PERIOD_PS, JOB_START_PREFIX
from convdv.harness import HARNESS_SOURCES
from convdv.ports.builtin import BUSES
from convdv.tools.toolchain import verilator
from system.harness.violations import VIOLATIONS
from system.ports.rules import SCRIPTS
from system.ports.test_fpga_buses import BROKEN
from system.ports.test_hls import BUGS as HLS_BUGS
from system.ports.test_hls import DONE_FALLS

ERROR = re.compile(r"^\[(\d+)\] %Error: .*?Assertion failed in ([\w.]+): (.*)$", re.MULTILINE)
NUMBER = re.compile(r"%0[dhx]|\d+")
# Its port finds it by the name of its instance, so it cannot be the top module.
AROUND_THE_HARNESS = """\
module around_the_harness #(parameter int unsigned BusBytes = 4, IdBits = 1, AddrBits = 32);
  // verilator lint_off PINMISSING
  convdv_harness #(BusBytes, IdBits, AddrBits) u_harness ();
endmodule
"""


@pytest.mark.parametrize(("module", "fewest"), [("cases", 26), ("freedoms", 14)])
def test_cases(simulate, tmp_path, module, fewest):
    done = simulate(tmp_path, module)
    assert done.returncode == 0, done.stdout
    cases = list(ElementTree.parse(tmp_path / "results.xml").iter("testcase"))
    assert len(cases) >= fewest
    assert all(part.tag not in ("failure", "error", "skipped") for case in cases for part in case), done.stdout
    assert "Warning" not in done.stdout


def test_each_violation_trips_its_rule_and_no_other(simulate, tmp_path):
    done = simulate(tmp_path, "violations", "+verilator+error+limit+10000", only="every_violation")
    errors = [(int(time), assertion, words) for time, assertion, words in ERROR.findall(done.stdout)]
    for violation, (begin, end) in zip(VIOLATIONS, json.loads((tmp_path / "times.json").read_text()), strict=True):
        caught = [error for error in errors if begin <= error[0] <= end]
        assert len(caught) == 1, (violation, caught)
        time, assertion, words = caught[0]
        assert end - time < CLOCK_PERIOD_PS
        assert re.sub(r"\.(unnamedblk\w+|follow_[rb]|pair)", "", assertion).endswith("." + violation.assertion)
        assert violation.words in words


def test_every_rule_has_a_violation():
    """A rule that no script breaks by its label must have its message among those that a broken device gives."""
    scripted = {violation.assertion.rpartition(".")[2] for violation in VIOLATIONS}
    scripted |= {script.assertion for script in SCRIPTS if script.assertion}
    scripted |= {"writes_only_in_a_launch", "all_of_wdata_is_known"}
    said = [*(case.values[-1] for case in BROKEN), *(says for *_, says in HLS_BUGS), DONE_FALLS]
    said = [NUMBER.sub("N", says) for says in said]

    labels, unshown = set(), []
    for path in {*HARNESS_SOURCES, *(file for bus in BUSES for file in bus.hdl)}:
        text = path.read_text()
        rules = re.findall(r'(\w+) :\s+assert\b.*?\$error\(\s*"(.*?)"', text, re.DOTALL)
        assert len(rules) == len(re.findall(r"^\s*assert\b", text, re.MULTILINE)), path
        for label, message in rules:
            labels.add(label)
            is_scripted = path in HARNESS_SOURCES and label in scripted
            if not is_scripted and not any(says in NUMBER.sub("N", message) for says in said):
                unshown.append(f"{path.name}: {label}")
    assert (unshown, scripted - labels) == ([], set())


def read_waves(path):
    """The changes of ARVALID, and the first and last time in the file."""
    waves = pywellen.Waveform(str(path))
    clock = list(waves["scripted_top.clk"].signal)
    return list(waves["scripted_top.arvalid"].signal), clock[0][0], clock[-1][0]


def test_an_assertion_ends_the_run_and_leaves_its_cycle_and_waves(simulate, tmp_path):
    done = simulate(tmp_path, "violations", "+convdv_waves=all.fst", only="one_violation")
    assert done.returncode != 0
    ((time, _, words),) = ERROR.findall(done.stdout)
    (start,) = re.findall(rf"^{JOB_START_PREFIX}(\d+)$", done.stdout, re.MULTILINE)
    assert (int(time) - int(start), words) == (22 * CLOCK_PERIOD_PS, "AR dropped valid before it was accepted")
    changes, first, last = read_waves(tmp_path / "all.fst")
    assert changes[-1] == (int(time) - CLOCK_PERIOD_PS, 0)
    assert first == 0
    assert int(time) - last < CLOCK_PERIOD_PS


def test_waves_can_start_late(simulate, tmp_path):
    done = simulate(tmp_path, "cases", "+convdv_waves=late.fst", "+convdv_waves_from=30", only="default_timing")
    assert done.returncode == 0
    _, first, last = read_waves(tmp_path / "late.fst")
    assert first == 30 * CLOCK_PERIOD_PS < last


@pytest.mark.parametrize(
    "top",
    [
        "convdv_axil_host",
        "convdv_apb_host",
        "convdv_bare_harness",
        "around_the_harness -GBusBytes=4 -GIdBits=1",
        "around_the_harness -GBusBytes=128 -GIdBits=16 -GAddrBits=64",
    ],
)
def test_lint_is_clean(top, tmp_path):
    tool = verilator()
    sources = [path for path in HARNESS_SOURCES if path.suffix == ".sv"]
    sources.append(tmp_path / "around_the_harness.sv")
    sources[-1].write_text(AROUND_THE_HARNESS)
    flags = ["--lint-only", "-Wall", "--timing", "--timescale", "1ns/1ps", f"-I{HARNESS_SOURCES[0].parent}"]
    command = [tool.path, *flags, "--top-module", *top.split(), *sources]
    done = subprocess.run(command, env=tool.environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr

"""The debugger on a device that runs inside a generated wrapper."""

import json
import re
import shutil

import pytest

from commands import CHECKOUT, convdv
from convdv.flows.debug.fst_names import gtkwave_names

HOOKED = """
from device import Pointwise

from convdv import DebugHooks, Handshake

class Hooks(DebugHooks):
    signals = {"multiplier": ["sum", "registers.[0]"], "wrapper": ["u_device.relu", "u_harness.u_job.cycle"]}
    handshakes = [Handshake("multiplier", "pixels", "s_axis_tvalid", "s_axis_tready")]
    states = {"registers": ["registers.[1]", "u_device.relu"]}

class Hooked(Pointwise):
    def debug_hooks(self):
        return Hooks()
"""


def failure_folder(folder, example, right, wrong, adapter=None):
    """Plant a bug in a copy of an example, debug its first failure, and return the outcome and the failure's folder."""
    shutil.copytree(CHECKOUT / "examples" / example, folder, dirs_exist_ok=True)
    source = folder / f"{example}.sv"
    assert right in source.read_text()
    source.write_text(source.read_text().replace(right, wrong))
    if adapter:
        (folder / "hooked.py").write_text(adapter)
    flags = ["--device", "hooked.py" if adapter else "device.py", "--count=1", "--shrink-seconds=0", "--out=out"]
    outcome = convdv("sim", "conv_fprop", *flags, cwd=folder)
    assert outcome.status == 1, outcome
    return outcome, (folder / outcome.line("report")).parent


def gtkwave_traces(folder):
    """Return the signals that waves.gtkw shows, each of which GTKWave must know."""
    traces = re.findall(r"^\+\{.*\} (\S+)$", (folder / "waves.gtkw").read_text(), re.MULTILINE)
    assert set(traces) <= set(gtkwave_names(folder / "waves.fst").values())
    return traces


@pytest.mark.slow
def test_the_hooks_name_signals_from_the_devices_own_top_or_from_the_wrapper(tmp_path):
    ready = "assign s_axis_tready = "
    outcome, folder = failure_folder(tmp_path, "pointwise", f"{ready}!m_axis_tvalid ||", f"{ready}1'b0 &&", HOOKED)
    assert re.match("multiplier, at cycle .*: offered and never taken: pixels", outcome.line("stage"))
    assert re.fullmatch(r"registers: registers\.\[1\] = (\d), u_device\.relu = \1", outcome.line("state"))
    assert json.loads((folder / "findings.json").read_text())["signal"] == "pointwise_bench.u_device.s_axis_tready"

    assert [trace.removeprefix("pointwise_bench.") for trace in gtkwave_traces(folder)] == [
        "u_device.s_axis_tready",
        "u_device.sum[31:0]",
        "u_device.registers.registers[0][31:0]",
        "u_device.relu",
        "u_harness.u_job.cycle[63:0]",
    ]
    assert "variable_add pointwise_bench.u_device.sum\n" in (folder / "waves.sucl").read_text()
    assert "<title>registers[0]</title>" in (folder / "report.html").read_text()


@pytest.mark.slow
def test_a_device_without_hooks_shows_its_ports(tmp_path):
    _, folder = failure_folder(tmp_path, "conv_pool", "(sum + 128)", "(sum - 128)")
    assert {"conv_pool_bench.u_device.done", "conv_pool_bench.u_device.x_req"} <= set(gtkwave_traces(folder))
    assert "<title>x_req</title>" in (folder / "report.html").read_text()

"""Declared streams: their stalls, each of their checks, and faulty declarations."""

from pathlib import Path

import numpy as np
import pytest

from commands import CHECKOUT
from convdv import (
    ApbPort,
    BusTiming,
    Case,
    InputStream,
    MemoryMappedDevice,
    OutputStream,
    ResetPin,
    Stall,
    StreamingDevice,
)
from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Conditions
from convdv.core.errors import SetupError
from convdv.core.timing import steady_pace
from convdv.device.declarations import declaration_fault, in_usual_form
from convdv.run.launch import simulate
from convdv.suites.robustness import BackPressure
from convdv.testlib.suitability import shortfall
from convdv_golden import make_job, random_inputs

ADDER = Path(__file__).with_name("adder.py")
HALF = Stall(0.5, 3)
STALLS = BusTiming(r=HALF, w=HALF, junk=True)


def case(timing, fault=0, seed=1, scenario=None):
    job = make_job(op="pool_fwd", pool="avg", dtype="int8", n=1, c=1, size=[40, 12], filter=1, stride=1, seed=fault)
    inputs = random_inputs(job, np.random.default_rng(0))
    return Case("job", job, inputs, conditions=Conditions(timing=timing, seed=seed, scenario=scenario))


def run(folder, *cases, device=ADDER):
    return list(simulate(SimRequest(SimConfig(device=device), cases), folder))


def test_stalls_are_real_independent_and_repeatable(tmp_path):
    timings = (BusTiming(), BusTiming(r=HALF), BusTiming(w=HALF), BusTiming(ready_waits=True))
    scenarios = (case(STALLS, scenario=name) for name in ("reset_mid_job", "abort"))
    results = run(tmp_path, *map(case, timings), *(case(STALLS, seed=it) for it in (2, 3, 2)), *scenarios)
    assert [it.failure for it in results] == [None] * 9
    free, inputs, outputs, waiting, first, other, again = (it.metrics for it in results[:7])
    assert (free["cycles"], free["stalled_inputs"], free["stalled_outputs"]) == (41, 0, 0)
    assert inputs["stalled_inputs"] > 20 and not inputs["stalled_outputs"]
    assert inputs["only_a"] and inputs["only_b"]
    assert outputs["stalled_outputs"] == outputs["cycles"] - free["cycles"] > 20 and not outputs["stalled_inputs"]
    assert waiting["stalled_outputs"] == 40
    assert (
        first["stalled_outputs"] == again["stalled_outputs"] and first["cycles"] == again["cycles"] != other["cycles"]
    )
    assert not any("ignored_pauses" in it.metrics for it in results)


TIMED_ADDER = """
import cocotb
from cocotb.triggers import FallingEdge


class TimedAdder(Adder):
    counters = {"least_gap": None, "most_gap": None}

    async def run(self, job, inputs, pauses):
        beats = []

        async def watch():
            for cycle in range(1 << 20):
                await FallingEdge(self.dut.clk)
                beats.extend([cycle] * bool(self.dut.y_tvalid.value and self.dut.y_tready.value))

        watcher = cocotb.start_soon(watch())
        results = await super().run(job, inputs, pauses)
        watcher.cancel()
        return {"out": results["out"], "least_gap": min(np.diff(beats)), "most_gap": max(np.diff(beats))}


del Adder
"""


def test_a_steady_pace_is_exact_and_no_hang(tmp_path):
    device = tmp_path / "adder.py"
    device.write_text(ADDER.read_text().replace('"adder.sv"', repr(str(ADDER.with_suffix(".sv")))) + TIMED_ADDER)
    paces = [("inputs", 3), ("inputs", 64), ("outputs", 2), ("outputs", 3), ("outputs", 64)]
    results = run(tmp_path, *(case(steady_pace(*it, np.random.default_rng(0))) for it in paces), device=device)
    assert [it.failure for it in results] == [None] * len(paces)
    assert [(it.metrics["least_gap"], it.metrics["most_gap"]) for it in results] == [(it, it) for _, it in paces]


def test_each_check_can_fail(tmp_path):
    expected = [
        (case(STALLS, 1), "y_tvalid fell while a beat waited for y_tready"),
        (case(STALLS, 2), "y_tdata changed while a beat waited for y_tready"),
        (case(BusTiming(r=HALF, junk=True), 3), "b is stuck after"),
        (case(BusTiming(w=Stall(1, 30)), 4, scenario="abort"), "the stream y"),
        (case(BusTiming(ready_waits=True), 5), "y is stuck after 0 beats, with 40 more to come"),
        (case(BusTiming(w=Stall(1, 500)), 6), "y gave 1 beat too many at the end, after 39 beats"),
        (case(STALLS, 7), "a is stuck after 7 beats, with 33 more to send; y is stuck after 7 beats"),
        (case(STALLS, 8), "y has y_tlast = 1 in place of 0 after 3 beats"),
        (case(STALLS, scenario="unfinished"), "must end with a whole context.run()"),
    ]
    for faulty, message in expected:
        (result,) = run(tmp_path, faulty)
        assert result.failure and message in result.failure.summary


def test_a_missing_port_is_named(tmp_path):
    (tmp_path / "adder.sv").write_text(ADDER.with_suffix(".sv").read_text())
    (tmp_path / "adder.py").write_text(ADDER.read_text().replace('"b_valid"', '"b_vaild"'))
    with pytest.raises(SetupError, match=r"Adder\.b: adder has no port 'b_vaild'.*b_valid"):
        run(tmp_path, case(STALLS), device=tmp_path / "adder.py")


def test_ignored_pauses_are_reported(tmp_path):
    given = CHECKOUT / "tests/pin_driven"
    (tmp_path / "line_buffer_conv.v").write_text((given / "line_buffer_conv.v").read_text())
    text = (given / "device.py").read_text().replace("self.sink.set_pause_generator(pauses.outputs)", "")
    (tmp_path / "device.py").write_text(text)
    job = make_job(op="conv_fprop", dtype="int8", n=1, c=1, k=1, size=[5, 5], filter=3)
    inputs = random_inputs(job, np.random.default_rng(0))
    cases = [Case("job", job, inputs, conditions=Conditions(timing=it, seed=1)) for it in (STALLS, BusTiming(r=HALF))]
    both, one = (it.metrics for it in run(tmp_path, *cases, device=tmp_path / "device.py"))
    assert {key for key in both if "ignored" in key} == {"ignored_pauses", "ignored_outputs"}
    assert one["stalled_inputs"] and "ignored_pauses" not in one


def device(base=StreamingDevice, **members):
    return type("Block", (base,), {"top": "block", "sources": [], "run": lambda: None, **members})


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        (device(reset=ResetPin("rst")), ".reset: that name has another meaning"),
        (device(x=InputStream("x", clock="fast")), ".x: no ClockPin declares its clock 'fast'"),
        (device(MemoryMappedDevice, rst=ResetPin("rst")), "come from its harness"),
        (device(MemoryMappedDevice, registers=ApbPort()), "declares no memory port"),
        (device(registers=ApbPort(), reset=lambda: None), "declare the reset as a ResetPin"),
        (device(streams=3), "must define `async def reset`"),
    ],
)
def test_faulty_declarations(declared, message):
    assert message in declaration_fault(declared)


def test_only_a_device_with_a_reset_is_reset_in_mid_job():
    def scenarios(**members):
        return list(in_usual_form(device(**members)("default", Path()), Path()).get("scenarios", ()))

    assert scenarios(rst=ResetPin("rst")) == scenarios(x=InputStream("x"), reset=lambda: None) == ["reset_mid_job"]
    assert scenarios(rst=ResetPin("rst", mid_job=False)) == scenarios(x=InputStream("x")) == []
    assert scenarios(reset=lambda: None) == []


LIMITS = {"op": ["conv_fprop"], "dtype": ["int8"]}


def test_back_pressure_comes_with_and_without_gaps_at_the_other_end():
    block = device(x=InputStream("x"), y=OutputStream("y"), limits=LIMITS)("default", Path())
    timings = [BackPressure().case(1, number, block).conditions.timing for number in range(1, 9)]
    assert {bool(it.r.chance) for it in timings if it.w.longest >= 200} == {False, True}


def test_back_pressure_goes_where_it_can_stall():
    valid_only = OutputStream(data="y", valid="y_valid")
    block = device(x=InputStream("x"), y=valid_only, limits=LIMITS)("default", Path())
    stalls = [BackPressure().case(1, number, block).conditions.timing.r for number in range(1, 9)]
    assert all(stall.longest >= 200 for stall in stalls[::2]) and all(stall.period > 1 for stall in stalls[1::2])
    block = device(x=InputStream(data="x"), y=valid_only)("default", Path())
    assert shortfall(BackPressure, block) == "none of the device's streams can be stalled"

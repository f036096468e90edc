"""Which tests a user's device gets: all that its adapter brings, and none that would not do what its name says."""

import sys

import pytest

from commands import convdv
from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError, note
from convdv.flows.regress.regression import prepare
from convdv.testlib.discovery import all_tests, find_test
from convdv.testlib.suitability import select, shortfall
from usual_tests import USUAL_TESTS

IMPORTS = "from convdv import MemoryMappedDevice, RandomJobsTest, Scenario, StreamingDevice, conv_jobs\n"
DEVICE = """
class Block({base}):
    top, sources = "block", []
    limits = {{"op": ["conv_fprop"], "dtype": ["int8"]}} | {limits}
    {more}
    {methods}
"""
METHODS = {
    "StreamingDevice": "async def reset(self): ...\n    async def run(self, job, inputs, pauses): ...",
    "MemoryMappedDevice": "async def launch(self, job, addresses): ...",
}
LIBRARY = """
class Base(RandomJobsTest):
    count = 3
class Shared(Base):
    jobs = conv_jobs(c=2)
"""
PLAN = 'version = 1\n[[feature]]\nname = "f"\ntests = {0}\n[[suite.smoke.runs]]\ntests = {1}\nconfigs = ["*"]\n'


@pytest.fixture
def adapter(tmp_path, monkeypatch):
    def write(text="", limits=None, base="StreamingDevice", more="", library=LIBRARY):
        (tmp_path / "library.py").write_text(IMPORTS + library)
        device = DEVICE.format(base=base, limits=limits or {}, more=more, methods=METHODS[base])
        (tmp_path / "device.py").write_text(IMPORTS + text + device)
        return tmp_path / "device.py"

    monkeypatch.setattr(sys, "path", [*sys.path])
    note.cache_clear()
    yield write
    sys.modules.pop("library", None)


def planned(path, claims, runs):
    path.with_name("plan.toml").write_text(PLAN.format(claims, runs))
    return prepare(path.with_name("plan.toml"), "smoke", 1, False, SimConfig(device=path))


@pytest.mark.parametrize("line", ["from library import Base, Shared", "from library import *", "import library"])
def test_an_imported_test_is_found_and_its_base_is_not(adapter, line):
    assert all_tests(adapter(line)).keys() - all_tests().keys() == {"shared"}


@pytest.mark.parametrize(
    ("text", "name", "said"),
    [
        ("class Stress(RandomJobsTest): count = 7", "stress", "Stress hides convdv's Stress"),
        ("import library\nclass Shared(library.Shared): count = 7", "shared", "Shared hides library.Shared"),
    ],
)
def test_a_test_that_hides_another_gets_a_note(adapter, caplog, text, name, said):
    assert find_test(name, adapter(text)).count == 7
    assert said in caplog.text


def test_the_device_may_be_imported(adapter):
    path = adapter(
        library=DEVICE.format(base="StreamingDevice", limits={}, more="", methods=METHODS["StreamingDevice"])
    )
    path.write_text(IMPORTS + "from library import Block")
    assert SimConfig(device=path).load_device().top == "block"


@pytest.mark.parametrize(
    ("test", "declared", "reason"),
    [
        ("stress", {}, "scenarios lack reset_mid_job, bus_error"),
        (
            "stress",
            {"base": "MemoryMappedDevice", "more": "scenarios = {'bus_error': Scenario}"},
            "lack reset_mid_job, start",
        ),
        ("conv_layouts", {}, "no choice of layouts"),
        ("conv_split_k", {"limits": {"split_k": None, "split_k_mode": None, "c": [1]}}, "no sum in several parts"),
        ("bursts_at_4k", {"more": "from conv_accel_dv.limits import LIMITS as limits"}, "no memory"),
        ("inference_chain", {"more": "from conv_accel_dv.limits import LIMITS as limits"}, "no memory"),
        ("large_strides", {"more": "from conv_accel_dv.limits import LIMITS as limits"}, "no memory"),
        ("conv_grouped", {}, "no second group"),
    ],
)
def test_a_test_that_would_not_do_what_it_says_is_left_out(adapter, test, declared, reason):
    selection = select({test: find_test(test)}, SimConfig(device=adapter(**declared)).load_device())
    assert reason in selection.unmet_needs[test]


def test_a_test_is_left_out_if_the_device_lacks_its_scenario(adapter):
    selection = select({"reset_mid_job": find_test("reset_mid_job")}, SimConfig(device=adapter()).load_device())
    assert "needs the scenario 'reset_mid_job'" in selection.impossible["reset_mid_job"]


def test_a_list_of_scenarios_without_their_classes_is_refused(adapter):
    with pytest.raises(SetupError, match="must be a dict from each name to a subclass of Scenario"):
        SimConfig(device=adapter(more="scenarios = ['reset_mid_job']")).load_device()


def test_a_test_whose_needs_are_met_stays(adapter):
    assert not shortfall(
        find_test("conv_layouts"), SimConfig(device=adapter(limits={"out_layout": None})).load_device()
    )
    device = SimConfig("tiny").load_device()
    assert all_tests().keys() - USUAL_TESTS.keys() == {"overlap", "register_reset", "register_bits"}
    assert not any(shortfall(test, device) for test in USUAL_TESTS.values())


def test_conv_layouts_draws_each_layout_of_a_device_that_lists_only_its_inputs(adapter):
    device = SimConfig(device=adapter(limits={"layout": ["nchw", "nhwc"]})).load_device()
    assert {find_test("conv_layouts")().case(1, number, device).job.layout for number in range(20)} == {"nchw", "nhwc"}


def test_back_pressure_stalls_a_stream_in_every_job(adapter):
    device = SimConfig(device=adapter()).load_device()
    timings = [find_test("back_pressure")().case(1, number, device).conditions.timing for number in range(20)]
    stalled = {(timing.r.longest >= 200, timing.w.longest >= 200) for timing in timings[1::2]}
    paced = {(timing.r.period > 1, timing.w.period > 1) for timing in timings[::2]}
    assert stalled == paced == {(True, False), (False, True)}


def test_list_says_what_is_left_out_and_sim_refuses_it(adapter, tmp_path):
    path = adapter("from library import Shared")
    listed = convdv("list", "--device", path)
    assert {"shared", "stress", "conv_layouts"} & {line.split()[0] for line in listed.out.splitlines()} == {"shared"}
    assert "left out, as the device's limits leave no choice of layouts: conv_layouts" in listed.err
    refused = convdv("sim", "stress", "--device", path, cwd=tmp_path)
    assert (refused.status, "scenarios lack reset_mid_job" in refused.err) == (2, True)


def test_a_stored_plan_gets_only_notes(adapter, caplog):
    path = adapter("from library import Shared")
    regression = planned(path, ["stress", "[!s]*"], ["stress", "conv_fprop", "shared"])
    assert [run.test for run in regression.runs] == ["conv_fprop", "shared"]
    assert "stress" not in regression.features[0].tests
    assert "names stress, which this device leaves out" in caplog.text
    assert "no feature claims the tests shared" in caplog.text
    with pytest.raises(SetupError, match="would check nothing"):
        planned(path, ["*"], ["stress"])


@pytest.mark.slow
def test_a_test_runs_on_the_configurations_that_it_suits(adapter):
    more = """configs = {"default": {}, "wide": {}}
    def __init__(self, config, rtl):
        super().__init__(config, rtl)
        self.limits = self.limits | ({"layout": None} if config == "wide" else {})"""
    runs = prepare(None, "nightly", 1, False, SimConfig(device=adapter(more=more))).runs
    assert {run.sim_config.config for run in runs if run.test == "conv_layouts"} == {"wide"}

"""A mistake in an adapter is an error that names it, and never a pass that checked less."""

import logging

import numpy as np
import pytest

from commands import CHECKOUT, convdv
from convdv import SetupError
from convdv.check.caveats import caveats
from convdv.config.sim_config import SimConfig
from convdv.core.results import Tally
from convdv.device.reference import expected_and_measured
from convdv.flows.regress.regression import prepare
from convdv.testlib.discovery import all_tests
from convdv.testlib.suitability import select
from convdv.uvm.logged_errors import watch_for_errors
from convdv_golden import make_job
from system.ports.designs import CONV_POOL, HAND_WRAPPED, copy_of

ADAPTER = """
from convdv import *


class Block({base}):
    top, sources = "block", []
    limits = {{"op": ["conv_fprop"], "dtype": ["int8"], "n": [1], "c": [1], "k": [1], "size": [4], "filter": [1]}}
    {member}

    async def {method}(self, *arguments): ...
    {reset}
{rest}
"""
JOB = make_job(op="conv_fprop", dtype="int8", n=1, c=1, k=1, size=[4, 4], filter=1)
INPUTS = {"x": np.full((1, 1, 4, 4), 100, np.int8), "w": np.full((1, 1, 1, 1), 100, np.int8)}


@pytest.fixture
def adapter(tmp_path):
    def write(member="", rest="", base="StreamingDevice"):
        is_streaming = base == "StreamingDevice"
        method, reset = ("run", "async def reset(self): ...") if is_streaming else ("launch", "")
        text = ADAPTER.format(base=base, member=member, method=method, reset=reset, rest=rest)
        (tmp_path / "device.py").write_text(text)
        return SimConfig(device=tmp_path / "device.py")

    return write


@pytest.mark.parametrize(
    ("member", "said"),
    [
        ("def referense(self, job, inputs): return super().referense(job, inputs)", "referense: .*'reference'"),
        ("def golden(self, job, inputs): ...", "golden: .*'reference'"),
        ("def Refusal(self, job): ...", "'refusal'"),
        ("accumulater = 'float32'", "'accumulator'"),
        ("flag = ['-DFAST']", "'flags'"),
        ("skip_check = {}", "'skip_checks'"),
        ("bus_checks = ['stray_reads']", "every check is on unless"),
        ("async def launch(self, job, addresses): ...", "only a MemoryMappedDevice has it"),
        ("def inspector(self): ...", "'debug_hooks'"),
        ("scenarios = ['abort']", "scenarios: must be a dict"),
        ("def __init__(self, *it): super().__init__(*it); self.limit = {}", "limit: .*'limits'"),
        ("floats = 'flush'", "floats: must be a Floats"),
        ("reference = None", "reference: must be a method"),
        ("job_options = {'leak': [0, 1]}", "job_options: must be a dict of Option"),
        ("skip_checks = ['stray_reads']", "must be a dict from a check's name to a reason"),
        ("skip_checks = {'stray_read': 'why'}", "did you mean 'stray_reads'"),
        ("skip_checks = {'stray_reads': ' '}", "must give a reason"),
    ],
)
def test_a_misspelt_or_misshapen_member_is_refused(adapter, member, said):
    with pytest.raises(SetupError, match=said):
        adapter(member).load_device()


def test_a_hook_of_the_other_kind_of_device_is_refused(adapter):
    with pytest.raises(SetupError, match="run: nothing reads this; only a StreamingDevice has it"):
        adapter("async def run(self): ...", base="MemoryMappedDevice").load_device()


@pytest.mark.parametrize(
    "member",
    [
        "TABLE = [1, 2]",
        "source = InputStream('s')",
        "flag = 4\n    def estimate(self, job): return Estimate(self.flag)",
        "edge = 8\n    edges = (edge,)",
        "lanes, _limit = 4, 5\n    def describe(self): ...",
    ],
)
def test_an_adapter_may_have_members_of_its_own(adapter, member):
    assert adapter(member).load_device().top == "block"


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("jobs, counts = conv_jobs(), 500", "Mine.counts: .*'count'"),
        ("jobs = conv_jobs(padding=2)", "'padding' is no key of conv_fprop; did you mean 'pad'"),
        ("jobs = conv_jobs(dtype=['int8', 'unit8'])", "unit8"),
        ("jobs = conv_jobs(c=5)", "mine cannot run: c: the test wants 5"),
        ("jobs, scenarios = conv_jobs(), (None, 'abrot')", "scenarios lack abrot"),
    ],
)
def test_a_test_of_the_adapter_that_would_not_run_stops_a_regression(adapter, body, said):
    with pytest.raises(SetupError, match=said):
        prepare(None, "smoke", 1, False, adapter(rest=f"class Mine(RandomJobsTest):\n    {body}"))


@pytest.mark.parametrize(
    ("member", "said"),
    [
        (
            "limits = [limits, {'op': ['pool_fwd'], 'dtype': ['int8'], 'size': [2], 'filter': [3]}]",
            r"1. lists the op",
        ),
        ("limits |= {'dtype': ['int8', 'float16'], 'out_dtype': ['int32']}", "lists the dtype float16"),
        ("def refusal(self, job): return 'never'", r"lists the op conv_fprop, .*\(never\)"),
        ("def refusal(self, job): return True", "refusal must return the reason as text"),
        ("limits = None", "declares none"),
    ],
)
def test_what_the_limits_list_must_get_a_job(adapter, member, said):
    with pytest.raises(SetupError, match=said):
        prepare(None, "smoke", 1, False, adapter(member))


def test_a_waiver_lets_that_pass_and_is_in_every_summary(adapter):
    member = "limits |= {'dtype': ['int8', 'float16'], 'out_dtype': ['int32']}"
    design = adapter(f"{member}\n    skip_checks = {{'unreached_limits': 'float16 is for later'}}")
    assert prepare(None, "smoke", 1, False, design).runs
    (line,) = caveats(design.load_device(), Tally())
    assert "unreached_limits: float16 is for later" in line


def test_a_reference_judges_whatever_its_parameters_are_named_and_gives_the_figures(adapter):
    member = "def reference(self, layer, arrays): return super().reference(layer, arrays | {'w': arrays['w'] // 100})"
    expected, figures = expected_and_measured(adapter(member).load_device(), JOB, INPUTS)
    assert (expected["out"].max(), figures["sum_bits"]) == (100, 8)


def test_paths_start_at_the_adapter(adapter, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/waivers.toml").touch()
    monkeypatch.chdir(tmp_path / "elsewhere")
    device = adapter("waivers, rtl_folder = 'waivers.toml', 'rtl'").load_device()
    assert (device.waivers, device.rtl) == (tmp_path / "waivers.toml", tmp_path / "rtl")


def test_an_error_of_the_register_model_counts():
    factory = logging.getLogRecordFactory()
    try:
        errors = watch_for_errors()
        logging.getLogger("RegModel").error("the mirror differs")
        logging.getLogger("elsewhere").error("not of the bench")
    finally:
        logging.setLogRecordFactory(factory)
    assert errors == ["a component logged an error: the mirror differs"]


def test_tests_of_stalls_and_bursts_are_left_out_where_no_port_has_any(tmp_path):
    def suited(folder):
        tests = {name: all_tests()[name] for name in ("conv_fprop", "back_pressure", "bursts_at_4k")}
        return select(tests, SimConfig(device=folder / "device.py").load_device()).suited.keys()

    assert suited(CHECKOUT / "examples/conv_pool") == {"conv_fprop", "back_pressure"}
    declared = copy_of(CONV_POOL, tmp_path / "declared")
    declared.write_text(declared.read_text().replace(", stalls=True", ""))
    assert suited(declared.parent) == {"conv_fprop"}

    assert suited(copy_of(HAND_WRAPPED, tmp_path / "stalling").parent) == {"conv_fprop", "back_pressure"}
    wrapper = copy_of(HAND_WRAPPED, tmp_path / "dv").with_name("conv_pool_bench.sv")
    wrapper.write_text(wrapper.read_text().replace(", .Stalls(1)", ""))
    assert suited(wrapper.parent) == {"conv_fprop"}


@pytest.mark.parametrize("flag", ["--latency=9", "--memory=python"])
def test_a_test_of_cycles_is_refused_where_it_would_check_none(flag, tmp_path):
    outcome = convdv("sim", "cycle_counts", "--config=tiny", flag, "--out", tmp_path)
    assert (outcome.status, "would check no speed" in outcome.err) == (2, True)

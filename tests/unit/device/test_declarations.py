"""What an adapter declares is read as its author meant it, or else they are told. None of this needs a simulator."""

import os
import subprocess
import sys

import pytest

from commands import convdv
from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.testlib.discovery import find_test
from convdv.testlib.random_test import RandomCase
from convdv_golden import make_job, save_job

ADAPTER = """\
from convdv import RandomJobsTest, StreamingDevice, conv_jobs

class Block(StreamingDevice):
    top, sources = "block", []
    limits = {{"op": ["conv_fprop", "transpose"], "dtype": ["int8"]}}
    {declarations}
    async def reset(self): ...
    async def run(self, job, inputs, pauses): ...

class Mine(RandomJobsTest):
    {test}
"""


@pytest.fixture
def adapter(tmp_path):
    def write(declarations="", test="jobs = conv_jobs()"):
        (tmp_path / "device.py").write_text(ADAPTER.format(declarations=declarations, test=test))
        return tmp_path / "device.py"

    return write


def drawn(path):
    device = SimConfig(device=path).load_device()
    return [RandomCase(find_test("mine", path), 1, number).load(device).job for number in range(40)]


def test_names_may_be_spelt_as_in_a_job_file(adapter):
    limits = 'limits |= {"dtype": ["int8", "fp16"], "layout": ["nchw", "NHWC"]}'
    jobs = drawn(adapter(limits, 'jobs = conv_jobs(dtype=["INT8", "float16"]); data = "ties"'))
    assert {job.dtype for job in jobs} == {"int8", "float16"}
    assert {job.layout for job in jobs} == {"nchw", "nhwc"}


def test_a_set_of_names_draws_the_same_jobs_in_every_process(adapter):
    path = adapter('limits |= {"dtype": {"float16", "bfloat16", "float32", "e4m3"}}')
    script = (
        "import sys, pathlib; from convdv.config.sim_config import SimConfig;"
        "from convdv.testlib.discovery import find_test;"
        "device = SimConfig(device=pathlib.Path(sys.argv[1])).load_device();"
        "print([find_test('conv_fprop')().case(1, number, device).job for number in range(9)])"
    )
    environments = (os.environ | {"PYTHONHASHSEED": str(seed)} for seed in range(3))
    assert len({subprocess.check_output([sys.executable, "-c", script, path], env=it) for it in environments}) == 1


@pytest.mark.parametrize(
    ("declarations", "test", "said"),
    [
        ("", "jobs = conv_jobs(padding=2)", "'padding' is no key of conv_fprop; did you mean"),
        ('limits |= {"c": [4]}', "jobs = conv_jobs(c=5)", "the test mine is left out: c: the test wants 5"),
        ('limits |= {"c": range(1, 5)}', "jobs = conv_jobs(c={2, 64})", "mine: the device's limits leave out c = 64"),
        ("", "count = 3", "the test mine is left out: the test mine must set `jobs`"),
    ],
)
def test_what_would_silently_narrow_the_stimulus_gets_a_note(adapter, declarations, test, said):
    outcome = convdv("list", "--device", adapter(declarations, test))
    assert (outcome.status, outcome.err.count(said)) == (0, 1), outcome


def test_a_configuration_is_found_in_any_case(adapter, tmp_path):
    path = adapter('configs = {"default": {}, "Wide": {}}')
    save_job(tmp_path / "a.toml", make_job(op="transpose", n=1, c=1, size=[1, 1], dtype="int8"))
    for name, status in (("Wide", 0), ("WIDE", 0), ("narrow", 2)):
        assert convdv("run", "a.toml", "--on=golden", "--device", path, "--config", name, cwd=tmp_path).status == status


def test_waivers_may_be_named_relative_to_the_adapter(adapter, tmp_path):
    assert SimConfig(device=adapter('waivers = "mine.toml"')).load_device().waivers == tmp_path / "mine.toml"


def test_a_count_past_the_limit_is_refused_at_once(adapter):
    outcome = convdv("sim", "mine", "--device", adapter(), "--count", 10**12)
    assert (outcome.status, outcome.err) == (2, "error: --count: must be at most 10,000,000, not 1,000,000,000,000\n")


def test_every_number_that_a_limit_lists_is_drawn(adapter):
    path = adapter('limits |= {"n": {1, 4}, "c": __import__("numpy").array([2, 77]), "filter": [1, 9], "k": [1]}')
    jobs = drawn(path)
    assert ({job.n for job in jobs}, {job.c for job in jobs}) == ({1, 4}, {2, 77})
    assert {taps for job in jobs for taps in job.filter} == {1, 9}


@pytest.mark.parametrize(
    ("declarations", "test", "cause"),
    [
        ("edges = 8", "", "edges: must be a list of one or more widths, not 8"),
        ("edges = ()", "", "edges: must be"),
        ("flags = None", "", "flags: must be a list of flags"),
        ('sources = __import__("pathlib").Path("a.v")', "", "sources: must be a list of files"),
        ('configs = {"default": None}', "", "configs: must be a dict of dicts"),
        ('waivers = ["w.toml"]', "", "waivers: must be the path of one file"),
        ('accumulator = "int8"', "", "accumulator: must be a float type"),
        ('limits |= {"filter": [(1, 1)]}', "", "filter: must list numbers or names"),
        ('limits |= {"layout": ["nchw", "nhcw"]}', "", "limits: layout: must be one of nchw, "),
        ("async def connect(self, parent): ...", "", "connect: must be a plain def"),
        ('def estimate(self, job): return __import__("convdv").Estimate(None)', "", "estimate must return"),
        ("", "jobs = conv_jobs", "must set `jobs`"),
        ("", "jobs = []", "must set `jobs`"),
        ("", "jobs = conv_jobs(stride=[])", "stride: must be a list or range"),
        ("", "jobs = conv_jobs(filter=None)", "filter: the test wants none"),
        ("", "count = 1e1", "the count of mine must be a whole number"),
    ],
)
def test_a_wrong_declaration_is_named(adapter, declarations, test, cause):
    with pytest.raises(SetupError, match=cause):
        drawn(adapter(declarations, test or "jobs = conv_jobs()"))

"""What an adapter declares is read as its author meant it, or else they are told. None of this needs a simulator."""

import os
import subprocess
import sys

import pytest

from commands import convdv
from convdv.sim.bench import Bench
from convdv.suites import find_test
from convdv_golden import make_job, save_job

ADAPTER = """\
from convdv import RandomJobsTest, StreamingDevice, conv_jobs

class Block(StreamingDevice):
    top, sources = "block", []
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
    device = Bench(device=path).load_device()
    return [find_test("mine", path)().case(1, number, device).job for number in range(40)]


def test_names_may_be_spelt_as_in_a_job_file(adapter):
    limits = 'limits = {"dtype": ["int8", "fp16"], "layout": ["nchw", "NHWC"]}'
    jobs = drawn(adapter(limits, 'jobs = conv_jobs(dtype=["INT8", "float16"]); data = "ties"'))
    assert {job.dtype for job in jobs} == {"int8", "float16"}
    assert {job.layout for job in jobs} == {"nchw", "nhwc"}


def test_a_set_of_names_draws_the_same_jobs_in_every_process(adapter):
    path = adapter('limits = {"dtype": {"float16", "bfloat16", "float32", "e4m3"}}')
    script = (
        "import sys, pathlib; from convdv.sim.bench import Bench; from convdv.suites import find_test;"
        "device = Bench(device=pathlib.Path(sys.argv[1])).load_device();"
        "print([find_test('conv_fprop')().case(1, number, device).job for number in range(9)])"
    )
    environments = (os.environ | {"PYTHONHASHSEED": str(seed)} for seed in range(3))
    assert len({subprocess.check_output([sys.executable, "-c", script, path], env=it) for it in environments}) == 1


@pytest.mark.parametrize(
    ("declarations", "test", "said"),
    [
        ('limits = {"layout": ["nchw", "nhcw"]}', "jobs = conv_jobs()", "limits: layout must be one of nchw, "),
        ("", "jobs = conv_jobs(padding=2)", "'padding' is no key of conv_fprop, and is ignored; did you mean"),
        ('limits = {"c": [4]}', "jobs = conv_jobs(c=5)", "the test mine is left out: the test drew 400 jobs"),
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
    assert Bench(device=adapter('waivers = "mine.toml"')).load_device().waivers == tmp_path / "mine.toml"


def test_a_count_past_the_limit_is_refused_at_once(adapter):
    outcome = convdv("sim", "mine", "--device", adapter(), "--count", 10**12)
    assert (outcome.status, outcome.err) == (2, "error: --count: must be at most 10,000,000, not 1,000,000,000,000\n")

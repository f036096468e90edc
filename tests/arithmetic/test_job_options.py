"""A device's own options, arrays and results."""

import json
import pickle
from pathlib import Path
from random import Random

import numpy as np
import pytest

import convdv_golden as golden
from convdv import Option, StreamingDevice, Tensor, conv_jobs
from convdv.check.mismatch import compare
from convdv.cli import main
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case
from convdv.core.coverpoints import Sample
from convdv.core.errors import SetupError
from convdv.coverage.closure import AimedCase
from convdv.coverage.functional import bins_hit
from convdv.device.job_options import use_options_of
from convdv.flows.debug.drawings import error_map
from convdv.flows.debug.simpler import simpler_cases
from convdv.stimulus.generator import draw_job

RANKER = Path(__file__).with_name("ranker.py")
KEYS = {"op": "conv_fprop", "n": 1, "c": 2, "k": 3, "size": [3, 4], "filter": 1, "dtype": "int8"}


@pytest.fixture
def device():
    return SimConfig(device=RANKER).load_device()


def declaring(**members):
    return use_options_of(type("Mine", (StreamingDevice,), members)("default", Path()))


def test_a_job_has_the_options_and_the_golden_model_stays_plain(device):
    job = pickle.loads(pickle.dumps(golden.make_job(**KEYS, leak=2)))
    inputs = golden.random_inputs(job, np.random.default_rng(0))
    assert (job.leak, job.result.shape, job.result.dtype, inputs["levels"].shape) == (2, (1, 3, 3, 2), "int8", (3, 3))
    assert (golden.compute(job, inputs)["out"] == golden.conv_fprop(inputs["x"], inputs["w"])).all()
    assert golden.make_job(**golden.job_keys(job)) == job
    assert device.refusal(job) is None


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"leak": 4}, "leak: must be .* 0 to 3"), ({"leaky": 1}, "mean 'leak'"), ({"size": [3, 1]}, "out would have")],
)
def test_a_wrong_option_is_refused(device, keys, message):
    with pytest.raises(golden.JobError, match=message):
        golden.make_job(**KEYS | keys)


def test_options_are_generated_and_covered(device):
    rng = Random(0)
    jobs = [draw_job(conv_jobs(), rng, device) for _ in range(25)]
    hit = set().union(*(bins_hit(Sample(job, {}, {"fill": 0}), device) for job in jobs))
    assert {*(f"option_leak/{leak}" for leak in range(4)), "option_levels/read"} <= hit
    assert AimedCase("option_leak/2", 1).load(device).job.leak == 2


def test_minimising_keeps_a_table_legal(device):
    job = golden.make_job(**KEYS, leak=2)
    proposals = simpler_cases(Case("a", job, golden.random_inputs(job, np.random.default_rng(0))))
    assert {case.job.leak for case in proposals} == {0, 2}
    for case in proposals:
        golden.checked_inputs(case.job, case.inputs)


def test_a_file_with_an_illegal_table_is_refused(device, tmp_path):
    job = golden.make_job(**KEYS)
    inputs = golden.random_inputs(job, np.random.default_rng(0))
    golden.save_job(tmp_path / "a.toml", job, inputs | {"levels": inputs["levels"][:, ::-1]})
    with pytest.raises(golden.JobError, match="array 'levels': holds values"):
        golden.load_job(tmp_path / "a.toml")


@pytest.mark.parametrize("shape", [(3,), (2, 3), (2, 3, 4)])
def test_a_result_of_any_rank_is_stored_and_compared(shape):
    declaring(job_results={"out": Tensor(shape)}, reference=lambda self, job, inputs: {})
    job = golden.make_job(**KEYS)
    values, memory = np.arange(np.prod(shape), dtype=np.int32).reshape(shape), np.zeros(job.result.nbytes, np.uint8)
    golden.pack(values, job.result, memory)
    assert memory.tobytes() == values.tobytes()
    assert "differ" in compare(job, {"out": values}, {"out": values + 1}).summary
    assert error_map(job.result, values > 0).cells


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"job_options": {"stride": Option([1])}}, "'stride' is taken"),
        ({"job_options": {"a": Option([1]), "b": 2}}, "must be a dict of Option"),
        ({"job_results": {"out": Tensor(dtype="int8")}}, "needs a `reference"),
    ],
)
def test_a_wrong_declaration_is_refused(members, message):
    with pytest.raises(SetupError, match=message):
        declaring(**members)


def test_a_failure_is_minimised_and_replays_only_with_its_device(tmp_path, capsys):
    device, out = ["--device", str(RANKER)], ["--out", str(tmp_path / "again")]
    assert main(["sim", "conv_fprop", *device, *out]) == 0
    assert main(["sim", "leaky", *device, "--config", "bug", "--out", str(tmp_path / "sim")]) == 1
    smallest = next(tmp_path.glob("sim/failures/*/min.toml"))
    assert "leak = 3" in smallest.read_text()
    assert main(["run", str(smallest), *device, *out, "--no-debug"]) == 1
    assert main(["vectors", str(smallest), *device, "--out", str(tmp_path / "hex")]) == 0
    assert json.loads((tmp_path / "hex/min/index.json").read_text())["job"]["leak"] == 3
    assert (tmp_path / "hex/min/levels.hex").exists()
    assert "is no key" not in capsys.readouterr().err
    assert main(["run", str(smallest), "--on", "golden", *out]) == 2
    assert "give its adapter with --device" in "".join(capsys.readouterr())


def test_sums_are_pooled_exactly(device):
    sums = np.array([[[[2**30, 2**30 + 1, -(2**30), -(2**30) - 1]]]], np.int32)
    assert golden.max_pool(sums, [1, 2], [1, 2], dtype="int32")[0].ravel().tolist() == [2**30 + 1, -(2**30)]

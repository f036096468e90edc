"""A device's own options, arrays and results."""

import copy
import pickle
from pathlib import Path
from random import Random

import numpy as np
import pytest

import convdv_golden as golden
from commands import CHECKOUT
from convdv import Option, RandomJobsTest, StreamingDevice, Tensor, conv_jobs, op_jobs
from convdv.check.mismatch import compare
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case
from convdv.core.coverpoints import Sample
from convdv.core.errors import SetupError
from convdv.coverage.closure import AimedCase
from convdv.coverage.functional import bins_hit
from convdv.device.job_options import additions_of, job_for
from convdv.flows.debug.drawings import error_map
from convdv.flows.debug.simpler import simpler_cases
from convdv.stimulus.generator import draw_job

RANKER = CHECKOUT / "tests/system/own_arithmetic/ranker.py"
KEYS = {"op": "conv_fprop", "n": 1, "c": 2, "k": 3, "size": [3, 4], "filter": 1, "dtype": "int8"}


@pytest.fixture
def device():
    return SimConfig(device=RANKER).load_device()


def limits_for(*ops):
    return {"op": list(ops), "dtype": ["int8"]}


def declaring(**members):
    return additions_of(type("Mine", (StreamingDevice,), members)("default", Path()))


def test_a_job_has_the_options_and_the_golden_model_stays_plain(device):
    job = golden.make_job(additions_of(device), **KEYS, leak=2)
    inputs = golden.random_inputs(job, np.random.default_rng(0))
    assert (job.leak, job.result.shape, job.result.dtype, inputs["levels"].shape) == (2, (1, 3, 3, 2), "int8", (3, 3))
    assert (golden.compute(job, inputs)["out"] == golden.conv_fprop(inputs["x"], inputs["w"])).all()
    assert golden.make_job(job.additions, **golden.job_keys(job)) == job
    assert device.refusal(job) is None


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"leak": 4}, "leak: must be .* 0 to 3"), ({"leaky": 1}, "mean 'leak'"), ({"size": [3, 1]}, "out would have")],
)
def test_a_wrong_option_is_refused(device, keys, message):
    with pytest.raises(golden.JobError, match=message):
        golden.make_job(additions_of(device), **KEYS | keys)


def test_loading_a_device_changes_no_other_job(device):
    other = declaring(job_options={"gain": Option([1, 2])})
    assert golden.make_job(**KEYS).own is None
    assert golden.make_job(other, **KEYS).gain == 1
    assert not hasattr(golden.make_job(additions_of(device), **KEYS), "gain")
    with pytest.raises(golden.JobError, match="unknown key 'leak'"):
        golden.make_job(**KEYS, leak=2)


def test_an_edit_keeps_the_options_and_resizes_the_arrays(device):
    job = golden.edit_job(golden.make_job(additions_of(device), **KEYS, leak=2), k=1)
    assert job.leak == 2
    assert job.inputs["levels"].shape == (1, 3)
    assert golden.edit_job(copy.deepcopy(job), leak=1).leak == 1


def test_a_job_made_without_the_device_gets_its_defaults(device):
    job = job_for(device, golden.make_job(**KEYS))
    assert job == golden.make_job(additions_of(device), **KEYS, leak=0)
    assert job_for(device, job) is job


def test_a_pickled_job_keeps_its_values_and_gets_its_functions_back_from_the_device(device):
    job = golden.make_job(additions_of(device), **KEYS, leak=2)
    travelled = pickle.loads(pickle.dumps(job))
    assert travelled == job
    assert travelled.leak == 2
    with pytest.raises(golden.JobError, match="lacks the additions of Ranker"):
        golden.random_inputs(travelled, np.random.default_rng(0))
    restored = job_for(device, travelled)
    assert restored == job
    assert "levels" in golden.random_inputs(restored, np.random.default_rng(0))


def test_a_job_with_options_is_refused_for_a_device_without_them(device):
    job = golden.make_job(additions_of(device), **KEYS, leak=2)
    with pytest.raises(golden.JobError, match="of the device Ranker"):
        golden.with_additions(job, None)
    with pytest.raises(golden.JobError, match="option 'leak', which Mine lacks"):
        golden.with_additions(job, declaring(job_options={"gain": Option([1, 2])}))


def test_an_option_may_have_the_name_of_a_key_of_an_operation_that_the_device_lacks():
    additions = declaring(job_options={"a_zero": Option([0, 300])}, limits=limits_for("conv_fprop"))
    job = golden.make_job(additions, **KEYS, a_zero=300)
    assert job.a_zero == 300
    assert job.plain == golden.make_job(**KEYS)
    add = golden.make_job(additions, op="add", n=1, c=1, size=[1, 1], dtype="int8", requant="float", a_zero=5)
    assert add.a_zero == 5
    assert add.own is None


@pytest.mark.parametrize("op", golden.Op)
def test_options_with_the_names_of_other_operations_keys_are_only_options(op):
    names = [name for name in golden.known_keys() if not op.operation.has_name(name) and name != "bias"]
    limits = {"op": [op], "dtype": ["float16"], "n": [1], "c": [2, 3], "size": range(2, 5)}
    members = {"limits": limits, "job_options": {name: Option(["off", "on"]) for name in names}}
    device = type("Mine", (StreamingDevice,), members)("default", Path())
    test = type("Jobs", (RandomJobsTest,), {"jobs": op_jobs(op)})()
    cases = [test.case(1, number, device) for number in range(12)]
    for name in names:
        assert {getattr(case.job, name) for case in cases} == {"off", "on"}, name
    for case in cases:
        assert device.refusal(case.job) is None
        assert bins_hit(Sample(case.job, golden.compute(case.job, case.inputs), {"fill": 0}), device)
    assert simpler_cases(cases[0])


def test_options_are_generated_and_covered(device):
    rng = Random(0)
    jobs = [draw_job(conv_jobs(), rng, device) for _ in range(25)]
    hit = set().union(*(bins_hit(Sample(job, {}, {"fill": 0}), device) for job in jobs))
    assert {*(f"option_leak/{leak}" for leak in range(4)), "option_levels/read"} <= hit
    assert AimedCase("option_leak/2", 1).load(device).job.leak == 2


def test_minimising_keeps_a_table_legal(device):
    job = golden.make_job(additions_of(device), **KEYS, leak=2)
    proposals = simpler_cases(Case("a", job, golden.random_inputs(job, np.random.default_rng(0))))
    assert {case.job.leak for case in proposals} == {0, 2}
    for case in proposals:
        golden.checked_inputs(case.job, case.inputs)


def test_a_file_with_an_illegal_table_is_refused(device, tmp_path):
    job = golden.make_job(additions_of(device), **KEYS)
    inputs = golden.random_inputs(job, np.random.default_rng(0))
    golden.save_job(tmp_path / "a.toml", job, inputs | {"levels": inputs["levels"][:, ::-1]})
    with pytest.raises(golden.JobError, match="array 'levels': holds values"):
        golden.load_job(tmp_path / "a.toml", additions_of(device))


@pytest.mark.parametrize("shape", [(3,), (2, 3), (2, 3, 4)])
def test_a_result_of_any_rank_is_stored_and_compared(shape):
    additions = declaring(job_results={"out": Tensor(shape)}, reference=lambda self, job, inputs: {})
    job = golden.make_job(additions, **KEYS)
    values = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    memory = np.zeros(job.result.nbytes, np.uint8)
    golden.pack(values, job.result, memory)
    assert memory.tobytes() == values.tobytes()
    assert "differ" in compare(job, {"out": values}, {"out": values + 1}).summary
    assert error_map(job.result, values > 0).cells


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"job_options": {"stride": Option([1])}}, "'stride' is taken"),
        ({"job_options": {"result": Option([1])}}, "'result' is taken"),
        ({"job_options": {"x_scale": Option([1])}, "limits": limits_for("conv_fprop", "pool_fwd")}, "is taken"),
        ({"job_options": {"a": Option([1]), "b": 2}}, "must be a dict of Option"),
        ({"job_results": {"out": Tensor(dtype="int8")}}, "needs a `reference"),
    ],
)
def test_a_wrong_declaration_is_refused(members, message):
    with pytest.raises(SetupError, match=message):
        declaring(**members)


def test_sums_are_pooled_exactly():
    sums = np.array([[[[2**30, 2**30 + 1, -(2**30), -(2**30) - 1]]]], np.int32)
    assert golden.max_pool(sums, [1, 2], [1, 2], dtype="int32")[0].ravel().tolist() == [2**30 + 1, -(2**30)]

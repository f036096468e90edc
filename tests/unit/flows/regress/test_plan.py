"""The plan's checks, and the runs that a suite stands for."""

import pytest

from commands import convdv
from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.flows.regress.plan import Feature, Known, read_plan
from convdv.flows.regress.regression import prepare
from usual_tests import USUAL_TESTS

KNOWN = Known(["conv_a", "conv_b", "pool"], ["default", "tiny"], ["op", "op_by_type"], own=["pool"])
MODELS = {"model_onnx", "model_tflite"}
PLAN = """version = 1
[[feature]]
name = "Everything"
tests = ["conv_*", "pool"]
cover = ["op*"]
[[suite.smoke.runs]]
tests = ["*"]
skip = ["conv_b"]
configs = ["tiny"]
jobs = 5
"""


def test_patterns_become_names(tmp_path):
    (tmp_path / "plan.toml").write_text(PLAN, encoding="utf-8-sig")
    plan = read_plan(tmp_path / "plan.toml", KNOWN)
    assert plan.features == (Feature("Everything", ("conv_a", "conv_b", "pool"), ("op", "op_by_type")),)
    assert plan.suites["smoke"].entries[0].tests == ("conv_a", "pool")


def test_a_named_value_takes_any_case(tmp_path):
    (tmp_path / "plan.toml").write_text(PLAN + 'sim = "Icarus"\nmemory = "PYTHON"\n')
    (entry,) = read_plan(tmp_path / "plan.toml", KNOWN).suites["smoke"].entries
    assert (entry.sim, entry.memory) == ("icarus", "python")


def test_a_shipped_test_that_no_feature_claims_gets_a_note(tmp_path, caplog):
    (tmp_path / "plan.toml").write_text(PLAN)
    plan = read_plan(tmp_path / "plan.toml", KNOWN._replace(tests=[*KNOWN.tests, "large_sums"]))
    assert plan.features[0].tests == ("conv_a", "conv_b", "pool")
    assert "no feature claims the tests large_sums" in caplog.text


@pytest.mark.parametrize(
    ("right", "wrong", "says"),
    [
        ('"pool"]', '"pol"]', "feature 1: tests: 'pol' matches nothing; did you mean 'pool'"),
        (', "pool"]', "]", "no feature claims the test pool"),
        ('"op*"', '"stall*"', r"cover: 'stall\*' matches nothing"),
        ('["tiny"]', '["huge"]', "suite smoke: runs 1: configs: 'huge' matches nothing"),
        ('["tiny"]', '"tiny"', "configs: must be a list"),
        ("jobs = 5", 'sim = "vcs"', "sim: .*icarus"),
        ("jobs = 5", 'sim = "icarus"\ncode_coverage = true', "code_coverage: needs Verilator"),
        ('["tiny"]', "[]", "configs: must name at least one"),
        ('["conv_b"]', '["*"]', "skip: leaves no test"),
        ("jobs = 5", "job = 5", "job: unknown key; did you mean 'jobs'"),
        ("jobs = 5", "jobs = 0", "jobs: must be from 1"),
        ("jobs = 5", "seeds = true", "seeds: must be a number, not true"),
        ("jobs = 5", 'memory = "c"', "memory: 'c' is unknown"),
        ("version = 1", "version = 2", "reads version 1"),
        ("version = 1", "", "version: is missing"),
        ("version = 1", "version =", "is not valid TOML"),
    ],
)
def test_a_wrong_plan_is_refused(tmp_path, right, wrong, says):
    (tmp_path / "plan.toml").write_text(PLAN.replace(right, wrong))
    with pytest.raises(SetupError, match=f"plan.toml: .*{says}"):
        read_plan(tmp_path / "plan.toml", KNOWN)


@pytest.mark.parametrize(("suite", "fewest_jobs"), [("smoke", 100), ("nightly", 20_000)])
@pytest.mark.slow
def test_the_suites_run_every_test(suite, fewest_jobs):
    runs = prepare(None, suite, 1, False, SimConfig()).runs
    in_smoke = set(USUAL_TESTS) - {"every_triple"}
    assert {run.test for run in runs} == (in_smoke if suite == "smoke" else {*USUAL_TESTS, *MODELS, "proofs"})
    assert len({run.name for run in runs}) == len(runs)
    assert sum(len(run.cases) for run in runs) >= fewest_jobs


@pytest.mark.slow
def test_conv_accels_plan_claims_every_test():
    features = prepare(None, "smoke", 1, False, SimConfig()).features
    assert {test for feature in features for test in feature.tests} == set(USUAL_TESTS) | MODELS | {"proofs"}


def test_a_refusal_writes_nothing(tmp_path):
    outcome = convdv("regress", "--suite", "nightyl", cwd=tmp_path)
    assert outcome.status == 2
    assert "did you mean 'nightly'" in outcome.err

    runs = '[[suite.smoke.runs]]\ntests = ["conv_fp16"]\nconfigs = ["tiny_int8"]\n'
    (tmp_path / "plan.toml").write_text(f'version = 1\n[[feature]]\nname = "All"\ntests = ["*"]\n{runs}')
    outcome = convdv("regress", "--plan=plan.toml", cwd=tmp_path)
    assert outcome.status == 2
    assert "conv_fp16 cannot run on tiny_int8" in outcome.err
    assert not (tmp_path / "out").exists()

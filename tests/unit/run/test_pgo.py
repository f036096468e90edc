"""Profile-guided builds: when one is made."""

import numpy as np
import pytest

from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case, LazySequence, SequenceRun
from convdv.core.errors import SetupError
from convdv.device.base import Device
from convdv.run import pgo
from convdv.run.pgo import BREAK_EVEN_CYCLES, build_with_pgo_if_wanted
from convdv_golden import make_job, random_inputs

JOB = make_job(op="conv_fprop", dtype="int8", n=1, c=4, k=3, size=[32, 32], filter=3)
CASE = Case("job", JOB, random_inputs(JOB, np.random.default_rng(1)))


@pytest.fixture
def is_guided(monkeypatch):
    monkeypatch.delenv("CONVDV_PGO", raising=False)

    def decide(cases, cycles=0, **more):
        asked = []
        monkeypatch.setattr(pgo, "build_with_pgo", asked.append)
        build_with_pgo_if_wanted([SimRequest(SimConfig(), cases, **more)], cycles)
        return bool(asked)

    return decide


def test_only_a_run_that_repays_it_is_guided(is_guided, monkeypatch):
    enough = int(BREAK_EVEN_CYCLES / SimConfig().load_device().estimate(JOB).cycles) + 1
    assert is_guided([CASE], BREAK_EVEN_CYCLES)
    assert not is_guided([CASE], BREAK_EVEN_CYCLES - 1)
    assert is_guided(LazySequence(lambda _: CASE, range(enough)))
    assert not is_guided(LazySequence(lambda _: CASE, range(enough - 2)))
    assert not is_guided([SequenceRun(1, 1)] * enough)
    assert not is_guided([CASE], BREAK_EVEN_CYCLES, feed=iter)

    monkeypatch.setattr(SimConfig().device_class, "estimate", Device.estimate)
    assert not is_guided([CASE], 10 * BREAK_EVEN_CYCLES)


def test_the_variable_overrules_the_estimate(is_guided, monkeypatch):
    monkeypatch.setenv("CONVDV_PGO", "on")
    assert is_guided([CASE])
    monkeypatch.setenv("CONVDV_PGO", "off")
    assert not is_guided([CASE], BREAK_EVEN_CYCLES)
    monkeypatch.setenv("CONVDV_PGO", "1")
    with pytest.raises(SetupError, match="CONVDV_PGO is '1', but must be one of auto, on, off"):
        is_guided([CASE])


def test_samples_come_from_all_over_a_run():
    requests = [SimRequest(SimConfig(), range(first, last)) for first, last in ((0, 10), (10, 11), (11, 60))]
    assert [sample.cases[0] for sample in pgo._samples(requests)] == [0, 10, 20, 30, 40, 50]

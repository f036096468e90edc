"""Profile-guided builds: when one is made, and that it changes no result."""

import os
import shutil
import subprocess
from dataclasses import replace
from uuid import uuid4

import numpy as np
import pytest
from convdv.sim import guide

from commands import CHECKOUT, convdv, entries
from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case, LazySequence, SequenceRun
from convdv.core.errors import SetupError
from convdv.device.base import Device
from convdv.run.guide import REPAYING_CYCLES, guide_if_wanted, guided_build
from convdv.simulators.interface import BuildSpec
from convdv.simulators.verilator.build import build, build_guided
from convdv_golden import make_job, random_inputs

JOB = make_job(op="conv_fprop", dtype="int8", n=1, c=4, k=3, size=[32, 32], filter=3)
CASE = Case("job", JOB, random_inputs(JOB, np.random.default_rng(1)))
MAIN = '#include <cstdio>\n#include "Vtop.h"\nint main() { Vtop top; top.eval(); std::printf("%d", top.value_o); }\n'


@pytest.fixture(autouse=True)
def automatic(monkeypatch):
    monkeypatch.delenv("CONVDV_PGO", raising=False)


@pytest.fixture
def is_guided(monkeypatch):
    def decide(cases, cycles=0, **more):
        asked = []
        monkeypatch.setattr(guide, "guided_build", asked.append)
        guide_if_wanted([SimRequest(SimConfig(), cases, **more)], cycles)
        return bool(asked)

    return decide


def test_only_a_run_that_repays_it_is_guided(is_guided, monkeypatch):
    enough = int(REPAYING_CYCLES / SimConfig().load_device().estimate(JOB).cycles) + 1
    assert is_guided([CASE], REPAYING_CYCLES)
    assert not is_guided([CASE], REPAYING_CYCLES - 1)
    assert is_guided(LazySequence(lambda _: CASE, range(enough)))
    assert not is_guided(LazySequence(lambda _: CASE, range(enough - 2)))
    assert not is_guided([SequenceRun(1, 1)] * enough)
    assert not is_guided([CASE], REPAYING_CYCLES, feed=iter)

    monkeypatch.setattr(SimConfig().device_class, "estimate", Device.estimate)
    assert not is_guided([CASE], 10 * REPAYING_CYCLES)


def test_the_variable_overrules_the_estimate(is_guided, monkeypatch):
    monkeypatch.setenv("CONVDV_PGO", "on")
    assert is_guided([CASE])
    monkeypatch.setenv("CONVDV_PGO", "off")
    assert not is_guided([CASE], REPAYING_CYCLES)
    monkeypatch.setenv("CONVDV_PGO", "1")
    with pytest.raises(SetupError, match="CONVDV_PGO is '1', but must be one of auto, on, off"):
        is_guided([CASE])


def test_samples_come_from_all_over_a_run():
    requests = [SimRequest(SimConfig(), range(first, last)) for first, last in ((0, 10), (10, 11), (11, 60))]
    assert [sample.cases[0] for sample in guide._samples(requests)] == [0, 10, 20, 30, 40, 50]


def test_a_guided_build_serves_only_once_it_is_whole(tmp_path, monkeypatch):
    (tmp_path / "main.cpp").write_text(MAIN)
    (tmp_path / "top.sv").write_text(f"module top(output int value_o); assign value_o = 42; endmodule // {uuid4()}\n")
    spec = BuildSpec("top", (tmp_path / "top.sv",), main=tmp_path / "main.cpp")
    plain = build(spec)

    def interrupted(built):
        if built != plain:
            raise KeyboardInterrupt
        return True

    def runs(built):
        return subprocess.check_output([built]) == b"42"

    for unfit in ("waves", "coverage", "stock"):
        assert build_guided(replace(spec, **{unfit: True}), pytest.fail) is None
    assert build_guided(spec, lambda built: False) is None
    assert build_guided(spec, lambda built: True) is None  # nothing ran, so there is no profile
    with pytest.raises(KeyboardInterrupt):
        build_guided(spec, interrupted)
    assert build(spec) == plain

    guided = build_guided(spec, runs)
    assert plain != guided == build(spec) == build_guided(spec, pytest.fail)
    assert runs(guided)
    assert b".gcda" not in guided.read_bytes()
    monkeypatch.setenv("CONVDV_PGO", "off")
    assert build(spec) == plain
    for built in (plain, guided):
        shutil.rmtree(built.parent)


def line_buffer(folder, edit=lambda text: text):
    """A copy that no cache has."""
    shutil.copytree(CHECKOUT / "examples/line_buffer", folder)
    source = folder / "line_buffer_conv.v"
    source.write_text(f"{edit(source.read_text())}// {uuid4()}\n")
    return folder / "device.py"


def simulated(device, out, mode):
    return convdv(
        "sim", "conv_fprop", "--count=3", "--device", device, "--out", out, env=os.environ | {"CONVDV_PGO": mode}
    )


@pytest.mark.nightly
def test_a_guided_build_gives_the_same_results(tmp_path):
    device = line_buffer(tmp_path / "device")
    for mode in ("auto", "on"):
        outcome = simulated(device, tmp_path / mode, mode)
        assert (outcome.status, "guided by a profile" in outcome.out + outcome.err) == (0, mode == "on")
        assert "plain build" not in outcome.out + outcome.err
    assert entries(tmp_path / "auto") == entries(tmp_path / "on")


@pytest.mark.nightly
def test_a_job_that_outlasts_the_training_has_not_failed(tmp_path, monkeypatch):
    monkeypatch.setattr(guide, "_SAMPLE_PS", 2_000_000)
    assert guided_build([SimRequest(SimConfig(device=line_buffer(tmp_path / "device")), [CASE])])


@pytest.mark.nightly
def test_a_design_that_fails_is_reported_from_the_plain_build(tmp_path):
    device = line_buffer(
        tmp_path / "device", lambda text: text.replace("endmodule", 'initial #50 $error("no");\nendmodule')
    )
    outcome = simulated(device, tmp_path / "out", "on")
    assert outcome.status == 1
    assert "guided by a profile" not in outcome.out + outcome.err
    assert entries(tmp_path / "out")[0]["status"] == "failed"

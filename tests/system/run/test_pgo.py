"""Profile-guided builds change no result."""

import os
import shutil
import subprocess
from dataclasses import replace
from uuid import uuid4

import numpy as np
import pytest

from commands import CHECKOUT, convdv, entries
from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case
from convdv.run import pgo
from convdv.run.pgo import build_with_pgo
from convdv.simulators.interface import BuildSpec
from convdv.simulators.verilator.build import build, build_guided
from convdv_golden import make_job, random_inputs

JOB = make_job(op="conv_fprop", dtype="int8", n=1, c=4, k=3, size=[32, 32], filter=3)
CASE = Case("job", JOB, random_inputs(JOB, np.random.default_rng(1)))
MAIN = '#include <cstdio>\n#include "Vtop.h"\nint main() { Vtop top; top.eval(); std::printf("%d", top.value_o); }\n'


@pytest.fixture(autouse=True)
def automatic(monkeypatch):
    monkeypatch.delenv("CONVDV_PGO", raising=False)


@pytest.mark.slow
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
        return subprocess.check_output([built], timeout=60) == b"42"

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
    """Return the adapter of a copy that no cache has."""
    shutil.copytree(CHECKOUT / "examples/line_buffer", folder)
    source = folder / "line_buffer_conv.v"
    source.write_text(f"{edit(source.read_text())}// {uuid4()}\n")
    return folder / "device.py"


def simulated(device, out, mode):
    return convdv(
        "sim", "conv_fprop", "--count=3", "--device", device, "--out", out, env=os.environ | {"CONVDV_PGO": mode}
    )


@pytest.mark.slow
def test_a_guided_build_gives_the_same_results(tmp_path):
    device = line_buffer(tmp_path / "device")
    for mode in ("auto", "on"):
        outcome = simulated(device, tmp_path / mode, mode)
        assert (outcome.status, "guided by a profile" in outcome.out + outcome.err) == (0, mode == "on")
        assert "plain build" not in outcome.out + outcome.err
    assert entries(tmp_path / "auto") == entries(tmp_path / "on")


@pytest.mark.nightly
def test_a_job_that_outlasts_the_training_has_not_failed(tmp_path, monkeypatch):
    monkeypatch.setattr(pgo, "_SAMPLE_PS", 2_000_000)
    assert build_with_pgo([SimRequest(SimConfig(device=line_buffer(tmp_path / "device")), [CASE])])


@pytest.mark.nightly
def test_a_design_that_fails_is_reported_from_the_plain_build(tmp_path):
    device = line_buffer(
        tmp_path / "device", lambda text: text.replace("endmodule", 'initial #50 $error("no");\nendmodule')
    )
    outcome = simulated(device, tmp_path / "out", "on")
    assert outcome.status == 1
    assert "guided by a profile" not in outcome.out + outcome.err
    assert entries(tmp_path / "out")[0]["status"] == "failed"

"""An error in the log fails its job, on a simulator that goes on after it."""

import shutil

import numpy as np
import pytest
import pywellen

from commands import CHECKOUT
from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case
from convdv.run.launch import simulate
from convdv.simulators.verilator.simulator import Verilator
from convdv_golden import make_job, random_inputs

EXAMPLE = CHECKOUT / "tests/pin_driven"
FAULTS = """
  always @(posedge relu) if ($time > 0) $error("planted");
  final if ($test$plusargs("late")) $error("late");
endmodule
"""


class GoesOn(Verilator):
    def command(self, *arguments):
        return [*super().command(*arguments), "+verilator+error+limit+10000"]


@pytest.fixture
def run(tmp_path):
    design = shutil.copytree(EXAMPLE, tmp_path / "design") / "line_buffer_conv.v"
    design.write_text(design.read_text().rpartition("endmodule")[0] + FAULTS)

    def run(relus, *plusargs):
        keys = {"op": "conv_fprop", "n": 1, "c": 1, "k": 1, "size": [5, 5], "filter": 3, "dtype": "int8"}
        jobs = [make_job(**keys, out_dtype="int32", relu=relu) for relu in relus]
        cases = [Case(f"job-{n}", job, random_inputs(job, np.random.default_rng(n))) for n, job in enumerate(jobs)]
        request = SimRequest(
            SimConfig(device=design.with_name("device.py"), state_seed=0), cases, plusargs=plusargs, counts_bins=True
        )
        return list(simulate(request, tmp_path, backend=GoesOn()))

    return run


def test_the_error_fails_its_own_job_and_no_other(run, tmp_path):
    results = run([False, False, True, False, False])
    assert [result.status for result in results] == ["passed", "passed", "failed", "passed", "passed"]
    assert results[2].failure.kind == "assertion"
    assert results[2].failure.summary.endswith(": planted")
    assert not results[2].bins
    assert results[3].earlier == 0  # in a new simulator
    assert "job checked" in (tmp_path / "sim.log").read_text().partition("planted")[2]  # the first did go on


def test_an_error_after_the_last_job_fails_that_job(run):
    first, last = run([False, False], "+late")
    assert (first.status, last.status, last.failed_at_end) == ("passed", "failed", True)
    assert last.failure.summary.endswith(": late")


@pytest.mark.slow
def test_icarus_is_ended_soon_after_an_error_and_keeps_its_waves(tmp_path):
    design = shutil.copytree(EXAMPLE, tmp_path / "design") / "line_buffer_conv.v"
    hang = 'initial begin force m_axis_tvalid = 0; #500 $error("planted"); end endmodule'
    design.write_text(design.read_text().rpartition("endmodule")[0] + hang)
    adapter = design.with_name("device.py")
    adapter.write_text(adapter.read_text().replace("Estimate(cycles=", "Estimate(cycles=100_000 + "))
    job = make_job(op="conv_fprop", n=1, c=1, k=1, size=[5, 5], filter=3, dtype="int8")
    case = Case("job", job, random_inputs(job, np.random.default_rng(0)))
    (result,) = simulate(SimRequest(SimConfig(device=adapter, sim="icarus", waves=True), [case]), tmp_path)
    assert result.failure.summary.endswith(": planted")
    assert "hang" not in (tmp_path / "sim.log").read_text().partition("planted")[2]
    assert list(pywellen.Waveform(str(tmp_path / "waves.fst")).all_vars())

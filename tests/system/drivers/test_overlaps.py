"""Several jobs in flight, in memory and on streams."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from commands import CHECKOUT, convdv
from convdv import BusTiming, Case
from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.results import OVERLAPS
from convdv.files.replay import save_case
from convdv.run.launch import simulate
from convdv.testlib.discovery import find_test
from convdv_golden import make_job, random_inputs
from first_failure import first_failure
from system.drivers.engine import EXAMPLE, small_copy
from system.ports.designs import copy_of, edit


def results_of(adapter, folder, count):
    cases = find_test("overlap", adapter).specs(1, count)
    return list(simulate(SimRequest(SimConfig(device=adapter, test="overlap"), cases, counts_bins=True), folder))


def together(*rows):
    """Return a case of products with so many rows, which start at once. The first is its own."""
    jobs = [make_job(op="matmul", m=m, n=4, k=16, w_transposed=True, dtype="int8") for m in rows]
    own, *behind = (Case(f"m{job.m}", job, random_inputs(job, np.random.default_rng(1))) for job in jobs)
    return own.under(behind=tuple(behind))


def test_each_job_gets_a_verdict_and_they_end_out_of_order(tmp_path):
    adapter = small_copy(tmp_path, jobs_in_flight=2)
    tell = 'int puts(const char *); if (head % SLOTS == (slot + 1) % SLOTS && slots_in_use != bit) puts("overtook");'
    edit(tmp_path / "driver.c", "slots_in_use &= ~bit;", f"{tell} slots_in_use &= ~bit;")
    results = results_of(adapter, tmp_path, 20)
    cases = [spec.load(SimConfig(device=adapter).load_device()) for spec in find_test("overlap", adapter).specs(1, 20)]
    assert sorted(result.name for result in results) == sorted(job.name for case in cases for job in case.members)
    assert [result.name for result in results if not result.is_step] == [case.name for case in cases]
    assert all(result.status == "passed" and result.metrics["cycles"] for result in results)
    assert any("overlaps/matmul,behind_matmul" in result.bins for result in results)
    assert "overtook" in (tmp_path / "sim.log").read_text()


def test_jobs_that_do_not_fit_side_by_side_take_turns_and_the_summary_says_so(tmp_path):
    adapter = small_copy(tmp_path, jobs_in_flight=2)
    windows = '{"x": Window(0, 64, fixed=True), "*": Window(4096, 4096)}'
    edit(
        adapter,
        "    max_in_flight",
        f"    from convdv import Window\n    address_windows = {windows}\n    max_in_flight",
    )
    outcome = convdv("sim", "overlap", "--device", adapter, "--count=3", cwd=tmp_path)
    assert (outcome.status, "not exercised in this run: several jobs in flight" in outcome.out) == (0, True), outcome


def test_a_write_into_the_result_of_a_job_that_has_ended_is_caught(tmp_path):
    adapter = small_copy(tmp_path, jobs_in_flight=2)
    edit(tmp_path / "driver.c", "convdv_address(y)", "head > 2 ? ring[0].y : convdv_address(y)")
    edit(adapter, '"m": range(1, 5), "n": range(1, 5)', '"m": [1], "n": [1]')
    summary = first_failure(adapter, "overlap", tmp_path, count=3)
    assert re.search(r"stray write to \w+ \(byte 0 of y of job 1, which has ended\)", summary), summary


def test_a_job_that_hangs_beside_others_is_the_one_that_fails(tmp_path):
    adapter = small_copy(tmp_path, jobs_in_flight=2)
    edit(tmp_path / "driver.c", "slots_in_use &= ~bit;", "while (slot == 1) {}\nslots_in_use &= ~bit;")
    *_, failed = results_of(adapter, tmp_path, 1)
    assert failed.failure.kind == "hang"
    assert dict(failed.failure.details)["overlap"].startswith("this is job 2 of")


def test_a_fault_that_needs_no_overlap_is_saved_without_one(tmp_path):
    adapter = small_copy(tmp_path, jobs_in_flight=2)
    edit(tmp_path / "driver.c", "convdv_address(y)", "convdv_address(y) + 4")
    outcome = convdv(
        "sim", "overlap", "--device", adapter, "--count=1", "--seed=1", "--out=out", "--no-debug", cwd=tmp_path
    )
    assert "it fails by itself too" in outcome.out, outcome
    assert not list((tmp_path / "out/failures").rglob("with-job/*"))


@pytest.mark.parametrize(
    ("condition", "says", "earlier"),
    [("m == 1", "it fails by itself too", 0), ("m == 1 && head > 1", "to run first, as the replay does, but no", 1)],
)
def test_a_bus_fault_of_a_younger_job_is_traced_to_it(tmp_path, condition, says, earlier):
    adapter = small_copy(tmp_path, jobs_in_flight=2)
    edit(tmp_path / "driver.c", "convdv_address(x)", f"convdv_address(x) + ({condition} ? 4096 : 0)")
    save_case(tmp_path / "pair.toml", together(4, 1), SimConfig(device=adapter))
    outcome = convdv("run", "pair.toml", "--device", adapter, "--out=out", "--no-debug", cwd=tmp_path)
    assert "this is job 1 of 2" in outcome.out, outcome
    assert "the job that fails is with-pair/2" in outcome.out and says in outcome.out, outcome
    folder = tmp_path / "out/failures/pair"
    replay = json.loads((folder / "job.replay.json").read_text())
    assert (len(replay["after"]), replay["ahead"], replay["behind"]) == (earlier, [], [])
    assert "m = 1\n" in (folder / "job.toml").read_text()


def test_a_partner_keeps_its_outputs_and_a_failure_behind_it_names_the_behaviours(tmp_path):
    adapter = small_copy(tmp_path, jobs_in_flight=2)
    edit(tmp_path / "driver.c", "m, n, k};", "m, n, m == 1 ? 4 : k};")
    case = together(4, 1).under(timing=BusTiming(shared_apb=True))
    passed, failed = simulate(SimRequest(SimConfig(device=adapter), [case], keeps_outputs=True), tmp_path)
    assert (passed.name, failed.name) == ("m4", "m1")
    assert np.array_equal(passed.outputs["out"], case.inputs["x"].astype(int) @ case.inputs["w"])
    assert "transfers to other completers" in dict(failed.failure.details)["under"]


def test_an_error_in_the_log_of_icarus_goes_by_the_name_of_the_case_that_is_saved(tmp_path):
    adapter = copy_of(CHECKOUT / "examples/line_buffer", tmp_path)
    edit(adapter, "    rst =", "    max_in_flight = 2\n    rst =")
    edit(adapter, '"relu": [False, True]', '"relu": [True]')
    edit(tmp_path / "line_buffer_conv.v", "endmodule", 'always @(posedge m_axis_tlast) $error("planted");\nendmodule')
    job = make_job(op="conv_fprop", n=1, c=1, k=1, size=[3, 3], filter=3, dtype="int8", relu=True)
    case = Case("own", job, random_inputs(job, np.random.default_rng(1)))
    request = SimRequest(SimConfig(device=adapter, sim="icarus"), [case.under(ahead=(replace(case, name="other"),))])
    (result,) = simulate(request, tmp_path)
    assert result.name == "own" and "planted" in result.failure.summary


def copy_that_swaps_results(folder):
    """Return the adapter of a small copy whose writer can take the result of the other job in flight."""
    adapter = small_copy(folder, jobs_in_flight=2)
    edit(folder / "writer.sv", "results[chosen]", "results[!valid[0]]")
    return adapter


@pytest.mark.slow
def test_a_bug_that_needs_an_overlap_says_so_and_is_minimised_with_its_partner(tmp_path):
    adapter = copy_that_swaps_results(tmp_path)
    options = ["--device", adapter, "--seed=4", "--out=out", "--repair-seconds=0"]
    outcome = convdv("sim", "overlap", *options, cwd=tmp_path)
    assert outcome.status == 1, outcome
    assert re.match(r"an overlap with job-\S+.*; it passes when they run one at a time", outcome.line("needs"))
    assert re.match(r"job \d, (ahead of|behind) it: .*matmul", outcome.line("with"))

    folder = next((tmp_path / "out/failures").rglob("min.toml")).parent
    replay = json.loads((folder / "min.replay.json").read_text())
    assert len(replay["ahead"] + replay["behind"]) == 1
    for name in ("job.toml", "min.toml"):
        again = convdv("run", folder / name, "--device", adapter, "--out=again", "--no-debug", cwd=tmp_path)
        assert (again.status, again.line("first") == outcome.line("first") or name == "min.toml") == (1, True), again

    edit(adapter, "max_in_flight = 2", "max_in_flight = 1")
    assert convdv("sim", "matmul", *options, cwd=tmp_path).status == 0


@pytest.mark.slow
def test_a_failure_that_needs_an_earlier_job_and_an_overlap_names_both(tmp_path):
    adapter = copy_that_swaps_results(tmp_path)
    options = ["--device", adapter, "--seed=1", "--count=9", "--repair-seconds=0"]
    outcome = convdv("sim", "overlap", *options, cwd=tmp_path)
    assert re.search(r"needs +job-3 to run first.*\n +needs +an overlap with job-9\.1", outcome.out), outcome


@pytest.mark.nightly
def test_an_edit_that_only_keeps_jobs_apart_is_no_fix(tmp_path):
    adapter = copy_of(EXAMPLE, tmp_path)
    edit(tmp_path / "writer.sv", "results[chosen]", "results[!valid[0]]")
    outcome = convdv("sim", "overlap", "--device", adapter, "--seed=1", "--count=1", cwd=tmp_path)
    assert outcome.status == 1
    assert "\n  fix " not in outcome.out or "writer.sv" in outcome.line("suspect"), outcome


def test_a_streaming_device_gets_its_jobs_without_a_gap(tmp_path):
    adapter = copy_of(CHECKOUT / "examples/line_buffer", tmp_path / "sound")
    edit(adapter, "    rst =", "    max_in_flight = 3\n    rst =")
    racing = copy_of(adapter.parent, tmp_path / "racing")
    edit(adapter, '"relu": [False, True]', '"relu": [True]')
    results = results_of(adapter, tmp_path, 6)
    assert all(result.status == "passed" for result in results)
    assert any(OVERLAPS in result.exercised for result in results)
    # The pin `relu` belongs to one job at a time.
    assert "outputs differ" in first_failure(racing, "overlap", tmp_path, count=10)


@pytest.mark.slow
def test_pulses_wake_each_job_in_flight(tmp_path):
    """The example's interrupt is a level, so here each cycle of it counts as a pulse."""
    adapter = small_copy(tmp_path, jobs_in_flight=2)
    edit(adapter, 'InterruptPin("irq")', 'InterruptPin("irq", pulse=True)')
    assert first_failure(adapter, "overlap", tmp_path, count=6) == ""


@pytest.mark.slow
def test_an_interrupt_may_be_one_bit_of_a_vector(tmp_path):
    adapter = small_copy(tmp_path)
    edit(tmp_path / "matrix_engine.sv", "module matrix_engine (", "module matrix_engine (output [2:0][1:0] events,")
    edit(tmp_path / "matrix_engine.sv", "endmodule", "assign events = {2'b0, irq, 3'b0};\nendmodule")
    edit(adapter, 'InterruptPin("irq")', 'InterruptPin("events")')
    refused = convdv("sim", "matmul", "--device", adapter, "--count=1", cwd=tmp_path)
    assert (refused.status, "has bits 0 to 5; choose one with bit=" in refused.err) == (2, True), refused
    edit(adapter, '"events"', '"events", bit=3')
    assert first_failure(adapter.rename(tmp_path / "chosen.py"), "matmul", tmp_path, count=2) == ""

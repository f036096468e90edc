"""The page that shows a failure."""

import re
from dataclasses import replace

import numpy as np

from convdv.check.mismatch import against_expect, compare
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case
from convdv.core.results import Result
from convdv.flows.debug.drawings import Drawing
from convdv.flows.debug.report import write_report
from convdv_golden import compute, make_job, random_inputs


def test_a_report_draws_a_large_result_small_and_keeps_text_as_text(tmp_path):
    job = make_job(op="conv_fprop", n=1, c=1, k=200, size=[50, 50], filter=1, dtype="int8")
    case = Case("job", job, random_inputs(job, np.random.default_rng(0)))
    golden = compute(job, case.inputs)
    actual = {"out": golden["out"] + 1}
    failure = replace(compare(job, golden, actual), summary="<script>alert(1)</script>")
    runs = {"The job": (case, Result("job", failure, outputs=actual))}
    write_report(tmp_path, runs, SimConfig().load_device(), [("log", "<b>")], Drawing())
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "<b>" not in page
    assert "A cell is 4 by 20 elements" in page


def test_a_report_marks_only_what_lies_outside_the_bound_of_expect(tmp_path):
    job = make_job(op="conv_fprop", n=1, c=16, k=1, size=[1, 4], filter=1, dtype="float32", compare="bound")
    inputs = random_inputs(job, np.random.default_rng(0))
    actual = compute(job, inputs)
    expect = np.nextafter(actual["out"], np.float32(np.inf))
    expect[0, 0, 0, 2] += 1
    case = Case("job", job, inputs, {"out": expect})
    runs = {"The job": (case, Result("job", against_expect(case, actual), outputs=actual))}
    write_report(tmp_path, runs, SimConfig().load_device(), [], Drawing())
    assert set(re.findall(r"q=(\d)", (tmp_path / "report.html").read_text())) == {"2"}

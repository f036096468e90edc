import os
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np

from commands import convdv
from convdv.check.mismatch import against_expect, compare
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case
from convdv.core.results import Result
from convdv.flows.debug.report import Drawing, write_report
from convdv.flows.debug.simpler import complexity, simpler_cases
from convdv.testlib.discovery import all_tests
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


def test_proposals_come_in_the_same_order_in_every_process():
    program = (
        "from convdv.flows.debug.simpler import simpler_cases;"
        "from convdv.config.sim_config import SimConfig;"
        "from convdv.testlib.discovery import find_test;"
        "case = find_test('conv_fprop')().case(1, 2, SimConfig('tiny').load_device());"
        "print([one.job for one in simpler_cases(case)])"
    )
    environments = (os.environ | {"PYTHONHASHSEED": seed} for seed in "123")
    assert len({subprocess.check_output([sys.executable, "-c", program], env=one) for one in environments}) == 1


def test_every_kind_of_job_has_valid_simpler_forms():
    device = SimConfig("tiny").load_device()
    for test in all_tests().values():
        case = test.specs(1, 2)[1].load(device)
        proposals = simpler_cases(case)
        assert complexity(proposals[0])[0] <= 4
        assert all(complexity(proposal) < complexity(case) for proposal in proposals)
        for proposal in proposals[::7]:
            assert compute(proposal.job, proposal.inputs).keys() == proposal.job.results.keys()


def test_waves_opens_the_latest_failure(tmp_path):
    for age, name in enumerate(("old", "new")):
        (tmp_path / "out" / name).mkdir(parents=True)
        (tmp_path / "out" / name / "waves.gtkw").touch()
        os.utime(tmp_path / "out" / name / "waves.gtkw", (age, age))
    environment = os.environ | {"PATH": str(tmp_path), "DISPLAY": ":0", "WAYLAND_DISPLAY": ""}
    missing = convdv("waves", cwd=tmp_path, env=environment)
    assert (missing.status, "gtkwave or surfer must be on PATH" in missing.err) == (2, True)

    (tmp_path / "gtkwave").write_text('#!/bin/sh\necho "$PWD" "$@"')
    (tmp_path / "gtkwave").chmod(0o755)
    assert convdv("waves", cwd=tmp_path, env=environment).out.endswith("out/new waves.fst waves.gtkw\n")
    headless = convdv("waves", cwd=tmp_path, env=environment | {"DISPLAY": ""})
    assert (headless.status, "gtkwave needs a display" in headless.err) == (2, True)


def test_debug_names_a_folder_that_is_no_failure(tmp_path):
    outcome = convdv("debug", tmp_path)
    assert (outcome.status, "is no failure folder" in outcome.err) == (2, True)

"""The simpler cases that are tried while a failure is minimised."""

import os
import subprocess
import sys

import pytest

from convdv.config.sim_config import SimConfig
from convdv.flows.debug.simpler import complexity, simpler_cases
from convdv_golden import compute
from usual_tests import USUAL_TESTS

PRINT_PROPOSALS = """
from convdv.config.sim_config import SimConfig
from convdv.flows.debug.simpler import simpler_cases
from convdv.testlib.discovery import find_test

case = find_test("conv_fprop")().case(1, 2, SimConfig("tiny").load_device())
print([proposal.job for proposal in simpler_cases(case)])
"""


def test_proposals_come_in_the_same_order_in_every_process():
    outputs = set()
    for hash_seed in "123":
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        outputs.add(subprocess.check_output([sys.executable, "-c", PRINT_PROPOSALS], env=environment, timeout=120))
    assert len(outputs) == 1


def check_simpler_forms(test):
    case = test.specs(1, 2)[1].load(SimConfig("tiny").load_device())
    proposals = simpler_cases(case)
    outputs, *_ = complexity(proposals[0])
    assert outputs <= 4
    assert all(complexity(proposal) < complexity(case) for proposal in proposals)
    for proposal in proposals[::7]:
        assert compute(proposal.job, proposal.inputs).keys() == proposal.job.results.keys()


@pytest.mark.parametrize("name", ["conv_fprop", "conv_wgrad", "pool_max", "pool_bwd", "transpose"])
def test_a_job_has_valid_simpler_forms(name):
    check_simpler_forms(USUAL_TESTS[name])


@pytest.mark.slow
def test_every_kind_of_job_has_valid_simpler_forms():
    for test in USUAL_TESTS.values():
        check_simpler_forms(test)

"""The rules and freedoms of OBI, TCDM, APB and AXI4's attributes. Icarus builds fast, and goes on after an error."""

from harness.test_four_states import assert_passed, failures, under_icarus
from ports.rules import SCRIPTS

BENCH = "ports/rules_bench.sv"


def test_each_rule_can_fail_and_a_waiver_holds(tmp_path):
    log = under_icarus(tmp_path, BENCH, "ports.rules", only="scripts")
    for script, failure in zip(SCRIPTS, failures(tmp_path, log), strict=True):
        assert (failure and dict(failure.details)["in"].rpartition(".")[2]) == script.assertion, (script, failure)
    assert 'skip_checks = {"obi_responses": "the reason"}' in log


def test_the_freedoms_are_used(tmp_path):
    assert_passed(tmp_path, under_icarus(tmp_path, BENCH, "ports.rules", only="freedom"))

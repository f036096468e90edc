"""The rules and freedoms of OBI, TCDM, APB and AXI4's attributes. Icarus builds fast, and goes on after an error."""

from system.harness.test_four_states import assert_passed, failures, under_icarus
from system.ports.designs import HAND_WRAPPED, edited
from system.ports.rules import SCRIPTS
from system.ports.test_unknowns import four_states

BENCH = "system/ports/rules_bench.sv"
LATE_WRITE = """\
  int idle = 0;
  always @(posedge clk) idle <= x_req || psel ? 0 : idle + 1;
  convdv_sram_port #(.DataBytes(2), .AddrBits(12)) u_late (
      .clk_i(clk), .rst_ni(rst_n), .req_i(idle == 1000), .ready_o(), .we_i(1'b1), .addr_i(y_addr), .be_i('1),
      .wdata_i(y_data), .rdata_o(), .rvalid_o());
endmodule"""


def test_each_rule_can_fail_and_a_waiver_holds(tmp_path):
    log = under_icarus(tmp_path, BENCH, "system.ports.rules", only="scripts")
    for script, failure in zip(SCRIPTS, failures(tmp_path, log), strict=True):
        assert (failure and dict(failure.details)["in"].rpartition(".")[2]) == script.assertion, (script, failure)
    assert 'skip_checks = {"obi_responses": "the reason"}' in log


def test_the_freedoms_are_used(tmp_path):
    assert_passed(tmp_path, under_icarus(tmp_path, BENCH, "system.ports.rules", only="freedom"))


def test_a_late_write_fails_in_the_quiet_period(tmp_path):
    adapter = edited(tmp_path, "conv_pool_bench.sv", "endmodule", LATE_WRITE, HAND_WRAPPED)
    outcome = four_states(tmp_path, "conv_fprop", "--device", adapter, "--count=1")
    assert (outcome.status, "while no launch is running" in outcome.out) == (1, True), outcome

// A clock that is unrelated to the harness's, and a reset on its edges.
//
// Its phase at a job's start would depend on the jobs before. So before each job Python has it pause and start again.
// verilator coverage_off
module convdv_extra_clock
  import convdv_pkg::*;
#(
    parameter int unsigned PeriodPs = 7000
) (
    output logic clk_o,
    output logic rst_no,
    output logic rst_o
);
  if (PeriodPs < 2) begin : gen_check
    $error("PeriodPs must be at least 2");
  end

  localparam int unsigned HighPs = PeriodPs / 2, LowPs = PeriodPs - HighPs;

  count_t restart_ps, pause_ps, salt;

  initial begin
    restart_ps = 0;
    salt = salt_of($sformatf("%m.unnamedblk1"));  // a failure folder replays only with the same salt
    {clk_o, rst_no} = {1'b0, u_harness.u_clock.FirstLevel};
    if (PeriodPs > u_harness.u_clock.longest_period_ps) u_harness.u_clock.longest_period_ps = PeriodPs;
    forever begin
      #(LowPs * 1ps);
      if (u_harness.u_clock.restart_ps != restart_ps) begin
        // The sum is made here, as a cast inside a delay stops Verilator.
        pause_ps = 64'(PeriodPs) + 1 + mix(u_harness.u_clock.restart_seed + salt) % 64'(PeriodPs);
        restart_ps = u_harness.u_clock.restart_ps;
        // verilator lint_off ZERODLY
        #((restart_ps + pause_ps) * 1ps - $realtime);
        // verilator lint_on ZERODLY
      end
      clk_o = 1'b1;
      #(HighPs * 1ps) clk_o = 1'b0;
    end
  end

  assign rst_o = !rst_no;

  // The clock is still low at power-up, so this reset first falls with the harness's.
  always @(posedge clk_o or posedge u_harness.u_clock.powered) rst_no <= clk_o && u_harness.rst_no;
endmodule

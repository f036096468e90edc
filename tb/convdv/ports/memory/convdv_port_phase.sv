// The job as a port beside the harness sees it. The port's clock may miss a cycle of the harness's.
// verilator coverage_off
module convdv_port_phase
  import convdv_pkg::*;
#(
    parameter bit Salted = 1'b1  // the port's path sets its random numbers apart from those of other ports
) (
    input  logic   clk_i,
    // verilator lint_off UNUSEDSIGNAL
    input  logic   rst_ni,
    // verilator lint_on UNUSEDSIGNAL
    output phase_t phase_o,
    output count_t noise_o
);
  count_t salt;
  logic finish, running_q;

  initial {salt, running_q} = {Salted ? salt_of($sformatf("%m")) : 64'd0, 1'b0};

  assign noise_o = u_harness.noise + salt;
  assign finish = u_harness.phase.finish || (running_q && !u_harness.phase.running && u_harness.rst_no);
  assign phase_o = {u_harness.u_job.launches == 0, u_harness.phase.running, finish};

  always @(posedge clk_i) running_q <= u_harness.phase.running;

`ifndef VERILATOR
  convdv_unknowns u_unknowns ();

  // The device may make these two, and the port would check nothing while they are unknown.
  always @(posedge u_harness.clk_o, negedge u_harness.clk_o) begin
    if (u_harness.phase.running && ^{clk_i, rst_ni} === 1'bx) begin
      u_unknowns.check("the port's clk_i", clk_i);
      u_unknowns.check("the port's rst_ni", rst_ni);
    end
  end
`endif
endmodule

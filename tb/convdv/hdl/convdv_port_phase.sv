// The job as a port beside the harness sees it. The port's clock may miss a cycle of the harness's.
// verilator coverage_off
module convdv_port_phase
  import convdv_pkg::*;
(
    input  logic   clk_i,
    output phase_t phase_o,
    output count_t noise_o
);
  count_t salt;
  logic   running_q;

  initial {salt, running_q} = {salt_of($sformatf("%m")), 1'b0};

  assign noise_o = u_harness.noise + salt;
  assign phase_o = '{
          first: u_harness.u_job.launches == 0,
          running: u_harness.phase.running,
          finish: u_harness.phase.finish || (running_q && !u_harness.phase.running && u_harness.rst_no)
      };

  always @(posedge clk_i) running_q <= u_harness.phase.running;
endmodule

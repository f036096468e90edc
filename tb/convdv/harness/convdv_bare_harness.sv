// The harness: clock, reset, counters and watchdog. A simulation holds one, and ports find it as u_harness.
// verilator coverage_off
module convdv_bare_harness
  import convdv_pkg::*;
(
    output logic clk_o  /*verilator public_flat_rd*/,
    output logic rst_no  /*verilator public_flat_rd*/,
    output logic rst_o,
    input  logic start_i,  // high for one cycle when the host launches the device
    input  logic done_i    // a level or a pulse; its rise ends the launch
);
  assign rst_o = !rst_no;

  `include "convdv_harness_body.svh"
endmodule

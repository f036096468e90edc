// The harness without a port of its own: clock, reset, counters and watchdog. Ports find it as u_harness, and read the
// same names in it as in convdv_harness.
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
  // verilator lint_off UNUSEDSIGNAL
  phase_t phase;
  count_t cycle, noise;
  timing_t timing;
  injection_t read_error, write_error;
  // verilator lint_on UNUSEDSIGNAL
  logic done_q  /*verilator public_flat_rd*/;
  logic done, held_q;

  initial {done_q, held_q} = '0;

  assign rst_o = !rst_no;
  // A rise is held until the next start, or the next job.
  assign done = (done_i && !done_q) || (held_q && !start_i && u_job.launches != 0);

  always @(posedge clk_o) begin
    done_q <= rst_no && done_i;
    held_q <= rst_no && done && !start_i;
  end

  convdv_waves u_waves ();
  convdv_counters u_counters ();

  // verilator lint_off PINCONNECTEMPTY
  convdv_clock u_clock (
      .clk_o,
      .rst_no,
      .python_memory_o(),
      .python_clk_o   ()
  );
  // verilator lint_on PINCONNECTEMPTY

  convdv_job u_job (
      .clk_i        (clk_o),
      .rst_ni       (rst_no),
      .start_i,
      .done_i       (done),
      .phase_o      (phase),
      .cycle_o      (cycle),
      .noise_o      (noise),
      .timing_o     (timing),
      .read_error_o (read_error),
      .write_error_o(write_error)
  );

  convdv_watchdog u_watchdog (
      .clk_i    (clk_o),
      .rst_ni   (rst_no),
      .running_i(phase.running),
      .cycle_i  (cycle),
      .valid_i  ('0),
      .ready_i  ('0),
      .flight_i ('0),
      .stray_i  (1'b0),
      .where_i  ('0)
  );

`ifndef VERILATOR
  convdv_unknowns u_unknowns ();

  always @(posedge clk_o) if (rst_no && ^done_i === 1'bx) u_unknowns.check("done_i", done_i);
`endif
endmodule

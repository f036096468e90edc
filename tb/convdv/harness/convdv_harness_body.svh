// The inside of convdv_bare_harness and of convdv_harness. Ports read its names through u_harness, so it cannot be an
// instance of its own. Python's side of it is control.py.
  // verilator lint_off UNUSEDSIGNAL
  phase_t phase;
  count_t cycle, noise;
  timing_t timing;
  injection_t read_error, write_error;
  logic python_memory, python_clk;
  // verilator lint_on UNUSEDSIGNAL
  logic done_q  /*verilator public_flat_rd*/;
  logic done, held_q;

  initial {done_q, held_q} = '0;

  // A rise is held until the next start, or the next job.
  assign done = (done_i && !done_q) || (held_q && !start_i && u_job.launches != 0);

  always @(posedge clk_o) begin
    done_q <= rst_no && done_i;
    held_q <= rst_no && done && !start_i;
  end

  convdv_waves u_waves ();
  convdv_counters u_counters ();

  convdv_clock u_clock (
      .clk_o,
      .rst_no,
      .python_memory_o(python_memory),
      .python_clk_o   (python_clk)
  );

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
      .cycle_i  (cycle)
  );

`ifndef VERILATOR
  convdv_unknowns u_unknowns ();

  always @(posedge clk_o) if (rst_no && ^done_i === 1'bx) u_unknowns.check("done_i", done_i);
`endif

// Follows a job's launches, and holds what Python sets for the job.
//
// A launch runs from start_i until done_i rises; a start in between is ignored. The noise, from which all random
// timing is drawn, depends only on the seed, the launch's number and the cycles since its start.
// verilator coverage_off
module convdv_job
  import convdv_pkg::*;
(
    input  logic       clk_i,
    input  logic       rst_ni,
    input  logic       start_i,
    input  logic       done_i,
    output phase_t     phase_o,
    output count_t     cycle_o,
    output count_t     noise_o,
    output timing_t    timing_o,
    output injection_t read_error_o,
    output injection_t write_error_o
);
  // Python sets these, or clears them, before each job.
  timing_t timing  /*verilator public_flat_rw*/;
  injection_t read_error  /*verilator public_flat_rw*/;
  injection_t write_error  /*verilator public_flat_rw*/;
  count_t seed  /*verilator public_flat_rw*/;
  count_t launches  /*verilator public_flat_rw*/;
  count_t cycle  /*verilator public_flat_rw*/;
  count_t cycles  /*verilator public_flat_rw*/;
  count_t start_ps  /*verilator public_flat_rw*/;

  waivers_t waived  /*verilator public_flat_rw*/ = '0;  // Python sets it once

  // Rises an edge after done_i, when the checks and the counters have seen the launch end. A level that is left
  // over from the launch before does not count.
  logic interrupt_seen  /*verilator public_flat_rd*/;
  logic done_q  /*verilator public_flat_rd*/;
  logic launch, running, finish, busy_q;
  count_t noise_q;

  initial {timing, read_error, write_error, seed, launches, cycle, cycles, start_ps, busy_q, done_q} = '0;

  assign interrupt_seen = done_i && done_q && !busy_q;
  assign launch = rst_ni && start_i && (!busy_q || launches == 0 || (done_i && !done_q));
  assign running = launch || (busy_q && (done_q || !done_i));
  assign finish = busy_q && done_i && !done_q;
  assign phase_o = {launch && launches == 0, running, finish};
  assign cycle_o = cycle;
  assign timing_o = timing;
  assign read_error_o = read_error;
  assign write_error_o = write_error;

  always_comb begin
    noise_o = noise_q;
    if (launch) noise_o = mix(mix(seed) + launches);
  end

  always @(posedge clk_i) begin
    busy_q  <= rst_ni && phase_o.running;
    done_q  <= rst_ni && done_i;
    noise_q <= noise_o + 64'h9e3779b97f4a7c15;
    if (launch) launches <= launches + 1;
    if (launch || launches != 0) cycle <= cycle + 1;
    if (rst_ni && phase_o.finish) cycles <= cycle;
    if (phase_o.first) begin
      start_ps <= longint'($realtime / 1ps);
      // A failed assertion ends the process and gives only a time. This line turns that into a cycle of the job.
      $display("convdv: job starts at %0d", longint'($realtime / 1ps));
      $fflush;
    end
  end

`ifndef VERILATOR
  convdv_unknowns u_unknowns ();

  initial noise_q = '0;

  always @(posedge clk_i) begin
    if (rst_ni && ^{start_i, done_i} === 1'bx) begin
      u_unknowns.check("start_i", start_i);
      u_unknowns.check("done_i", done_i);
    end
  end
`endif
endmodule

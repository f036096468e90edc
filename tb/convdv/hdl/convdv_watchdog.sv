// Raises `fault`, the one signal on which Python waits for trouble: a stray write, a launch that makes no
// handshake for idle_limit cycles, or a job that outlasts its budget. It keeps the first fault, with the state of
// the bus at that moment, until a reset. A reset also renews the budget.
// verilator coverage_off
module convdv_watchdog
  import convdv_pkg::*;
(
    input logic      clk_i,
    input logic      rst_ni,
    input logic      running_i,
    input count_t    cycle_i,
    input channels_t valid_i,
    input channels_t ready_i,
    input flight_t   flight_i,
    input logic      stray_i
);
  // Python sets these before each job.
  logic armed  /*verilator public_flat_rw*/;
  count_t idle_limit  /*verilator public_flat_rw*/;
  count_t budget  /*verilator public_flat_rw*/;
  count_t age  /*verilator public_flat_rw*/;

  logic fault  /*verilator public_flat_rd*/;
  logic was_stray  /*verilator public_flat_rd*/;
  logic was_idle  /*verilator public_flat_rd*/;
  logic was_running  /*verilator public_flat_rd*/;
  logic early_data  /*verilator public_flat_rd*/;
  logic [4:0] stuck  /*verilator public_flat_rd*/;
  logic [15:0] reads  /*verilator public_flat_rd*/;
  logic [15:0] writes  /*verilator public_flat_rd*/;
  logic [15:0] without_data  /*verilator public_flat_rd*/;
  count_t cycle  /*verilator public_flat_rd*/;
  count_t quiet  /*verilator public_flat_rd*/;  // cycles of this launch since its last handshake

  initial {armed, fault} = '0;

  always @(posedge clk_i) begin
    if (!rst_ni) {fault, age, quiet} <= '0;
    else if (!fault) begin
      automatic count_t now_quiet = running_i && (valid_i & ready_i) == 0 ? quiet + 1 : 0;
      automatic logic idle = now_quiet >= idle_limit;
      age   <= age + 1;
      quiet <= now_quiet;
      if (stray_i || (armed && (idle || age >= budget))) begin
        {fault, was_stray, was_idle, was_running} <= {1'b1, stray_i, idle, running_i};
        {reads, writes, without_data, early_data} <= flight_i;
        stuck <= valid_i & ~ready_i;
        cycle <= cycle_i;
      end
    end
  end
endmodule

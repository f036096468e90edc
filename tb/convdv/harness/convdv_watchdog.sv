// Raises `fault`, the one signal on which Python waits for trouble: a stray access, a launch that makes no
// handshake for idle_limit cycles, or a job that outlasts its budget. It keeps the first fault, with the state of
// the bus at that moment, until a reset. A reset also renews the budget.
// The inputs are those of the harness's own AXI4 port. Every other port calls the tasks.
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
    input logic      stray_i,
    input stray_t    where_i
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

  logic stray_is_read  /*verilator public_flat_rd*/;
  int unsigned stray_memory  /*verilator public_flat_rd*/;
  address_t stray_address  /*verilator public_flat_rd*/;
  count_t stray_cycle  /*verilator public_flat_rd*/;

  // verilator lint_off MULTIDRIVEN
  logic [15:0] handshakes;  // only its changes matter
  logic other_stray;
  stray_t other_where;
  channels_t other_stuck;
  flight_t other_flight;
  count_t other_cycle;  // in which those two were noted
  // verilator lint_on MULTIDRIVEN
  logic [15:0] handshakes_q;

  initial {armed, fault, handshakes, handshakes_q, other_stray, other_stuck, other_flight, other_cycle} = '0;

  task automatic note_handshake();
    handshakes <= handshakes + 1;
  endtask

  task automatic note_stray(stray_t where);
    if (!other_stray) {other_stray, other_where} <= {1'b1, where};
  endtask

  task automatic note_waiting(channels_t refused, flight_t flight);
    {other_stuck, other_flight, other_cycle} <= {refused, flight, cycle_i};
  endtask

  always @(posedge clk_i) begin
    if (!rst_ni) {fault, age, quiet, other_stray} <= '0;
    else if (!fault) begin
      logic moved, idle, other_waits;
      count_t now_quiet;
      moved = (valid_i & ready_i) != 0 || handshakes != handshakes_q;
      now_quiet = running_i && !moved ? quiet + 1 : 0;
      idle = now_quiet >= idle_limit;
      age <= age + 1;
      handshakes_q <= handshakes;
      quiet <= now_quiet;
      if (stray_i || other_stray || (armed && (idle || age >= budget))) begin
        other_waits = cycle_i - other_cycle < 64;  // its clock may be slower
        {was_stray, was_idle, was_running} <= {stray_i || other_stray, idle, running_i};
        {reads, writes, without_data, early_data} <= flight_i == 0 && other_waits ? other_flight : flight_i;
        {stray_is_read, stray_memory, stray_address, stray_cycle} <= stray_i ? where_i : other_where;
        stuck <= (valid_i & ~ready_i) | (other_waits ? other_stuck : '0);
        cycle <= cycle_i;
        fault <= 1'b1;  // last, since Python may wake at once
      end
    end
  end
endmodule

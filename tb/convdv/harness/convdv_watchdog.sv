// Raises `fault`, the one signal on which Python waits for trouble: a stray access, a launch that makes no
// handshake for idle_limit cycles, or a job that outlasts its budget. It keeps the first fault, with the state of
// the bus at that moment, until a reset. A reset also renews the budget.
// Each port tells it of its traffic through the tasks.
// verilator coverage_off
module convdv_watchdog
  import convdv_pkg::*;
(
    input logic   clk_i,
    input logic   rst_ni,
    input logic   running_i,
    input count_t cycle_i
);
  localparam count_t RecentCycles = 64;  // for which a port's note holds, since its clock may be slower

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
  logic noted_stray;
  stray_t noted_where;
  channels_t noted_stuck;
  flight_t noted_flight;
  count_t noted_cycle;  // in which those two were noted
  // verilator lint_on MULTIDRIVEN
  logic [15:0] handshakes_q;

  initial {armed, fault, handshakes, handshakes_q, noted_stray, noted_stuck, noted_flight, noted_cycle} = '0;

  task automatic note_handshake();
    handshakes <= handshakes + 1;
  endtask

  task automatic note_stray(stray_t where);
    if (!noted_stray) {noted_stray, noted_where} <= {1'b1, where};
  endtask

  task automatic note_waiting(channels_t refused, flight_t flight);
    {noted_stuck, noted_flight, noted_cycle} <= {refused, flight, cycle_i};
  endtask

  always @(posedge clk_i) begin
    if (!rst_ni) {fault, age, quiet, noted_stray} <= '0;
    else if (!fault) begin
      logic moved, idle, port_waits;
      count_t now_quiet;
      moved = handshakes != handshakes_q;
      now_quiet = running_i && !moved ? quiet + 1 : 0;
      idle = now_quiet >= idle_limit;
      age <= age + 1;
      handshakes_q <= handshakes;
      quiet <= now_quiet;
      if (noted_stray || (armed && (idle || age >= budget))) begin
        port_waits = cycle_i - noted_cycle < RecentCycles;
        {was_stray, was_idle, was_running} <= {noted_stray, idle, running_i};
        {reads, writes, without_data, early_data} <= port_waits ? noted_flight : '0;
        {stray_is_read, stray_memory, stray_address, stray_cycle} <= noted_where;
        stuck <= port_waits ? noted_stuck : '0;
        cycle <= cycle_i;
        fault <= 1'b1;  // last, since Python may wake at once
      end
    end
  end
endmodule

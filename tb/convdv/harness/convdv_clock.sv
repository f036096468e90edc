// The clock and the reset. Rising edge n comes at n * 10 ns.
//
// What Python writes here passes through a register. Verilator evaluates all logic behind a writable signal in
// every time step, and that must not reach into the device.
// verilator coverage_off
module convdv_clock (
    output logic clk_o,
    output logic rst_no,
    output logic python_memory_o,
    output logic python_clk_o      // runs only for the Python memory: rises 1 ns after clk_o, and falls with it
);
  timeunit 1ns; timeprecision 1ps;

  logic reset_request  /*verilator public_flat_rw*/;
  logic python_memory  /*verilator public_flat_rw*/;
  convdv_pkg::count_t edges  /*verilator public_flat_rd*/;

  // For each convdv_extra_clock.
  int unsigned longest_period_ps  /*verilator public_flat_rd*/ = 0;
  convdv_pkg::count_t restart_ps  /*verilator public_flat_rw*/ = 0;
  convdv_pkg::count_t restart_seed  /*verilator public_flat_rw*/ = 0;

`ifdef CONVDV_ENGINE_DRIVES_CLOCK
  // The stream engine makes the edges, so that it can sample the streams just before each.
  logic level  /*verilator public_flat_rw*/ = 1'b0;

`ifdef VERILATOR
  assign clk_o = $c1(level);
`else
  assign clk_o = level;
`endif
  assign python_clk_o = 1'b0;
`elsif CONVDV_LOOP_DRIVES_CLOCK
  // The main loop makes the edges of the process below, and saves Verilator's scheduler. See convdv_clock.h.
  logic level  /*verilator public_flat_rw*/ = 1'b0;
  logic python_level  /*verilator public_flat_rw*/ = 1'b0;

  import "DPI-C" context function void convdv_drive_clock();
  initial convdv_drive_clock();

  // $c keeps a clock apart from its level, so an assertion still samples it before its edge.
  assign clk_o = $c1(level);
  assign python_clk_o = $c1(python_level);
`else
  initial begin
    {clk_o, python_clk_o} = '0;
    #5ns;
    forever begin
      #5ns clk_o = 1'b1;
      if (python_memory) begin
        #1ns python_clk_o = 1'b1;
        #4ns python_clk_o = 1'b0;
      end else #5ns;
      clk_o = 1'b0;
    end
  end
`endif

  // The reset starts inactive and falls before the first clock, since an asynchronous one needs the edge.
  // With four states the step from X is that edge, and no assertion meets an unknown state out of reset.
`ifdef VERILATOR
  localparam logic FirstLevel = 1'b1;
`else
  localparam logic FirstLevel = 1'b0;
`endif
  logic powered = 1'b0;

  initial begin
    {reset_request, rst_no} = {1'b1, FirstLevel};
    {python_memory, python_memory_o, edges} = '0;
    #1ps powered = 1'b1;
  end

  always @(posedge clk_o or posedge powered) rst_no <= !reset_request;

  always @(posedge clk_o) begin
    python_memory_o <= python_memory;
    edges <= edges + 1;
  end
endmodule

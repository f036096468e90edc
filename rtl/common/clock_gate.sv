// Stops a block's clock while it has nothing to do. That saves power, and a simulator skips the block.
// The clock rests high, so no latch is needed where enable_i settles in the first half of the cycle.
// A library's cell may take this module's place, and so may a wire: no block depends on missing an edge.
module clock_gate (
    input  logic clk_i,
    input  logic enable_i,
    output logic clk_o  /*verilator public_flat_rd*/  // or its whole enable would count as a clock
);
  assign clk_o = clk_i || !enable_i;
endmodule

// Adds float32 products, one a cycle, in whatever order they are given.
module reversed_sum
  import float_pkg::*;
(
    input  logic        clk,
    input  logic        first,
    input  logic [31:0] a,
    input  logic [31:0] b,
    output logic [31:0] sum
);
  always_ff @(posedge clk) sum <= float_add(first ? '0 : sum, float_mul(a, b));
endmodule

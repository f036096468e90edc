// Sums products, scales a negative sum down by `leak`, and counts the thresholds that the result reaches.
module ranker #(parameter BUG = 0) (
    input clk, first,
    input signed [7:0] a, b,
    input [1:0] leak,
    input signed [15:0] t0, t1, t2,
    output [1:0] rank
);
  reg signed [31:0] sum;
  wire signed [31:0] leaked = sum < 0 && !(BUG && leak == 3) ? sum >>> leak : sum;
  always @(posedge clk) sum <= (first ? 32'sd0 : sum) + a * b;
  assign rank = 2'(leaked >= 32'(t0)) + 2'(leaked >= 32'(t1)) + 2'(leaked >= 32'(t2));
endmodule

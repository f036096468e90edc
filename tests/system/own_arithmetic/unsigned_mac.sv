// Adds products of unsigned bytes, one a cycle, or with `add` gives a saturated (a + b) >> shift.
module unsigned_mac #(
    parameter int SumBits = 32
) (
    input  logic        clk,
    input  logic        first,
    input  logic        add,
    input  logic [ 1:0] shift,
    input  logic [ 7:0] a,
    input  logic [ 7:0] b,
    output logic [31:0] result
);
  logic [SumBits-1:0] sum;
  logic [8:0] added;
  assign added  = (9'(a) + 9'(b)) >> shift;
  assign result = 32'(sum);

  always_ff @(posedge clk) begin
    if (add) sum <= added[8] ? 255 : SumBits'(added);
    else sum <= (first ? '0 : sum) + SumBits'(a) * SumBits'(b);
  end
endmodule

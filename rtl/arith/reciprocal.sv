// float32(1) / count by restoring division, one bit a cycle.
// Takes a count when start_i is high and it is idle; done_o is high for one cycle.
module reciprocal
  import conv_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  logic        start_i,
    input  logic [23:0] count_i,
    output logic        done_o,
    output logic [23:0] count_o,
    output word_t       value_o
);
  logic        busy_q;
  logic [23:0] remainder_q;
  logic [24:0] quotient_q;
  logic [ 7:0] exponent_q;
  logic        fits;

  assign fits = remainder_q >= count_o;
  assign done_o = busy_q && quotient_q[24];
  // No reciprocal lies halfway between two floats, so the guard bit alone decides the rounding.
  assign value_o = {1'b0, exponent_q, quotient_q[23:1]} + 32'(quotient_q[0]);

  always_ff @(posedge clk_i) begin
    if (!rst_ni || done_o) busy_q <= 1'b0;
    else if (start_i) busy_q <= 1'b1;
  end

  // The doubled remainder can need a 25th bit.
  logic carry_q;
  always_ff @(posedge clk_i) begin
    if (busy_q) begin
      {carry_q, remainder_q} <= {carry_q || fits ? remainder_q - count_o : remainder_q, 1'b0};
      quotient_q <= {quotient_q[23:0], carry_q || fits};
      if (quotient_q == 0 && !(carry_q || fits)) exponent_q <= exponent_q - 1;
    end else if (start_i) begin
      count_o <= count_i;
      {carry_q, remainder_q} <= 25'd1;
      quotient_q <= '0;
      exponent_q <= 8'd127;
    end
  end
endmodule

// float32(1) / count by restoring division, one bit a cycle.
// Takes a count when start_i is high and it is idle; done_o is high for one cycle.
module reciprocal
  import conv_pkg::*;
  import float_pkg::*;
(
    input  logic     clk_i,
    input  logic     rst_ni,
    input  logic     start_i,
    input  divisor_t count_i,
    output logic     done_o,
    output divisor_t count_o,
    output word_t    value_o
);
  logic busy_q;
  divisor_t remainder_q;
  logic [SignificandBits:0] quotient_q;  // with a guard bit
  exponent_t exponent_q;
  logic fits;

  assign fits = remainder_q >= count_o;
  assign done_o = busy_q && quotient_q[SignificandBits];
  // No reciprocal lies halfway between two floats, so the guard bit alone decides the rounding.
  assign value_o = {1'b0, exponent_q, quotient_q[FractionBits:1]} + 32'(quotient_q[0]);

  always_ff @(posedge clk_i) begin
    if (!rst_ni || done_o) busy_q <= 1'b0;
    else if (start_i) busy_q <= 1'b1;
  end

  // The doubled remainder can need one more bit.
  logic carry_q;
  always_ff @(posedge clk_i) begin
    if (busy_q) begin
      {carry_q, remainder_q} <= {carry_q || fits ? remainder_q - count_o : remainder_q, 1'b0};
      quotient_q <= {quotient_q[SignificandBits-1:0], carry_q || fits};
      if (quotient_q == 0 && !(carry_q || fits)) exponent_q <= exponent_q - 1;
    end else if (start_i) begin
      count_o <= count_i;
      {carry_q, remainder_q} <= (DivisorBits + 1)'(1);
      quotient_q <= '0;
      exponent_q <= 8'd127;
    end
  end
endmodule

// Divides each row's sum by its count, by restoring division, a bit a cycle. The sums hold still while valid_i is high.
// An exact average gets two more bits, for a half and for any rest. A dequantised one is also divided by the scale.
module mean_divider
  import conv_pkg::*;
  import float_pkg::*;
#(
    parameter int unsigned Rows = 8
) (
    input  logic     clk_i,
    input  logic     rst_ni,
    input  logic     is_exact_i,
    input  word_t    scale_i,
    input  logic     valid_i,
    input  word_t    sums_i[Rows],
    input  logic     signed_i,
    input  divisor_t counts_i[Rows],
    output logic     done_o,
    input  logic     take_i,
    output word_t    quotients_o[Rows]
);
  // The bits of a quotient that the division finds. One more says whether there is any rest.
  localparam int ExactBits = $bits(byte_t) + 1;
  localparam int FloatBits = QuotientBits - 1;

  typedef logic [$clog2(FloatBits)-1:0] bit_count_t;
  typedef enum logic [2:0] {Idle, Load, Divide, Round, Done} state_e;

  state_e state_q;
  bit_count_t bits_left_q;
  logic second_q;

  assign done_o = state_q == Done;

  always_ff @(posedge clk_i) begin
    case (state_q)
      Idle: if (valid_i) state_q <= Load;
      Load: state_q <= Divide;
      Divide: if (bits_left_q == 1) state_q <= Round;
      Round: state_q <= is_exact_i || second_q ? Done : Load;
      default: if (take_i) state_q <= Idle;
    endcase
    if (!rst_ni) state_q <= Idle;
    if (state_q == Idle) second_q <= 1'b0;
    if (state_q == Round) second_q <= 1'b1;
    bits_left_q <= state_q != Load ? bits_left_q - 1 : is_exact_i ? bit_count_t'(ExactBits) : bit_count_t'(FloatBits);
  end

  for (genvar r = 0; r < Rows; r++) begin : gen_row
    word_t remainder_q, divisor_q;
    logic [FloatBits-1:0] bits_q;
    wide_exponent_t exponent_q;
    logic negative_q;

    always_ff @(posedge clk_i) begin
      if (state_q == Load) begin : load
        automatic word_t dividend = second_q ? quotients_o[r] : sums_i[r];
        automatic word_t divisor = second_q ? scale_i : int_to_float(32'(counts_i[r]));
        automatic logic negative = dividend[Sign] && (signed_i || !is_exact_i);
        automatic logic unused_sign = divisor[Sign];
        // An average of bytes is below 2^8, so its first bit has the weight 2^7.
        remainder_q <= is_exact_i ? (negative ? -dividend : dividend) : 32'(significand(dividend[Sign-1:0]));
        divisor_q <= is_exact_i ? 32'(counts_i[r]) << 7 : 32'(significand(divisor[Sign-1:0]));
        exponent_q <= 10'(dividend[Sign-1:FractionBits]) - 10'(divisor[Sign-1:FractionBits]) + 10'd127;
        negative_q <= negative;
        bits_q <= '0;
      end else if (state_q == Divide) begin
        remainder_q <= (remainder_q >= divisor_q ? remainder_q - divisor_q : remainder_q) << 1;
        bits_q <= {bits_q[FloatBits-2:0], remainder_q >= divisor_q};
      end else if (state_q == Round) begin : round
        automatic word_t quarters = 32'({bits_q, remainder_q != 0});
        if (is_exact_i) quotients_o[r] <= negative_q ? -quarters : quarters;
        else quotients_o[r] <= quotient_to_float(negative_q, exponent_q, quarters[QuotientBits-1:0]);
      end
    end
  end
endmodule

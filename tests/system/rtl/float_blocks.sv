// Puts each float block behind one port. The result is there when done_o is high.
module float_blocks
  import conv_pkg::*;
  import float_pkg::*;
(
    input  logic       clk_i,
    input  logic       rst_ni,
    input  logic [3:0] block_i,
    input  code_t      code_i,    // what a fused multiply-add multiplies a_i by
    input  word_t      a_i,
    input  word_t      b_i,       // for a conversion, the type
    output logic       done_o,
    output word_t      result_o
);
  // Block in test_float_blocks.py has the same order.
  typedef enum logic [3:0] {Widen, Narrow, Truncate, Mul, Add, Greater, IntToFloat, Reciprocal, Fused} block_e;

  logic divided;
  logic [23:0] count;
  word_t quotient;

  reciprocal u_reciprocal (
      .clk_i,
      .rst_ni,
      .start_i(block_i == Reciprocal),
      .count_i(a_i[23:0]),
      .done_o (divided),
      .count_o(count),
      .value_o(quotient)
  );

  // As in a pooling lane, a reciprocal is taken only if it comes with the count that was asked for.
  assign done_o = block_i != Reciprocal || (divided && count == a_i[23:0]);

  always_comb begin
    case (block_e'(block_i))
      Widen: result_o = widen(a_i, dtype_e'(b_i[2:0]));
      Narrow, Truncate: result_o = narrow(a_i, dtype_e'(b_i[2:0]), block_i == Truncate);
      Mul: result_o = float_mul(a_i, b_i);
      Add: result_o = float_add(a_i, b_i);
      Greater: result_o = 32'(float_greater(a_i, b_i));
      IntToFloat: result_o = int_to_float(a_i);
      Reciprocal: result_o = quotient;
      default: result_o = fused_add(exact_product(code_i, a_i), b_i);
    endcase
  end
endmodule

// From a sum to an int8 or uint8 code, in five stages: the bias, the scale, the rounding, the zero point and the clamp.
module requantiser
  import conv_pkg::*;
  import float_pkg::*;
  import requant_pkg::*;
(
    input  logic                      clk_i,
    input  epilogue_t                 epilogue_i,
    input  requant_t                  setup_i,
    input  logic [EpilogueStages-1:0] load_i,
    input  word_t                     sum_i,
    input  addends_t                  addends_i,
    output byte_t                     result_o
);
  typedef logic signed [WholeBits:0] unclamped_t;  // a whole number plus the zero point

  word_t biased_q, alpha_q[2];
  shift_t shift_q[3];
  wide_t product_q, scaled_q;
  whole_t whole_q;  // saturated, and still beyond every clamp

  always_ff @(posedge clk_i) begin
    if (load_i[4]) begin : clamp
      automatic unclamped_t code =
          unclamped_t'(setup_i.zero) + (epilogue_i.relu && whole_q < 0 ? unclamped_t'(0) : unclamped_t'(whole_q));
      result_o <= code < unclamped_t'(setup_i.low) ? byte_t'(setup_i.low) :
          code > unclamped_t'(setup_i.high) ? byte_t'(setup_i.high) : byte_t'(code);
    end
    if (load_i[3]) begin
      if (setup_i.rule == ByFloat) whole_q <= float_to_whole(scaled_q[WordBits-1:0], 1'b0);
      else whole_q <= whole_t'(saturated(second_rounding(scaled_q, shift_q[2], setup_i.rule), WholeBits));
    end
    if (load_i[2]) begin
      if (setup_i.rule != ByFloat) scaled_q <= first_rounding(product_q, shift_q[1], setup_i.rule);
      else if (epilogue_i.sum_dtype == Int32) scaled_q <= WideBits'(float_mul(product_q[WordBits-1:0], alpha_q[1]));
      else scaled_q <= WideBits'(float_add(product_q[WordBits-1:0], epilogue_i.beta));
      shift_q[2] <= shift_q[1];
    end
    if (load_i[1]) begin
      if (setup_i.rule != ByFloat) product_q <= WideBits'($signed(biased_q)) * WideBits'($signed(alpha_q[0]));
      else if (epilogue_i.sum_dtype == Int32) product_q <= WideBits'(int_to_float(biased_q));
      else product_q <= WideBits'(biased_q);
      alpha_q[1] <= alpha_q[0];
      shift_q[1] <= shift_q[0];
    end
    if (load_i[0]) begin
      biased_q   <= epilogue_i.bias ? sum_i + addends_i.bias : sum_i;
      alpha_q[0] <= setup_i.per_channel ? addends_i.alpha : epilogue_i.alpha;
      shift_q[0] <= setup_i.per_channel ? addends_i.shift[ShiftBits-1:0] : setup_i.shift;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{epilogue_i, setup_i, addends_i};
endmodule

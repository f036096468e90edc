// From a sum to an int8 or uint8 code, in five stages: the bias, the scale, the rounding, the zero point and the clamp.
module requantiser
  import conv_pkg::*;
  import float_pkg::*;
  import requant_pkg::*;
(
    input  logic           clk_i,
    input  epilogue_t      epilogue_i,
    input  requant_t       setup_i,
    input  logic     [4:0] load_i,
    input  word_t          sum_i,
    input  addends_t       addends_i,
    output logic     [7:0] result_o
);
  word_t biased_q, alpha_q[2];
  logic [5:0] shift_q[3];
  wide_t product_q, scaled_q;
  logic signed [10:0] whole_q;  // saturated, and still beyond every clamp

  always_ff @(posedge clk_i) begin
    if (load_i[4]) begin : clamp
      automatic logic signed [11:0] code = 12'(setup_i.zero) + (epilogue_i.relu && whole_q < 0 ? 12'sd0 : 12'(whole_q));
      result_o <= code < 12'(setup_i.low) ? 8'(setup_i.low) : code > 12'(setup_i.high) ? 8'(setup_i.high) : 8'(code);
    end
    if (load_i[3]) begin
      if (setup_i.rule == ByFloat) whole_q <= float_to_whole(scaled_q[31:0], 1'b0);
      else whole_q <= 11'(saturated(second_rounding(scaled_q, shift_q[2], setup_i.rule), 11));
    end
    if (load_i[2]) begin
      if (setup_i.rule != ByFloat) scaled_q <= first_rounding(product_q, shift_q[1], setup_i.rule);
      else if (epilogue_i.sum_dtype == Int32) scaled_q <= 64'(float_mul(product_q[31:0], alpha_q[1]));
      else scaled_q <= 64'(float_add(product_q[31:0], epilogue_i.beta));
      shift_q[2] <= shift_q[1];
    end
    if (load_i[1]) begin
      if (setup_i.rule != ByFloat) product_q <= 64'($signed(biased_q)) * 64'($signed(alpha_q[0]));
      else if (epilogue_i.sum_dtype == Int32) product_q <= 64'(int_to_float(biased_q));
      else product_q <= 64'(biased_q);
      alpha_q[1] <= alpha_q[0];
      shift_q[1] <= shift_q[0];
    end
    if (load_i[0]) begin
      biased_q   <= epilogue_i.bias ? sum_i + addends_i.bias : sum_i;
      alpha_q[0] <= setup_i.per_channel ? addends_i.alpha : epilogue_i.alpha;
      shift_q[0] <= setup_i.per_channel ? addends_i.shift[5:0] : setup_i.shift;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{epilogue_i, setup_i, addends_i};
endmodule

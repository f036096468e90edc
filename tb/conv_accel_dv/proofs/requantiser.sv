// The requantiser under one rule, with its set-up as plain ports. The fields that it must not use are undriven.
module requantiser_proof
  import conv_pkg::*;
#(
    parameter int unsigned Rule = 0
) (
    input  logic        clk,
    input  logic [ 4:0] load,
    input  logic [31:0] sum, bias, multiplier, channel_multiplier, channel_shift,
    input  logic [ 5:0] shift,
    input  logic        has_bias, per_channel, relu,
    input  logic [ 8:0] zero, low, high,
    output logic [ 7:0] code,
    output logic [127:0] stage0, stage1, stage2, stage3, stage4,
    output logic [10:0] by_float  // the rule `ByFloat`, from functions that have proofs of their own
);
  epilogue_t epilogue;
  requant_t setup;
  addends_t addends;

  assign {epilogue.bias, epilogue.relu, epilogue.alpha} = {has_bias, relu, multiplier};
  assign {setup.per_channel, setup.shift, setup.zero, setup.low, setup.high} = {per_channel, shift, zero, low, high};
  assign setup.rule = rule_e'(Rule);
  assign {addends.bias, addends.alpha, addends.shift} = {bias, channel_multiplier, channel_shift};

  if (Rule == ByFloat) assign epilogue.sum_dtype = Int32;

  assign by_float = float_pkg::float_to_whole(
      float_pkg::float_mul(float_pkg::int_to_float(has_bias ? sum + bias : sum), per_channel ? channel_multiplier : multiplier), 1'b0
  );

  requantiser u (
      .clk_i(clk), .epilogue_i(epilogue), .setup_i(setup), .load_i(load), .sum_i(sum), .addends_i(addends), .result_o(code)
  );

  assign stage0 = 128'({u.biased_q, u.alpha_q[0], u.shift_q[0]});
  assign stage1 = 128'({u.product_q, u.alpha_q[1], u.shift_q[1]});
  assign stage2 = 128'({u.scaled_q, u.shift_q[2]});
  assign stage3 = 128'(u.whole_q);
  assign stage4 = 128'(code);
endmodule

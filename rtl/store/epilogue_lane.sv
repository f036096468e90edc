// alpha * sum + beta * prior, then the bias, then ReLU, then conversion, in five stages. Nothing is fused.
module epilogue_lane
  import conv_pkg::*;
  import float_pkg::*;
(
    input  logic                      clk_i,
    input  epilogue_t                 setup_i,
    input  logic [EpilogueStages-1:0] load_i,
    input  word_t                     sum_i,
    input  word_t                     prior_i,
    input  word_t                     bias_i,
    output word_t                     result_o
);
  word_t sum_q, prior_q, scaled_sum_q, scaled_prior_q, blended_q, biased_q;
  word_t bias_0_q, bias_1_q, bias_2_q;

  function automatic word_t multiply(word_t a, word_t b);
    if (setup_i.mode == EpilogueScale) return float_mul(a, b);
    return setup_i.mode == EpilogueWrap ? a * b : a;
  endfunction

  function automatic word_t add(word_t a, word_t b);
    if (setup_i.mode == EpilogueScale) return float_add(a, b);
    return setup_i.mode == EpilogueWrap ? a + b : a;
  endfunction

  always_ff @(posedge clk_i) begin
    if (load_i[4]) begin : finish
      automatic logic clamps = setup_i.relu && biased_q[Sign] && (setup_i.mode == EpilogueWrap || !is_nan(biased_q));
      automatic word_t clamped = clamps ? '0 : biased_q;
      if (setup_i.mode inside {EpilogueRaw, EpilogueWrap}) result_o <= clamped;
      else if (setup_i.dtype == Int8) result_o <= 32'(float_to_byte(clamped, setup_i.truncate, setup_i.is_unsigned));
      else result_o <= narrow(clamped, setup_i.dtype, setup_i.truncate);
    end
    if (load_i[3]) begin
      if (setup_i.bias) biased_q <= add(blended_q, bias_2_q);
      else biased_q <= blended_q;
    end
    if (load_i[2]) begin
      blended_q <= add(scaled_sum_q, scaled_prior_q);
      bias_2_q  <= bias_1_q;
    end
    if (load_i[1]) begin
      scaled_sum_q <= multiply(sum_q, setup_i.alpha);
      scaled_prior_q <= multiply(prior_q, setup_i.beta);
      bias_1_q <= bias_0_q;
    end
    if (load_i[0]) begin
      if (setup_i.mode != EpilogueScale) sum_q <= sum_i;
      else if (setup_i.sum_dtype == Int32) sum_q <= int_to_float(sum_i);
      else sum_q <= widen(sum_i, setup_i.sum_dtype);
      if (!setup_i.prior) prior_q <= '0;
      else if (setup_i.dtype == Int8) prior_q <= code_to_float(code_of(prior_i[7:0], setup_i.is_unsigned));
      else prior_q <= widen(prior_i, setup_i.dtype);
      bias_0_q <= bias_i;
    end
  end
endmodule

// Adds two elements in three stages that stall together. Floats are added as they are. Codes are first brought to one
// scale: by fused multiply-adds under the rule `ByFloat`, and else each by a multiplier, a shift and a rounding.
module add_lane
  import conv_pkg::*;
  import float_pkg::*;
  import requant_pkg::*;
(
    input  logic              clk_i,
    input  lane_setup_t       setup_i,
    input  rule_e             rule_i,
    input  logic        [2:0] load_i,
    input  word_t             row_term_i,
    input  word_t             col_term_i,
    output word_t             result_o
);
  wide_t row_q, col_q;
  logic [$bits(product_t)-1:0] row_scaled_q;
  word_t col_scaled_q;

  function automatic wide_t multiplied(word_t term, word_t factor);
    if (!setup_i.whole) return WideBits'(term);
    if (rule_i == ByFloat) return WideBits'(exact_product(code_t'(term), factor));
    return WideBits'((CodeBits + WordBits)'(code_t'(term)) * (CodeBits + WordBits)'($signed(factor))) <<< setup_i.left_shift;
  endfunction

  always_ff @(posedge clk_i) begin
    if (load_i[2]) begin
      if (!setup_i.whole) result_o <= float_add(row_scaled_q[WordBits-1:0], col_scaled_q);
      else if (rule_i == ByFloat) result_o <= fused_add(row_scaled_q, col_scaled_q);
      else result_o <= row_scaled_q[WordBits-1:0] + col_scaled_q;
    end
    if (load_i[1]) begin
      row_scaled_q <= row_q[$bits(product_t)-1:0];
      if (!setup_i.whole) begin
        col_scaled_q <= col_q[WordBits-1:0];
      end else if (rule_i == ByFloat) begin
        col_scaled_q <= fused_add(col_q[$bits(product_t)-1:0], setup_i.offset);
      end else begin
        row_scaled_q[WordBits-1:0] <= rescaled(row_q, setup_i.row_shift, rule_i);
        col_scaled_q <= rescaled(col_q, setup_i.col_shift, rule_i);
      end
    end
    if (load_i[0]) begin
      row_q <= multiplied(row_term_i, setup_i.row_scale);
      col_q <= multiplied(col_term_i, setup_i.col_scale);
    end
  end

  logic unused_fields;
  assign unused_fields = ^setup_i;
endmodule

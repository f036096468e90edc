// Four int8 multiply-adds or one float multiply-add a cycle, into a sum that stays here.
// Terms and the handover move on to the neighbours. Two cycles after `last` the sum is in its slot, where it waits
// for its next chunk or for the store.
module processing_element
  import conv_pkg::*;
  import float_pkg::*;
#(
    parameter bit FloatMacs = 1'b1
) (
    input  logic      clk_i,
    input  logic      rst_ni,
    input  logic      is_float_i,
    input  term_t     row_i,
    input  term_t     col_i,
    input  handover_t handover_i,
    output term_t     row_o,
    output term_t     col_o,
    output handover_t handover_o,
    input  sum_slot_t offered_slot_i,
    output word_t     result_o
);
  word_t product_q, sum_q;
  word_t slots_q[SumSlots];

  assign result_o = slots_q[offered_slot_i];

  function automatic word_t dot4(term_value_t a, term_value_t b);
    word_t total = '0;
    for (int i = 0; i < WordBytes; i++)
      total += word_t'(32'($signed(a[CodeBits*i+:CodeBits])) * 32'($signed(b[CodeBits*i+:CodeBits])));
    return total;
  endfunction

  always_ff @(posedge clk_i) begin : multiply_add
    automatic word_t sum = sum_q;
    // Padding is skipped, not multiplied by zero, since 0 * infinity is NaN.
    if (row_o.present && col_o.present) begin
      if (FloatMacs && is_float_i) sum = float_add(sum_q, product_q);
      else sum = sum_q + product_q;
    end
    if (handover_o.last) begin
      slots_q[handover_o.slot] <= sum;
      sum = handover_o.resumes ? slots_q[handover_o.next] : '0;
    end
    sum_q <= sum;

    if (row_i.present && col_i.present) begin
      if (FloatMacs && is_float_i) product_q <= float_mul(row_i.value[WordBits-1:0], col_i.value[WordBits-1:0]);
      else product_q <= dot4(row_i.value, col_i.value);
    end
    row_o <= row_i;
    col_o <= col_i;
    handover_o <= handover_i;
    if (!rst_ni) begin
      sum_q <= '0;
      row_o.present <= 1'b0;
      handover_o <= '0;
    end
  end
endmodule

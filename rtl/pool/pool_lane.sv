// Reduces the windows of one row, a tap a step, in two stages: scale the tap, then combine it with those before.
// In the cycles after a window's last tap, result_o holds its result, which an average may still have to divide.
// A lane keeps one reciprocal; while missing_o is high it needs that of count_o, and must not be used.
module pool_lane
  import conv_pkg::*;
  import float_pkg::*;
(
    input  logic        clk_i,
    input  logic        start_i,
    input  op_e         op_i,
    input  lane_setup_t setup_i,
    input  logic        is_whole_i,
    input  divisor_t    divisor_i,
    input  logic        offered_i,
    input  logic        step_i,
    input  logic        present_i,
    input  word_t       term_i,
    input  word_t       raw_i,
    input  word_t       side_i,  // the column operand: a mask entry, or a count
    input  word_t       index_i,
    input  logic        reduce_i,
    input  logic        first_i,
    input  logic        finished_i,
    output word_t       result_o,
    output word_t       index_o,
    output logic        missing_o,
    output divisor_t    count_o,
    input  logic        reciprocal_valid_i,
    input  divisor_t    reciprocal_count_i,
    input  word_t       reciprocal_i
);
  word_t term_q, term_raw_q, term_index_q, value_q, raw_q, reciprocal_q, scaled;
  divisor_t side_q, taps_q, known_count_q;
  logic present_q, scales_sum, scales_term, dequantises;

  assign count_o = divisor_i != 0 ? divisor_i : op_i == OpAvg ? taps_q : side_i[DivisorBits-1:0];
  assign scales_sum = op_i == OpAvg && setup_i.average == AverageReciprocal && finished_i;
  assign scales_term = op_i == OpAvgBwd && offered_i && present_i;
  assign dequantises = op_i == OpAvg && setup_i.average == AverageDequantised;
  assign missing_o = (scales_sum || scales_term) && count_o != 0 && count_o != known_count_q;

  always_comb begin
    scaled = '0;
    if (scales_sum || scales_term || dequantises)
      scaled = float_mul(scales_sum ? value_q : term_i, dequantises ? setup_i.row_scale : reciprocal_q);
  end

  assign result_o = op_i inside {OpCopy, OpPack, OpMax} ? raw_q : scales_sum ? scaled : value_q;

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      known_count_q <= '0;
    end else if (reciprocal_valid_i && missing_o && reciprocal_count_i == count_o) begin
      known_count_q <= count_o;
      reciprocal_q  <= reciprocal_i;
    end
  end

  always_ff @(posedge clk_i) begin
    if (reduce_i) begin : reduce
      automatic divisor_t taps = first_i ? '0 : taps_q;
      automatic word_t value = first_i ? '0 : value_q;
      case (op_i)
        OpCopy, OpPack: raw_q <= term_raw_q;
        OpMax: begin
          if (present_q && (taps == 0 || is_nan(term_q) || float_greater(term_q, value))) begin
            value = term_q;
            raw_q   <= term_raw_q;
            index_o <= term_index_q;
          end
        end
        default: begin
          if (is_whole_i) value += term_q;
          else if (present_q) value = float_add(value, term_q);
        end
      endcase
      value_q <= value;
      taps_q  <= op_i == OpAvg && setup_i.counts_beside ? side_q : taps + divisor_t'(present_q);
    end
    if (step_i) begin
      present_q <= present_i && (op_i != OpMaxBwd || side_i == index_i);
      term_q <= op_i == OpAvgBwd || dequantises ? scaled : term_i;
      term_raw_q <= raw_i;
      term_index_q <= index_i;
      side_q <= side_i[DivisorBits-1:0];
    end
  end

  logic unused_fields;
  assign unused_fields = ^setup_i;
endmodule

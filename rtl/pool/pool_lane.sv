// Reduces the windows of one row, a tap a step. In the cycles after a window's last step, result_o holds its result.
// Averages keep one reciprocal; while missing_o is high the lane needs that of count_o, and must not be used.
module pool_lane
  import conv_pkg::*;
  import float_pkg::*;
(
    input  logic        clk_i,
    input  logic        start_i,
    input  op_e         op_i,
    input  logic        is_int32_i,
    input  logic [23:0] divisor_i,
    input  logic        offered_i,
    input  logic        step_i,
    input  logic        first_i,
    input  term_t       term_i,
    input  word_t       raw_i,
    input  word_t       side_i,  // the column operand: a mask entry, or a count
    input  word_t       index_i,
    input  logic        finished_i,
    output word_t       result_o,
    output word_t       index_o,
    output logic        missing_o,
    output logic [23:0] count_o,
    input  logic        reciprocal_valid_i,
    input  logic [23:0] reciprocal_count_i,
    input  word_t       reciprocal_i
);
  word_t value_q, raw_q, reciprocal_q, scaled;
  logic [23:0] taps_q, known_count_q;
  logic scales;

  assign count_o = divisor_i != 0 ? divisor_i : op_i == OpAvg ? taps_q : side_i[23:0];
  assign scales = op_i == OpAvg ? finished_i : op_i == OpAvgBwd && offered_i && term_i.present;
  assign missing_o = scales && count_o != 0 && count_o != known_count_q;

  always_comb begin
    scaled = '0;
    if (scales) scaled = float_mul(op_i == OpAvg ? value_q : term_i.value, reciprocal_q);
  end

  always_comb begin
    case (op_i)
      OpCopy, OpPack, OpMax: result_o = raw_q;
      OpAvg: result_o = scaled;
      default: result_o = value_q;
    endcase
  end

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      known_count_q <= '0;
    end else if (reciprocal_valid_i && missing_o && reciprocal_count_i == count_o) begin
      known_count_q <= count_o;
      reciprocal_q  <= reciprocal_i;
    end
  end

  always_ff @(posedge clk_i) begin
    if (step_i) begin : reduce
      automatic logic [23:0] taps = first_i ? '0 : taps_q;
      automatic word_t value = first_i ? '0 : value_q;
      case (op_i)
        OpCopy, OpPack: raw_q <= raw_i;
        OpMax: begin
          if (term_i.present && (taps == 0 || is_nan(term_i.value) || float_greater(term_i.value, value))) begin
            value = term_i.value;
            raw_q   <= raw_i;
            index_o <= index_i;
          end
        end
        default: begin
          if (is_int32_i) value += term_i.value;
          else if (term_i.present && (op_i != OpMaxBwd || side_i == index_i))
            value = float_add(value, op_i == OpAvgBwd ? scaled : term_i.value);
        end
      endcase
      value_q <= value;
      taps_q  <= taps + 24'(term_i.present);
    end
  end
endmodule

// Everything that is not a matmul: a lane for each row, whose results fill a tile one column at a time.
// It takes the same steps and offers the same tiles as the systolic array.
module pool_unit
  import conv_pkg::*;
#(
    parameter int unsigned Rows = 8,
    parameter int unsigned Cols = 8
) (
    input  logic         clk_i,
    input  logic         rst_ni,
    input  logic         start_i,
    input  op_e          op_i,
    input  lane_setup_t  setup_i,
    input  rule_e        rule_i,
    input  logic         is_int32_i,
    input  logic         is_unsigned_i,
    input  logic         has_mask_i,
    input  divisor_t     divisor_i,
    input  plane_index_t plane_index_i,
    input  logic         valid_i,
    output logic         ready_o,
    input  logic         ends_window_i,
    input  logic         ends_panel_i,
    input  term_t        row_terms_i[Rows],
    input  word_t        row_raw_i[Rows],
    input  term_t        col_terms_i[Cols],
    output logic         tile_valid_o,
    input  logic         tile_take_i,
    output word_t        tile_o[Rows*Cols],
    output word_t        mask_o[Rows*Cols]
);
  // A tap on its way through the lanes. An add has one stage more than the others.
  typedef struct packed {logic valid, ends_window, ends_panel;} tap_t;

  tap_t offered, scaled_q, rounded_q, reduced;
  logic adds, divides, divided, indexed, indexes_valid, advance, step, reduce, first_q, finished_q, ends_panel_q, collect;
  logic [$clog2(Cols)-1:0] col_q;
  logic [Rows-1:0] missing;
  divisor_t counts[Rows];
  word_t indexes[Rows], results[Rows], sums[Rows], quotients[Rows], winners[Rows];
  logic reciprocal_valid;
  divisor_t missing_count, reciprocal_count;
  word_t reciprocal_value;

  assign adds = op_i == OpAdd;
  assign divides = op_i == OpAvg && setup_i.average != AverageReciprocal;
  assign indexed = has_mask_i || op_i == OpMaxBwd;
  assign collect = finished_q && (!tile_valid_o || tile_take_i) && !(op_i == OpAvg && missing != 0) && divided == divides;
  assign advance = !finished_q || collect;
  assign ready_o = advance && missing == 0 && (indexes_valid || !indexed);
  assign step = valid_i && ready_o;
  assign offered = '{valid: step, ends_window: ends_window_i, ends_panel: ends_panel_i};
  assign reduced = adds ? rounded_q : scaled_q;
  assign reduce = advance && reduced.valid;

  always_comb begin
    missing_count = '0;
    for (int r = Rows - 1; r >= 0; r--) if (missing[r]) missing_count = counts[r];
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      scaled_q <= '0;
      rounded_q <= '0;
      first_q <= 1'b1;
      finished_q <= 1'b0;
      col_q <= '0;
      tile_valid_o <= 1'b0;
    end else begin
      if (advance) {rounded_q, scaled_q} <= {adds ? scaled_q : tap_t'(0), offered};
      if (reduce) first_q <= reduced.ends_window;
      if (reduce) ends_panel_q <= reduced.ends_panel;
      finished_q <= (reduce && reduced.ends_window) || (finished_q && !collect);
      if (collect) col_q <= ends_panel_q ? '0 : col_q + 1;
      tile_valid_o <= (collect && (ends_panel_q || &col_q)) || (tile_valid_o && !tile_take_i);
    end
  end

  always_ff @(posedge clk_i) begin
    if (collect) begin
      for (int r = 0; r < Rows; r++) begin
        tile_o[r*Cols+32'(col_q)] <= adds ? sums[r] : divides ? quotients[r] : results[r];
        mask_o[r*Cols+32'(col_q)] <= winners[r];
      end
    end
  end

  for (genvar r = 0; r < Rows; r++) begin : gen_lane
    pool_lane u_lane (
        .clk_i,
        .start_i,
        .op_i,
        .setup_i,
        .is_whole_i(is_int32_i || setup_i.whole),
        .divisor_i,
        .offered_i(valid_i),
        .step_i(step && !adds),
        .present_i(row_terms_i[r].present),
        .term_i(row_terms_i[r].value[WordBits-1:0]),
        .raw_i(row_raw_i[r]),
        .side_i(col_terms_i[r].value[WordBits-1:0]),
        .index_i(indexes[r]),
        .reduce_i(reduce && !adds),
        .first_i(first_q),
        .finished_i(finished_q),
        .result_o(results[r]),
        .index_o(winners[r]),
        .missing_o(missing[r]),
        .count_o(counts[r]),
        .reciprocal_valid_i(reciprocal_valid),
        .reciprocal_count_i(reciprocal_count),
        .reciprocal_i(reciprocal_value)
    );

    add_lane u_add (
        .clk_i,
        .setup_i,
        .rule_i,
        .load_i(adds && advance ? {rounded_q.valid, scaled_q.valid, step} : '0),
        .row_term_i(row_terms_i[r].value[WordBits-1:0]),
        .col_term_i(col_terms_i[r].value[WordBits-1:0]),
        .result_o(sums[r])
    );
  end

  mean_divider #(.Rows(Rows)) u_divider (
      .clk_i,
      .rst_ni,
      .is_exact_i(setup_i.average == AverageExact),
      .scale_i(setup_i.col_scale),
      .valid_i(finished_q && divides),
      .sums_i(results),
      .signed_i(!is_unsigned_i),
      .counts_i(counts),
      .done_o(divided),
      .take_i(collect),
      .quotients_o(quotients)
  );

  plane_indexer #(.Rows(Rows)) u_indexer (
      .clk_i,
      .start_i,
      .setup_i(plane_index_i),
      .step_i(step && indexed),
      .ends_panel_i,
      .valid_o(indexes_valid),
      .index_o(indexes)
  );

  reciprocal u_reciprocal (
      .clk_i,
      .rst_ni,
      .start_i(missing != 0),
      .count_i(missing_count),
      .done_o(reciprocal_valid),
      .count_o(reciprocal_count),
      .value_o(reciprocal_value)
  );

`ifndef SYNTHESIS
  handshake_check #($bits(tile_o[0])) u_tile_check (
      .clk_i, .rst_ni, .valid_i(tile_valid_o), .ready_i(tile_take_i), .data_i(tile_o[0])
  );
  add_waits : cover property (@(posedge clk_i) disable iff (!rst_ni) adds && rounded_q.valid && !advance);
  quotient_waits : cover property (@(posedge clk_i) disable iff (!rst_ni) divided && !collect);
  waits_for_the_store : cover property (@(posedge clk_i) disable iff (!rst_ni) finished_q && tile_valid_o && !collect);
  lanes_need_different_counts :
  cover property (@(posedge clk_i) disable iff (!rst_ni) reciprocal_valid ##1 missing != 0);
`endif
endmodule

// An output-stationary array: row terms move right, column terms move down, and each PE keeps one sum.
// The next tile follows without a gap. Only its last step may wait, until the PEs have a slot for their sums.
module systolic_array
  import conv_pkg::*;
#(
    parameter int unsigned Rows      = 8,
    parameter int unsigned Cols      = 8,
    parameter bit          FloatMacs = 1'b1
) (
    input  logic  clk_i,
    input  logic  rst_ni,
    input  logic  is_float_i,
    input  logic  valid_i,
    output logic  ready_o,
    input  ends_t ends_i,
    input  term_t row_terms_i[Rows],
    input  term_t col_terms_i[Cols],
    output logic  tile_valid_o,
    input  logic  tile_take_i,
    output word_t tile_o     [Rows*Cols]
);
  logic step;
  sum_slot_t offered_slot;
  handover_t handover;

  assign step = valid_i && ready_o;

  sum_slots u_slots (
      .*,
      .handover_o(handover),
      .finished_i(gen_row[Rows-1].gen_col[Cols-1].handover_out.is_final),
      .offered_slot_o(offered_slot)
  );

  for (genvar r = 0; r < Rows; r++) begin : gen_row
    for (genvar c = 0; c < Cols; c++) begin : gen_col
      term_t row_in, row_out, col_in, col_out;
      handover_t handover_in, handover_out;

      if (c == 0) begin : gen_left_edge
        delay_line #(.Width($bits(term_t) + $bits(handover_t)), .Cycles(r)) u_skew (
            .clk_i,
            .rst_ni,
            .data_i({handover, step && row_terms_i[r].present, row_terms_i[r].value}),
            .data_o({handover_in, row_in})
        );
      end else begin : gen_from_left
        assign row_in = gen_col[c-1].row_out;
        assign handover_in = gen_col[c-1].handover_out;
      end

      if (r == 0) begin : gen_top_edge
        delay_line #(.Width($bits(term_t)), .Cycles(c)) u_skew (
            .clk_i,
            .rst_ni(1'b1),
            .data_i(col_terms_i[c]),
            .data_o(col_in)
        );
      end else begin : gen_from_above
        assign col_in = gen_row[r-1].gen_col[c].col_out;
      end

      processing_element #(.FloatMacs(FloatMacs)) u_pe (
          .clk_i,
          .rst_ni,
          .is_float_i,
          .row_i(row_in),
          .col_i(col_in),
          .handover_i(handover_in),
          .row_o(row_out),
          .col_o(col_out),
          .handover_o(handover_out),
          .offered_slot_i(offered_slot),
          .result_o(tile_o[r*Cols+c])
      );

      logic unused_at_far_edges;
      assign unused_at_far_edges = ^{row_out, col_out, handover_out};
    end
  end

`ifndef SYNTHESIS
  handshake_check #($bits(tile_o[0])) u_tile_check (
      .clk_i, .rst_ni, .valid_i(tile_valid_o), .ready_i(tile_take_i), .data_i(tile_o[0])
  );
`endif
endmodule

// Reads both operand buffers in step, and offers a term for each row and column. Two stages that stall together.
module operand_feed
  import conv_pkg::*;
#(
    parameter int unsigned Rows     = 8,
    parameter int unsigned Cols     = 8,
    parameter int unsigned RowWords = 256,
    parameter int unsigned ColWords = 256
) (
    input  logic                       clk_i,
    input  logic                       rst_ni,
    input  logic                       start_i,
    input  schedule_t                  schedule_i,
    input  operand_format_t            format_i     [   2],
    input  buffer_addr_t               slot_words_i [   2],
    input  logic                       uses_cols_i,
    input  logic                       whole_i,
    input  buffer_addr_t               filled_i     [   2],
    output logic            [     1:0] free_o,
    output logic                       read_o,
    output buffer_read_t               read_at_o    [   2],
    input  word_t                      row_words_i  [Rows],
    input  logic            [     3:0] row_present_i[Rows],
    input  word_t                      col_words_i  [Cols],
    input  logic            [     3:0] col_present_i[Cols],
    output logic                       valid_o,
    input  logic                       ready_i,
    output term_t                      row_terms_o  [Rows],
    output word_t                      row_raw_o    [Rows],
    output term_t                      col_terms_o  [Cols],
    output logic                       ends_result_o,
    output logic                       ends_depth_o,
    output feed_state_t                state_o
);
  logic advance, fetched_q, by_words;
  logic ends_result, ends_result_q, ends_depth, ends_depth_q;
  logic [2:0] elements, elements_q;
  tile_t tile;
  amount_t rows_q, cols_q;
  word_t unused_col_raw[Cols];

  assign advance = !valid_o || ready_i;
  assign by_words = step_log(schedule_i.op, format_i[0].dtype) != 0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      fetched_q <= 1'b0;
      valid_o   <= 1'b0;
    end else if (advance) begin
      fetched_q <= read_o;
      valid_o   <= fetched_q;
    end
  end

  always_ff @(posedge clk_i) begin
    if (advance) begin
      ends_result_o <= ends_result_q;
      ends_depth_o <= ends_depth_q;
      ends_result_q <= ends_result;
      ends_depth_q <= ends_depth;
      elements_q <= elements;
      rows_q <= tile.rows;
      cols_q <= schedule_i.op == OpMatmul ? tile.cols : tile.rows;
    end
  end

  feed_sequencer #(.Rows(Rows), .Cols(Cols), .RowWords(RowWords), .ColWords(ColWords)) u_sequencer (
      .clk_i,
      .rst_ni,
      .start_i,
      .schedule_i,
      .format_i,
      .slot_words_i,
      .uses_cols_i,
      .filled_i,
      .free_o,
      .read_at_o,
      .ready_i(advance),
      .step_o(read_o),
      .tile_o(tile),
      .elements_o(elements),
      .ends_result_o(ends_result),
      .ends_depth_o(ends_depth),
      .state_o
  );

  feed_edge #(.Lines(Rows)) u_rows (
      .clk_i,
      .load_i(advance && fetched_q),
      .dtype_i(format_i[0].dtype),
      .integers_i(format_i[0].integers),
      .by_words_i(by_words),
      .whole_i,
      .lines_i(rows_q),
      .bytes_i(elements_q << size_log(format_i[0].dtype)),
      .words_i(row_words_i),
      .present_i(row_present_i),
      .terms_o(row_terms_o),
      .raw_o(row_raw_o)
  );

  feed_edge #(.Lines(Cols)) u_cols (
      .clk_i,
      .load_i(advance && fetched_q && uses_cols_i),
      .dtype_i(format_i[1].dtype),
      .integers_i(format_i[1].integers),
      .by_words_i(by_words),
      .whole_i,
      .lines_i(cols_q),
      .bytes_i(elements_q << size_log(format_i[1].dtype)),
      .words_i(col_words_i),
      .present_i(col_present_i),
      .terms_o(col_terms_o),
      .raw_o(unused_col_raw)
  );

  logic unused_tile;
  assign unused_tile = ^tile;

`ifndef SYNTHESIS
  handshake_check #(2 + $bits(term_t)) u_step_check (
      .clk_i, .rst_ni, .valid_i(valid_o), .ready_i(ready_i), .data_i({ends_result_o, ends_depth_o, row_terms_o[0]})
  );
`endif
endmodule

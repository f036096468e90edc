// Reads both operand buffers in step, and offers a term for each row and column. Two stages that stall together.
module operand_feed
  import conv_pkg::*;
#(
    parameter int unsigned Rows     = 8,
    parameter int unsigned Cols     = 8,
    parameter int unsigned RowWords = 256,
    parameter int unsigned ColWords = 256
) (
    input  logic            clk_i,
    input  logic            depthwise_clk_i,
    input  logic            rst_ni,
    input  logic            start_i,
    input  schedule_t       schedule_i,
    input  window_t         window_i,
    input  operand_format_t format_i[2],
    input  buffer_addr_t    slot_words_i[2],
    input  logic            uses_cols_i,
    input  logic            whole_i,
    input  buffer_addr_t    filled_i[2],
    output logic [1:0]      free_o,
    output logic            read_o,
    output buffer_read_t    read_at_o[2],
    input  cell_t           row_cells_i[WordBytes*Rows],
    input  cell_t           col_cells_i[WordBytes*Cols],
    output logic            valid_o,
    input  logic            ready_i,
    output term_t           row_terms_o[Rows],
    output word_t           row_raw_o[Rows],
    output term_t           col_terms_o[Cols],
    output logic            ends_window_o,
    output ends_t           ends_o,
    output slide_t          slide_o,
    output feed_state_t     state_o
);
  logic advance, fetched_q, by_codes;
  logic depthwise, has_weight, ends_window, ends_window_q;
  ends_t ends, ends_q;
  slide_t slide, slide_q;
  // From the sequencer of tiles, and from that of windows.
  logic [1:0] tiles_free, windows_free;
  buffer_read_t tiles_at[2], windows_at[2];
  feed_state_t tiles_state, windows_state;
  logic tiles_step, windows_step;
  step_size_t elements, elements_q;
  tile_t tile;
  amount_t rows_q, cols_q;
  word_t unused_col_raw[Cols];

  assign advance = !valid_o || ready_i;
  assign by_codes = (depthwise || schedule_i.op == OpMatmul) && format_i[0].dtype == Int8;
  assign depthwise = is_depthwise(schedule_i.op);
  assign read_o = tiles_step || windows_step;
  assign free_o = tiles_free | windows_free;
  assign state_o = tiles_state | windows_state;
  assign read_at_o = depthwise ? windows_at : tiles_at;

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
      {ends_window_o, ends_o, slide_o} <= {ends_window_q, ends_q, slide_q};
      {ends_window_q, ends_q, slide_q} <= {ends_window, ends, slide};
      if (depthwise) begin
        elements_q <= by_codes ? step_size_t'(WordBytes) : step_size_t'(1);
        rows_q <= amount_t'(Rows);
        cols_q <= has_weight ? amount_t'(Rows) : '0;
      end else begin
        elements_q <= elements;
        rows_q <= tile.rows;
        cols_q <= schedule_i.op == OpMatmul ? tile.cols : tile.rows;
      end
    end
  end

  feed_sequencer #(.Rows(Rows), .Cols(Cols), .RowWords(RowWords), .ColWords(ColWords)) u_sequencer (
      .*,
      .start_i(start_i && !depthwise),
      .free_o(tiles_free),
      .read_at_o(tiles_at),
      .ready_i(advance),
      .step_o(tiles_step),
      .tile_o(tile),
      .elements_o(elements),
      .ends_window_o(ends_window),
      .ends_o(ends),
      .state_o(tiles_state)
  );

  window_sequencer #(.Rows(Rows), .RowWords(RowWords), .ColWords(ColWords)) u_windows (
      .*,
      .clk_i(depthwise_clk_i),
      .start_i(start_i && depthwise),
      .free_o(windows_free),
      .read_at_o(windows_at),
      .ready_i(advance),
      .step_o(windows_step),
      .has_weight_o(has_weight),
      .slide_o(slide),
      .state_o(windows_state)
  );

  feed_edge #(.Lines(Rows)) u_rows (
      .clk_i,
      .load_i(advance && fetched_q),
      .dtype_i(format_i[0].dtype),
      .integers_i(format_i[0].integers),
      .by_codes_i(by_codes),
      .whole_i,
      .lines_i(rows_q),
      .bytes_i(elements_q << size_log(format_i[0].dtype)),
      .cells_i(row_cells_i),
      .terms_o(row_terms_o),
      .raw_o(row_raw_o)
  );

  feed_edge #(.Lines(Cols)) u_cols (
      .clk_i,
      .load_i(advance && fetched_q && uses_cols_i),
      .dtype_i(format_i[1].dtype),
      .integers_i(format_i[1].integers),
      .by_codes_i(by_codes),
      .whole_i,
      .lines_i(cols_q),
      .bytes_i(elements_q << size_log(format_i[1].dtype)),
      .cells_i(col_cells_i),
      .terms_o(col_terms_o),
      .raw_o(unused_col_raw)
  );

  logic unused_tile;
  assign unused_tile = ^tile;

`ifndef SYNTHESIS
  handshake_check #(1 + $bits(ends_t) + $bits(term_t)) u_step_check (
      .clk_i, .rst_ni, .valid_i(valid_o), .ready_i(ready_i), .data_i({ends_window_o, ends_o, row_terms_o[0]})
  );
`endif
endmodule

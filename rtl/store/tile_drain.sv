// Takes a whole result tile at once, and gives out Lanes elements a cycle with their addresses, in memory order.
// A tile with a mask goes out twice: its values, then its mask.
module tile_drain
  import conv_pkg::*;
#(
    parameter int unsigned Rows  = 8,
    parameter int unsigned Cols  = 8,
    parameter int unsigned Lanes = 4
) (
    input  logic                    clk_i,
    input  logic                    rst_ni,
    input  logic                    start_i,
    input  schedule_t               schedule_i,
    input  result_t                 result_i,
    input  dtype_e                  dtype_i,
    input  logic                    tile_valid_i,
    output logic                    tile_take_o,
    input  word_t                   array_tile_i[Rows*Cols],
    input  word_t                   pool_tile_i [Rows*Cols],
    input  word_t                   pool_mask_i [Rows*Cols],
    input  word_t                   depthwise_tile_i[Rows*Cols],
    output logic                    valid_o,
    input  logic                    ready_i,
    output store_lane_t [Lanes-1:0] lanes_o,
    output store_tag_t              tag_o
);
  localparam int unsigned RowBits = $clog2(Rows);
  localparam int unsigned ColBits = $clog2(Cols);
  typedef logic [RowBits+ColBits-1:0] element_t;
  typedef logic [2:0] bit_count_t;  // some of an element_t's bits

  tile_t tile, tile_q;
  logic unused_more_tiles, rows_valid, cols_valid, busy_q, masks_q, advance, ends_pass, ends_tile;
  addr_t row_offsets[Rows], row_offsets_q[Rows], col_offsets[Cols], col_offsets_q[Cols];
  word_t values_q[Rows*Cols], mask_q[Rows*Cols];
  element_t element_q;
  walk_e after_rows, after_cols;

  assign advance = busy_q && (!valid_o || ready_i);
  assign ends_pass = element_q == element_t'(Rows * Cols - Lanes);
  assign ends_tile = ends_pass && (masks_q || !result_i.has_mask);
  assign tile_take_o = tile_valid_i && rows_valid && cols_valid && (!busy_q || (advance && ends_tile));

  always_comb begin
    if (!tile.ends_sweep) {after_rows, after_cols} = {WalkRewind, WalkAdvance};
    else if (!tile.last_rows) {after_rows, after_cols} = {WalkAdvanceAndMark, WalkRewind};
    else if (!tile.last_block) {after_rows, after_cols} = {WalkRestart, WalkAdvanceAndMark};
    else {after_rows, after_cols} = {WalkNextGroup, WalkNextGroup};
  end

  // Counts through a run of channels, then the pixels, then the remaining channels.
  function automatic store_lane_t lane_for(element_t element);
    bit_count_t channel_bits = bit_count_t'(result_i.channel_rows ? RowBits : ColBits);
    bit_count_t pixel_bits = bit_count_t'(result_i.channel_rows ? ColBits : RowBits);
    bit_count_t run_bits = result_i.run_log < channel_bits ? result_i.run_log : channel_bits;
    element_t pixel = element >> run_bits;
    element_t channel = (pixel >> pixel_bits << run_bits) + element - (pixel << run_bits);
    logic [RowBits-1:0] row = RowBits'(result_i.channel_rows ? channel : pixel);
    logic [ColBits-1:0] col = ColBits'(result_i.channel_rows ? pixel : channel);
    addr_t offset = row_offsets_q[row] + col_offsets_q[col];
    tile_channel_t packed_channel = tile_channel_t'({row, col[WordLog-1:0]});
    logic live =
        (result_i.packs_lines ? WordBytes * tile_q.row + 32'(packed_channel) : tile_q.col + 32'(col)) < result_i.live_cols;
    return '{
            enable: amount_t'(row) < tile_q.rows && amount_t'(col) < tile_q.cols && (live || result_i.zero_tail),
            zero: !live,
            channel: result_i.packs_lines ? packed_channel : tile_channel_t'(32'(channel) & (1 << channel_bits) - 1),
            addr: masks_q ? result_i.mask_base + (offset << size_log_t'(WordLog) - size_log(dtype_i)) : result_i.base + offset,
            data: masks_q ? mask_q[{row, col}] : values_q[{row, col}]
        };
  endfunction

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      busy_q  <= 1'b0;
      valid_o <= 1'b0;
    end else begin
      busy_q  <= tile_take_o || (busy_q && !(advance && ends_tile));
      valid_o <= advance || (valid_o && !ready_i);
    end
  end

  always_ff @(posedge clk_i) begin
    if (advance) begin
      for (int l = 0; l < Lanes; l++) lanes_o[l] <= lane_for(element_q | element_t'(l));
      tag_o <= '{
          is_mask: masks_q,
          ends_tile: ends_tile,
          ends_sweep: tile_q.ends_sweep,
          last_rows: tile_q.last_rows,
          ends_launch: ends_tile && tile_q.last_block && tile_q.last_rows && tile_q.last_group
      };
      element_q <= element_q + element_t'(Lanes);
      if (ends_pass) masks_q <= 1'b1;
    end
    if (tile_take_o) begin
      if (schedule_i.op == OpMatmul) values_q <= array_tile_i;
      else if (is_depthwise(schedule_i.op)) values_q <= depthwise_tile_i;
      else values_q <= pool_tile_i;
      if (result_i.has_mask) mask_q <= pool_mask_i;
      row_offsets_q <= row_offsets;
      col_offsets_q <= col_offsets;
      tile_q <= tile;
      element_q <= '0;
      masks_q <= 1'b0;
    end
  end

  tile_loop #(.Rows(Rows), .Cols(Cols)) u_tiles (
      .clk_i,
      .rst_ni,
      .start_i,
      .schedule_i,
      .cols_i(schedule_i.cols),
      .next_i(tile_take_o),
      .again_i(1'b0),
      .panels_log_i('0),
      .valid_o(unused_more_tiles),
      .tile_o(tile)
  );

  line_offsets #(.Lines(Rows)) u_rows (
      .clk_i,
      .start_i,
      .nest_i(result_i.rows),
      .after_tile_i(after_rows),
      .next_i(tile_take_o),
      .valid_o(rows_valid),
      .offsets_o(row_offsets)
  );

  line_offsets #(.Lines(Cols)) u_cols (
      .clk_i,
      .start_i,
      .nest_i(result_i.cols),
      .after_tile_i(after_cols),
      .next_i(tile_take_o),
      .valid_o(cols_valid),
      .offsets_o(col_offsets)
  );

  logic unused_bits;
  assign unused_bits = ^{tile_q, result_i.bias_base};
endmodule

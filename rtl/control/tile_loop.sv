// Walks the result tiles: groups, blocks of columns, row panels, and the column panels of the block.
// The feed and the store each run one, so no tile's position has to travel through the array.
module tile_loop
  import conv_pkg::*;
#(
    parameter int unsigned Rows = 8,
    parameter int unsigned Cols = 8
) (
    input  logic        clk_i,
    input  logic        rst_ni,
    input  logic        start_i,
    input  schedule_t   schedule_i,
    input  word_t       cols_i,
    input  logic        next_i,
    input  logic        again_i,  // back to the first tile of the block and of the row slot, for the next chunk
    input  panels_log_t panels_log_i,
    output logic        valid_o,
    output tile_t       tile_o
);
  word_t row_q, col_q, block_start_q, rows_left, cols_left;
  count_t group_q;
  logic ends_cols, ends_block;

  assign rows_left = schedule_i.rows - row_q;
  assign cols_left = cols_i - col_q;
  assign ends_cols = cols_left <= Cols;
  assign ends_block = schedule_i.op == OpMatmul && col_q + Cols - block_start_q == 32'(schedule_i.block);

  assign tile_o = '{
          ends_sweep: ends_cols || ends_block,
          last_rows: rows_left <= Rows,
          last_block: ends_cols,
          last_group: group_q == schedule_i.groups - 1,
          rows: amount_t'(smaller(rows_left, Rows)),
          cols: amount_t'(smaller(cols_left, Cols)),
          group: group_q,
          row: row_q,
          col: col_q
      };

  always_ff @(posedge clk_i) begin
    if (!rst_ni) valid_o <= 1'b0;
    else if (start_i) valid_o <= 1'b1;
    else if (next_i && ends_cols && tile_o.last_rows && tile_o.last_group) valid_o <= 1'b0;
  end

  always_ff @(posedge clk_i) begin
    if (start_i || (next_i && ends_cols && tile_o.last_rows)) begin
      group_q <= start_i ? '0 : group_q + 1;
      row_q <= '0;
      col_q <= '0;
      block_start_q <= '0;
    end else if (again_i) begin
      row_q <= row_q & ~((Rows << panels_log_i) - 1);
      col_q <= block_start_q;
    end else if (next_i) begin
      if (!tile_o.ends_sweep) begin
        col_q <= col_q + Cols;
      end else if (!tile_o.last_rows) begin
        row_q <= row_q + Rows;
        col_q <= block_start_q;
      end else begin
        row_q <= '0;
        col_q <= col_q + Cols;
        block_start_q <= col_q + Cols;
      end
    end
  end

  logic unused_setup;
  assign unused_setup = ^schedule_i;
endmodule

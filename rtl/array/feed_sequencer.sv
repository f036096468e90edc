// Decides which words the feed reads next. A step issues when step_o is high, which needs ready_i.
// A matmul passes over the depth once for each tile; other operations pass over it once for each row panel.
// Where the depth is cut into chunks, the tiles of a row slot and a column slot take turns at each: that is a round.
module feed_sequencer
  import conv_pkg::*;
#(
    parameter int unsigned Rows     = 8,
    parameter int unsigned Cols     = 8,
    parameter int unsigned RowWords = 256,
    parameter int unsigned ColWords = 256
) (
    input  logic            clk_i,
    input  logic            rst_ni,
    input  logic            start_i,
    input  schedule_t       schedule_i,
    input  operand_format_t format_i[2],  // the row operand, then the column operand
    input  buffer_addr_t    slot_words_i[2],
    input  logic            uses_cols_i,
    input  buffer_addr_t    filled_i[2],
    output logic [1:0]      free_o,
    output buffer_read_t    read_at_o[2],
    input  logic            ready_i,
    output logic            step_o,
    output tile_t           tile_o,
    output step_size_t      elements_o,
    output logic            ends_window_o,
    output ends_t           ends_o,
    output feed_state_t     state_o
);
  logic matmul, chunked, active, ends_chunk, ends_depth, ends_row_slot, ends_round;
  logic [1:0] available;
  word_t depth_left_q, round_depth_q, window_q, stride;
  count_t chunk_left_q, position_q, channel_q;
  cursor_e command[2];

  assign matmul = schedule_i.op == OpMatmul;
  assign chunked = schedule_i.depth > 32'(schedule_i.chunk);
  assign stride = 1 << step_log(schedule_i.op, format_i[0].dtype);
  assign ends_depth = depth_left_q <= stride;
  assign ends_chunk = ends_depth || 32'(chunk_left_q) == stride;
  assign ends_row_slot = tile_o.last_rows || 4'(read_at_o[0].panel) + 1 == 4'd1 << format_i[0].panels_log;
  assign ends_round = !chunked || (tile_o.ends_sweep && ends_row_slot);
  assign ends_window_o = window_q == schedule_i.window;
  assign ends_o = '{pass: ends_chunk, round: ends_round, depth: ends_depth};
  assign elements_o = step_size_t'(smaller(depth_left_q, stride));

  assign state_o.waiting_store = active && !ready_i;
  assign state_o.waiting_rows = active && ready_i && !available[0];
  assign state_o.waiting_cols = active && ready_i && available[0] && uses_cols_i && !available[1];
  assign state_o.stepping = step_o;
  assign step_o = active && ready_i && available[0] && (available[1] || !uses_cols_i);

  always_comb begin
    command = '{default: CursorStay};
    if (step_o && ends_chunk) begin
      if (tile_o.ends_sweep) command[0] = CursorNextAndFree;
      if (!uses_cols_i) command[1] = CursorStay;
      else if (!matmul || (chunked ? ends_row_slot : tile_o.last_rows)) command[1] = CursorNextAndFree;
      else command[1] = tile_o.ends_sweep ? CursorRewind : CursorNext;
    end
  end

  always_ff @(posedge clk_i) begin
    if (start_i || step_o) begin : count
      automatic word_t depth_left = start_i || ends_depth ? schedule_i.depth : depth_left_q - stride;
      depth_left_q <= !start_i && ends_chunk && !ends_round ? round_depth_q : depth_left;
      if (start_i || (ends_chunk && ends_round)) round_depth_q <= depth_left;
      window_q <= start_i || ends_window_o ? 1 : window_q + 1;
      if (start_i || ends_chunk) begin
        chunk_left_q <= schedule_i.chunk;
        position_q <= '0;
        channel_q <= '0;
      end else begin
        chunk_left_q <= chunk_left_q - count_t'(stride);
        if (ends_window_o && (schedule_i.interleave_log != 0 || schedule_i.skip != 0)) begin
          // The chunk holds several windows, element by element: go back for the next one.
          position_q <= channel_q + 1;
          channel_q  <= channel_q + 1;
        end else begin
          position_q <= position_q + (schedule_i.skip != 0 ? schedule_i.skip : count_t'(stride) << schedule_i.interleave_log);
        end
      end
    end
  end

  tile_loop #(.Rows(Rows), .Cols(Cols)) u_tiles (
      .clk_i,
      .rst_ni,
      .start_i,
      .schedule_i,
      .cols_i(matmul ? schedule_i.cols : 32'd1),
      .next_i(step_o && ends_chunk && (ends_depth || !ends_round)),
      .again_i(step_o && ends_chunk && ends_round && !ends_depth),
      .panels_log_i(format_i[0].panels_log),
      .valid_o(active),
      .tile_o
  );

  for (genvar side = 0; side < 2; side++) begin : gen_side
    buffer_addr_t slot;
    panel_t panel;

    assign read_at_o[side] = '{
            slot: slot,
            panel: panel,
            byte_pos: byte_pos_t'(position_q) << size_log(format_i[side].dtype)
        };

    slot_cursor #(.Words(side == 0 ? RowWords : ColWords)) u_cursor (
        .clk_i,
        .start_i,
        .slot_words_i(slot_words_i[side]),
        .panels_log_i(format_i[side].panels_log),
        .filled_i(filled_i[side]),
        .command_i(command[side]),
        .last_panel_i(side == 0 ? tile_o.last_rows : tile_o.ends_sweep),
        .available_o(available[side]),
        .free_o(free_o[side]),
        .slot_o(slot),
        .panel_o(panel)
    );
  end

`ifndef SYNTHESIS
  crosses_chunks : cover property (@(posedge clk_i) disable iff (!rst_ni) step_o && ends_chunk && !ends_depth);
  rereads_a_block : cover property (@(posedge clk_i) disable iff (!rst_ni) command[1] == CursorRewind);
  changes_block :
  cover property (@(posedge clk_i) disable iff (!rst_ni)
      step_o && ends_depth && tile_o.ends_sweep && tile_o.last_rows && !tile_o.last_block);
`endif
endmodule

// Slides the windows of a depthwise launch over the row buffer, whose slots are the rows of the input.
// A row stays until the last window has passed it, so the bus carries each input once.
// The loops, innermost first: taps, a group's channels, the window's rows, strips, rows of results, panels, images.
module window_sequencer
  import conv_pkg::*;
#(
    parameter int unsigned Rows     = 8,
    parameter int unsigned RowWords = 256,
    parameter int unsigned ColWords = 256
) (
    input  logic                  clk_i,
    input  logic                  rst_ni,
    input  logic                  start_i,
    input  schedule_t             schedule_i,
    input  window_t               window_i,
    input  operand_format_t       format_i    [2],  // the row operand, then the column operand
    input  buffer_addr_t          slot_words_i[2],
    input  buffer_addr_t          filled_i    [2],
    output logic            [1:0] free_o,
    output buffer_read_t          read_at_o   [2],
    input  logic                  ready_i,
    output logic                  step_o,
    output logic                  has_weight_o,     // a strip is longer than a row of the filter
    output slide_t                slide_o,
    output feed_state_t           state_o
);
  logic active_q, fresh_q, sums_rows, ends_taps, ends_row, ends_strip, last_strip, last_slots, ends_strips, ends_panel;
  logic [1:0] available;
  member_t member_q;
  windows_t windows;
  window_size_t row_q;
  count_t tap_q, strip_q, position_q[2], outputs_left_q, groups_left_q;
  word_t slots_left_q, lines_left_q;
  cursor_e command[2];

  assign sums_rows = schedule_i.op == OpDepthwiseWgrad;
  assign last_strip = outputs_left_q <= count_t'(window_i.strip) + 1;
  assign windows = last_strip ? windows_t'(outputs_left_q) : windows_t'(window_i.strip) + 1;
  assign has_weight_o = tap_q < window_i.taps.count;
  assign ends_taps = tap_q + 1 == window_i.taps.count + ((count_t'(windows) - 1) << window_i.outputs.step[1]);
  assign ends_row = ends_taps && 4'(member_q) + 1 == 4'd1 << window_i.members_log;
  assign ends_strip = ends_row && row_q + 1 == window_i.taps.rows;
  assign ends_strips = ends_strip && last_strip;
  assign last_slots = slots_left_q == 32'(window_i.taps.rows);
  assign ends_panel = ends_strips && last_slots;

  assign slide_o = '{
          first_tap: tap_q == 0,
          fresh: fresh_q && (!sums_rows || slots_left_q == schedule_i.depth),
          ends_strip: ends_strip,
          rewinds: sums_rows && last_strip && !last_slots,
          ends_panel: ends_panel,
          windows: windows,
          member: member_q
      };

  assign step_o = active_q && ready_i && &available;
  assign state_o = '{
          stepping: step_o,
          waiting_rows: active_q && ready_i && !available[0],
          waiting_cols: active_q && ready_i && available == 2'b01,
          waiting_store: active_q && !ready_i
      };

  always_comb begin
    command = '{default: CursorStay};
    if (step_o && ends_row) begin
      if (last_strip && (last_slots || row_q < window_i.outputs.rows)) command[0] = CursorNextAndFree;
      else command[0] = ends_strip ? CursorRewind : CursorNext;
      if (sums_rows ? ends_strips : ends_panel) command[1] = CursorNextAndFree;
    end
  end

  always_ff @(posedge clk_i) begin
    if (start_i || step_o) begin : count
      automatic logic last_lines = lines_left_q <= Rows;
      automatic count_t strip = strip_q;
      if (start_i || ends_strips) strip = '0;
      else if (ends_strip) strip += count_t'(windows) * count_t'(window_i.outputs.step);
      strip_q <= strip;
      fresh_q <= start_i || ends_strip;
      tap_q <= start_i || ends_taps ? '0 : tap_q + 1;
      position_q[0] <= start_i || ends_taps ? strip : position_q[0] + count_t'(window_i.taps.step);
      position_q[1] <= start_i || ends_strip ? '0 : position_q[1] + count_t'(has_weight_o);
      member_q <= start_i || ends_row ? '0 : member_q + member_t'(ends_taps);
      row_q <= start_i || ends_strip ? '0 : row_q + window_size_t'(ends_row);

      if (start_i || ends_strips) outputs_left_q <= window_i.outputs.count;
      else if (ends_strip) outputs_left_q <= outputs_left_q - count_t'(windows);

      if (start_i || ends_panel) slots_left_q <= schedule_i.depth;
      else if (ends_strips) slots_left_q <= slots_left_q - 32'(window_i.outputs.rows);

      if (start_i || ends_panel) lines_left_q <= start_i || last_lines ? schedule_i.rows : lines_left_q - Rows;
      groups_left_q <= start_i ? schedule_i.groups : groups_left_q - count_t'(ends_panel && last_lines);
      active_q <= start_i || !(ends_panel && last_lines && groups_left_q == 1);
    end
    if (!rst_ni) active_q <= 1'b0;
  end

  for (genvar side = 0; side < 2; side++) begin : gen_side
    buffer_addr_t slot;
    panel_t panel;

    assign read_at_o[side] = '{
            slot: slot,
            panel: panel,
            byte_pos: byte_pos_t'(position_q[side]) << pitch_log(format_i[side].dtype, format_i[side].packs_lines)
        };

    slot_cursor #(.Words(side == 0 ? RowWords : ColWords)) u_cursor (
        .clk_i,
        .start_i,
        .slot_words_i(slot_words_i[side]),
        .panels_log_i('0),
        .filled_i(filled_i[side]),
        .command_i(command[side]),
        .last_panel_i(1'b1),
        .available_o(available[side]),
        .free_o(free_o[side]),
        .slot_o(slot),
        .panel_o(panel)
    );
  end

  logic unused_setup;
  assign unused_setup = ^schedule_i;

`ifndef SYNTHESIS
  depthwise_keeps_rows : cover property (@(posedge clk_i) disable iff (!rst_ni) last_strip && command[0] == CursorRewind);
  depthwise_groups : cover property (@(posedge clk_i) disable iff (!rst_ni) step_o && member_q != 0);
  depthwise_sums_rows : cover property (@(posedge clk_i) disable iff (!rst_ni) step_o && slide_o.rewinds);
`endif
endmodule

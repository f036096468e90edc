// Counts through the buffer slots that one operand needs, and says how its two walkers get to the next slot.
module slot_loop
  import conv_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  logic        start_i,
    input  schedule_t   schedule_i,
    input  load_order_t order_i,
    input  logic        next_i,
    output logic        valid_o,
    output count_t      lines_o,
    output count_t      depth_o,
    output walk_e       line_walk_o,
    output walk_e       depth_walk_o
);
  word_t depth_step, depth_left_q, repeat_left_q, lines_left_q, sweep_left_q;
  count_t groups_left_q;
  logic last_chunk, last_repeat, last_lines, last_sweep;

  assign depth_step = order_i.counts_slots ? 1 : 32'(order_i.slot_depth);

  // Each flag includes those of the loops inside it.
  assign last_chunk = depth_left_q <= depth_step;
  assign last_repeat = last_chunk && repeat_left_q <= order_i.repeat_step;
  assign last_lines = last_repeat && lines_left_q <= 32'(order_i.slot_lines);
  assign last_sweep = last_lines && sweep_left_q <= order_i.sweep_step;

  assign lines_o = count_t'(smaller(lines_left_q, 32'(order_i.slot_lines)));
  assign depth_o = order_i.counts_slots ? order_i.slot_depth : count_t'(smaller(depth_left_q, depth_step));

  assign depth_walk_o = last_sweep ? WalkNextGroup : last_chunk ? WalkRestart : WalkAdvanceAndMark;
  assign line_walk_o = last_lines ? depth_walk_o : last_repeat ? WalkAdvanceAndMark : WalkRewind;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) valid_o <= 1'b0;
    else if (start_i) valid_o <= order_i.enable;
    else if (next_i && last_sweep && groups_left_q == 1) valid_o <= 1'b0;
  end

  always_ff @(posedge clk_i) begin
    if (start_i || next_i) begin
      depth_left_q <= start_i || last_chunk ? order_i.depth : depth_left_q - depth_step;

      if (start_i || last_repeat) repeat_left_q <= order_i.repeat_total;
      else if (last_chunk) repeat_left_q <= repeat_left_q - order_i.repeat_step;

      if (start_i || last_lines) lines_left_q <= order_i.lines;
      else if (last_repeat) lines_left_q <= lines_left_q - 32'(order_i.slot_lines);

      if (start_i || last_sweep) sweep_left_q <= order_i.sweep_total;
      else if (last_lines) sweep_left_q <= sweep_left_q - order_i.sweep_step;

      if (start_i) groups_left_q <= schedule_i.groups;
      else if (last_sweep) groups_left_q <= groups_left_q - 1;
    end
  end

  logic unused_setup;
  assign unused_setup = ^schedule_i;
endmodule

`include "queues.svh"

// The feed's cursor goes round the same slots as the loader, under any commands. start_i is its only reset.
module cursor_proof
  import conv_pkg::*;
#(
    parameter int unsigned Words = 128
) (
    input logic        clk_i, start_i, last_panel_i,
    input logic [ 1:0] command, panels_log_i,
    input logic [15:0] size, filled_i
);
  typedef logic [$clog2(Words+1)-1:0] count_t;

  logic rst_ni, available_o, free_o, leaves;
  logic [2:0] panel_o;
  buffer_addr_t slot_words_i, slot_o, passed_q;
  count_t turn_q, oldest_q, next;

  slot_cursor #(Words) u (.*, .command_i(cursor_e'(command)));

  function automatic int unsigned words(count_t slots);
    return 32'(slots) * 32'(count_t'(slot_words_i));
  endfunction

  function automatic logic is_slot(buffer_addr_t address, count_t turn);
    return 32'(address) == words(turn) && words(turn) + words(1) <= Words;
  endfunction

  assign rst_ni = !start_i && slot_words_i != 0 && 32'(slot_words_i) <= Words;
  assign leaves = command inside {CursorNext, CursorNextAndFree} && (last_panel_i || 32'(panel_o) == (1 << panels_log_i) - 1);
  assign next = words(turn_q) + 2 * words(1) <= Words ? turn_q + 1 : '0;

  always_ff @(posedge clk_i) begin
    if (start_i) {slot_words_i, turn_q, oldest_q, passed_q} <= {size, {2{count_t'(0)}}, 16'd0};
    else if (command == CursorRewind) {turn_q, passed_q} <= {oldest_q, 16'd0};
    else if (leaves && command == CursorNext) {turn_q, passed_q} <= {next, passed_q + 16'd1};
    else if (leaves) {turn_q, oldest_q} <= {next, next};
  end

  `HOLDS(reads_slots_in_rotation, is_slot(slot_o, turn_q) && is_slot(u.oldest_q, oldest_q))
  `HOLDS(offers_only_filled_slots, available_o == (filled_i > passed_q) && u.passed_q == passed_q)
  `HOLDS(frees_a_slot_as_it_leaves, free_o == (leaves && command == CursorNextAndFree))
  rewinds_over_the_end : cover property (@(posedge clk_i) disable iff (!rst_ni) command == CursorRewind && turn_q < oldest_q);
endmodule

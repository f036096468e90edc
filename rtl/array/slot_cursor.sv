// The feed's place in one operand's ring of slots. Slots that it has passed but not freed can be read again.
module slot_cursor
  import conv_pkg::*;
#(
    parameter int unsigned Words = 256
) (
    input  logic         clk_i,
    input  logic         start_i,
    input  buffer_addr_t slot_words_i,
    input  panels_log_t  panels_log_i,
    input  buffer_addr_t filled_i,
    input  cursor_e      command_i,
    input  logic         last_panel_i,  // the slot is not full, and ends with this panel
    output logic         available_o,
    output logic         free_o,
    output buffer_addr_t slot_o,
    output panel_t       panel_o
);
  buffer_addr_t oldest_q, passed_q, following;
  logic ends_slot;

  assign available_o = filled_i > passed_q;
  assign ends_slot = last_panel_i || 4'(panel_o) + 1 == 4'd1 << panels_log_i;
  assign free_o = command_i == CursorNextAndFree && ends_slot;
  assign following = next_slot(slot_o, slot_words_i, Words);

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      oldest_q <= '0;
      passed_q <= '0;
      slot_o   <= '0;
      panel_o  <= '0;
    end else if (command_i == CursorRewind) begin
      passed_q <= '0;
      slot_o   <= oldest_q;
      panel_o  <= '0;
    end else if (command_i != CursorStay) begin
      panel_o <= ends_slot ? '0 : panel_o + 1;
      if (ends_slot) slot_o <= following;
      if (free_o) oldest_q <= following;
      else if (ends_slot) passed_q <= passed_q + 1;
    end
  end
endmodule

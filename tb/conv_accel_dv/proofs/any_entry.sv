// Follows one entry through a queue. The solver picks it, so what holds for it holds for every entry.
module any_entry #(
    parameter int unsigned Width = 1
) (
    input  logic             clk_i, rst_ni, pick_i, push_i, pop_i,
    input  logic [Width-1:0] pushed_i, popped_i,
    output logic             follows_o,
    output logic [      8:0] held_o, ahead_o,
    output logic [Width-1:0] entry_o
);
  always_ff @(posedge clk_i) begin
    held_o <= rst_ni ? held_o + 9'(push_i) - 9'(pop_i) : '0;
    follows_o <= rst_ni && (follows_o ? !(pop_i && ahead_o == 0) : push_i && pick_i);
    ahead_o <= (follows_o ? ahead_o : held_o) - 9'(pop_i);
    if (!follows_o) entry_o <= pushed_i;
  end

  leaves_in_turn_unchanged :
  assert property (@(posedge clk_i) disable iff (!rst_ni) !(follows_o && pop_i && ahead_o == 0) || popped_i == entry_o);
  leaves : cover property (@(posedge clk_i) disable iff (!rst_ni) follows_o && pop_i && ahead_o == 0);
endmodule

`include "queues.svh"

module fifo_proof #(
    parameter int unsigned Width = 8,
    parameter int unsigned Depth = 4
) (
    input logic             clk_i, rst_ni, push_i, pop_i, pick_i,
    input logic [Width-1:0] data_i
);
  logic ready_o, valid_o, follows_o;
  logic [8:0] held_o, ahead_o;
  logic [Width-1:0] data_o, entry_o;

  fifo #(.Width(Width), .Depth(Depth)) u (.*);
  any_entry #(Width) u_any (.*, .pushed_i(data_i), .popped_i(data_o));

  `FIFO_INVARIANTS(queue, u)
  `HOLDS(keeps_any_entry, 32'(held_o) == u.held_q && (!follows_o || (ahead_o < held_o && `ENTRY(u, ahead_o) == entry_o)))
endmodule

`include "queues.svh"

// Helper invariants for a FIFO in which some entries carry a mark, such as WLAST. A solver cannot count the marks
// between two pointers, so this keeps the latest pushes in a shift register: 1 is the newest, and held_i the oldest.
module queue_marks #(
    parameter  int unsigned Depth = 4,
    localparam int unsigned Bits  = $clog2(Depth)
) (
    input  logic             clk_i, rst_ni, push_i, valid_i,
    input  logic [      5:0] held_i,
    input  logic [ Bits-1:0] tail_i,
    input  logic             pushed_i, offered_i,  // the marks of the FIFO's input and output
    input  logic [Depth-1:0] stored_i,
    output logic [      5:0] queued_o
);
  logic [Depth+1:1] mark_q, is_queued, is_counted;
  logic [Depth+1:1][5:0] count_q;  // of the marks up to each
  logic [Depth+1:0][5:0] count;

  assign count = {count_q, 6'd0};
  assign queued_o = count[held_i];

  always_ff @(posedge clk_i) begin
    if (!rst_ni) mark_q <= '1;
    else if (push_i) mark_q <= {mark_q[Depth:1], pushed_i};
    for (int i = 1; i <= Depth + 1; i++) begin
      if (!rst_ni) count_q[i] <= 6'(i);
      else if (push_i) count_q[i] <= count[i-1] + 6'(pushed_i);
    end
  end

  for (genvar i = 1; i <= Depth + 1; i++) begin : gen_entry
    assign is_queued[i] = i > held_i || mark_q[i] == (valid_i && i == held_i ? offered_i : stored_i[Bits'(tail_i-Bits'(i))]);
    assign is_counted[i] = count[i] == count[i-1] + 6'(mark_q[i]) && count[i] <= i && (!mark_q[1] || count[i] != 0);
  end
  `HOLDS(are_queued, &is_queued)
  `HOLDS(are_counted, &is_counted)
endmodule

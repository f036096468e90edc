`include "queues.svh"

// A launch as the ports show it.
module launch_proof (
    input logic       clk_i, rst_ni, request_i, abort_i, legal_i, flushed_i, writes_idle_i, reads_idle_i,
    input logic [3:0] feed_i
);
  logic busy_o, capture_o, decode_o, start_o, refused_o, aborting_o, done_o;
  logic [31:0] cycles_o[4];

  launch_control u (.*);

  logic open_q, aborted_q, captured_q, decoded_q, judged;
  logic [31:0] counts_q[4];
  assign judged = decoded_q && !aborted_q;

  always_ff @(posedge clk_i) begin
    open_q <= rst_ni && !done_o && (open_q || request_i);
    aborted_q <= rst_ni && !done_o && open_q && (aborted_q || abort_i);
    captured_q <= rst_ni && capture_o;
    decoded_q <= rst_ni && decode_o;
    for (int i = 0; i < 4; i++) counts_q[i] <= !rst_ni || capture_o ? '0 : cycles_o[i] + 32'(feed_i[i]);
  end

  `HOLDS(busy_from_request_to_done, busy_o == open_q)
  `HOLDS(captures_only_when_idle, capture_o == (request_i && !open_q))
  `HOLDS(decodes_after_capture, decode_o == captured_q)
  `HOLDS(starts_only_what_is_legal, start_o == (judged && legal_i) && refused_o == (judged && !legal_i))
  `HOLDS(aborts_until_done, aborting_o == aborted_q)
  `HOLDS(done_as_soon_as_all_has_ended, done_o == (refused_o || (writes_idle_i && reads_idle_i && (aborted_q || u.flushed_q))))
  for (genvar i = 0; i < 4; i++) begin : gen_counter
    `HOLDS(counts_from_capture, cycles_o[i] == counts_q[i])
  end
  completes : cover property (@(posedge clk_i) disable iff (!rst_ni) done_o && u.flushed_q && !aborted_q);
endmodule

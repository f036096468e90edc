`include "queues.svh"

module writes_proof
  import conv_pkg::*;
#(
    parameter int unsigned BusBytes   = 8,
    parameter int unsigned BurstBeats = 4
) (
    input logic                  clk_i, rst_ni, push_i, continues_i, aw_ready_i, w_ready_i, b_valid_i, pick_i,
    input logic [          31:0] addr_i,
    input logic [8*BusBytes-1:0] data_i,
    input logic [  BusBytes-1:0] strobe_i
);
  localparam int unsigned Last = 9 * BusBytes;  // the bit of WLAST in a queued beat

  logic ready_o, aw_valid_o, w_valid_o, w_last_o, idle_o, follows_o;
  burst_t aw_o;
  logic [8*BusBytes-1:0] w_data_o;
  logic [BusBytes-1:0] w_strobe_o;
  logic [8:0] held_o, ahead_o;
  logic [Last-1:0] entry_o;

  burst_writer #(.BusBytes(BusBytes), .BurstBeats(BurstBeats)) u (.*);
  any_entry #(Last) u_any (.*, .pop_i(w_valid_o && w_ready_i), .pushed_i({strobe_i, data_i}), .popped_i({w_strobe_o, w_data_o}));

  // The RTL's record trusts len_q, and this count does not.
  logic [7:0] open_beats_q;
  logic was_continued_q;
  always_ff @(posedge clk_i) begin
    if (!rst_ni) open_beats_q <= '0;
    else if (push_i) open_beats_q <= u.last ? '0 : open_beats_q + 1;
    if (push_i) was_continued_q <= continues_i;
  end

  `HOLDS(joins_only_what_continues, u.len_q == open_beats_q && (open_beats_q == 0 || was_continued_q))
  `HOLDS(idle_when_all_is_answered, idle_o == (u.answered_q == u.closed_q))
  `HOLDS(data_waits_for_nothing, w_valid_o == (u.u_beats.valid_o && u.sent_q != u.closed_q))
  `HOLDS(address_waits_for_nothing, aw_valid_o == u.u_bursts.valid_o)
  data_before_address : cover property (@(posedge clk_i) disable iff (!rst_ni) u.sent_q == 1 && u.addressed_q == 0);
  is_answered : cover property (@(posedge clk_i) disable iff (!rst_ni) u.answered_q == 2);

  // Helper invariants: the queues hold just what the record says is still to go.
  `FIFO_INVARIANTS(bursts, u.u_bursts)
  `FIFO_INVARIANTS(beats, u.u_beats)
  `HOLDS(counts_agree, 6'(u.unsent_q) == u.closed_q - u.sent_q && 6'(u.unanswered_q) == u.closed_q - u.answered_q &&
      u.u_bursts.held_q == 32'(6'(u.closed_q - u.addressed_q)) && u.u_bursts.held_q <= 32'(u.unanswered_q))
  `HOLDS(open_burst_can_grow, u.len_q == 0 ||
      (is_legal_burst({u.start_q, u.len_q}, BusBytes, BurstBeats) && u.following_q == u.start_q + 32'(u.len_q) * BusBytes))
  `HOLDS(keeps_any_beat, 32'(held_o) == u.u_beats.held_q &&
      (!follows_o || (ahead_o < held_o && Last'(`ENTRY(u.u_beats, ahead_o)) == entry_o)))

  logic [BurstBeats-1:0] is_legal;
  logic [5:0] before_watched;
  assign before_watched = u.watched_q - u.addressed_q;
  for (genvar a = 0; a < BurstBeats; a++) begin : gen_burst
    assign is_legal[a] = !`IS_STORED(u.u_bursts, a) || is_legal_burst(u.u_bursts.u_entries.words_q[a], BusBytes, BurstBeats);
  end
  `HOLDS(queued_bursts_are_legal, &is_legal)
  `HOLDS(watched_burst_is_queued, 32'(before_watched) >= u.u_bursts.held_q || `ENTRY(u.u_bursts, before_watched) == u.record_q)

  localparam int unsigned Depth = 2 * BurstBeats;
  logic [Depth-1:0] lasts;
  logic [Depth+1:1] follows_on, ends_as_recorded;
  logic [Depth+1:1][3:0] place_q;  // of each beat in its burst, in the order of u_lasts
  logic [Depth+1:0][3:0] place;
  logic [5:0] held, queued_lasts, since_watched;

  for (genvar a = 0; a < Depth; a++) assign lasts[a] = u.u_beats.u_entries.words_q[a][Last];
  queue_marks #(Depth) u_lasts (
      .clk_i, .rst_ni, .push_i, .valid_i(u.u_beats.valid_o), .held_i(held), .tail_i($clog2(Depth)'(u.u_beats.tail_q)),
      .pushed_i(u.last), .offered_i(w_last_o), .stored_i(lasts), .queued_o(queued_lasts)
  );

  assign held = 6'(u.u_beats.held_q);
  assign since_watched = u.closed_q - u.watched_q;
  assign place = {place_q, 4'(u.len_q)};
  always_ff @(posedge clk_i) if (!rst_ni || push_i) place_q <= rst_ni ? place[Depth:0] : '0;

  for (genvar i = 1; i <= Depth + 1; i++) begin : gen_beat
    assign follows_on[i] = 5'(place[i-1]) == (u_lasts.mark_q[i] ? 5'd0 : 5'(place[i]) + 5'd1) &&
        (u_lasts.count[i] != 0 || 8'(place[i]) < u.len_q);
    assign ends_as_recorded[i] = i > held || u_lasts.count[i] == 0 || u_lasts.count[i] != since_watched ||
        u_lasts.mark_q[i] == (8'(place[i]) == u.record_q.len);
  end
  `HOLDS(oldest_beat_is_next, queued_lasts == 6'(u.unsent_q) && 8'(place[held]) == u.beat_q)
  `HOLDS(beats_follow_on, &follows_on)
  `HOLDS(watched_beats_are_queued, &ends_as_recorded)
endmodule

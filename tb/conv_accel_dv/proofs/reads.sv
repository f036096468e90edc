`include "queues.svh"

// Every beat that is requested is in one burst, in its turn, and a burst holds no other.
module client_proof
  import conv_pkg::*;
#(
    parameter int unsigned BusBytes   = 8,
    parameter int unsigned BurstBeats = 4
) (
    input logic                  clk_i, rst_ni, request_i, more_i, burst_ready_i, bus_valid_i, beat_pop_i, pick_i,
    input logic [          31:0] request_addr_i,
    input logic [8*BusBytes-1:0] bus_data_i
);
  logic request_ready_o, burst_valid_o, bus_ready_o, beat_valid_o, follows_o;
  burst_t burst_o;
  logic [8*BusBytes-1:0] beat_o, entry_o;
  logic [8:0] held_o, ahead_o;

  read_client #(.BusBytes(BusBytes), .BurstBeats(BurstBeats), .QueueBeats(BurstBeats)) u (.*);
  any_entry #(8 * BusBytes) u_any (.*, .push_i(bus_valid_i && bus_ready_o), .pop_i(beat_pop_i), .pushed_i(bus_data_i), .popped_i(beat_o));

  logic [8:0] waiting_q, ahead_q, offered, taken, open;
  logic follows_q, must_offer_q;
  addr_t followed_q;
  assign offered = burst_valid_o ? 9'(burst_o.len) + 1 : '0;
  assign taken = burst_ready_i ? offered : '0;
  assign open = u.open_q ? 9'(u.burst_q.len) + 1 : '0;

  always_ff @(posedge clk_i) begin
    waiting_q <= rst_ni ? waiting_q + 9'(request_i) - taken : '0;
    follows_q <= rst_ni && (follows_q ? ahead_q >= taken : request_i && pick_i);
    ahead_q <= (follows_q ? ahead_q : waiting_q) - taken;
    if (!follows_q) followed_q <= request_addr_i;
    must_offer_q <= rst_ni && waiting_q != taken && !request_i && !more_i;
  end

  `HOLDS(asks_for_no_more, offered <= waiting_q)
  `HOLDS(asks_for_each_beat, !follows_q || ahead_q >= offered || followed_q == burst_o.addr + 32'(ahead_q) * BusBytes)
  `HOLDS(keeps_nothing_back, !must_offer_q || burst_valid_o)
  longest_burst : cover property (@(posedge clk_i) disable iff (!rst_ni) 32'(taken) == BurstBeats);

  // Helper invariants.
  `FIFO_INVARIANTS(beats, u.u_beats)
  `HOLDS(keeps_any_beat, 32'(held_o) == u.u_beats.held_q &&
      (!follows_o || (ahead_o < held_o && `ENTRY(u.u_beats, ahead_o) == entry_o)))
  `HOLDS(counts_agree, waiting_q == offered + open && (!follows_q || ahead_q < waiting_q))
  `HOLDS(open_burst_is_legal, !u.open_q ||
      (is_legal_burst(u.burst_q, BusBytes, BurstBeats) && u.following_q == u.burst_q.addr + 32'(open) * BusBytes))
  `HOLDS(open_burst_holds_the_rest,
      !follows_q || ahead_q < offered || followed_q == u.burst_q.addr + 32'(9'(ahead_q - offered)) * BusBytes)
endmodule

// AR carries just the bursts that the clients hand over, under their IDs, and no client is passed over for long.
module arbiter_proof
  import conv_pkg::*;
(
    input logic         clk_i, rst_ni, ready_i,
    input logic   [3:0] valid_i,
    input burst_t [3:0] bursts_i
);
  logic [3:0] ready_o, granted, granted_q;
  logic [1:0] id_o;
  logic valid_o, free, was_free_q;
  burst_t burst_o, burst_i[4];

  read_arbiter u (.*);

  assign granted = valid_i & ready_o;
  assign free = !valid_o || ready_i;
  always_ff @(posedge clk_i) {was_free_q, granted_q} <= rst_ni ? {free, granted} : 5'b10000;

  `HOLDS(grants_one_when_free, free && valid_i != 0 ? granted inside {1, 2, 4, 8} : granted == 0)
  `HOLDS(offers_only_what_was_granted, !was_free_q || valid_o == (granted_q != 0))
  for (genvar c = 0; c < 4; c++) begin : gen_client
    burst_t handed_q;
    logic [2:0] passed_over_q;
    assign burst_i[c] = bursts_i[c];
    always_ff @(posedge clk_i) begin
      handed_q <= bursts_i[c];
      passed_over_q <= rst_ni && valid_i[c] && !granted[c] ? passed_over_q + 3'(granted != 0) : '0;
    end
    `HOLDS(passes_on_its_burst, !granted_q[c] || (id_o == c && burst_o == handed_q))
    `HOLDS(waits_three_turns_at_most, passed_over_q <= 3)
  end
endmodule

// Each beat of R goes once, unchanged, to the client of its ID.
module return_proof #(
    parameter int unsigned BusBytes = 8
) (
    input logic                  clk_i, rst_ni, discard_i, asked_i, valid_i, last_i,
    input logic [           1:0] id_i,
    input logic [           3:0] ready_i,
    input logic [8*BusBytes-1:0] data_i
);
  logic idle_o, ready_o, taken, undelivered_q;
  logic [3:0] valid_o, client, client_q;
  logic [8*BusBytes-1:0] data_o, beat, beat_q;
  logic [15:0] in_flight_q;

  read_return #(.BusBytes(BusBytes)) u (.*);

  assign taken = valid_i && ready_o;
  assign {client, beat} = undelivered_q ? {client_q, beat_q} : {4'(taken) << id_i, data_i};
  always_ff @(posedge clk_i) begin
    undelivered_q <= rst_ni && !discard_i && client != 0 && (client & ready_i) == 0;
    {client_q, beat_q} <= {client, beat};
    in_flight_q <= rst_ni ? in_flight_q + 16'(asked_i) - 16'(taken && last_i) : '0;
  end

  `HOLDS(delivers_each_beat, valid_o == client && (client == 0 || data_o == beat))
  `HOLDS(ready_unless_a_beat_waits, ready_o == !undelivered_q)
  `HOLDS(idle_when_nothing_is_owed, idle_o == (in_flight_q == 0) && in_flight_q == 16'(u.owed_q))
  a_beat_waits : cover property (@(posedge clk_i) disable iff (!rst_ni) undelivered_q && valid_i && client[2]);
endmodule

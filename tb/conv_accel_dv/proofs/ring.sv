`include "queues.svh"

// The loader's ring of slots, for any slot size and any pieces. Inputs that it leaves open may be anything.
module ring_proof
  import conv_pkg::*;
#(
    parameter int unsigned Words = 128
) (
    input logic        clk_i, rst_ni, start_i, burst_ready_i, bus_valid_i, free_i, read_i,
    input logic [15:0] slot_words_i
);
  localparam int unsigned BurstBeats = 4;
  localparam int unsigned Pieces = 8 * BurstBeats;
  typedef logic [$clog2(Words+1)-1:0] count_t;

  buffer_addr_t filled_o;
  operand_loader #(.Lines(2), .Words(Words), .BusBytes(8), .BurstBeats(BurstBeats)) u (
      .clk_i, .rst_ni, .start_i, .slot_words_i, .burst_ready_i, .bus_valid_i, .filled_o, .free_i, .read_i,
      .schedule_i(), .order_i(), .operand_i(), .bus_data_i(), .read_at_i(),
      .burst_valid_o(), .burst_o(), .bus_ready_o(), .cells_o()
  );

  function automatic int unsigned words(count_t slots);
    return 32'(slots) * 32'(count_t'(u.launch_slot_words_q));
  endfunction

  // Slots are written in rotation, and no more are in use than fit, so none is written before it is freed.
  count_t turn_q, claims_q;
  logic closing, fits;
  assign closing = u.writing_q && u.piece_q.closes_slot;
  assign fits = u.launch_slot_words_q != 0 && 32'(u.launch_slot_words_q) <= Words;

  always_ff @(posedge clk_i) begin
    if (start_i) turn_q <= '0;
    else if (closing) turn_q <= words(turn_q) + 2 * words(1) <= Words ? turn_q + 1 : '0;
    claims_q <= start_i ? '0 : claims_q + count_t'(u.gathered_fire && !u.mid_slot_q) - count_t'(free_i);
  end

  `HOLDS(writes_slots_in_rotation, !u.launched_q || (32'(u.slot_q) == words(turn_q) && (fits ? words(turn_q) + words(1) <= Words : turn_q == 0)))
  `HOLDS(offers_just_the_written_slots, !u.launched_q || 32'(filled_o) + 32'(u.begun_q) + 32'(closing) == u.in_use_q)
  wraps : cover property (@(posedge clk_i) disable iff (!rst_ni) u.launched_q && closing && turn_q == 1 && words(3) > Words);
  frees : cover property (@(posedge clk_i) disable iff (!rst_ni) free_i && filled_o == 2);

  // Helper invariants: each claimed slot is filled, or its last piece is on its way, or it is being gathered.
  logic [Pieces-1:0] closers;
  logic [5:0] queued_slots;
  logic newest_closes;

  for (genvar a = 0; a < Pieces; a++) begin : gen_piece
    piece_t piece;
    assign piece = u.u_pieces.u_entries.words_q[a];
    assign closers[a] = piece.closes_slot;
  end
  queue_marks #(Pieces) u_closers (
      .clk_i, .rst_ni, .push_i(u.gathered_fire), .valid_i(u.queued_valid), .held_i(6'(u.u_pieces.held_q)),
      .tail_i($clog2(Pieces)'(u.u_pieces.tail_q)), .pushed_i(u.gathered.closes_slot), .offered_i(u.queued.closes_slot),
      .stored_i(closers), .queued_o(queued_slots)
  );
  assign newest_closes = u.u_pieces.held_q == 0 ? !u.begun_q : u_closers.mark_q[1];

  `FIFO_INVARIANTS(pieces, u.u_pieces)
  `FIFO_INVARIANTS(beats, u.u_client.u_beats)
  `HOLDS(rests_before_a_launch, u.launched_q || (!u.loading && u.in_use_q == 0 && !u.begun_q))
  `HOLDS(claims_fit, !u.launched_q || (32'(u.claimed_q) == words(claims_q) && 32'(u.claimed_q) <= Words && (fits || (claims_q == 0 && !u.loading))))
  `HOLDS(claims_are_accounted_for, !u.launched_q ||
      (32'(claims_q) == 32'(filled_o) + 32'(closing) + 32'(queued_slots) + 32'(u.mid_slot_q) && u.mid_slot_q == !newest_closes))
endmodule

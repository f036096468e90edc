// Keeps the books of the four slots that every PE has for sums. They form a ring, in the order of the tiles.
// A tile takes a slot at the end of its first pass, and gives it back when the store has taken the tile.
module sum_slots
  import conv_pkg::*;
(
    input  logic      clk_i,
    input  logic      rst_ni,
    input  logic      valid_i,
    output logic      ready_o,
    input  ends_t     ends_i,
    output handover_t handover_o,
    input  logic      finished_i,  // the last PE has put a tile's final sum in its slot
    output logic      tile_valid_o,
    input  logic      tile_take_i,
    output sum_slot_t offered_slot_o
);
  typedef logic [$clog2(SumSlots):0] slot_count_t;

  sum_slot_t first_q, place_q, next_place;  // the round's first slot, and the tile's place in the round
  slot_count_t open_q, claimed_q, finished_q;
  logic hands_over, claims, closes, step;

  // A tile that has a round to itself keeps its sum from chunk to chunk.
  assign hands_over = ends_i.pass && (ends_i.depth || !ends_i.round || place_q != 0);
  assign claims = hands_over && slot_count_t'(place_q) == open_q;
  assign closes = ends_i.round && ends_i.depth;
  assign next_place = ends_i.round ? '0 : place_q + 1;
  assign ready_o = !claims || claimed_q != slot_count_t'(SumSlots) || tile_take_i;
  assign step = valid_i && ready_o && hands_over;
  assign tile_valid_o = finished_q != 0;
  assign handover_o = '{
          last: step,
          is_final: step && ends_i.depth,
          resumes: !closes && slot_count_t'(next_place) < open_q,
          slot: first_q + place_q,
          next: first_q + next_place
      };

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {first_q, place_q, open_q, claimed_q, finished_q, offered_slot_o} <= '0;
    end else begin
      if (step) begin
        place_q <= next_place;
        open_q  <= closes ? '0 : open_q + slot_count_t'(claims);
        if (closes) first_q <= first_q + place_q + 1;
      end
      claimed_q <= claimed_q + slot_count_t'(step && claims) - slot_count_t'(tile_take_i);
      finished_q <= finished_q + slot_count_t'(finished_i) - slot_count_t'(tile_take_i);
      offered_slot_o <= offered_slot_o + sum_slot_t'(tile_take_i);
    end
  end

`ifndef SYNTHESIS
  offers_only_a_claimed_tile : assert property (@(posedge clk_i) disable iff (!rst_ni) finished_q <= claimed_q);
  last_step_waits : cover property (@(posedge clk_i) disable iff (!rst_ni) valid_i && !ready_o);
  tiles_back_to_back : cover property (@(posedge clk_i) disable iff (!rst_ni) step && tile_take_i);
  tiles_share_a_chunk : cover property (@(posedge clk_i) disable iff (!rst_ni) step && handover_o.resumes);
`endif
endmodule

// Walks a loop nest with running sums: a byte address, a lane within a channel block, and a coordinate a loop.
// It advances by up to run_o trips of the innermost loop a cycle, but never past the end of a channel block.
module walker
  import conv_pkg::*;
#(
    parameter int unsigned Loops = ChannelLoops  // counted loops; one more, outermost, never ends
) (
    input  logic               clk_i,
    input  loop_t  [Loops-1:0] loops_i,
    input  trips_t [Loops-1:0] first_i,
    input  addr_t              outer_jump_i,
    input  addr_t              group_jump_i,
    input  addr_t              wrap_i,
    input  lanes_t             lanes_i,
    input  addr_t              base_i,
    input  walk_e              command_i,
    input  amount_t            amount_i,
    output addr_t              addr_o,
    output lane_t              lane_o,
    output coord_t [Loops-1:0] coord_o,
    output trips_t             run_o
);
  typedef logic [LaneBits:0] lane_sum_t;

  typedef struct packed {
    lane_t lane;
    addr_t addr;
  } place_t;

  typedef struct packed {
    coord_t [Loops-1:0] coord;
    trips_t [Loops-1:0] left;
    place_t             place;
  } state_t;

  state_t now_q, mark_q;
  place_t group_q;

  assign addr_o  = now_q.place.addr;
  assign lane_o  = now_q.place.lane;
  assign coord_o = now_q.coord;
  assign run_o   = now_q.left[0];

  function automatic place_t moved(place_t from, addr_t jump, lane_t lanes);
    lane_sum_t lane = lane_sum_t'(from.lane) + lane_sum_t'(lanes);
    return '{
            lane: lane[LaneBits-1:0] & lanes_i.mask,
            addr: from.addr + jump + (lane > lane_sum_t'(lanes_i.mask) ? wrap_i : '0)
        };
  endfunction

  function automatic state_t started(place_t place);
    state_t state;
    state.place = place;
    for (int l = 0; l < Loops; l++) begin
      state.left[l]  = loops_i[l].count - first_i[l];
      state.coord[l] = coord_t'(first_i[l]) * coord_t'($signed(loops_i[l].step));
    end
    return state;
  endfunction

  function automatic state_t advanced();
    state_t state = now_q;
    amount_t extra = amount_i - 1;
    addr_t jump = outer_jump_i;
    lane_t lanes = lanes_i.outer;
    // Move to the last trip that is consumed; from there the nest takes one ordinary step.
    state.place.addr += loops_i[0].jump * addr_t'(extra);
    if (loops_i[0].lane != 0) state.place.lane += extra;
    state.left[0] -= trips_t'(extra);
    state.coord[0] += coord_t'(extra) * coord_t'($signed(loops_i[0].step));
    for (int l = 0; l < Loops; l++) begin
      if (now_q.left[l] != (l == 0 ? trips_t'(amount_i) : 1)) begin  // does not wait for the subtraction
        state.left[l] -= 1;
        state.coord[l] += coord_t'($signed(loops_i[l].step));
        jump  = loops_i[l].jump;
        lanes = loops_i[l].lane;
        break;
      end
      state.left[l]  = loops_i[l].count;
      state.coord[l] = '0;
    end
    state.place = moved(state.place, jump, lanes);
    return state;
  endfunction

  always_ff @(posedge clk_i) begin
    case (command_i)
      WalkAdvance, WalkAdvanceAndMark: begin : advance
        automatic state_t state = advanced();
        now_q <= state;
        if (command_i == WalkAdvanceAndMark) mark_q <= state;
      end
      WalkRewind: now_q <= mark_q;
      WalkRestart, WalkNextGroup, WalkFirstGroup: begin : restart
        automatic place_t group = group_q;
        automatic state_t state;
        if (command_i == WalkNextGroup) group = moved(group_q, group_jump_i, lanes_i.group);
        if (command_i == WalkFirstGroup) group = '{lane: lanes_i.first, addr: base_i};
        state = started(group);
        group_q <= group;
        now_q   <= state;
        mark_q  <= state;
      end
      default: ;
    endcase
  end
endmodule

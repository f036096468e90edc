// Lists the byte offsets of one side of a result tile, a line a cycle. An element lies at the sum of its two sides.
module line_offsets
  import conv_pkg::*;
#(
    parameter int unsigned Lines = 8
) (
    input  logic          clk_i,
    input  logic          start_i,
    input  channel_nest_t nest_i,
    input  walk_e         after_tile_i,  // how the walker gets from this tile's last line to the next tile
    input  logic          next_i,
    output logic          valid_o,
    output addr_t         offsets_o   [Lines]
);
  localparam int unsigned LineBits = $clog2(Lines);

  logic [LineBits:0] filled_q;
  logic fills;
  addr_t offset;
  lane_t unused_lane;
  coord_t [ChannelLoops-1:0] unused_coord;
  trips_t unused_run;

  assign valid_o = filled_q[LineBits];
  assign fills = !valid_o || next_i;

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      filled_q <= '0;
    end else if (fills) begin
      filled_q <= next_i ? 1 : filled_q + 1;
      offsets_o[filled_q[LineBits-1:0]] <= offset;
    end
  end

  walker #(.Loops(ChannelLoops)) u_walker (
      .clk_i,
      .loops_i(nest_i.loops),
      .first_i('0),
      .outer_jump_i(nest_i.outer_jump),
      .group_jump_i(nest_i.group_jump),
      .wrap_i(nest_i.wrap),
      .lanes_i(nest_i.lanes),
      .base_i('0),
      .command_i(start_i ? WalkFirstGroup : !fills ? WalkHold : &filled_q[LineBits-1:0] ? after_tile_i : WalkAdvance),
      .amount_i(amount_t'(1)),
      .addr_o(offset),
      .lane_o(unused_lane),
      .coord_o(unused_coord),
      .run_o(unused_run)
  );
endmodule

// The address generator of one operand: cuts each buffer slot into pieces, one a cycle, each within one bus beat.
// This is where the convolution's windows become matrix lines. A piece leaves when valid_o and ready_i are high.
module gather
  import conv_pkg::*;
#(
    parameter int unsigned BusBytes = 16
) (
    input  logic        clk_i,
    input  logic        rst_ni,
    input  logic        start_i,
    input  schedule_t   schedule_i,
    input  load_order_t order_i,
    input  operand_t    operand_i,
    output logic        valid_o,
    input  logic        ready_i,
    output piece_t      piece_o,
    output addr_t       beat_addr_o
);
  localparam addr_t OffsetMask = BusBytes - 1;

  operand_format_t format;
  logic fire, gated_clk;
  count_t slot_lines, slot_depth, pixel_q, channel_q, pixels_left, channels_left;
  walk_e line_walk, depth_walk, pixel_walk, channel_walk;
  addr_t pixel_addr, channel_addr, addr, last_beat_q;
  coord_t [PixelLoops-1:0] pixel_coord;
  coord_t [ChannelLoops-1:0] channel_coord;
  trips_t pixel_run, channel_run;
  lane_t lane, unused_lane;
  logic has_beat_q, padding, ends_pixels, ends_channels, steps_pixels, steps_channels;
  amount_t pixels, channels;

  assign format = operand_i.format;
  assign fire = valid_o && ready_i;
  assign pixels_left = (format.transposed ? slot_depth : slot_lines) - pixel_q;
  assign channels_left = (format.transposed ? slot_lines : slot_depth) - channel_q;
  assign addr = pixel_addr + channel_addr;
  assign beat_addr_o = addr & ~OffsetMask;

  always_comb begin : size_piece
    automatic word_t room = BusBytes - (addr & OffsetMask);
    automatic addr_t stride = operand_i.pixels.loops[0].jump;
    automatic coord_t step = coord_t'($signed(operand_i.pixels.loops[0].step));
    automatic coord_t w = operand_i.origin[0] + pixel_coord[0] + channel_coord[1];
    automatic logic row_outside = 1'b0;
    automatic word_t run = 32'(channel_run);
    if (format.spans_pixels) begin  // a piece ends where the padding begins or ends
      w += channel_coord[0];
      if (w < coord_t'(operand_i.extent[0])) run = smaller(run, 32'(operand_i.extent[0]) - 32'(w));
      else if (w[CoordBits-1]) run = smaller(run, 2 ** CoordBits - 32'(w));
    end
    for (int axis = 1; axis < Axes; axis++) begin
      row_outside |=
          operand_i.origin[axis] + pixel_coord[axis] + channel_coord[axis+1] >= coord_t'(operand_i.extent[axis]);
    end
    padding = row_outside || w >= coord_t'(operand_i.extent[0]);

    pixels  = 1;
    for (int j = 1; j < BusBytes; j++) begin
      // One condition, since each `break` lengthens the path through the loop.
      if (j >= 32'(pixels_left) || j >= 32'(pixel_run) || j >= 32'(format.piece_pixels)
          || (row_outside || w + CoordBits'(j) * step >= coord_t'(operand_i.extent[0])) != padding
          || (!padding && (stride >= BusBytes || j * (stride & OffsetMask) >= room))) break;
      pixels = amount_t'(j + 1);
    end

    channels = amount_t'(smaller(
        smaller(smaller(32'(channels_left), run), 32'(operand_i.channels.lanes.mask) + 1 - 32'(lane)),
        smaller(room, 1 << format.piece_log) >> size_log(format.dtype)
    ));
  end

  assign ends_pixels = count_t'(pixels) == pixels_left;
  assign ends_channels = count_t'(channels) == channels_left;
  assign steps_pixels = format.pixels_inner || ends_channels;
  assign steps_channels = !format.pixels_inner || ends_pixels;

  assign piece_o = '{
          padding: padding,
          new_beat: !padding && !(has_beat_q && beat_addr_o == last_beat_q),
          closes_slot: ends_pixels && ends_channels,
          offset: beat_offset_t'(addr & OffsetMask),
          pixels: pixels,
          channels: channels,
          line: line_t'(format.transposed ? channel_q : pixel_q),
          depth: format.transposed ? pixel_q : channel_q
      };

  always_comb begin
    pixel_walk   = WalkHold;
    channel_walk = WalkHold;
    if (start_i) begin
      pixel_walk   = WalkFirstGroup;
      channel_walk = WalkFirstGroup;
    end else if (fire && piece_o.closes_slot) begin
      pixel_walk   = format.transposed ? depth_walk : line_walk;
      channel_walk = format.transposed ? line_walk : depth_walk;
    end else if (fire) begin
      if (steps_pixels) pixel_walk = ends_pixels ? WalkRewind : WalkAdvance;
      if (steps_channels) channel_walk = ends_channels ? WalkRewind : WalkAdvance;
    end
  end

  clock_gate u_gate (.clk_i, .enable_i(fire || start_i || !rst_ni), .clk_o(gated_clk));

  always_ff @(posedge gated_clk) begin
    if (start_i) begin
      pixel_q <= '0;
      channel_q <= '0;
      has_beat_q <= 1'b0;
    end else if (fire) begin
      if (steps_pixels) pixel_q <= ends_pixels ? '0 : pixel_q + count_t'(pixels);
      if (steps_channels) channel_q <= ends_channels ? '0 : channel_q + count_t'(channels);
      if (!padding) begin
        has_beat_q  <= 1'b1;
        last_beat_q <= beat_addr_o;
      end
    end
  end

  slot_loop u_slots (
      .clk_i(gated_clk),
      .rst_ni,
      .start_i,
      .schedule_i,
      .order_i,
      .next_i(fire && piece_o.closes_slot),
      .valid_o,
      .lines_o(slot_lines),
      .depth_o(slot_depth),
      .line_walk_o(line_walk),
      .depth_walk_o(depth_walk)
  );

  walker #(.Loops(PixelLoops)) u_pixels (
      .clk_i(gated_clk),
      .loops_i(operand_i.pixels.loops),
      .first_i(operand_i.first),
      .outer_jump_i(operand_i.pixels.outer_jump),
      .group_jump_i('0),
      .wrap_i('0),
      .lanes_i('0),
      .base_i('0),
      .command_i(pixel_walk),
      .amount_i(pixels),
      .addr_o(pixel_addr),
      .lane_o(unused_lane),
      .coord_o(pixel_coord),
      .run_o(pixel_run)
  );

  walker #(.Loops(ChannelLoops)) u_channels (
      .clk_i(gated_clk),
      .loops_i(operand_i.channels.loops),
      .first_i('0),
      .outer_jump_i(operand_i.channels.outer_jump),
      .group_jump_i(operand_i.channels.group_jump),
      .wrap_i(operand_i.channels.wrap),
      .lanes_i(operand_i.channels.lanes),
      .base_i(operand_i.base),
      .command_i(channel_walk),
      .amount_i(channels),
      .addr_o(channel_addr),
      .lane_o(lane),
      .coord_o(channel_coord),
      .run_o(channel_run)
  );

  logic unused_bits;
  assign unused_bits = ^{format.packs_lines, format.panels_log, format.integers};

`ifndef SYNTHESIS
  handshake_check #($bits(piece_o)) u_piece_check (
      .clk_i, .rst_ni, .valid_i(valid_o), .ready_i(ready_i), .data_i(piece_o)
  );
  piece_is_not_empty : assert property (@(posedge clk_i) disable iff (!rst_ni) !valid_o || channels != 0);
  loads_padding : cover property (@(posedge clk_i) disable iff (!rst_ni) fire && padding);
  reuses_a_beat : cover property (@(posedge clk_i) disable iff (!rst_ni) fire && !padding && !piece_o.new_beat);
  run_spans_pixels : cover property (@(posedge clk_i) disable iff (!rst_ni) fire && format.spans_pixels);
  moves_several_pixels : cover property (@(posedge clk_i) disable iff (!rst_ni) fire && pixels > 1);
`endif
endmodule

// Runs ahead of the tiles, and reads each one's biases, alphas and shifts into an entry of the channel ring.
// An entry is claimed before its first read is asked for, so its beats never wait.
module channel_fetch
  import conv_pkg::*;
#(
    parameter int unsigned Rows       = 8,
    parameter int unsigned Cols       = 8,
    parameter int unsigned BusBytes   = 16,
    parameter int unsigned BurstBeats = 16
) (
    input  logic                                clk_i,
    input  logic                                rst_ni,
    input  logic                                start_i,
    input  schedule_t                           schedule_i,
    input  result_t                             result_i,
    input  logic [ChannelArrays-1:0]            arrays_i,  // which of them are read
    input  addr_t                               bases_i[ChannelArrays],
    input  logic                                resident_i,  // the entries of a block serve all its rows
    input  logic [1:0]                          parts_log_i,  // of the entries that a tile needs
    input  logic                                has_room_i,
    output logic                                claim_o,
    output logic                                write_o,
    output word_t [ChannelArrays-1:0][Cols-1:0] entry_o,
    output logic                                burst_valid_o,
    input  logic                                burst_ready_i,
    output burst_t                              burst_o,
    input  logic                                bus_valid_i,
    output logic                                bus_ready_o,
    input  logic [8*BusBytes-1:0]               bus_data_i
);
  localparam int unsigned BeatWords = BusBytes / WordBytes;

  // What one beat holds: from its word `offset` on, an array's values for the tile's channels from `first` on.
  typedef struct packed {
    logic       ends_entry;
    logic [1:0] array;
    logic [3:0] first;
    logic [2:0] offset;
  } visit_t;

  tile_t tile;
  visit_t visit, queued;
  addr_t addr;
  amount_t count_q, done_q, room;
  count_t group_channel_q, channel_q;
  logic [ChannelArrays-1:0] pending_q, later;
  logic [1:0] part_q;
  logic tile_valid, begins_sweep_q, needs_entry, next_tile, ends_array, by_rows, is_free, last_part;
  logic push, queue_ready, request_ready, queued_valid, beat_valid, pop;
  word_t [BeatWords-1:0] beat;

  assign by_rows = result_i.channel_rows || result_i.packs_lines;
  assign needs_entry = by_rows ? begins_sweep_q : !resident_i || tile.row == 0;
  assign is_free = tile_valid && (pending_q == 0 || (push && visit.ends_entry));
  assign claim_o = is_free && needs_entry && has_room_i;
  assign last_part = 3'(part_q) + 1 == 3'd1 << parts_log_i;
  assign next_tile = needs_entry ? claim_o && last_part : is_free;

  assign visit.array = pending_q[0] ? 2'd0 : pending_q[1] ? 2'd1 : 2'd2;
  assign addr = bases_i[visit.array] + addr_t'({channel_q + count_t'(done_q), WordLog'(0)});
  assign visit.first = done_q[3:0];
  assign visit.offset = 3'(addr[$clog2(BusBytes)-1:WordLog]);
  assign room = amount_t'(BeatWords) - amount_t'(visit.offset);
  assign ends_array = done_q + room >= count_q;
  assign later = pending_q & (pending_q - 1);
  assign visit.ends_entry = ends_array && later == 0;
  assign push = pending_q != 0 && queue_ready && request_ready;
  assign pop = queued_valid && beat_valid;

  always_ff @(posedge clk_i) begin
    if (push) begin
      done_q <= ends_array ? '0 : done_q + room;
      if (ends_array) pending_q <= later;
    end
    if (claim_o) begin : claim
      automatic word_t first = result_i.packs_lines ?
          WordBytes * tile.row + Cols * 32'(part_q) : by_rows ? tile.row : tile.col;
      automatic word_t live = result_i.channel_rows && !result_i.packs_lines ? schedule_i.rows : result_i.live_cols;
      automatic amount_t width = result_i.packs_lines ? amount_t'(Cols) : by_rows ? tile.rows : tile.cols;
      // The arrays end with the live channels. An entry that has none reads the first channel.
      channel_q <= first < live ? group_channel_q + count_t'(first) : '0;
      count_q <= first < live ? amount_t'(smaller(32'(width), live - first)) : 1;
      part_q <= last_part ? '0 : part_q + 1;
      done_q <= '0;
      pending_q <= arrays_i;
    end
    if (next_tile) begin
      begins_sweep_q <= tile.ends_sweep;
      if (tile.last_block && tile.last_rows && !is_depthwise(schedule_i.op))  // whose groups are images
        group_channel_q <= group_channel_q + count_t'(result_i.channel_rows ? schedule_i.rows : schedule_i.cols);
    end
    if (start_i) group_channel_q <= '0;
    if (start_i) {begins_sweep_q, part_q} <= {1'b1, 2'd0};
    if (!rst_ni) pending_q <= '0;
  end

  always_ff @(posedge clk_i) begin
    write_o <= rst_ni && pop && queued.ends_entry;
    if (pop) begin
      for (int c = 0; c < Cols; c++) begin
        if (c >= queued.first)
          entry_o[queued.array][c] <= beat[$clog2(BeatWords)'(c - 32'(queued.first) + 32'(queued.offset))];
      end
    end
  end

  tile_loop #(.Rows(Rows), .Cols(Cols)) u_tiles (
      .clk_i,
      .rst_ni,
      .start_i(start_i && arrays_i != 0),
      .schedule_i,
      .cols_i(schedule_i.cols),
      .next_i(next_tile),
      .again_i(1'b0),
      .panels_log_i('0),
      .valid_o(tile_valid),
      .tile_o(tile)
  );

  fifo #(.Width($bits(visit_t)), .Depth(2 * BurstBeats)) u_visits (
      .clk_i,
      .rst_ni,
      .push_i(push),
      .ready_o(queue_ready),
      .data_i(visit),
      .valid_o(queued_valid),
      .pop_i(pop),
      .data_o(queued)
  );

  read_client #(.BusBytes(BusBytes), .BurstBeats(BurstBeats), .QueueBeats(2)) u_client (
      .clk_i,
      .rst_ni,
      .request_i(push),
      .request_ready_o(request_ready),
      .request_addr_i(addr & ~(BusBytes - 1)),
      .more_i(push),
      .burst_valid_o,
      .burst_ready_i,
      .burst_o,
      .bus_valid_i,
      .bus_ready_o,
      .bus_data_i,
      .beat_valid_o(beat_valid),
      .beat_pop_i(pop),
      .beat_o(beat)
  );

  logic unused_fields;
  assign unused_fields = ^{tile, result_i};

`ifndef SYNTHESIS
  biases_span_beats : cover property (@(posedge clk_i) disable iff (!rst_ni) push && !ends_array);
  channel_ring_is_full :
  cover property (@(posedge clk_i) disable iff (!rst_ni) tile_valid && needs_entry && !has_room_i);
`endif
endmodule

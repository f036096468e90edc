// One operand's way from the bus to the feed: gather, read, transpose, buffer.
// The buffer is a ring of slots. The feed may read a slot once filled_o covers it, and hands it back with free_i.
module operand_loader
  import conv_pkg::*;
#(
    parameter int unsigned Lines      = 8,
    parameter int unsigned Words      = 256,
    parameter int unsigned BusBytes   = 16,
    parameter int unsigned BurstBeats = 16
) (
    input  logic                  clk_i,
    input  logic                  rst_ni,
    input  logic                  start_i,
    input  schedule_t             schedule_i,
    input  load_order_t           order_i,
    input  operand_t              operand_i,
    input  buffer_addr_t          slot_words_i,
    output logic                  burst_valid_o,
    input  logic                  burst_ready_i,
    output burst_t                burst_o,
    input  logic                  bus_valid_i,
    output logic                  bus_ready_o,
    input  logic [8*BusBytes-1:0] bus_data_i,
    output buffer_addr_t          filled_o,
    input  logic                  free_i,
    input  logic                  read_i,
    input  buffer_read_t          read_at_i,
    output cell_t                 cells_o[WordBytes*Lines]
);
  localparam int unsigned Banks = WordBytes * Lines;

  logic gathered_valid, gathered_ready, gathered_fire, queue_ready, request_ready;
  logic queued_valid, beat_valid, take, writing_q, write_clk;
  piece_t gathered, queued, piece_q;
  addr_t beat_addr;
  logic [8*BusBytes-1:0] beat, beat_q;
  buffer_addr_t claimed_q, slot_q;
  logic mid_slot_q;
  logic [Banks-1:0] write;
  buffer_addr_t write_addr[Banks];
  cell_t write_cell[Banks];

  // A slot is claimed before its first read is asked for, so returning beats never wait for the feed.
  assign gathered_ready = queue_ready && request_ready && (mid_slot_q || 32'(claimed_q) + 32'(slot_words_i) <= Words);
  assign gathered_fire = gathered_valid && gathered_ready;
  assign take = queued_valid && (!queued.new_beat || beat_valid);

  clock_gate u_gate (.clk_i, .enable_i(take || writing_q || start_i || !rst_ni), .clk_o(write_clk));

  always_ff @(posedge write_clk) begin
    writing_q <= rst_ni && take;
    if (take) piece_q <= queued;
    if (take && queued.new_beat) beat_q <= beat;
    if (start_i) slot_q <= '0;
    else if (writing_q && piece_q.closes_slot) slot_q <= next_slot(slot_q, slot_words_i, Words);
  end

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      claimed_q <= '0;
      filled_o <= '0;
      mid_slot_q <= 1'b0;
    end else begin
      if (gathered_fire) mid_slot_q <= !gathered.closes_slot;
      claimed_q <= claimed_q + (gathered_fire && !mid_slot_q ? slot_words_i : '0) - (free_i ? slot_words_i : '0);
      filled_o  <= filled_o + buffer_addr_t'(writing_q && piece_q.closes_slot) - buffer_addr_t'(free_i);
    end
  end

  gather #(.BusBytes(BusBytes)) u_gather (
      .clk_i,
      .rst_ni,
      .start_i,
      .schedule_i,
      .order_i,
      .operand_i,
      .valid_o(gathered_valid),
      .ready_i(gathered_ready),
      .piece_o(gathered),
      .beat_addr_o(beat_addr)
  );

  // Deep enough to cover a burst's forming and the memory's latency.
  fifo #(.Width($bits(piece_t)), .Depth(8 * BurstBeats)) u_pieces (
      .clk_i,
      .rst_ni,
      .push_i(gathered_fire),
      .ready_o(queue_ready),
      .data_i(gathered),
      .valid_o(queued_valid),
      .pop_i(take),
      .data_o(queued)
  );

  read_client #(.BusBytes(BusBytes), .BurstBeats(BurstBeats), .QueueBeats(BurstBeats)) u_client (
      .clk_i,
      .rst_ni,
      .request_i(gathered_fire && gathered.new_beat),
      .request_ready_o(request_ready),
      .request_addr_i(beat_addr),
      .more_i(gathered_fire),
      .burst_valid_o,
      .burst_ready_i,
      .burst_o,
      .bus_valid_i,
      .bus_ready_o,
      .bus_data_i,
      .beat_valid_o(beat_valid),
      .beat_pop_i(take && queued.new_beat),
      .beat_o(beat)
  );

  transposer #(.Lines(Lines), .BusBytes(BusBytes)) u_transposer (
      .format_i(operand_i.format),
      .pixel_stride_i(operand_i.pixels.loops[0].jump[$clog2(BusBytes)-1:0]),
      .valid_i(writing_q),
      .piece_i(piece_q),
      .beat_i(beat_q),
      .slot_i(slot_q),
      .write_o(write),
      .addr_o(write_addr),
      .cell_o(write_cell)
  );

  operand_buffer #(.Lines(Lines), .Words(Words)) u_buffer (
      .clk_i,
      .panels_log_i(operand_i.format.panels_log),
      .write_i(write),
      .write_addr_i(write_addr),
      .write_cell_i(write_cell),
      .read_i,
      .read_at_i,
      .cells_o
  );

`ifndef SYNTHESIS
  // The ring, by a count of its own: slots that a load has begun to fill, and that the feed has not freed.
  // verilator coverage_off
  int unsigned in_use_q;
  logic begun_q;
  always_ff @(posedge clk_i) begin
    if (start_i || !rst_ni) begin
      in_use_q <= 0;
      begun_q  <= 1'b0;
    end else if (take || free_i || read_i) begin
      ring_never_overruns : assert (!take || begun_q || (in_use_q + 1) * 32'(slot_words_i) <= Words);
      uses_only_filled_slots : assert (!(free_i || read_i) || in_use_q > 32'(begun_q));
      in_use_q <= in_use_q + 32'(take && !begun_q) - 32'(free_i);
      if (take) begun_q <= !queued.closes_slot;
    end
  end

  // What the ring needs of the launch control, the gather unit and the feed.
  logic launched_q, loading;
  buffer_addr_t launch_slot_words_q;
  assign loading = u_pieces.held_q != 0 || writing_q;
  always_ff @(posedge clk_i) begin
    launched_q <= rst_ni && (launched_q || start_i);
    if (rst_ni && start_i) begin
      starts_at_rest : assert (!loading && !gathered_valid);
      launch_slot_words_q <= slot_words_i;
    end else if (rst_ni && (gathered_valid || free_i || read_i || loading)) begin
      works_in_a_launch : assert (launched_q || !(gathered_valid || free_i || read_i));
      slot_size_holds : assert (slot_words_i == launch_slot_words_q && slot_words_i != 0);
      feed_waits_for_a_slot : assert (!(free_i || read_i) || filled_o != 0);
    end
  end
  // verilator coverage_on

  logic bank_conflict;
  assign bank_conflict = writing_q &&
      $countones(write) != (32'(piece_q.pixels) * 32'(piece_q.channels)) << size_log(operand_i.format.dtype);
  every_byte_has_its_own_bank : assert property (@(posedge clk_i) disable iff (!rst_ni) !bank_conflict);
  ring_is_full :
  cover property (@(posedge clk_i) disable iff (!rst_ni)
      gathered_valid && queue_ready && request_ready && !gathered_ready);
`endif
endmodule

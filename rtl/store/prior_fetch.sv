// Reads the prior value of each result element, if the epilogue needs it, a bus beat a cycle.
// Elements wait in a queue while their beats are under way.
module prior_fetch
  import conv_pkg::*;
#(
    parameter int unsigned Lanes      = 4,
    parameter int unsigned BusBytes   = 16,
    parameter int unsigned BurstBeats = 16
) (
    input  logic                         clk_i,
    input  logic                         rst_ni,
    input  logic                         start_i,
    input  logic                         reads_prior_i,
    input  logic                         valid_i,
    output logic                         ready_o,
    input  store_lane_t [     Lanes-1:0] lanes_i,
    input  store_tag_t                   tag_i,
    output logic                         burst_valid_o,
    input  logic                         burst_ready_i,
    output burst_t                       burst_o,
    input  logic                         bus_valid_i,
    output logic                         bus_ready_o,
    input  logic        [8*BusBytes-1:0] bus_data_i,
    output logic                         valid_o,
    input  logic                         ready_i,
    output store_lane_t [     Lanes-1:0] lanes_o,
    output store_tag_t                   tag_o,
    output word_t                        prior_o      [Lanes]
);
  localparam addr_t OffsetMask = BusBytes - 1;
  localparam int unsigned Visits = 4 * BurstBeats;

  typedef struct packed {
    logic             completes;
    logic             new_beat;
    logic [Lanes-1:0] served;
    store_tag_t       tag;
  } visit_t;

  logic [Lanes-1:0] served_q, waiting;
  visit_t visit, queued;
  store_lane_t [Lanes-1:0] queued_lanes;
  addr_t beat_addr, last_beat_q;
  logic has_beat_q, queue_ready, request_ready, push, queued_valid, beat_valid, pop;
  logic [8*BusBytes-1:0] beat, beat_q;

  always_comb begin
    visit = '{tag: tag_i, default: '0};
    beat_addr = '0;
    waiting = '0;
    if (reads_prior_i) begin
      for (int l = 0; l < Lanes; l++) waiting[l] = lanes_i[l].enable && !served_q[l];
      for (int l = Lanes - 1; l >= 0; l--) if (waiting[l]) beat_addr = lanes_i[l].addr & ~OffsetMask;
      for (int l = 0; l < Lanes; l++) visit.served[l] = waiting[l] && (lanes_i[l].addr & ~OffsetMask) == beat_addr;
      visit.new_beat = waiting != 0 && !(has_beat_q && beat_addr == last_beat_q);
    end
    visit.completes = visit.served == waiting;
  end

  assign push = valid_i && queue_ready && request_ready;
  assign ready_o = push && visit.completes;
  assign pop = queued_valid && (!queued.new_beat || beat_valid) && (!valid_o || ready_i);

  always_ff @(posedge clk_i) begin
    if (start_i || ready_o) served_q <= '0;
    else if (push) served_q <= served_q | visit.served;
    if (start_i) begin
      has_beat_q <= 1'b0;
    end else if (push && visit.new_beat) begin
      has_beat_q  <= 1'b1;
      last_beat_q <= beat_addr;
    end
  end

  always_ff @(posedge clk_i) begin
    valid_o <= rst_ni && (pop ? queued.completes : valid_o && !ready_i);
    if (pop) begin
      lanes_o <= queued_lanes;
      tag_o   <= queued.tag;
      if (queued.new_beat) beat_q <= beat;
      for (int l = 0; l < Lanes; l++) begin
        if (queued.served[l])
          prior_o[l] <= word_t'((queued.new_beat ? beat : beat_q) >> 8 * (queued_lanes[l].addr & OffsetMask));
      end
    end
  end

  fifo #(.Width($bits(visit_t) + Lanes * $bits(store_lane_t)), .Depth(Visits)) u_visits (
      .clk_i,
      .rst_ni,
      .push_i(push),
      .ready_o(queue_ready),
      .data_i({visit, lanes_i}),
      .valid_o(queued_valid),
      .pop_i(pop),
      .data_o({queued, queued_lanes})
  );

  // As deep as the visits, so each beat has room before it is asked for, and never waits for a write.
  read_client #(.BusBytes(BusBytes), .BurstBeats(BurstBeats), .QueueBeats(Visits)) u_client (
      .clk_i,
      .rst_ni,
      .request_i(push && visit.new_beat),
      .request_ready_o(request_ready),
      .request_addr_i(beat_addr),
      .more_i(push),
      .burst_valid_o,
      .burst_ready_i,
      .burst_o,
      .bus_valid_i,
      .bus_ready_o,
      .bus_data_i,
      .beat_valid_o(beat_valid),
      .beat_pop_i(pop && queued.new_beat),
      .beat_o(beat)
  );

`ifndef SYNTHESIS
  priors_span_beats : cover property (@(posedge clk_i) disable iff (!rst_ni) push && !visit.completes);
`endif
endmodule

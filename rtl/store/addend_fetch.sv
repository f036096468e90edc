// Reads the prior value and the bias of each result element, if the epilogue needs them, a bus beat a cycle.
// Elements wait in a queue while their beats are under way.
module addend_fetch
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
    input  logic                         reads_bias_i,
    input  addr_t                        bias_base_i,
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
    output word_t                        prior_o      [Lanes],
    output word_t                        bias_o       [Lanes]
);
  localparam addr_t OffsetMask = BusBytes - 1;
  localparam int unsigned Visits = 4 * BurstBeats;

  typedef struct packed {
    logic             completes;
    logic             new_beat;
    logic             is_bias;
    logic [Lanes-1:0] served;
    store_tag_t       tag;
  } visit_t;

  logic [Lanes-1:0] prior_served_q, bias_served_q, enabled, needs_prior, needs_bias, waiting;
  visit_t visit, queued;
  store_lane_t [Lanes-1:0] queued_lanes;
  addr_t beat_addr, last_beat_q;
  logic has_beat_q, queue_ready, request_ready, push, queued_valid, beat_valid, pop;
  logic [8*BusBytes-1:0] beat, beat_q;

  function automatic addr_t source(addr_t addr, logic [15:0] channel, logic is_bias);
    return is_bias ? bias_base_i + {14'd0, channel, 2'd0} : addr;
  endfunction

  always_comb for (int l = 0; l < Lanes; l++) enabled[l] = lanes_i[l].enable;
  assign needs_prior = reads_prior_i ? enabled & ~prior_served_q : '0;
  assign needs_bias = reads_bias_i ? enabled & ~bias_served_q : '0;
  assign waiting = needs_prior != 0 ? needs_prior : needs_bias;

  always_comb begin
    visit = '{tag: tag_i, is_bias: needs_prior == 0, default: '0};
    beat_addr = '0;
    if (waiting != 0) begin
      for (int l = Lanes - 1; l >= 0; l--) begin
        if (waiting[l]) beat_addr = source(lanes_i[l].addr, lanes_i[l].channel, visit.is_bias) & ~OffsetMask;
      end
      for (int l = 0; l < Lanes; l++) begin
        visit.served[l] = waiting[l] &&
            (source(lanes_i[l].addr, lanes_i[l].channel, visit.is_bias) & ~OffsetMask) == beat_addr;
      end
      visit.new_beat = !(has_beat_q && beat_addr == last_beat_q);
    end
    visit.completes = visit.served == waiting && (visit.is_bias || needs_bias == 0);
  end

  assign push = valid_i && queue_ready && request_ready;
  assign ready_o = push && visit.completes;
  assign pop = queued_valid && (!queued.new_beat || beat_valid) && (!valid_o || ready_i);

  always_ff @(posedge clk_i) begin
    if (start_i || ready_o) begin
      prior_served_q <= '0;
      bias_served_q  <= '0;
    end else if (push) begin
      if (visit.is_bias) bias_served_q <= bias_served_q | visit.served;
      else prior_served_q <= prior_served_q | visit.served;
    end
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
        if (queued.served[l]) begin : serve
          automatic addr_t offset = source(queued_lanes[l].addr, queued_lanes[l].channel, queued.is_bias) & OffsetMask;
          automatic word_t value = word_t'((queued.new_beat ? beat : beat_q) >> 8 * offset);
          if (queued.is_bias) bias_o[l] <= value;
          else prior_o[l] <= value;
        end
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
  biases_span_beats : cover property (@(posedge clk_i) disable iff (!rst_ni) push && visit.is_bias && !visit.completes);
`endif
endmodule

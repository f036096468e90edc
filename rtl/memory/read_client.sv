// Joins requests for consecutive beats into bursts, and queues the beats that come back.
// An open burst waits for more only while more_i is high.
module read_client
  import conv_pkg::*;
#(
    parameter int unsigned BusBytes   = 16,
    parameter int unsigned BurstBeats = 16,
    parameter int unsigned QueueBeats = 8
) (
    input  logic                    clk_i,
    input  logic                    rst_ni,
    input  logic                    request_i,
    output logic                    request_ready_o,
    input  addr_t                   request_addr_i,
    input  logic                    more_i,
    output logic                    burst_valid_o,
    input  logic                    burst_ready_i,
    output burst_t                  burst_o,
    input  logic                    bus_valid_i,
    output logic                    bus_ready_o,
    input  logic   [8*BusBytes-1:0] bus_data_i,
    output logic                    beat_valid_o,
    input  logic                    beat_pop_i,
    output logic   [8*BusBytes-1:0] beat_o
);
  logic open_q, extend, close;
  burst_t burst_q;
  addr_t  following_q;

  assign request_ready_o = !burst_valid_o || burst_ready_i;
  assign extend = open_q && request_addr_i == following_q && following_q[PageLog-1:0] != 0 &&
      burst_q.len != burst_len_t'(BurstBeats - 1);
  assign close = open_q && request_ready_o && (request_i ? !extend : !more_i);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      open_q <= 1'b0;
      burst_valid_o <= 1'b0;
    end else begin
      open_q <= request_i || (open_q && !close);
      if (request_ready_o) burst_valid_o <= close;
    end
  end

  always_ff @(posedge clk_i) begin
    if (close) burst_o <= burst_q;
    if (request_i) begin
      following_q <= request_addr_i + BusBytes;
      if (extend) burst_q.len <= burst_q.len + 1;
      else burst_q <= '{addr: request_addr_i, len: '0};
    end
  end

  fifo #(.Width(8 * BusBytes), .Depth(QueueBeats)) u_beats (
      .clk_i,
      .rst_ni,
      .push_i(bus_valid_i && bus_ready_o),
      .ready_o(bus_ready_o),
      .data_i(bus_data_i),
      .valid_o(beat_valid_o),
      .pop_i(beat_pop_i),
      .data_o(beat_o)
  );

`ifndef SYNTHESIS
  handshake_check #($bits(burst_o)) u_burst_check (
      .clk_i, .rst_ni, .valid_i(burst_valid_o), .ready_i(burst_ready_i), .data_i(burst_o)
  );
  // verilator coverage_off
  always_ff @(posedge clk_i) begin
    if (rst_ni && request_i) requests_a_beat_when_ready : assert (request_ready_o && request_addr_i % BusBytes == 0);
    if (rst_ni && burst_valid_o) burst_is_legal : assert (is_legal_burst(burst_o, BusBytes, BurstBeats));
  end
  // verilator coverage_on
  splits_at_4k :
  cover property (@(posedge clk_i) disable iff (!rst_ni)
      request_i && open_q && request_addr_i == following_q && following_q[PageLog-1:0] == 0);
`endif
endmodule

// Joins consecutive beats into AXI write bursts. A burst's data is held back until its length is known.
// idle_o means that every burst has had its response.
module burst_writer
  import conv_pkg::*;
#(
    parameter int unsigned BusBytes   = 16,
    parameter int unsigned BurstBeats = 16
) (
    input  logic                    clk_i,
    input  logic                    rst_ni,
    input  logic                    push_i,
    output logic                    ready_o,
    input  addr_t                   addr_i,
    input  logic   [8*BusBytes-1:0] data_i,
    input  logic   [  BusBytes-1:0] strobe_i,
    input  logic                    continues_i,
    output logic                    aw_valid_o,
    input  logic                    aw_ready_i,
    output burst_t                  aw_o,
    output logic                    w_valid_o,
    input  logic                    w_ready_i,
    output logic   [8*BusBytes-1:0] w_data_o,
    output logic   [  BusBytes-1:0] w_strobe_o,
    output logic                    w_last_o,
    input  logic                    b_valid_i,
    output logic                    idle_o
);
  localparam int unsigned MostUnanswered = 31;
  localparam int unsigned BeatBits = 8 * BusBytes + BusBytes + 1;  // data, strobes and WLAST

  typedef logic [$clog2(MostUnanswered+1)-1:0] burst_count_t;

  burst_len_t len_q;
  burst_count_t unsent_q, unanswered_q;
  addr_t start_q;
  logic bursts_ready, beats_ready, beats_valid, last, close;

  assign ready_o = bursts_ready && beats_ready && unanswered_q != burst_count_t'(MostUnanswered);
  assign last = !continues_i || len_q == burst_len_t'(BurstBeats - 1) || &addr_i[PageLog-1:$clog2(BusBytes)];
  assign close = push_i && last;
  assign w_valid_o = beats_valid && unsent_q != 0;
  assign idle_o = unanswered_q == 0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      len_q <= '0;
      unsent_q <= '0;
      unanswered_q <= '0;
    end else begin
      if (push_i) len_q <= last ? '0 : len_q + 1;
      unsent_q <= unsent_q + burst_count_t'(close) - burst_count_t'(w_valid_o && w_ready_i && w_last_o);
      unanswered_q <= unanswered_q + burst_count_t'(close) - burst_count_t'(b_valid_i);
    end
    if (push_i && len_q == 0) start_q <= addr_i;
  end

  fifo #(.Width($bits(burst_t)), .Depth(BurstBeats)) u_bursts (
      .clk_i,
      .rst_ni,
      .push_i(close),
      .ready_o(bursts_ready),
      .data_i({len_q == 0 ? addr_i : start_q, len_q}),
      .valid_o(aw_valid_o),
      .pop_i(aw_valid_o && aw_ready_i),
      .data_o(aw_o)
  );

  fifo #(.Width(BeatBits), .Depth(2 * BurstBeats)) u_beats (
      .clk_i,
      .rst_ni,
      .push_i,
      .ready_o(beats_ready),
      .data_i({last, strobe_i, data_i}),
      .valid_o(beats_valid),
      .pop_i(w_valid_o && w_ready_i),
      .data_o({w_last_o, w_strobe_o, w_data_o})
  );

`ifndef SYNTHESIS
  // Bursts are numbered, and both AW and W must follow the record of the one that is watched.
  // Its number has no reset value, so a proof holds for every burst.
  // verilator coverage_off
  typedef logic [$bits(burst_count_t):0] burst_number_t;
  burst_t record_q;
  burst_number_t watched_q, closed_q, addressed_q, sent_q, answered_q;
  burst_len_t beat_q;
  addr_t following_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {closed_q, addressed_q, sent_q, answered_q, beat_q} <= '0;
      watched_q <= watched_q + 1;
    end else begin
      if (push_i) begin
        pushes_when_ready : assert (ready_o);
        beats_are_consecutive : assert (len_q == 0 ? addr_i % BusBytes == 0 : addr_i == following_q);
        following_q <= addr_i + BusBytes;
        if (last && closed_q == watched_q) record_q <= '{addr: addr_i - 32'(len_q) * BusBytes, len: len_q};
        closed_q <= closed_q + burst_number_t'(last);
      end
      if (aw_valid_o) begin
        burst_is_legal : assert (is_legal_burst(aw_o, BusBytes, BurstBeats));
        address_is_of_its_beats : assert (addressed_q != closed_q && (addressed_q != watched_q || aw_o == record_q));
        addressed_q <= addressed_q + burst_number_t'(aw_ready_i);
      end
      if (w_valid_o) begin
        last_ends_the_burst : assert (sent_q != closed_q && (sent_q != watched_q || w_last_o == (beat_q == record_q.len)));
        if (w_ready_i) beat_q <= w_last_o ? '0 : beat_q + 1;
        sent_q <= sent_q + burst_number_t'(w_ready_i && w_last_o);
      end
      if (b_valid_i) begin
        response_follows_its_burst : assert (answered_q != addressed_q && answered_q != sent_q);
        answered_q <= answered_q + 1;
      end
    end
  end
  // verilator coverage_on

  handshake_check #($bits(aw_o)) u_aw_check (.clk_i, .rst_ni, .valid_i(aw_valid_o), .ready_i(aw_ready_i), .data_i(aw_o));
  handshake_check #(BeatBits) u_w_check (
      .clk_i, .rst_ni, .valid_i(w_valid_o), .ready_i(w_ready_i), .data_i({w_last_o, w_strobe_o, w_data_o})
  );
  response_is_owed : assert property (@(posedge clk_i) disable iff (!rst_ni) !b_valid_i || unanswered_q != 0);
  answers_follow_data : assert property (@(posedge clk_i) disable iff (!rst_ni) unsent_q <= unanswered_q);
  splits_at_4k :
  cover property (@(posedge clk_i) disable iff (!rst_ni) close && continues_i && &addr_i[PageLog-1:$clog2(BusBytes)]);
  longest_burst : cover property (@(posedge clk_i) disable iff (!rst_ni) close && len_q == burst_len_t'(BurstBeats - 1));
`endif
endmodule

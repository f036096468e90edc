// The life of a launch: capture, decode, run or refuse, and wait for the last write's response.
// An abort holds the datapath in reset until the bursts in flight have ended.
module launch_control
  import conv_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  logic        request_i,
    input  logic        abort_i,
    input  logic        legal_i,
    input  logic        flushed_i,
    input  logic        writes_idle_i,
    input  logic        reads_idle_i,
    input  feed_state_t feed_i,
    output logic        busy_o,
    output logic        capture_o,
    output logic        decode_o,
    output logic        start_o,
    output logic        refused_o,
    output logic        aborting_o,
    output logic        done_o,
    output word_t       cycles_o[FeedStates]  // one counter for each bit of feed_i
);
  typedef enum logic [2:0] {Idle, Decode, Judge, Run, Settle, Abort} state_e;
  state_e state_q;

  assign busy_o = state_q != Idle;
  assign capture_o = request_i && !busy_o;
  assign decode_o = state_q == Decode;
  assign start_o = state_q == Judge && legal_i;
  assign refused_o = state_q == Judge && !legal_i;
  assign aborting_o = state_q == Abort;
  assign done_o = refused_o || (writes_idle_i && (state_q == Settle || (aborting_o && reads_idle_i)));

  always_ff @(posedge clk_i) begin
    if (!rst_ni || done_o) state_q <= Idle;
    else if (capture_o) state_q <= Decode;
    else if ((abort_i && busy_o) || aborting_o) state_q <= Abort;
    else if (decode_o) state_q <= Judge;
    else if (start_o) state_q <= Run;
    else if (flushed_i) state_q <= Settle;
  end

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < FeedStates; i++) cycles_o[i] <= !rst_ni || capture_o ? '0 : cycles_o[i] + 32'(feed_i[i]);
  end

`ifndef SYNTHESIS
  // What the datapath owes, in terms of the ports alone.
  // verilator coverage_off
  logic running_q, flushed_q, was_at_rest_q;
  always_ff @(posedge clk_i) begin
    running_q <= rst_ni && !done_o && (running_q || start_o);
    flushed_q <= rst_ni && !done_o && (flushed_q || flushed_i);
    was_at_rest_q <= !rst_ni || (writes_idle_i && reads_idle_i && (!running_q || done_o));
    if (rst_ni) begin
      bus_rests_between_runs : assert (!was_at_rest_q || (writes_idle_i && reads_idle_i));
      reads_end_before_writes : assert (!flushed_q || aborting_o || !writes_idle_i || reads_idle_i);
    end
  end
  // verilator coverage_on

  flushes_only_in_a_launch :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
      !flushed_i || state_q inside {Run, Abort});
  ends_with_an_idle_bus :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
      !done_o || (writes_idle_i && reads_idle_i));
  aborts_a_busy_bus : cover property (@(posedge clk_i) disable iff (!rst_ni) aborting_o && !reads_idle_i && !writes_idle_i);
  refuses_a_launch : cover property (@(posedge clk_i) disable iff (!rst_ni) refused_o);
  ignores_a_start : cover property (@(posedge clk_i) disable iff (!rst_ni) request_i && busy_o);
`endif
endmodule

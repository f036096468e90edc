// The AW, W and B channels of the memory. Every output comes from a register. Data may come before its address,
// and a burst is answered from the cycle after both are in, those of one ID in order. The bytes themselves are
// stored by convdv_access_monitor, which has to pair addresses with data anyway.
// verilator coverage_off
module convdv_write_port
  import convdv_pkg::*;
#(
    parameter int unsigned BusBytes = 16
) (
    input  logic       clk_i,
    input  logic       rst_ni,
    // verilator lint_off UNUSEDSIGNAL
    input  phase_t     phase_i,    // each port needs only some fields of these two
    input  timing_t    timing_i,
    // verilator lint_on UNUSEDSIGNAL
    input  count_t     noise_i,
    input  injection_t error_i,
    input  logic       awvalid_i,
    output logic       awready_o,
    input  id_t        awid_i,
    input  logic       wvalid_i,
    output logic       wready_o,
    input  logic       wlast_i,
    output logic       bvalid_o,
    input  logic       bready_i,
    output response_t  b_o
);
  typedef struct packed {
    id_t    id;
    count_t due;
  } burst_t;

  logic [$bits(burst_t)-1:0] bursts[$];  // those that are not yet answered, oldest first
  int offered;  // the one on B
  count_t now;
  logic mid_burst;  // on W
  int with_data;  // how many of those, or of bursts to come, have all their data
  int unsigned answered, owed;
  logic stall_aw, stall_w, stall_b;

  convdv_staller #(StallAw) u_stall_aw (
      .clk_i,
      .running_i(phase_i.running),
      .noise_i,
      .setting_i(timing_i.aw),
      .stall_o  (stall_aw)
  );
  convdv_staller #(StallW) u_stall_w (
      .clk_i,
      .running_i(phase_i.running),
      .noise_i,
      .setting_i(timing_i.w),
      .stall_o  (stall_w)
  );
  convdv_staller #(StallB) u_stall_b (
      .clk_i,
      .running_i(phase_i.running),
      .noise_i,
      .setting_i(timing_i.b),
      .stall_o  (stall_b)
  );

  // A behavioural model: only the process below touches its state.
  // verilator lint_off BLKSEQ

  // One response in four lingers for longer than a read takes, so that a read or another write can pass it.
  function automatic count_t lingering();
    int unsigned dice = draw(noise_i, HoldB);
    if ((timing_i.reorder_b == 0 && timing_i.late_writes == 0) || dice % 4 != 0) return 0;
    if (timing_i.single_port != ManyPorts) return 0;
    return 64'(timing_i.max_latency) + 8 + 64'(dice) / 4 % 32;
  endfunction

  // verilator lint_off UNUSEDSIGNAL
  function automatic id_t id_of(burst_t burst);
    return burst.id;
  endfunction

  function automatic logic is_due(burst_t burst);
    return burst.due <= now;
  endfunction
  // verilator lint_on UNUSEDSIGNAL

  // The burst to answer, or -1. None lingers when there is no room for another.
  function automatic int choose();
    int pick, oldest = 0;
    int complete = with_data < bursts.size() ? with_data : bursts.size();
    logic full = complete >= int'(timing_i.in_flight);
    if (complete == 0) return -1;
    if (timing_i.reorder_b != 0) begin
      pick = draw(noise_i, ReorderB) % complete;
      while (id_of(bursts[oldest]) != id_of(bursts[pick])) oldest++;
      if (full || is_due(bursts[oldest])) return oldest;
    end
    return full || is_due(bursts[0]) ? 0 : -1;
  endfunction

  always @(posedge clk_i) begin
    if (phase_i.first) {answered, owed} = '0;
    if (!rst_ni) begin
      bursts.delete();
      {with_data, now, mid_burst, owed} = '0;
      {awready_o, wready_o, bvalid_o, b_o} <= '0;
    end else begin
      logic saw_data, saw_address;  // of the burst that AW, or W, would take next
      now++;
      if (awvalid_i && awready_o) begin
        count_t due;
        due = now + lingering();
        bursts.push_back({awid_i, due});
      end
      if (wvalid_i && wready_o) begin
        with_data += int'(wlast_i);
        mid_burst = !wlast_i;
        owed += BusBytes;
      end
      owed = paid_off(owed, timing_i.bandwidth);
      if (bvalid_o && bready_i) begin
        bursts.delete(offered);
        with_data--;
        answered++;
      end
      if (!bvalid_o || bready_i) begin
        offered = stall_b ? -1 : choose();
        bvalid_o <= offered >= 0;
        if (offered >= 0) b_o <= {id_of(bursts[offered]), answered == error_i.index ? error_i.resp : 2'b00};
        else if (timing_i.junk != 0 && phase_i.running) b_o <= $bits(b_o)'(draw(noise_i, JunkB));
        else b_o <= '0;
      end
      saw_data = with_data + int'(mid_burst || (wvalid_i && !wready_o)) > bursts.size();
      saw_address = bursts.size() + int'(awvalid_i && !awready_o) > with_data;
      awready_o <= !stall_aw && bursts.size() < int'(timing_i.in_flight) &&
          (timing_i.aw_waits_for_w == 0 || saw_data) &&
          (timing_i.ready_waits == 0 || (awvalid_i && !awready_o));
      wready_o <= !stall_w && !must_pause(owed, timing_i.bandwidth) && with_data < int'(timing_i.in_flight) &&
          (timing_i.w_waits_for_aw == 0 || saw_address) &&
          (timing_i.ready_waits == 0 || (wvalid_i && !wready_o));
    end
  end
  // verilator lint_on BLKSEQ
endmodule

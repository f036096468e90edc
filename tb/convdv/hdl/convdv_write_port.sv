// The AW, W and B channels of the memory. Every output comes from a register. Data may come before its address,
// and a burst is answered, in order, from the cycle after both are in. The bytes themselves are stored by
// convdv_write_monitor, which has to pair addresses with data anyway.
// verilator coverage_off
module convdv_write_port
  import convdv_pkg::*;
(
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
  id_t ids[$];  // of the bursts that are not yet answered, oldest first
  int with_data;  // how many of those, or of bursts to come, have all their data
  int unsigned answered;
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

  // A behavioural model: only this process touches its state.
  // verilator lint_off BLKSEQ
  always @(posedge clk_i) begin
    if (phase_i.first) answered = 0;
    if (!rst_ni) begin
      ids.delete();
      with_data = 0;
      {awready_o, wready_o, bvalid_o, b_o} <= '0;
    end else begin
      if (awvalid_i && awready_o) ids.push_back(awid_i);
      if (wvalid_i && wready_o && wlast_i) with_data++;
      if (bvalid_o && bready_i) begin
        ids.delete(0);
        with_data--;
        answered++;
      end
      if (!bvalid_o || bready_i) begin
        automatic logic answers = !stall_b && with_data > 0 && ids.size() > 0;
        bvalid_o <= answers;
        if (answers) b_o <= '{id: ids[0], resp: answered == error_i.index ? error_i.resp : 2'b00};
        else if (timing_i.junk != 0 && phase_i.running) b_o <= $bits(b_o)'(draw(noise_i, JunkB));
        else b_o <= '0;
      end
      awready_o <= !stall_aw && ids.size() < int'(timing_i.in_flight) &&
          (timing_i.ready_waits == 0 || (awvalid_i && !awready_o));
      wready_o <= !stall_w && with_data < int'(timing_i.in_flight) &&
          (timing_i.ready_waits == 0 || (wvalid_i && !wready_o));
    end
  end
  // verilator lint_on BLKSEQ
endmodule

// Lets one burst at a time into a memory, from its address to its response, if the timing asks for a single port.
// verilator coverage_off
module convdv_single_port
  import convdv_pkg::*;
(
    input  logic      clk_i,
    input  logic      rst_ni,
    // verilator lint_off UNUSEDSIGNAL
    input  timing_t   timing_i,
    input  channels_t valid_i,
    // verilator lint_on UNUSEDSIGNAL
    input  channels_t taken_i,
    input  logic      rlast_i,
    input  logic      wlast_i,
    output logic      ar_open_o,
    output logic      aw_open_o,
    output logic      w_open_o
);
  logic reading, writing, has_ar, has_aw, has_w;

  // A behavioural model: only this process touches its state.
  // verilator lint_off BLKSEQ
  always @(posedge clk_i) begin
    if (!rst_ni || timing_i.single_port == ManyPorts) begin
      {reading, writing, has_ar, has_aw, has_w} = '0;
      {ar_open_o, aw_open_o, w_open_o} <= '1;
    end else begin
      if (taken_i.ar) {reading, has_ar} = '1;
      if (taken_i.aw) {writing, has_aw} = '1;
      if (taken_i.w) {writing, has_w} = {1'b1, wlast_i};
      if (taken_i.r && rlast_i) {reading, has_ar} = '0;
      if (taken_i.b) {writing, has_aw, has_w} = '0;
      if (!reading && !writing) begin
        logic can_write;
        can_write = valid_i.aw && (valid_i.w || timing_i.aw_waits_for_w == 0);
        reading = valid_i.ar && (timing_i.single_port == ReadsFirst || !can_write);
        writing = can_write && !reading;
      end
      {ar_open_o, aw_open_o, w_open_o} <= {reading && !has_ar, writing && !has_aw, writing && !has_w};
    end
  end
  // verilator lint_on BLKSEQ
endmodule

// Starts an HLS block by its ap_ctrl_hs or ap_ctrl_chain handshake, and checks that. Python flips `asked` for a start.
// verilator coverage_off
module convdv_ap_control
  import convdv_pkg::*;
#(
    parameter bit HasReady    = 1,
    parameter bit HasIdle     = 1,
    parameter bit HasContinue = 0
) (
    input  logic clk_i,
    input  logic rst_ni,
    output logic start_o,
    input  logic ready_i,
    input  logic done_i,
    input  logic idle_i,
    output logic continue_o
);
  logic asked  /*verilator public_flat_rw*/ = 1'b0;
  logic seen_q = 1'b0, begins = 1'b0, ends, running_q, ended_q, done_waited_q, was_reset_q;
  logic stall;

  initial {start_o, running_q} = '0;

  assign continue_o = !HasContinue || !stall;
  assign ends = done_i && continue_o;

  convdv_staller #(StallB) u_stall (
      .clk_i,
      .running_i(running_q),
      .noise_i  (u_harness.noise),
      .setting_i(u_harness.timing.w),
      .stall_o  (stall)
  );

  always @(posedge clk_i) begin
    seen_q <= asked;
    begins <= rst_ni && asked != seen_q;
    done_waited_q <= rst_ni && done_i && !continue_o;
    ended_q <= rst_ni && ends;
    was_reset_q <= !rst_ni;
    if (!rst_ni) {start_o, running_q} <= '0;
    else if (asked != seen_q) {start_o, running_q} <= '1;
    else begin
      if (ready_i || !HasReady) start_o <= 1'b0;
      if (ends) running_q <= 1'b0;
    end
  end

  always @(posedge clk_i) begin
    if (rst_ni) begin
      done_follows_a_start :
      assert (running_q || done_i !== 1'b1)
      else $error("ap_done is high though no start waits for it");

      ready_comes_by_done :
      assert (!HasReady || !start_o || ready_i || done_i !== 1'b1)
      else $error("ap_done is high before ap_ready has taken ap_start");

      done_waits_for_continue :
      assert (!done_waited_q || done_i)
      else $error("ap_done fell before ap_continue was high");

      // A block may be idle in the cycles of its start and of its ap_done, and may take a cycle after those.
      idle_only_at_rest :
      assert (!HasIdle || !running_q || begins || done_i || idle_i !== 1'b1)
      else $error("ap_idle is high between ap_start and ap_done");

      idle_at_rest :
      assert (!HasIdle || running_q || ended_q || was_reset_q || idle_i !== 1'b0)
      else $error("ap_idle is low though the block has not been started");
    end
  end

`ifndef VERILATOR
  convdv_unknowns u_unknowns ();

  always @(posedge clk_i) begin
    if (rst_ni && ^{ready_i, done_i, idle_i} === 1'bx) begin
      u_unknowns.check("ap_ready", ready_i);
      u_unknowns.check("ap_done", done_i);
      u_unknowns.check("ap_idle", idle_i);
    end
  end
`endif
endmodule

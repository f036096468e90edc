// A TCDM port: a grant in the cycle of the request or later, and the response in the cycle after both are high.
// In some jobs it also grants without a request.
// verilator coverage_off
module convdv_tcdm_port #(
    parameter int unsigned DataBytes     = 4,
    parameter int unsigned AddrBits      = 32,
    parameter int unsigned AlignBytes    = DataBytes,
    parameter bit          WriteResponse = 1,
    parameter bit          Held          = 1,
    parameter              Memory        = ""
) (
    input  logic                   clk_i,
    input  logic                   rst_ni,
    input  logic                   req_i,
    output logic                   gnt_o,
    input  logic                   wen_i,      // low for a write
    input  logic [   AddrBits-1:0] add_i,
    input  logic [  DataBytes-1:0] be_i,
    input  logic [8*DataBytes-1:0] data_i,
    output logic                   r_valid_o,
    output logic [8*DataBytes-1:0] r_data_o
);
  logic stall, running, taken, grants_idle_q;

  initial u_harness.u_counters.has_stalling_port = 1'b1;
  initial if (!Held) u_harness.u_counters.has_unheld_port = 1'b1;

  assign gnt_o = rst_ni && (req_i || grants_idle_q) && !stall;
  assign taken = req_i && gnt_o;

  // verilator lint_off PINCONNECTEMPTY
  convdv_word_port #("TCDM", DataBytes, AddrBits, 0, AlignBytes, Memory) u_port (
      .*,
      .gnt_i    (gnt_o),
      .we_i     (!wen_i),
      .addr_i   (add_i),
      .wdata_i  (data_i),
      .stall_o  (stall),
      .running_o(running),
      .finish_o (),
      .noise_o  ()
  );
  // verilator lint_on PINCONNECTEMPTY

  if (Held) begin : gen_held
    convdv_handshake_checker #("TCDM's request", 1 + AddrBits + 9 * DataBytes) u_checker (
        .clk_i,
        .rst_ni,
        .valid_i  (req_i),
        .ready_i  (gnt_o),
        .payload_i({wen_i, add_i, wen_i ? '0 : {be_i, data_i}})
    );
  end

  always @(posedge clk_i) begin
    grants_idle_q <= u_harness.timing.junk != 0 && u_harness.timing.ready_waits == 0 &&
        !u_harness.u_job.waived.idle_grants;
    r_valid_o <= taken && (wen_i || WriteResponse);
    if (taken && wen_i) r_data_o <= u_port.read();
    else if (u_harness.timing.junk != 0 && running) r_data_o <= u_port.junk();
    else r_data_o <= '0;
  end
endmodule

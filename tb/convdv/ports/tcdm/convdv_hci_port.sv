// A TCDM port with HCI's r_ready. A response comes in the cycle after its grant, and stays until it is taken.
// verilator coverage_off
module convdv_hci_port #(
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
    input  logic                   r_ready_i,
    output logic [8*DataBytes-1:0] r_data_o
);
  logic granted;

  initial if (!Held) u_harness.u_counters.has_unheld_port = 1'b1;

  assign gnt_o = granted && (req_i || (u_harness.timing.junk != 0 && !u_harness.u_job.waived.idle_grants));

  // verilator lint_off PINCONNECTEMPTY
  convdv_queued_port #("HCI", DataBytes, AddrBits, 0, AlignBytes, Memory, WriteResponse, 1) u_memory (
      .*,
      .gnt_o   (granted),
      .we_i    (!wen_i),
      .addr_i  (add_i),
      .wdata_i (data_i),
      .rvalid_o(r_valid_o),
      .rready_i(r_ready_i),
      .rdata_o (r_data_o),
      .busy_o  ()
  );
  // verilator lint_on PINCONNECTEMPTY

  if (Held) begin : gen_held
    convdv_handshake_checker #("HCI's request", 1 + AddrBits + 9 * DataBytes) u_checker (
        .clk_i,
        .rst_ni,
        .valid_i  (req_i),
        .ready_i  (gnt_o),
        .payload_i({wen_i, add_i, wen_i ? '0 : {be_i, data_i}})
    );
  end

`ifndef VERILATOR
  convdv_unknowns u_unknowns ();

  always @(posedge clk_i) if (rst_ni && r_valid_o) u_unknowns.check("HCI's r_ready", r_ready_i);
`endif
endmodule

// The memory behind a Wishbone manager, classic or pipelined. It takes a burst as that many single transfers.
// verilator coverage_off
module convdv_wishbone_port #(
    parameter int unsigned DataBytes     = 4,
    parameter int unsigned AddrBits      = 32,
    parameter bit          WordAddressed = 0,
    parameter int unsigned AlignBytes    = DataBytes,
    parameter              Memory        = "",
    parameter bit          Pipelined     = 0
) (
    input  logic                   clk_i,
    input  logic                   rst_ni,
    input  logic                   cyc_i,
    input  logic                   stb_i,
    input  logic                   we_i,
    input  logic [   AddrBits-1:0] adr_i,
    input  logic [  DataBytes-1:0] sel_i,
    input  logic [8*DataBytes-1:0] dat_i,
    output logic [8*DataBytes-1:0] dat_o,
    output logic                   stall_o,
    output logic                   ack_o
);
  logic granted, busy;

  assign stall_o = !granted;

  convdv_queued_port #("Wishbone", DataBytes, AddrBits, WordAddressed, AlignBytes, Memory) u_memory (
      .clk_i,
      .rst_ni,
      .req_i   (cyc_i && stb_i && (Pipelined || !busy)),
      .gnt_o   (granted),
      .we_i,
      .addr_i  (adr_i),
      .be_i    (sel_i),
      .wdata_i (dat_i),
      .rvalid_o(ack_o),
      .rready_i(1'b1),
      .rdata_o (dat_o),
      .busy_o  (busy)
  );

  convdv_handshake_checker #("Wishbone's request", 1 + AddrBits + 9 * DataBytes) u_checker (
      .clk_i,
      .rst_ni,
      .valid_i  (stb_i),
      .ready_i  (Pipelined ? granted : ack_o),
      .payload_i({we_i, adr_i, sel_i, we_i ? dat_i : {8 * DataBytes{1'b0}}})
  );

  always @(posedge clk_i) begin
    if (rst_ni) begin
      strobe_lies_in_a_cycle :
      assert (cyc_i || stb_i !== 1'b1)
      else $error("Wishbone's STB is high while CYC is low");

      cycle_awaits_its_answers :
      assert (cyc_i || !busy)
      else $error("Wishbone's CYC fell before the last ACK");
    end
  end
endmodule

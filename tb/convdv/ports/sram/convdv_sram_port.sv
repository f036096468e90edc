// A port of an SRAM, with a fixed latency.
// verilator coverage_off
module convdv_sram_port #(
    parameter int unsigned DataBytes     = 4,
    parameter int unsigned AddrBits      = 32,
    parameter bit          WordAddressed = 1,
    parameter int unsigned AlignBytes    = DataBytes,
    parameter int unsigned Latency       = 1,
    parameter bit          HoldData      = 1,
    parameter bit          Stalls        = 0,
    parameter              Memory        = ""
) (
    input  logic                   clk_i,
    input  logic                   rst_ni,
    input  logic                   req_i,
    input  logic                   we_i,
    input  logic [   AddrBits-1:0] addr_i,
    input  logic [  DataBytes-1:0] be_i,
    input  logic [8*DataBytes-1:0] wdata_i,
    output logic [8*DataBytes-1:0] rdata_o,
    output logic                   rvalid_o,
    output logic                   ready_o
);
  logic stall, reads;

  initial if (Stalls) u_harness.u_counters.has_stalling_port = 1'b1;

  assign ready_o = !(Stalls && stall);
  assign reads   = rst_ni && req_i && ready_o && !we_i;

  // verilator lint_off PINCONNECTEMPTY
  convdv_word_port #("SRAM", DataBytes, AddrBits, WordAddressed, AlignBytes, Memory, 1) u_port (
      .*,
      .gnt_i    (ready_o),
      .stall_o  (stall),
      .running_o(),
      .finish_o (),
      .noise_o  ()
  );
  // verilator lint_on PINCONNECTEMPTY

  if (Latency == 0) begin : gen_combinational
    assign rvalid_o = reads;
    // The falling edge picks up what the rising edge, or Python, has stored.
    always @(addr_i, reads, negedge clk_i) begin
      if (reads) rdata_o <= u_port.read();
      else if (!HoldData) rdata_o <= u_port.junk();
    end
  end else begin : gen_pipeline
    logic [Latency-1:0] valid_q;
    logic [8*DataBytes-1:0] data_q[Latency];

    assign {rvalid_o, rdata_o} = {valid_q[Latency-1], data_q[Latency-1]};

    always @(posedge clk_i) begin
      valid_q <= rst_ni ? Latency'({valid_q, reads}) : '0;
      for (int i = 1; i < Latency; i++) data_q[i] <= data_q[i-1];
      if (reads) data_q[0] <= u_port.read();
      else if (!HoldData) data_q[0] <= u_port.junk();
    end
  end
endmodule

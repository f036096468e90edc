// The memory behind a pipelined Wishbone port. Its data is wrong except with the acknowledge.
module wishbone_memory #(
    parameter int unsigned DataBytes = 4,
    parameter int unsigned AddrBits  = 32
) (
    input  logic                   clk_i,
    input  logic                   rst_ni,
    input  logic                   stb_i,
    input  logic [   AddrBits-1:0] adr_i,
    output logic                   stall_o,
    output logic                   ack_o,
    output logic [8*DataBytes-1:0] dat_o
);
  logic late  /*verilator public_flat_rw*/ = 1'b0;
  int unsigned late_acks  /*verilator public_flat_rw*/ = 0;
  logic [1:0] taken_q;
  logic [8*DataBytes-1:0] data_q;

  convdv_word_port #(.Name("Wishbone"), .DataBytes(DataBytes), .AddrBits(AddrBits)) u_port (
      .clk_i, .rst_ni, .req_i(stb_i), .gnt_i(!stall_o), .we_i(1'b0), .addr_i(adr_i), .be_i('1), .wdata_i('0),
      .stall_o, .running_o(), .finish_o(), .noise_o());

  assign ack_o = taken_q[late];
  assign dat_o = ack_o ? data_q : ~data_q;

  always @(posedge clk_i) begin
    taken_q <= rst_ni ? {taken_q[0], stb_i && !stall_o} : '0;
    if (stb_i && !stall_o) data_q <= u_port.read();
    if (rst_ni && ack_o && late) late_acks <= late_acks + 1;
  end
endmodule

// A Wishbone manager, classic or pipelined.
// verilator coverage_off
module convdv_wishbone_host #(
    parameter int unsigned AddrBits  = 12,
    parameter int unsigned DataBytes = 4,
    parameter bit          Pipelined = 0
) (
    input  logic                   clk_i,
    input  logic                   rst_ni,
    output logic                   cyc_o,
    output logic                   stb_o,
    output logic                   we_o,
    output logic [   AddrBits-1:0] adr_o,
    output logic [  DataBytes-1:0] sel_o,
    output logic [8*DataBytes-1:0] dat_o,
    input  logic [8*DataBytes-1:0] dat_i,
    input  logic                   stall_i,
    input  logic                   ack_i,
    input  logic                   err_i
);
  logic other, open;
  logic [AddrBits-1:0] address;

  // An interconnect may give CYC to every subordinate, and STB only to the one that is meant.
  assign cyc_o = stb_o || open || other;
  assign adr_o = address & ~AddrBits'(DataBytes - 1);

  // verilator lint_off PINCONNECTEMPTY
  convdv_transfer_queue #("Wishbone", AddrBits, DataBytes) u_queue (
      .clk_i,
      .rst_ni,
      .valid_o  (stb_o),
      .write_o  (we_o),
      .address_o(address),
      .size_o   (),
      .rest_o   (),
      .strobes_o(sel_o),
      .data_o   (dat_o),
      .other_o  (other),
      .open_o   (open),
      .taken_i  (Pipelined ? !stall_i : ack_i || err_i),
      .answer_i (ack_i || err_i),
      .failed_i (err_i),
      .rdata_i  (dat_i)
  );
  // verilator lint_on PINCONNECTEMPTY

  always @(posedge clk_i) begin
    one_kind_of_answer :
    assert (!rst_ni || (ack_i && err_i) !== 1'b1)
    else $error("Wishbone's ACK is high together with ERR or RTY");
  end
endmodule

// A manager of requests and grants. The response comes with rvalid, or in a bus without that, with the grant.
// verilator coverage_off
module convdv_obi_host #(
    parameter int unsigned AddrBits      = 12,
    parameter int unsigned DataBytes     = 4,
    parameter bit          HasValid      = 1,
    parameter bit          WriteResponse = 1
) (
    input  logic                   clk_i,
    input  logic                   rst_ni,
    output logic                   req_o,
    input  logic                   gnt_i,
    output logic                   we_o,
    output logic [   AddrBits-1:0] addr_o,
    output logic [  DataBytes-1:0] be_o,
    output logic [8*DataBytes-1:0] wdata_o,
    input  logic                   rvalid_i,
    input  logic [8*DataBytes-1:0] rdata_i,
    input  logic                   err_i
);
  logic open, answered_with_grant;
  logic [AddrBits-1:0] address;

  assign addr_o = address & ~AddrBits'(DataBytes - 1);
  assign answered_with_grant = req_o && gnt_i && (!HasValid || (we_o && !WriteResponse));

  // verilator lint_off PINCONNECTEMPTY
  convdv_transfer_queue #("OBI", AddrBits, DataBytes, WriteResponse) u_queue (
      .clk_i,
      .rst_ni,
      .valid_o  (req_o),
      .write_o  (we_o),
      .address_o(address),
      .size_o   (),
      .rest_o   (),
      .strobes_o(be_o),
      .data_o   (wdata_o),
      .other_o  (),
      .open_o   (open),
      .taken_i  (gnt_i),
      .answer_i (rvalid_i || answered_with_grant),
      .failed_i (err_i && (rvalid_i || !HasValid)),
      .rdata_i  (rdata_i)
  );
  // verilator lint_on PINCONNECTEMPTY

  always @(posedge clk_i) begin
    response_follows_its_grant :
    assert (!rst_ni || open || (rvalid_i && req_o && gnt_i) !== 1'b1)
    else $error("OBI's rvalid is high in the very cycle of its grant");
  end
endmodule

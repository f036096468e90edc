// Lets a cocotbext-axi model be the memory, through the bus_* signals.
//
// Python wakes after a rising edge has taken effect, too late to see what the edge sampled. So the model reads
// copies that are taken on the falling edge before it. What the model then writes goes out 1 ns after the rising
// edge, which leaves the device's combinational paths time to settle before the next copies.
// verilator coverage_off
module convdv_python_port
  import convdv_pkg::*;
#(
    parameter int unsigned BusBytes = 16,
    parameter int unsigned IdBits   = 2,
    parameter int unsigned AddrBits = 32
) (
    input  logic                  python_clk_i,
    input  logic                  rst_ni,
    input  logic                  arvalid_i,
    input  logic                  awvalid_i,
    // verilator lint_off UNUSEDSIGNAL
    input  request_t              ar_i,          // the padding of IDs and addresses is unused
    input  request_t              aw_i,
    // verilator lint_on UNUSEDSIGNAL
    input  logic                  wvalid_i,
    input  logic [8*BusBytes-1:0] wdata_i,
    input  logic [  BusBytes-1:0] wstrb_i,
    input  logic                  wlast_i,
    input  logic                  rready_i,
    input  logic                  bready_i,
    output reply_t                reply_o,
    output logic [8*BusBytes-1:0] rdata_o
);
  // Of two states, so that no unknown passes to the model or comes from it.
  bit [$bits(reply_t)-1:0] reply_q;
  bit [8*BusBytes-1:0] rdata_q;
  bit bus_arvalid  /*verilator public_flat_rd*/;
  bit [IdBits-1:0] bus_arid  /*verilator public_flat_rd*/;
  bit [AddrBits-1:0] bus_araddr  /*verilator public_flat_rd*/;
  bit [7:0] bus_arlen  /*verilator public_flat_rd*/;
  bit [2:0] bus_arsize  /*verilator public_flat_rd*/;
  bit [1:0] bus_arburst  /*verilator public_flat_rd*/;
  bit bus_awvalid  /*verilator public_flat_rd*/;
  bit [IdBits-1:0] bus_awid  /*verilator public_flat_rd*/;
  bit [AddrBits-1:0] bus_awaddr  /*verilator public_flat_rd*/;
  bit [7:0] bus_awlen  /*verilator public_flat_rd*/;
  bit [2:0] bus_awsize  /*verilator public_flat_rd*/;
  bit [1:0] bus_awburst  /*verilator public_flat_rd*/;
  bit bus_wvalid  /*verilator public_flat_rd*/;
  bit [8*BusBytes-1:0] bus_wdata  /*verilator public_flat_rd*/;
  bit [BusBytes-1:0] bus_wstrb  /*verilator public_flat_rd*/;
  bit bus_wlast  /*verilator public_flat_rd*/;
  bit bus_rready  /*verilator public_flat_rd*/;
  bit bus_bready  /*verilator public_flat_rd*/;

  logic bus_arready  /*verilator public_flat_rw*/;
  logic bus_awready  /*verilator public_flat_rw*/;
  logic bus_wready  /*verilator public_flat_rw*/;
  logic bus_rvalid  /*verilator public_flat_rw*/;
  logic [IdBits-1:0] bus_rid  /*verilator public_flat_rw*/;
  logic [8*BusBytes-1:0] bus_rdata  /*verilator public_flat_rw*/;
  logic [1:0] bus_rresp  /*verilator public_flat_rw*/;
  logic bus_rlast  /*verilator public_flat_rw*/;
  logic bus_bvalid  /*verilator public_flat_rw*/;
  logic [IdBits-1:0] bus_bid  /*verilator public_flat_rw*/;
  logic [1:0] bus_bresp  /*verilator public_flat_rw*/;

  initial {bus_arvalid, bus_awvalid, bus_wvalid, bus_rvalid, bus_bvalid} = '0;

  assign reply_o = reply_q;
  assign rdata_o = rdata_q;

  always @(negedge python_clk_i) begin
    // The model knows only a reset that it saw begin, so it must not see the device's state at power-up.
    {bus_arvalid, bus_awvalid, bus_wvalid} <= rst_ni ? {arvalid_i, awvalid_i, wvalid_i} : '0;
    {bus_arid, bus_araddr} <= {IdBits'(ar_i.id), AddrBits'(ar_i.addr)};
    {bus_arlen, bus_arsize, bus_arburst} <= {ar_i.len, ar_i.size, ar_i.burst};
    {bus_awid, bus_awaddr} <= {IdBits'(aw_i.id), AddrBits'(aw_i.addr)};
    {bus_awlen, bus_awsize, bus_awburst} <= {aw_i.len, aw_i.size, aw_i.burst};
    {bus_wdata, bus_wstrb, bus_wlast, bus_rready, bus_bready} <= {wdata_i, wstrb_i, wlast_i, rready_i, bready_i};
  end

  always @(posedge python_clk_i) begin
    reply_q <= {
      {bus_arready, bus_rvalid, bus_awready, bus_wready, bus_bvalid, bus_rlast},
      {id_t'(bus_rid), bus_rresp, id_t'(bus_bid), bus_bresp}
    };
    rdata_q <= bus_rdata;
  end
endmodule

// The harness and the main AXI4 port in one module, for a wrapper by hand.
// verilator coverage_off
module convdv_harness
  import convdv_pkg::*;
#(
    parameter int unsigned BusBytes = 16,
    parameter int unsigned IdBits   = 2,
    parameter int unsigned AddrBits = 32
) (
    output logic                  clk_o  /*verilator public_flat_rd*/,
    output logic                  rst_no  /*verilator public_flat_rd*/,
    input  logic                  start_i,  // high for one cycle when the host launches the device
    input  logic                  done_i,  // a level or a pulse; its rise ends the launch
    input  logic                  axi_awvalid_i,
    output logic                  axi_awready_o,
    input  logic [    IdBits-1:0] axi_awid_i,
    input  logic [  AddrBits-1:0] axi_awaddr_i,
    input  logic [           7:0] axi_awlen_i,
    input  logic [           2:0] axi_awsize_i,
    input  logic [           1:0] axi_awburst_i,
    input  logic                  axi_wvalid_i,
    output logic                  axi_wready_o,
    input  logic [8*BusBytes-1:0] axi_wdata_i,
    input  logic [  BusBytes-1:0] axi_wstrb_i,
    input  logic                  axi_wlast_i,
    output logic                  axi_bvalid_o,
    input  logic                  axi_bready_i,
    output logic [    IdBits-1:0] axi_bid_o,
    output logic [           1:0] axi_bresp_o,
    input  logic                  axi_arvalid_i,
    output logic                  axi_arready_o,
    input  logic [    IdBits-1:0] axi_arid_i,
    input  logic [  AddrBits-1:0] axi_araddr_i,
    input  logic [           7:0] axi_arlen_i,
    input  logic [           2:0] axi_arsize_i,
    input  logic [           1:0] axi_arburst_i,
    output logic                  axi_rvalid_o,
    input  logic                  axi_rready_i,
    output logic [    IdBits-1:0] axi_rid_o,
    output logic [8*BusBytes-1:0] axi_rdata_o,
    output logic [           1:0] axi_rresp_o,
    output logic                  axi_rlast_o
);
  `include "convdv_harness_body.svh"

  convdv_axi_port #(
      .BusBytes(BusBytes),
      .IdBits  (IdBits),
      .AddrBits(AddrBits),
      .Main    (1'b1)
  ) u_axi (
      .*,
      .clk_i (clk_o),
      .rst_ni(rst_no)
  );
endmodule

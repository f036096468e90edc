// conv_accel between the harness's memory and an AXI4-Lite host. It touches only the device's ports.
// verilator coverage_off
module conv_accel_bench #(
    parameter int unsigned Rows       = 8,
    parameter int unsigned Cols       = 8,
    parameter int unsigned BusBytes   = 16,
    parameter int unsigned RowWords   = 256,
    parameter int unsigned ColWords   = 256,
    parameter int unsigned BurstBeats = 16,
    parameter int unsigned FloatMacs  = 1
);
  localparam logic [10:0] ControlAddr = 'h8;

  logic clk, rst_n, start;
  logic irq  /*verilator public_flat_rd*/;

  if (1) begin : lite
    logic awvalid, awready, wvalid, wready, bvalid, bready, arvalid, arready, rvalid, rready;
    logic [10:0] awaddr, araddr;
    logic [31:0] wdata, rdata;
    logic [3:0] wstrb;
    logic [1:0] bresp, rresp;
  end

  if (1) begin : axi
    logic awvalid, awready, wvalid, wready, wlast, bvalid, bready, arvalid, arready, rvalid, rready, rlast;
    logic [1:0] awid, awburst, bid, bresp, arid, arburst, rid, rresp;
    logic [2:0] awsize, arsize;
    logic [7:0] awlen, arlen;
    logic [31:0] awaddr, araddr;
    logic [8*BusBytes-1:0] wdata, rdata;
    logic [BusBytes-1:0] wstrb;
  end

  assign start = u_host.wrote && u_host.wrote_addr == ControlAddr && u_host.wrote_strb[0] && u_host.wrote_data[0];

  conv_accel #(
      .Rows(Rows),
      .Cols(Cols),
      .BusBytes(BusBytes),
      .RowWords(RowWords),
      .ColWords(ColWords),
      .BurstBeats(BurstBeats),
      .FloatMacs(FloatMacs != 0)
  ) u_device (
      .clk_i(clk),
      .rst_ni(rst_n),
      .irq_o(irq),
      .s_axil_awvalid_i(lite.awvalid),
      .s_axil_awready_o(lite.awready),
      .s_axil_awaddr_i(lite.awaddr),
      .s_axil_wvalid_i(lite.wvalid),
      .s_axil_wready_o(lite.wready),
      .s_axil_wdata_i(lite.wdata),
      .s_axil_wstrb_i(lite.wstrb),
      .s_axil_bvalid_o(lite.bvalid),
      .s_axil_bready_i(lite.bready),
      .s_axil_bresp_o(lite.bresp),
      .s_axil_arvalid_i(lite.arvalid),
      .s_axil_arready_o(lite.arready),
      .s_axil_araddr_i(lite.araddr),
      .s_axil_rvalid_o(lite.rvalid),
      .s_axil_rready_i(lite.rready),
      .s_axil_rdata_o(lite.rdata),
      .s_axil_rresp_o(lite.rresp),
      .m_axi_awvalid_o(axi.awvalid),
      .m_axi_awready_i(axi.awready),
      .m_axi_awid_o(axi.awid),
      .m_axi_awaddr_o(axi.awaddr),
      .m_axi_awlen_o(axi.awlen),
      .m_axi_awsize_o(axi.awsize),
      .m_axi_awburst_o(axi.awburst),
      .m_axi_wvalid_o(axi.wvalid),
      .m_axi_wready_i(axi.wready),
      .m_axi_wdata_o(axi.wdata),
      .m_axi_wstrb_o(axi.wstrb),
      .m_axi_wlast_o(axi.wlast),
      .m_axi_bvalid_i(axi.bvalid),
      .m_axi_bready_o(axi.bready),
      .m_axi_bid_i(axi.bid),
      .m_axi_bresp_i(axi.bresp),
      .m_axi_arvalid_o(axi.arvalid),
      .m_axi_arready_i(axi.arready),
      .m_axi_arid_o(axi.arid),
      .m_axi_araddr_o(axi.araddr),
      .m_axi_arlen_o(axi.arlen),
      .m_axi_arsize_o(axi.arsize),
      .m_axi_arburst_o(axi.arburst),
      .m_axi_rvalid_i(axi.rvalid),
      .m_axi_rready_o(axi.rready),
      .m_axi_rid_i(axi.rid),
      .m_axi_rdata_i(axi.rdata),
      .m_axi_rresp_i(axi.rresp),
      .m_axi_rlast_i(axi.rlast)
  );

  convdv_axil_host #(.AddrBits(11)) u_host (
      .clk_i(clk),
      .rst_ni(rst_n),
      .axil_awvalid_o(lite.awvalid),
      .axil_awready_i(lite.awready),
      .axil_awaddr_o(lite.awaddr),
      .axil_wvalid_o(lite.wvalid),
      .axil_wready_i(lite.wready),
      .axil_wdata_o(lite.wdata),
      .axil_wstrb_o(lite.wstrb),
      .axil_bvalid_i(lite.bvalid),
      .axil_bready_o(lite.bready),
      .axil_bresp_i(lite.bresp),
      .axil_arvalid_o(lite.arvalid),
      .axil_arready_i(lite.arready),
      .axil_araddr_o(lite.araddr),
      .axil_rvalid_i(lite.rvalid),
      .axil_rready_o(lite.rready),
      .axil_rdata_i(lite.rdata),
      .axil_rresp_i(lite.rresp)
  );

  convdv_harness #(.BusBytes(BusBytes), .IdBits(2)) u_harness (
      .clk_o(clk),
      .rst_no(rst_n),
      .start_i(start),
      .done_i(irq),
      .axi_awvalid_i(axi.awvalid),
      .axi_awready_o(axi.awready),
      .axi_awid_i(axi.awid),
      .axi_awaddr_i(axi.awaddr),
      .axi_awlen_i(axi.awlen),
      .axi_awsize_i(axi.awsize),
      .axi_awburst_i(axi.awburst),
      .axi_wvalid_i(axi.wvalid),
      .axi_wready_o(axi.wready),
      .axi_wdata_i(axi.wdata),
      .axi_wstrb_i(axi.wstrb),
      .axi_wlast_i(axi.wlast),
      .axi_bvalid_o(axi.bvalid),
      .axi_bready_i(axi.bready),
      .axi_bid_o(axi.bid),
      .axi_bresp_o(axi.bresp),
      .axi_arvalid_i(axi.arvalid),
      .axi_arready_o(axi.arready),
      .axi_arid_i(axi.arid),
      .axi_araddr_i(axi.araddr),
      .axi_arlen_i(axi.arlen),
      .axi_arsize_i(axi.arsize),
      .axi_arburst_i(axi.arburst),
      .axi_rvalid_o(axi.rvalid),
      .axi_rready_i(axi.rready),
      .axi_rid_o(axi.rid),
      .axi_rdata_o(axi.rdata),
      .axi_rresp_o(axi.rresp),
      .axi_rlast_o(axi.rlast)
  );

`ifndef VERILATOR
  // AXI allows unknowns on bytes that are not strobed, but some interconnects and memory models do not.
  always @(posedge clk) begin
    if (rst_n && axi.wvalid) begin
      all_of_wdata_is_known :
      assert (^axi.wdata !== 1'bx)
      else $error("WDATA is 'h%h, with WSTRB 'h%h", axi.wdata, axi.wstrb);
    end
  end
`endif
endmodule

// The harness around a manager that Python scripts, and the AXI4-Lite host around a few registers.
// Both have combinational paths from valid to ready, which a bus model in Python could miss.
module scripted_top;
  localparam int unsigned BusBytes = 16;

  // verilator public_flat_rw_on
  logic start = 0, done = 0;
  logic arvalid = 0, awvalid = 0, wvalid = 0, wlast = 0, take_r = 1, take_b = 1;
  logic [2:0] arid, awid, arsize, awsize;
  logic [31:0] araddr, awaddr;
  logic [7:0] arlen, awlen;
  logic [1:0] arburst, awburst;
  logic [8*BusBytes-1:0] wdata;
  logic [BusBytes-1:0] wstrb;
  logic lite_open = 1, false_bvalid = 0, false_rvalid = 0, hide_valid = 0, flip_payload = 0, exokay = 0, slverr = 0;
  // verilator public_off

  // verilator public_flat_rd_on
  logic clk, rst_n, arready, awready, wready, rvalid, rready, rlast, bvalid, bready;
  logic [2:0] rid, bid;
  logic [1:0] rresp, bresp;
  logic [8*BusBytes-1:0] rdata;
  // verilator public_off

  assign rready = take_r && rvalid;
  assign bready = take_b && bvalid;

  convdv_harness #(
      .BusBytes(BusBytes),
      .IdBits  (3)
  ) u_harness (
      .clk_o(clk), .rst_no(rst_n), .start_i(start), .done_i(done),
      .axi_awvalid_i(awvalid), .axi_awready_o(awready), .axi_awid_i(awid), .axi_awaddr_i(awaddr),
      .axi_awlen_i(awlen), .axi_awsize_i(awsize), .axi_awburst_i(awburst),
      .axi_wvalid_i(wvalid), .axi_wready_o(wready), .axi_wdata_i(wdata), .axi_wstrb_i(wstrb), .axi_wlast_i(wlast),
      .axi_bvalid_o(bvalid), .axi_bready_i(bready), .axi_bid_o(bid), .axi_bresp_o(bresp),
      .axi_arvalid_i(arvalid), .axi_arready_o(arready), .axi_arid_i(arid), .axi_araddr_i(araddr),
      .axi_arlen_i(arlen), .axi_arsize_i(arsize), .axi_arburst_i(arburst),
      .axi_rvalid_o(rvalid), .axi_rready_i(rready), .axi_rid_o(rid), .axi_rdata_o(rdata), .axi_rresp_o(rresp),
      .axi_rlast_o(rlast)
  );

  logic l_awvalid, l_wvalid, l_bvalid_q, l_bready, l_arvalid, l_rvalid_q, l_rready, writes, reads;
  logic [3:0] l_awaddr, l_araddr, l_wstrb;
  logic [31:0] l_wdata, l_rdata_q, registers[4];
  logic [6:0] dice_q;

  assign writes = lite_open && dice_q[0] && l_awvalid && l_wvalid && !l_bvalid_q;
  assign reads  = lite_open && dice_q[3] && l_arvalid && !l_rvalid_q;

  always_ff @(posedge clk) begin
    dice_q <= rst_n ? {dice_q[5:0], dice_q[6] ^ dice_q[5]} : 7'd1;
    l_bvalid_q <= rst_n && (writes || (l_bvalid_q && !l_bready));
    l_rvalid_q <= rst_n && (reads || (l_rvalid_q && !l_rready));
    // Adding shows a write that is lost or made twice.
    if (!rst_n) for (int i = 0; i < 4; i++) registers[i] <= '0;
    else if (writes) registers[l_awaddr[3:2]] <= registers[l_awaddr[3:2]] + l_wdata;
    if (reads) l_rdata_q <= registers[l_araddr[3:2]];
  end

  convdv_axil_host #(
      .AddrBits(4)
  ) u_host (
      .clk_i(clk), .rst_ni(rst_n),
      .axil_awvalid_o(l_awvalid), .axil_awready_i(writes), .axil_awaddr_o(l_awaddr),
      .axil_wvalid_o(l_wvalid), .axil_wready_i(writes), .axil_wdata_o(l_wdata), .axil_wstrb_o(l_wstrb),
      .axil_bvalid_i((l_bvalid_q || false_bvalid) && !hide_valid), .axil_bready_o(l_bready),
      .axil_bresp_i({flip_payload || slverr, flip_payload || exokay}),
      .axil_arvalid_o(l_arvalid), .axil_arready_i(reads), .axil_araddr_o(l_araddr),
      .axil_rvalid_i((l_rvalid_q || false_rvalid) && !hide_valid), .axil_rready_o(l_rready),
      .axil_rdata_i(l_rdata_q ^ 32'(flip_payload)), .axil_rresp_i({slverr, exokay})
  );

  // verilator public_flat_rd_on
  wire aw_alone = l_awvalid && !l_wvalid, w_alone = l_wvalid && !l_awvalid, overlap = l_awvalid && l_bvalid_q;
  wire b_stalled = l_bvalid_q && !l_bready, r_stalled = l_rvalid_q && !l_rready, wrote = u_host.wrote;
  wire [31:0] wrote_data = u_host.wrote_data, idle_wdata = l_wdata;
  wire [3:0] idle_awaddr = l_awaddr, idle_araddr = l_araddr;
  // verilator public_off
endmodule

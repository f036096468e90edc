// The ports for one word and the APB host, on pins that Python drives. `to` has a bit for each port that gets a request.
module pins_bench;
  logic clk, rst_n, start = 0, done = 0, req = 0, we = 0, rready = 1, pready = 1, pslverr = 0, runs = 1, resets = 0;
  logic [2:0] to = 0;
  logic [1:0] be = 3;
  logic [7:0] addr = 0;
  logic [15:0] wdata = 0;
  logic [31:0] prdata = 0;

  convdv_bare_harness u_harness (.clk_o(clk), .rst_no(rst_n), .rst_o(), .start_i(start), .done_i(done));
  convdv_apb_host u_host (
      .clk_i(clk), .rst_ni(rst_n), .psel_o(), .penable_o(), .pwrite_o(), .paddr_o(), .pwdata_o(), .pstrb_o(),
      .prdata_i(prdata), .pready_i(pready), .pslverr_i(pslverr));
  convdv_sram_port #(.DataBytes(2), .AddrBits(8)) u_sram (
      .clk_i(clk && runs), .rst_ni(rst_n && !resets), .req_i(req && to[0]), .we_i(we), .addr_i(addr), .be_i(be),
      .wdata_i(wdata), .rdata_o(), .rvalid_o(), .ready_o());
  convdv_obi_port #(.DataBytes(2), .AddrBits(8)) u_obi (
      .clk_i(clk), .rst_ni(rst_n), .req_i(req && to[1]), .gnt_o(), .we_i(we), .addr_i(addr), .be_i(be), .wdata_i(wdata),
      .rvalid_o(), .rready_i(rready), .rdata_o());
  convdv_tcdm_port #(.DataBytes(2), .AddrBits(8)) u_tcdm (
      .clk_i(clk), .rst_ni(rst_n), .req_i(req && to[2]), .gnt_o(), .wen_i(!we), .add_i(addr), .be_i(be), .data_i(wdata),
      .r_valid_o(), .r_data_o());
endmodule

// conv_pool between its two SRAMs and an APB host.
module conv_pool_bench;
  logic clk, rst, rst_n, done, psel, penable, pwrite, x_req, x_ready, y_req, y_ready;
  logic [4:0] paddr;
  logic [31:0] pwdata, prdata;
  logic [11:0] x_addr, y_addr;
  logic [8:0] w_addr;
  logic signed [15:0] x_data, w_data, y_data;

  conv_pool u_device (.*);

  convdv_bare_harness u_harness (
      .clk_o(clk), .rst_no(rst_n), .rst_o(rst), .start_i(psel && penable && pwrite && paddr == 0), .done_i(done));

  convdv_apb_host #(.AddrBits(5)) u_host (
      .clk_i(clk), .rst_ni(rst_n), .psel_o(psel), .penable_o(penable), .pwrite_o(pwrite), .paddr_o(paddr),
      .pwdata_o(pwdata), .pstrb_o(), .prdata_i(prdata), .pready_i(1'b1), .pslverr_i(1'b0));

  convdv_sram_port #(.DataBytes(2), .AddrBits(12), .Stalls(1)) u_x (
      .clk_i(clk), .rst_ni(rst_n), .req_i(x_req), .ready_o(x_ready), .we_i(1'b0), .addr_i(x_addr), .be_i('0),
      .wdata_i('0), .rdata_o(x_data), .rvalid_o());

  convdv_sram_port #(.DataBytes(2), .AddrBits(12), .Stalls(1)) u_y (
      .clk_i(clk), .rst_ni(rst_n), .req_i(y_req), .ready_o(y_ready), .we_i(1'b1), .addr_i(y_addr), .be_i('1),
      .wdata_i(y_data), .rdata_o(), .rvalid_o());

  convdv_sram_port #(.DataBytes(2), .AddrBits(9), .Memory("filters")) u_w (
      .clk_i(clk), .rst_ni(rst_n), .req_i(x_req), .ready_o(), .we_i(1'b0), .addr_i(w_addr), .be_i('0),
      .wdata_i('0), .rdata_o(w_data), .rvalid_o());
endmodule

// An OBI port, a TCDM port, the APB host and AXI4's attributes, on pins that Python drives.
module rules_bench;
  logic clk, rst_n, start = 0, done = 0, obi_req = 0, tcdm_req = 0, we = 0, rready = 1;
  logic obi_rvalid, tcdm_gnt, tcdm_rvalid, psel, penable, pwrite;
  logic arvalid = 0, lock = 0;
  logic [2:0] prot = 0;
  logic [3:0] be = 15, cache = 0;
  logic [7:0] addr = 0, len = 0, paddr;
  logic [31:0] rdata;

  convdv_bare_harness u_harness (.clk_o(clk), .rst_no(rst_n), .rst_o(), .start_i(start), .done_i(done));
  convdv_apb_host #(.AddrBits(8)) u_host (
      .clk_i(clk), .rst_ni(rst_n), .psel_o(psel), .penable_o(penable), .pwrite_o(pwrite), .paddr_o(paddr),
      .pwdata_o(), .pstrb_o(), .prdata_i(32'd7), .pready_i(1'b1), .pslverr_i(paddr == 128));
  convdv_obi_port #(.AddrBits(8)) u_obi (
      .clk_i(clk), .rst_ni(rst_n), .req_i(obi_req), .gnt_o(), .we_i(we), .addr_i(addr), .be_i(be), .wdata_i('0),
      .rvalid_o(obi_rvalid), .rready_i(rready), .rdata_o(rdata));
  convdv_tcdm_port #(.AddrBits(8), .Held(0)) u_tcdm (
      .clk_i(clk), .rst_ni(rst_n), .req_i(tcdm_req), .gnt_o(tcdm_gnt), .wen_i(!we), .add_i(addr), .be_i(be),
      .data_i('0), .r_valid_o(tcdm_rvalid), .r_data_o());
  convdv_axi_attributes #(.AddrBits(8)) u_attributes (
      .clk_i(clk), .rst_ni(rst_n), .valid_i(arvalid), .ready_i(1'b0), .addr_i(addr), .len_i(len), .size_i(3'd2),
      .lock_i(lock), .cache_i(cache), .prot_i(prot), .qos_i('0), .region_i('0), .user_i('0));
endmodule

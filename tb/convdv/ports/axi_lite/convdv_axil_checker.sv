// The rules of an AXI4-Lite port. Only watches.
// verilator coverage_off
module convdv_axil_checker #(
    parameter int unsigned AddrBits = 12
) (
    input logic                clk_i,
    input logic                rst_ni,
    input logic                awvalid_i,
    input logic                awready_i,
    input logic [AddrBits-1:0] awaddr_i,
    input logic                wvalid_i,
    input logic                wready_i,
    input logic [        31:0] wdata_i,
    input logic [         3:0] wstrb_i,
    input logic                bvalid_i,
    input logic                bready_i,
    input logic [         1:0] bresp_i,
    input logic                arvalid_i,
    input logic                arready_i,
    input logic [AddrBits-1:0] araddr_i,
    input logic                rvalid_i,
    input logic                rready_i,
    input logic [        31:0] rdata_i,
    input logic [         1:0] rresp_i
);
  localparam logic [1:0] ExOkay = 2'b01;

  int addresses_q, data_q, reads_q;  // taken, and not yet answered

  always_ff @(posedge clk_i) begin
    if (!rst_ni) {addresses_q, data_q, reads_q} <= '0;
    else if (awvalid_i || wvalid_i || bvalid_i || arvalid_i || rvalid_i) begin
      addresses_q <= addresses_q + int'(awvalid_i && awready_i) - int'(bvalid_i && bready_i);
      data_q <= data_q + int'(wvalid_i && wready_i) - int'(bvalid_i && bready_i);
      reads_q <= reads_q + int'(arvalid_i && arready_i) - int'(rvalid_i && rready_i);
    end
  end

  convdv_handshake_checker #("AXI4-Lite AW", AddrBits) u_aw (
      .clk_i,
      .rst_ni,
      .valid_i  (awvalid_i),
      .ready_i  (awready_i),
      .payload_i(awaddr_i)
  );
  convdv_handshake_checker #("AXI4-Lite W", 36) u_w (
      .clk_i,
      .rst_ni,
      .valid_i  (wvalid_i),
      .ready_i  (wready_i),
      .payload_i({wdata_i, wstrb_i})
  );
  convdv_handshake_checker #("AXI4-Lite B", 2) u_b (
      .clk_i,
      .rst_ni,
      .valid_i  (bvalid_i),
      .ready_i  (bready_i),
      .payload_i(bresp_i)
  );
  convdv_handshake_checker #("AXI4-Lite AR", AddrBits) u_ar (
      .clk_i,
      .rst_ni,
      .valid_i  (arvalid_i),
      .ready_i  (arready_i),
      .payload_i(araddr_i)
  );
  convdv_handshake_checker #("AXI4-Lite R", 34) u_r (
      .clk_i,
      .rst_ni,
      .valid_i  (rvalid_i),
      .ready_i  (rready_i),
      .payload_i({rdata_i, rresp_i})
  );

  always @(posedge clk_i) begin
    if (rst_ni && bvalid_i) begin
      b_answers_a_write :
      assert (addresses_q > 0 && data_q > 0)
      else $error("AXI4-Lite B is valid before a write's address and data were both taken");

      b_is_not_exokay :
      assert (bresp_i != ExOkay)
      else $error("AXI4-Lite BRESP is EXOKAY, which AXI4-Lite does not allow");
    end
    if (rst_ni && rvalid_i) begin
      r_answers_a_read :
      assert (reads_q > 0)
      else $error("AXI4-Lite R is valid though no read is in flight");

      r_is_not_exokay :
      assert (rresp_i != ExOkay)
      else $error("AXI4-Lite RRESP is EXOKAY, which AXI4-Lite does not allow");
    end
  end

`ifndef VERILATOR
  convdv_unknowns u_unknowns ();

  always @(posedge clk_i) begin
    if (rst_ni && ({bvalid_i, rvalid_i} !== '0 || ^{awready_i, wready_i, arready_i} === 1'bx)) begin
      u_unknowns.check("AXI4-Lite AWREADY", awready_i);
      u_unknowns.check("AXI4-Lite WREADY", wready_i);
      u_unknowns.check("AXI4-Lite ARREADY", arready_i);
      u_unknowns.check("AXI4-Lite BVALID", bvalid_i);
      u_unknowns.check("AXI4-Lite RVALID", rvalid_i);
      if (bvalid_i) u_unknowns.check("AXI4-Lite BRESP", bresp_i);
      if (rvalid_i) u_unknowns.check("AXI4-Lite RRESP", rresp_i);
      if (rvalid_i && !rresp_i[1]) u_unknowns.check("AXI4-Lite RDATA", rdata_i);
    end
  end
`endif
endmodule

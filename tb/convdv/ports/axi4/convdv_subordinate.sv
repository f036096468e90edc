// The five channels of an AXI4 port of the memory. No output depends combinationally on an input.
// verilator coverage_off
module convdv_subordinate
  import convdv_pkg::*;
#(
    parameter int unsigned BusBytes = 16,
    parameter              Memory   = ""
) (
    input  logic                  clk_i,
    input  logic                  rst_ni,
    input  phase_t                phase_i,
    input  count_t                noise_i,
    input  timing_t               timing_i,
    input  injection_t            read_error_i,
    input  injection_t            write_error_i,
    input  logic                  arvalid_i,
    input  request_t              ar_i,
    input  logic                  rready_i,
    input  logic                  awvalid_i,
    input  id_t                   awid_i,
    input  logic                  wvalid_i,
    input  logic                  wlast_i,
    input  logic                  bready_i,
    output reply_t                reply_o,
    output logic [8*BusBytes-1:0] rdata_o
);
  logic ar_open, aw_open, w_open, arready, awready, wready, rvalid, rlast, bvalid;
  response_t r, b;
  channels_t valid, ready;

  assign valid = {arvalid_i, rvalid, awvalid_i, wvalid_i, bvalid};
  assign ready = {reply_o.arready, rready_i, reply_o.awready, reply_o.wready, bready_i};
  assign reply_o = {arready && ar_open, rvalid, awready && aw_open, wready && w_open, bvalid, rlast, r, b};

  convdv_single_port u_turns (
      .*,
      .valid_i  (valid),
      .taken_i  (valid & ready),
      .rlast_i  (rlast),
      .ar_open_o(ar_open),
      .aw_open_o(aw_open),
      .w_open_o (w_open)
  );

  convdv_read_port #(BusBytes, Memory) u_read (
      .*,
      .error_i  (read_error_i),
      .arvalid_i(arvalid_i && ar_open),
      .arready_o(arready),
      .rvalid_o (rvalid),
      .r_o      (r),
      .rlast_o  (rlast)
  );

  convdv_write_port #(BusBytes) u_write (
      .*,
      .error_i  (write_error_i),
      .awvalid_i(awvalid_i && aw_open),
      .awready_o(awready),
      .wvalid_i (wvalid_i && w_open),
      .wready_o (wready),
      .bvalid_o (bvalid),
      .b_o      (b)
  );
endmodule

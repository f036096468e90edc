// An AXI4 subordinate port beside the harness, with timing of its own.
// verilator coverage_off
module convdv_axi_port
  import convdv_pkg::*;
#(
    parameter int unsigned BusBytes = 16,
    parameter int unsigned IdBits   = 2,
    parameter int unsigned AddrBits = 32,
    parameter              Memory   = "",
    // At most one port is the main one: its stalls do not depend on its name, and `--memory python` replaces it.
    parameter bit          Main     = 1'b0,
    // AXI allows unknowns on bytes that are not strobed, but some interconnects and memory models do not.
    // verilator lint_off UNUSEDPARAM
    parameter bit          KnownData = 1'b0
    // verilator lint_on UNUSEDPARAM
) (
    input  logic                  clk_i,
    input  logic                  rst_ni,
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
  convdv_axi_widths #(BusBytes, IdBits, AddrBits, Memory) u_widths ();

  initial u_harness.u_counters.has_axi_port = 1'b1;

  logic is_main  /*verilator public_flat_rd*/ = Main;
  logic stray, by_python;
  phase_t phase;
  count_t noise;
  channels_t valid, ready;
  request_t ar, aw;
  reply_t reply, hdl_reply;
  logic [8*BusBytes-1:0] hdl_rdata;
  flight_t flight;
  stray_t where;

  assign ar = {id_t'(axi_arid_i), 64'(axi_araddr_i), axi_arlen_i, axi_arsize_i, axi_arburst_i};
  assign aw = {id_t'(axi_awid_i), 64'(axi_awaddr_i), axi_awlen_i, axi_awsize_i, axi_awburst_i};
  assign valid = {axi_arvalid_i, reply.rvalid, axi_awvalid_i, axi_wvalid_i, reply.bvalid};
  assign ready = {reply.arready, axi_rready_i, reply.awready, reply.wready, axi_bready_i};
  assign {axi_arready_o, axi_awready_o, axi_wready_o} = {reply.arready, reply.awready, reply.wready};
  assign {axi_rvalid_o, axi_rid_o, axi_rresp_o} = {reply.rvalid, IdBits'(reply.r.id), reply.r.resp};
  assign {axi_bvalid_o, axi_bid_o, axi_bresp_o} = {reply.bvalid, IdBits'(reply.b.id), reply.b.resp};
  assign axi_rlast_o = reply.rlast;

  convdv_port_phase #(.Salted(!Main)) u_phase (
      .clk_i,
      .rst_ni,
      .phase_o(phase),
      .noise_o(noise)
  );

  assign by_python = Main && u_harness.python_memory;

  convdv_subordinate #(BusBytes, Memory) u_port (
      .clk_i,
      .rst_ni       (rst_ni && !by_python),
      .phase_i      (phase),
      .noise_i      (noise),
      .timing_i     (u_harness.timing),
      .read_error_i (u_harness.read_error),
      .write_error_i(u_harness.write_error),
      .arvalid_i    (axi_arvalid_i),
      .ar_i         (ar),
      .rready_i     (axi_rready_i),
      .awvalid_i    (axi_awvalid_i),
      .awid_i       (aw.id),
      .wvalid_i     (axi_wvalid_i),
      .wlast_i      (axi_wlast_i),
      .bready_i     (axi_bready_i),
      .reply_o      (hdl_reply),
      .rdata_o      (hdl_rdata)
  );

  if (Main) begin : gen_main
    reply_t python_reply;
    logic [8*BusBytes-1:0] python_rdata;

    assign reply = by_python ? python_reply : hdl_reply;
    assign axi_rdata_o = by_python ? python_rdata : hdl_rdata;

    convdv_python_port #(BusBytes, IdBits, AddrBits) u_python (
        .python_clk_i(u_harness.python_clk),
        .rst_ni,
        .arvalid_i   (axi_arvalid_i),
        .awvalid_i   (axi_awvalid_i),
        .ar_i        (ar),
        .aw_i        (aw),
        .wvalid_i    (axi_wvalid_i),
        .wdata_i     (axi_wdata_i),
        .wstrb_i     (axi_wstrb_i),
        .wlast_i     (axi_wlast_i),
        .rready_i    (axi_rready_i),
        .bready_i    (axi_bready_i),
        .reply_o     (python_reply),
        .rdata_o     (python_rdata)
    );
  end else begin : gen_other
    assign reply = hdl_reply;
    assign axi_rdata_o = hdl_rdata;
  end

  convdv_axi_checker #(BusBytes) u_checker (
      .clk_i,
      .rst_ni,
      .running_i(phase.running),
      .finish_i (phase.finish),
      .valid_i  (valid),
      .ready_i  (ready),
      .ar_i     (ar),
      .r_i      (reply.r),
      .rdata_i  (axi_rdata_o),
      .rlast_i  (reply.rlast),
      .aw_i     (aw),
      .wdata_i  (axi_wdata_i),
      .wstrb_i  (axi_wstrb_i),
      .wlast_i  (axi_wlast_i),
      .b_i      (reply.b),
      .flight_o (flight)
  );

  convdv_access_monitor #(BusBytes, Memory) u_accesses (
      .clk_i,
      .rst_ni,
      .store_i   (!by_python),
      .cycle_i   (u_harness.cycle),
      .late_i    (u_harness.timing.late_writes != 0),
      .ar_taken_i(valid.ar && ready.ar),
      .ar_i      (ar),
      .aw_taken_i(valid.aw && ready.aw),
      .aw_i      (aw),
      .w_taken_i (valid.w && ready.w),
      .wdata_i   (axi_wdata_i),
      .wstrb_i   (axi_wstrb_i),
      .wlast_i   (axi_wlast_i),
      .bvalid_i  (valid.b),
      .bready_i  (ready.b),
      .bid_i     (reply.b.id),
      .stray_o   (stray),
      .where_o   (where)
  );

  always @(posedge clk_i) begin
    if (rst_ni) begin
      if (valid != 0) begin
        u_harness.u_counters.count_axi(valid, ready, ar, aw, $countones(axi_wstrb_i), reply.r.resp[1],
                                       reply.b.resp[1], flight);
      end
      if ((valid & ready) != 0) u_harness.u_watchdog.note_handshake();
      else if (valid != 0 || flight != 0) u_harness.u_watchdog.note_waiting(valid & ~ready, flight);
      if (stray) u_harness.u_watchdog.note_stray(where);
    end
  end

`ifndef VERILATOR
  always @(posedge clk_i) begin
    if (KnownData && rst_ni && axi_wvalid_i) begin
      all_of_wdata_is_known :
      assert (^axi_wdata_i !== 1'bx)
      else $error("WDATA is 'h%h, with WSTRB 'h%h", axi_wdata_i, axi_wstrb_i);
    end
  end
`endif
endmodule

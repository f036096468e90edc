// Everything around a device with one AXI4 manager port: clock, reset, memory, checkers, counters and watchdog.
// Python's side of it is convdv.agents.memory.harness.Harness. A simulation holds one harness.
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
    input  logic                  done_i,  // the interrupt, a level; its rise ends the launch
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
  convdv_axi_widths #(BusBytes, IdBits, AddrBits, "") u_widths ();

  logic python_memory, python_clk, stray;
  phase_t phase;
  count_t cycle, noise;
  timing_t timing;
  injection_t read_error, write_error;
  channels_t valid, ready;
  request_t ar, aw;
  reply_t reply;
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

  convdv_waves u_waves ();

  convdv_clock u_clock (
      .clk_o,
      .rst_no,
      .python_memory_o(python_memory),
      .python_clk_o   (python_clk)
  );

  convdv_job u_job (
      .clk_i        (clk_o),
      .rst_ni       (rst_no),
      .start_i,
      .done_i,
      .phase_o      (phase),
      .cycle_o      (cycle),
      .noise_o      (noise),
      .timing_o     (timing),
      .read_error_o (read_error),
      .write_error_o(write_error)
  );

  convdv_memory #(BusBytes, IdBits, AddrBits) u_memory (
      .clk_i        (clk_o),
      .rst_ni       (rst_no),
      .python_i     (python_memory),
      .python_clk_i (python_clk),
      .phase_i      (phase),
      .noise_i      (noise),
      .timing_i     (timing),
      .read_error_i (read_error),
      .write_error_i(write_error),
      .arvalid_i    (axi_arvalid_i),
      .ar_i         (ar),
      .rready_i     (axi_rready_i),
      .awvalid_i    (axi_awvalid_i),
      .aw_i         (aw),
      .wvalid_i     (axi_wvalid_i),
      .wdata_i      (axi_wdata_i),
      .wstrb_i      (axi_wstrb_i),
      .wlast_i      (axi_wlast_i),
      .bready_i     (axi_bready_i),
      .reply_o      (reply),
      .rdata_o      (axi_rdata_o)
  );

  convdv_axi_checker #(BusBytes) u_checker (
      .clk_i    (clk_o),
      .rst_ni   (rst_no),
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

  convdv_access_monitor #(BusBytes) u_accesses (
      .clk_i     (clk_o),
      .rst_ni    (rst_no),
      .store_i   (!python_memory),
      .cycle_i   (cycle),
      .late_i    (timing.late_writes != 0),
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

  convdv_counters u_counters ();

  always @(posedge clk_o) begin
    if (rst_no && valid != 0) begin
      u_counters.count_axi(valid, ready, ar, aw, $countones(axi_wstrb_i), reply.r.resp[1], reply.b.resp[1], flight);
    end
  end

  convdv_watchdog u_watchdog (
      .clk_i    (clk_o),
      .rst_ni   (rst_no),
      .running_i(phase.running),
      .cycle_i  (cycle),
      .valid_i  (valid),
      .ready_i  (ready),
      .flight_i (flight),
      .stray_i  (stray),
      .where_i  (where)
  );
endmodule

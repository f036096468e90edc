// Joins conv_accel to the harness's memory, for plain_main.cpp: no protocol checkers, counters, watchdog or delays.
// plain.py sets every parameter.
// The whole register port is brought out, used or not, since Verilator would drop the logic behind a constant.
module plain_top
  import convdv_pkg::*;
#(
    parameter int unsigned Rows       = 0,
    parameter int unsigned Cols       = 0,
    parameter int unsigned BusBytes   = 0,
    parameter int unsigned RowWords   = 0,
    parameter int unsigned ColWords   = 0,
    parameter int unsigned BurstBeats = 0,
    parameter int unsigned FloatMacs  = 1,
    parameter bit          Stalls     = 0   // the memory has the timing `timing_i`, and not the usual one
) (
    input  logic        clk_i,
    input  logic        reset_i,
    input  logic        write_i,    // for one cycle, while the registers are idle
    input  logic        read_i,
    input  logic [10:0] address_i,
    input  logic [ 3:0] strobes_i,
    input  logic [31:0] data_i,
    input  timing_t     timing_i,
    output logic [31:0] data_o,
    output logic        written_o,
    output logic        irq_o
);
  // The default of Python's BusTiming.
  localparam timing_t Timing = '{min_latency: 32, max_latency: 32, in_flight: 16, default: '0};

  // All logic behind an input is evaluated in every call, so the inputs pass through registers.
  logic rst_n, write, read;
  logic [10:0] address;
  logic [3:0] strobes;
  logic [31:0] data;
  timing_t given_timing, timing;
  count_t noise;
  initial {rst_n, write, read, noise} = '0;
  phase_t phase;
  assign phase = '{running: Stalls, default: 1'b0};
  assign timing = Stalls ? given_timing : Timing;
  always @(posedge clk_i) begin
    {rst_n, write, read} <= {!reset_i, write_i, read_i};
    {address, strobes, data} <= {address_i, strobes_i, data_i};
    if (Stalls) begin
      if (write_i || reset_i) given_timing <= timing_i;
      noise <= noise + 64'h9e3779b97f4a7c15;
    end
  end

  logic arvalid, arready, rvalid, rready, rlast, awvalid, awready, wvalid, wready, wlast, bvalid, bready;
  logic [8*BusBytes-1:0] rdata, wdata;
  logic [BusBytes-1:0] wstrb;
  request_t ar, aw;
  response_t r, b;
  assign {ar.id[15:2], aw.id[15:2], ar.addr[63:32], aw.addr[63:32]} = '0;

  conv_accel #(
      .Rows(Rows), .Cols(Cols), .BusBytes(BusBytes), .RowWords(RowWords), .ColWords(ColWords),
      .BurstBeats(BurstBeats), .FloatMacs(FloatMacs != 0)
  ) u_device (
      .clk_i, .rst_ni(rst_n), .irq_o,
      .s_axil_awvalid_i(write), .s_axil_awready_o(), .s_axil_awaddr_i(address),
      .s_axil_wvalid_i(write), .s_axil_wready_o(), .s_axil_wdata_i(data), .s_axil_wstrb_i(strobes),
      .s_axil_bvalid_o(written_o), .s_axil_bready_i(1'b1), .s_axil_bresp_o(),
      .s_axil_arvalid_i(read), .s_axil_arready_o(), .s_axil_araddr_i(address),
      .s_axil_rvalid_o(), .s_axil_rready_i(1'b1), .s_axil_rdata_o(data_o), .s_axil_rresp_o(),
      .m_axi_awvalid_o(awvalid), .m_axi_awready_i(awready), .m_axi_awid_o(aw.id[1:0]), .m_axi_awaddr_o(aw.addr[31:0]),
      .m_axi_awlen_o(aw.len), .m_axi_awsize_o(aw.size), .m_axi_awburst_o(aw.burst),
      .m_axi_wvalid_o(wvalid), .m_axi_wready_i(wready), .m_axi_wdata_o(wdata), .m_axi_wstrb_o(wstrb),
      .m_axi_wlast_o(wlast),
      .m_axi_bvalid_i(bvalid), .m_axi_bready_o(bready), .m_axi_bid_i(b.id[1:0]), .m_axi_bresp_i(b.resp),
      .m_axi_arvalid_o(arvalid), .m_axi_arready_i(arready), .m_axi_arid_o(ar.id[1:0]), .m_axi_araddr_o(ar.addr[31:0]),
      .m_axi_arlen_o(ar.len), .m_axi_arsize_o(ar.size), .m_axi_arburst_o(ar.burst),
      .m_axi_rvalid_i(rvalid), .m_axi_rready_o(rready), .m_axi_rid_i(r.id[1:0]), .m_axi_rdata_i(rdata),
      .m_axi_rresp_i(r.resp), .m_axi_rlast_i(rlast)
  );

  convdv_read_port #(BusBytes) u_read (
      .clk_i, .rst_ni(rst_n), .phase_i(phase), .timing_i(timing), .noise_i(noise), .error_i('0),
      .arvalid_i(arvalid), .arready_o(arready), .ar_i(ar),
      .rvalid_o(rvalid), .rready_i(rready), .r_o(r), .rlast_o(rlast), .rdata_o(rdata)
  );

  convdv_write_port #(BusBytes) u_write (
      .clk_i, .rst_ni(rst_n), .phase_i(phase), .timing_i(timing), .noise_i(noise), .error_i('0),
      .awvalid_i(awvalid), .awready_o(awready), .awid_i(aw.id),
      .wvalid_i(wvalid), .wready_o(wready), .wlast_i(wlast), .bvalid_o(bvalid), .bready_i(bready), .b_o(b)
  );

  // It is the part of the memory that stores the bytes.
  convdv_access_monitor #(BusBytes) u_store (
      .clk_i, .rst_ni(rst_n), .store_i(1'b1), .cycle_i('0), .aw_taken_i(awvalid && awready), .aw_i(aw),
      .w_taken_i(wvalid && wready), .wdata_i(wdata), .wstrb_i(wstrb), .wlast_i(wlast), .stray_o(), .where_o(),
      .late_i(1'b0), .ar_taken_i(1'b0), .ar_i('0), .bvalid_i(1'b0), .bready_i(1'b0), .bid_i('0)
  );
endmodule

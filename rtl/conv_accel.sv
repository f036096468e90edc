// A convolution and pooling accelerator: AXI4-Lite registers, one AXI4 manager port and an interrupt.
// The reset is synchronous. The parameters' defaults are the `default` configuration.
module conv_accel
  import conv_pkg::*;
#(
    parameter int unsigned Rows       = 8,
    parameter int unsigned Cols       = 8,
    parameter int unsigned BusBytes   = 16,
    parameter int unsigned RowWords   = 2304,  // buffer words for each row of the array
    parameter int unsigned ColWords   = 6272,  // and for each column
    parameter int unsigned BurstBeats = 16,    // the longest burst, which also sizes the queues
    parameter bit          FloatMacs  = 1'b1,  // 0 leaves an int8 array, which refuses float convolutions
    localparam int RegAddrBits = 11,
    localparam int IdBits      = $bits(client_t)
) (
    input  logic                   clk_i,
    input  logic                   rst_ni,
    output logic                   irq_o,
    input  logic                   s_axil_awvalid_i,
    output logic                   s_axil_awready_o,
    input  logic [RegAddrBits-1:0] s_axil_awaddr_i,
    input  logic                   s_axil_wvalid_i,
    output logic                   s_axil_wready_o,
    input  logic [WordBits-1:0]    s_axil_wdata_i,
    input  logic [WordBytes-1:0]   s_axil_wstrb_i,
    output logic                   s_axil_bvalid_o,
    input  logic                   s_axil_bready_i,
    output logic [1:0]             s_axil_bresp_o,
    input  logic                   s_axil_arvalid_i,
    output logic                   s_axil_arready_o,
    input  logic [RegAddrBits-1:0] s_axil_araddr_i,
    output logic                   s_axil_rvalid_o,
    input  logic                   s_axil_rready_i,
    output logic [WordBits-1:0]    s_axil_rdata_o,
    output logic [1:0]             s_axil_rresp_o,
    output logic                   m_axi_awvalid_o,
    input  logic                   m_axi_awready_i,
    output logic [IdBits-1:0]      m_axi_awid_o,
    output logic [BusAddrBits-1:0] m_axi_awaddr_o,
    output logic [7:0]             m_axi_awlen_o,
    output logic [2:0]             m_axi_awsize_o,
    output logic [1:0]             m_axi_awburst_o,
    output logic                   m_axi_wvalid_o,
    input  logic                   m_axi_wready_i,
    output logic [8*BusBytes-1:0]  m_axi_wdata_o,
    output logic [BusBytes-1:0]    m_axi_wstrb_o,
    output logic                   m_axi_wlast_o,
    input  logic                   m_axi_bvalid_i,
    output logic                   m_axi_bready_o,
    input  logic [IdBits-1:0]      m_axi_bid_i,
    input  logic [1:0]             m_axi_bresp_i,
    output logic                   m_axi_arvalid_o,
    input  logic                   m_axi_arready_i,
    output logic [IdBits-1:0]      m_axi_arid_o,
    output logic [BusAddrBits-1:0] m_axi_araddr_o,
    output logic [7:0]             m_axi_arlen_o,
    output logic [2:0]             m_axi_arsize_o,
    output logic [1:0]             m_axi_arburst_o,
    input  logic                   m_axi_rvalid_i,
    output logic                   m_axi_rready_o,
    input  logic [IdBits-1:0]      m_axi_rid_i,
    input  logic [8*BusBytes-1:0]  m_axi_rdata_i,
    input  logic [1:0]             m_axi_rresp_i,
    input  logic                   m_axi_rlast_i
);
  if (!(Rows inside {2, 4, 8, 16} && Cols inside {4, 8, 16} && Rows <= Cols)) begin : gen_check_array
    $error("Rows and Cols must be powers of two up to 16, with Cols at least 4 and at least Rows");
  end
  if (!(BusBytes inside {8, 16, 32} && BusBytes <= 4 * Rows && BurstBeats inside {4, 8, 16})) begin : gen_check_bus
    $error("BusBytes must be 8, 16 or 32 and at most 4 * Rows; BurstBeats must be 4, 8 or 16");
  end
  if (!(RowWords inside {[2 : 65535]} && ColWords inside {[2 : 65535]})) begin : gen_check_buffers
    $error("RowWords and ColWords must be from 2 to 65535");
  end

  localparam logic [1:0] BurstIncr = 2'b01;

  conv_accel_regs_pkg::conv_accel_regs__in_t  to_regs;
  conv_accel_regs_pkg::conv_accel_regs__out_t regs;
  schedule_t schedule;
  window_t window;
  operand_t row_operand, col_operand;
  load_order_t row_order, col_order;
  buffer_addr_t row_slot_words, col_slot_words;
  result_t result;
  epilogue_t epilogue_setup;
  requant_t requant;
  lane_setup_t lane_setup;
  plane_index_t plane_index;
  feed_state_t feed_state;
  word_t cycles[FeedStates];
  logic busy, capture, decode, legal, start, refused, flushed, writes_idle, reads_idle, aborting, done;
  logic regs_clk, setup_clk;

  assign irq_o = regs.interrupt.enable.value && regs.status.done.value;
  assign {m_axi_arsize_o, m_axi_awsize_o} = {2{3'($clog2(BusBytes))}};
  assign {m_axi_arburst_o, m_axi_awburst_o} = {2{BurstIncr}};
  assign m_axi_awid_o = '0;
  assign m_axi_bready_o = 1'b1;

  always_comb begin
    to_regs.geometry.rows.next = 8'(Rows);
    to_regs.geometry.cols.next = 8'(Cols);
    to_regs.geometry.bus_bytes.next = 8'(BusBytes);
    to_regs.geometry.float_macs.next = FloatMacs;
    to_regs.buffers.row_words.next = 16'(RowWords);
    to_regs.buffers.col_words.next = 16'(ColWords);
    to_regs.revision.value.next = 8'(Revision);
    to_regs.status.busy.next = busy;
    to_regs.status.done.hwset = done;
    to_regs.status.bad_setup.hwset = refused;
    to_regs.status.read_error.hwset = m_axi_rvalid_i && m_axi_rready_o && m_axi_rresp_i[1];
    to_regs.status.write_error.hwset = m_axi_bvalid_i && m_axi_bresp_i[1];
    to_regs.status.start_ignored.hwset = regs.control.start.value && busy;
    to_regs.status.aborted.hwset = aborting && done;
    to_regs.cycles.stepping.value.next = cycles[3];
    to_regs.cycles.waiting_rows.value.next = cycles[2];
    to_regs.cycles.waiting_cols.value.next = cycles[1];
    to_regs.cycles.waiting_store.value.next = cycles[0];
  end

  register_clock u_register_clock (
      .clk_i,
      .rst_ni,
      .bus_valid_i({s_axil_awvalid_i, s_axil_wvalid_i, s_axil_arvalid_i, s_axil_bvalid_o, s_axil_rvalid_o}),
      .sets_flag_i(done || to_regs.status.read_error.hwset || to_regs.status.write_error.hwset),
      .clk_o(regs_clk)
  );

  clock_gate u_setup_gate (.clk_i, .enable_i(capture || decode), .clk_o(setup_clk));

  conv_accel_regs u_regs (
      .clk(regs_clk),
      .rst_n(rst_ni),
      .s_axil_awvalid(s_axil_awvalid_i),
      .s_axil_awready(s_axil_awready_o),
      .s_axil_awaddr(s_axil_awaddr_i),
      .s_axil_wvalid(s_axil_wvalid_i),
      .s_axil_wready(s_axil_wready_o),
      .s_axil_wdata(s_axil_wdata_i),
      .s_axil_wstrb(s_axil_wstrb_i),
      .s_axil_bvalid(s_axil_bvalid_o),
      .s_axil_bready(s_axil_bready_i),
      .s_axil_bresp(s_axil_bresp_o),
      .s_axil_arvalid(s_axil_arvalid_i),
      .s_axil_arready(s_axil_arready_o),
      .s_axil_araddr(s_axil_araddr_i),
      .s_axil_rvalid(s_axil_rvalid_o),
      .s_axil_rready(s_axil_rready_i),
      .s_axil_rdata(s_axil_rdata_o),
      .s_axil_rresp(s_axil_rresp_o),
      .s_axil_awprot('0),
      .s_axil_arprot('0),
      .hwif_in(to_regs),
      .hwif_out(regs)
  );

  launch_control u_control (
      .clk_i,
      .rst_ni,
      .request_i(regs.control.start.value),
      .abort_i(regs.control.abort.value),
      .legal_i(legal),
      .flushed_i(flushed),
      .writes_idle_i(writes_idle),
      .reads_idle_i(reads_idle),
      .feed_i(feed_state),
      .busy_o(busy),
      .capture_o(capture),
      .decode_o(decode),
      .start_o(start),
      .refused_o(refused),
      .aborting_o(aborting),
      .done_o(done),
      .cycles_o(cycles)
  );

  setup_capture u_capture (
      .clk_i(setup_clk),
      .capture_i(capture),
      .regs_i(regs),
      .schedule_o(schedule),
      .window_o(window),
      .row_operand_o(row_operand),
      .col_operand_o(col_operand),
      .result_o(result),
      .epilogue_o(epilogue_setup),
      .requant_o(requant),
      .lane_setup_o(lane_setup),
      .plane_index_o(plane_index)
  );

  setup_decode #(
      .Rows(Rows),
      .Cols(Cols),
      .RowWords(RowWords),
      .ColWords(ColWords),
      .BusBytes(BusBytes),
      .FloatMacs(FloatMacs)
  ) u_decode (
      .clk_i(setup_clk),
      .decode_i(decode),
      .schedule_i(schedule),
      .window_i(window),
      .row_operand_i(row_operand),
      .col_operand_i(col_operand),
      .result_i(result),
      .epilogue_i(epilogue_setup),
      .requant_i(requant),
      .lane_setup_i(lane_setup),
      .legal_o(legal),
      .row_order_o(row_order),
      .col_order_o(col_order),
      .row_slot_words_o(row_slot_words),
      .col_slot_words_o(col_slot_words)
  );

  conv_engine #(
      .Rows(Rows),
      .Cols(Cols),
      .RowWords(RowWords),
      .ColWords(ColWords),
      .BusBytes(BusBytes),
      .BurstBeats(BurstBeats),
      .FloatMacs(FloatMacs)
  ) u_engine (
      .clk_i,
      .rst_ni,
      .start_i(start),
      .aborting_i(aborting),
      .schedule_i(schedule),
      .window_i(window),
      .row_operand_i(row_operand),
      .col_operand_i(col_operand),
      .row_order_i(row_order),
      .col_order_i(col_order),
      .row_slot_words_i(row_slot_words),
      .col_slot_words_i(col_slot_words),
      .result_i(result),
      .epilogue_i(epilogue_setup),
      .requant_i(requant),
      .lane_setup_i(lane_setup),
      .plane_index_i(plane_index),
      .feed_state_o(feed_state),
      .flushed_o(flushed),
      .idle_o(writes_idle),
      .reads_idle_o(reads_idle),
      .ar_valid_o(m_axi_arvalid_o),
      .ar_ready_i(m_axi_arready_i),
      .ar_o({m_axi_araddr_o, m_axi_arlen_o}),
      .ar_id_o(m_axi_arid_o),
      .r_valid_i(m_axi_rvalid_i),
      .r_ready_o(m_axi_rready_o),
      .r_id_i(m_axi_rid_i),
      .r_last_i(m_axi_rlast_i),
      .r_data_i(m_axi_rdata_i),
      .aw_valid_o(m_axi_awvalid_o),
      .aw_ready_i(m_axi_awready_i),
      .aw_o({m_axi_awaddr_o, m_axi_awlen_o}),
      .w_valid_o(m_axi_wvalid_o),
      .w_ready_i(m_axi_wready_i),
      .w_data_o(m_axi_wdata_o),
      .w_strobe_o(m_axi_wstrb_o),
      .w_last_o(m_axi_wlast_o),
      .b_valid_i(m_axi_bvalid_i)
  );

  // All writes have one ID, and EXOKAY cannot come without exclusive accesses.
  logic unused_responses;
  assign unused_responses = ^{m_axi_bid_i, m_axi_bresp_i[0], m_axi_rresp_i[0]};
endmodule

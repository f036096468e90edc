// The datapath: two operand loaders, the feed, three units of which a launch uses one, and the store. Only wires.
module conv_engine
  import conv_pkg::*;
#(
    parameter int unsigned Rows       = 8,
    parameter int unsigned Cols       = 8,
    parameter int unsigned RowWords   = 256,
    parameter int unsigned ColWords   = 256,
    parameter int unsigned BusBytes   = 16,
    parameter int unsigned BurstBeats = 16,
    parameter bit          FloatMacs  = 1'b1
) (
    input  logic                  clk_i,
    input  logic                  rst_ni,
    input  logic                  start_i,
    input  logic                  aborting_i,
    input  schedule_t             schedule_i,
    input  window_t               window_i,
    input  operand_t              row_operand_i,
    input  operand_t              col_operand_i,
    input  load_order_t           row_order_i,
    input  load_order_t           col_order_i,
    input  buffer_addr_t          row_slot_words_i,
    input  buffer_addr_t          col_slot_words_i,
    input  result_t               result_i,
    input  epilogue_t             epilogue_i,
    input  requant_t              requant_i,
    input  lane_setup_t           lane_setup_i,
    input  plane_index_t          plane_index_i,
    output feed_state_t           feed_state_o,
    output logic                  flushed_o,
    output logic                  idle_o,
    output logic                  reads_idle_o,
    output logic                  ar_valid_o,
    input  logic                  ar_ready_i,
    output burst_t                ar_o,
    output client_t               ar_id_o,
    input  logic                  r_valid_i,
    output logic                  r_ready_o,
    input  client_t               r_id_i,
    input  logic                  r_last_i,
    input  logic [8*BusBytes-1:0] r_data_i,
    output logic                  aw_valid_o,
    input  logic                  aw_ready_i,
    output burst_t                aw_o,
    output logic                  w_valid_o,
    input  logic                  w_ready_i,
    output logic [8*BusBytes-1:0] w_data_o,
    output logic [BusBytes-1:0]   w_strobe_o,
    output logic                  w_last_o,
    input  logic                  b_valid_i
);
  // Read clients: the row operand, the column operand, prior values, the channels' parameters.
  logic [ReadClients-1:0] burst_valid, burst_ready, bus_valid, bus_ready;
  burst_t bursts[ReadClients], store_bursts[2];
  logic [8*BusBytes-1:0] bus_data;
  logic datapath_rst_n, none_owed;

  buffer_addr_t filled[2];
  buffer_read_t read_at[2];
  logic [1:0] free;
  logic read;
  cell_t row_cells[WordBytes*Rows], col_cells[WordBytes*Cols];
  word_t row_raw[Rows];
  term_t row_terms[Rows], col_terms[Cols];
  logic matmul, depthwise, pools, step_valid, array_ready, pool_ready, depthwise_ready, ends_window;
  ends_t ends;
  slide_t slide;
  logic array_clk, pool_clk, depthwise_clk;
  logic array_tile_valid, pool_tile_valid, depthwise_tile_valid, tile_take;
  word_t array_tile[Rows*Cols], pool_tile[Rows*Cols], pool_mask[Rows*Cols], depthwise_tile[Rows*Cols];

  assign bursts[2] = store_bursts[0];
  assign bursts[3] = store_bursts[1];
  assign matmul = schedule_i.op == OpMatmul;
  assign depthwise = is_depthwise(schedule_i.op);
  assign pools = !matmul && !depthwise;
  // An abort resets all but the bus's own ends, which finish the bursts that they have begun.
  assign datapath_rst_n = rst_ni && !aborting_i;
  assign reads_idle_o = none_owed && !ar_valid_o;

  clock_gate u_array_gate (.clk_i, .enable_i(matmul || !datapath_rst_n), .clk_o(array_clk));
  clock_gate u_pool_gate (.clk_i, .enable_i(pools || !datapath_rst_n), .clk_o(pool_clk));
  clock_gate u_depthwise_gate (.clk_i, .enable_i(depthwise || !datapath_rst_n), .clk_o(depthwise_clk));

  read_return #(.BusBytes(BusBytes)) u_return (
      .clk_i,
      .rst_ni,
      .discard_i(aborting_i),
      .asked_i(ar_valid_o && ar_ready_i),
      .idle_o(none_owed),
      .valid_i(r_valid_i),
      .ready_o(r_ready_o),
      .id_i(r_id_i),
      .last_i(r_last_i),
      .data_i(r_data_i),
      .valid_o(bus_valid),
      .ready_i(bus_ready),
      .data_o(bus_data)
  );

  read_arbiter u_arbiter (
      .clk_i,
      .rst_ni,
      .valid_i(aborting_i ? '0 : burst_valid),
      .ready_o(burst_ready),
      .burst_i(bursts),
      .valid_o(ar_valid_o),
      .ready_i(ar_ready_i),
      .burst_o(ar_o),
      .id_o(ar_id_o)
  );

  operand_loader #(.Lines(Rows), .Words(RowWords), .BusBytes(BusBytes), .BurstBeats(BurstBeats)) u_row_loader (
      .*,
      .rst_ni(datapath_rst_n),
      .order_i(row_order_i),
      .operand_i(row_operand_i),
      .slot_words_i(row_slot_words_i),
      .burst_valid_o(burst_valid[0]),
      .burst_ready_i(burst_ready[0]),
      .burst_o(bursts[0]),
      .bus_valid_i(bus_valid[0]),
      .bus_ready_o(bus_ready[0]),
      .bus_data_i(bus_data),
      .filled_o(filled[0]),
      .free_i(free[0]),
      .read_i(read),
      .read_at_i(read_at[0]),
      .cells_o(row_cells)
  );

  operand_loader #(.Lines(Cols), .Words(ColWords), .BusBytes(BusBytes), .BurstBeats(BurstBeats)) u_col_loader (
      .*,
      .rst_ni(datapath_rst_n),
      .order_i(col_order_i),
      .operand_i(col_operand_i),
      .slot_words_i(col_slot_words_i),
      .burst_valid_o(burst_valid[1]),
      .burst_ready_i(burst_ready[1]),
      .burst_o(bursts[1]),
      .bus_valid_i(bus_valid[1]),
      .bus_ready_o(bus_ready[1]),
      .bus_data_i(bus_data),
      .filled_o(filled[1]),
      .free_i(free[1]),
      .read_i(read && col_order_i.enable),
      .read_at_i(read_at[1]),
      .cells_o(col_cells)
  );

  operand_feed #(.Rows(Rows), .Cols(Cols), .RowWords(RowWords), .ColWords(ColWords)) u_feed (
      .*,
      .rst_ni(datapath_rst_n),
      .depthwise_clk_i(depthwise_clk),
      .format_i('{row_operand_i.format, col_operand_i.format}),
      .slot_words_i('{row_slot_words_i, col_slot_words_i}),
      .uses_cols_i(col_order_i.enable),
      .whole_i(lane_setup_i.whole),
      .filled_i(filled),
      .free_o(free),
      .read_o(read),
      .read_at_o(read_at),
      .row_cells_i(row_cells),
      .col_cells_i(col_cells),
      .valid_o(step_valid),
      .ready_i(matmul ? array_ready : depthwise ? depthwise_ready : pool_ready),
      .row_terms_o(row_terms),
      .row_raw_o(row_raw),
      .col_terms_o(col_terms),
      .ends_window_o(ends_window),
      .ends_o(ends),
      .slide_o(slide),
      .state_o(feed_state_o)
  );

  systolic_array #(.Rows(Rows), .Cols(Cols), .FloatMacs(FloatMacs)) u_array (
      .clk_i(array_clk),
      .rst_ni(datapath_rst_n),
      .is_float_i(row_operand_i.format.dtype != Int8),
      .valid_i(step_valid && matmul),
      .ready_o(array_ready),
      .ends_i(ends),
      .row_terms_i(row_terms),
      .col_terms_i(col_terms),
      .tile_valid_o(array_tile_valid),
      .tile_take_i(tile_take && matmul),
      .tile_o(array_tile)
  );

  pool_unit #(.Rows(Rows), .Cols(Cols)) u_pool (
      .*,
      .clk_i(pool_clk),
      .rst_ni(datapath_rst_n),
      .op_i(schedule_i.op),
      .setup_i(lane_setup_i),
      .rule_i(requant_i.rule),
      .is_int32_i(row_operand_i.format.dtype == Int32),
      .is_unsigned_i(row_operand_i.format.integers.is_unsigned),
      .has_mask_i(result_i.has_mask),
      .divisor_i(schedule_i.divisor[DivisorBits-1:0]),
      .valid_i(step_valid && pools),
      .ready_o(pool_ready),
      .ends_window_i(ends_window),
      .ends_panel_i(ends.depth),
      .row_terms_i(row_terms),
      .row_raw_i(row_raw),
      .col_terms_i(col_terms),
      .tile_valid_o(pool_tile_valid),
      .tile_take_i(tile_take),
      .tile_o(pool_tile),
      .mask_o(pool_mask)
  );

  depthwise_unit #(.Rows(Rows), .Cols(Cols), .FloatMacs(FloatMacs)) u_depthwise (
      .clk_i(depthwise_clk),
      .rst_ni(datapath_rst_n),
      .window_i,
      .is_float_i(row_operand_i.format.dtype != Int8),
      .valid_i(step_valid && depthwise),
      .ready_o(depthwise_ready),
      .slide_i(slide),
      .row_terms_i(row_terms),
      .col_terms_i(col_terms),
      .tile_valid_o(depthwise_tile_valid),
      .tile_take_i(tile_take && depthwise),
      .tile_o(depthwise_tile)
  );

  store_path #(.Rows(Rows), .Cols(Cols), .BusBytes(BusBytes), .BurstBeats(BurstBeats)) u_store (
      .*,
      .rst_ni(datapath_rst_n),
      .writer_rst_ni(rst_ni && !(aborting_i && idle_o)),
      .tile_valid_i(array_tile_valid || pool_tile_valid || depthwise_tile_valid),
      .tile_take_o(tile_take),
      .array_tile_i(array_tile),
      .pool_tile_i(pool_tile),
      .pool_mask_i(pool_mask),
      .depthwise_tile_i(depthwise_tile),
      .burst_valid_o(burst_valid[3:2]),
      .burst_ready_i(burst_ready[3:2]),
      .burst_o(store_bursts),
      .bus_valid_i(bus_valid[3:2]),
      .bus_ready_o(bus_ready[3:2]),
      .bus_data_i(bus_data)
  );
endmodule

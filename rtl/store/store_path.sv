// From a result tile to memory: drain, fetch prior values and channels' parameters, epilogue, pack into beats, write in bursts.
module store_path
  import conv_pkg::*;
#(
    parameter int unsigned Rows       = 8,
    parameter int unsigned Cols       = 8,
    parameter int unsigned BusBytes   = 16,
    parameter int unsigned BurstBeats = 16
) (
    input  logic                       clk_i,
    input  logic                       rst_ni,
    input  logic                       writer_rst_ni,
    input  logic                       start_i,
    input  schedule_t                  schedule_i,
    input  result_t                    result_i,
    input  epilogue_t                  epilogue_i,
    input  requant_t                   requant_i,
    input  logic                       tile_valid_i,
    output logic                       tile_take_o,
    input  word_t                      array_tile_i [Rows*Cols],
    input  word_t                      pool_tile_i  [Rows*Cols],
    input  word_t                      pool_mask_i  [Rows*Cols],
    input  word_t                      depthwise_tile_i[Rows*Cols],
    output logic      [           1:0] burst_valid_o,  // prior values, then the channels' parameters
    input  logic      [           1:0] burst_ready_i,
    output burst_t                     burst_o      [        2],
    input  logic      [           1:0] bus_valid_i,
    output logic      [           1:0] bus_ready_o,
    input  logic      [8*BusBytes-1:0] bus_data_i,
    output logic                       aw_valid_o,
    input  logic                       aw_ready_i,
    output burst_t                     aw_o,
    output logic                       w_valid_o,
    input  logic                       w_ready_i,
    output logic      [8*BusBytes-1:0] w_data_o,
    output logic      [  BusBytes-1:0] w_strobe_o,
    output logic                       w_last_o,
    input  logic                       b_valid_i,
    output logic                       flushed_o,
    output logic                       idle_o
);
  localparam int unsigned Lanes = Rows < BusBytes / 2 ? Rows : BusBytes / 2;

  logic drained_valid, drained_ready, fetched_valid, fetched_ready, joined_valid, joined_ready;
  logic finished_valid, finished_ready;
  store_lane_t [Lanes-1:0] drained, fetched, joined;
  store_tag_t drained_tag, fetched_tag, joined_tag, finished_tag;
  addends_t addends[Lanes];
  word_t prior[Lanes], finished_data[Lanes];
  addr_t finished_addr[Lanes];
  logic [Lanes-1:0] finished_enable;
  logic beat_push, beat_ready, beat_continues;
  addr_t beat_addr;
  logic [8*BusBytes-1:0] beat_data;
  logic [BusBytes-1:0] beat_strobe;

  tile_drain #(.Rows(Rows), .Cols(Cols), .Lanes(Lanes)) u_drain (
      .*,
      .dtype_i(epilogue_i.dtype),
      .valid_o(drained_valid),
      .ready_i(drained_ready),
      .lanes_o(drained),
      .tag_o(drained_tag)
  );

  prior_fetch #(.Lanes(Lanes), .BusBytes(BusBytes), .BurstBeats(BurstBeats)) u_fetch (
      .*,
      .reads_prior_i(epilogue_i.prior),
      .burst_valid_o(burst_valid_o[0]),
      .burst_ready_i(burst_ready_i[0]),
      .burst_o(burst_o[0]),
      .bus_valid_i(bus_valid_i[0]),
      .bus_ready_o(bus_ready_o[0]),
      .valid_i(drained_valid),
      .ready_o(drained_ready),
      .lanes_i(drained),
      .tag_i(drained_tag),
      .valid_o(fetched_valid),
      .ready_i(fetched_ready),
      .lanes_o(fetched),
      .tag_o(fetched_tag),
      .prior_o(prior)
  );

  channel_ring #(.Rows(Rows), .Cols(Cols), .Lanes(Lanes), .BusBytes(BusBytes), .BurstBeats(BurstBeats)) u_channels (
      .*,
      .reads_bias_i(epilogue_i.bias),
      .burst_valid_o(burst_valid_o[1]),
      .burst_ready_i(burst_ready_i[1]),
      .burst_o(burst_o[1]),
      .bus_valid_i(bus_valid_i[1]),
      .bus_ready_o(bus_ready_o[1]),
      .valid_i(fetched_valid),
      .ready_o(fetched_ready),
      .lanes_i(fetched),
      .tag_i(fetched_tag),
      .prior_i(prior),
      .valid_o(joined_valid),
      .ready_i(joined_ready),
      .lanes_o(joined),
      .tag_o(joined_tag),
      .addends_o(addends)
  );

  epilogue #(.Lanes(Lanes)) u_epilogue (
      .clk_i,
      .rst_ni,
      .setup_i(epilogue_i),
      .requant_i,
      .valid_i(joined_valid),
      .ready_o(joined_ready),
      .lanes_i(joined),
      .tag_i(joined_tag),
      .addends_i(addends),
      .valid_o(finished_valid),
      .ready_i(finished_ready),
      .enable_o(finished_enable),
      .addr_o(finished_addr),
      .data_o(finished_data),
      .tag_o(finished_tag)
  );

  beat_packer #(.Lanes(Lanes), .BusBytes(BusBytes)) u_packer (
      .clk_i,
      .rst_ni,
      .dtype_i(epilogue_i.dtype),
      .valid_i(finished_valid),
      .ready_o(finished_ready),
      .enable_i(finished_enable),
      .addr_i(finished_addr),
      .data_i(finished_data),
      .tag_i(finished_tag),
      .push_o(beat_push),
      .ready_i(beat_ready),
      .addr_o(beat_addr),
      .data_o(beat_data),
      .strobe_o(beat_strobe),
      .continues_o(beat_continues),
      .flushed_o
  );

  burst_writer #(.BusBytes(BusBytes), .BurstBeats(BurstBeats)) u_writer (
      .*,
      .rst_ni(writer_rst_ni),
      .push_i(beat_push),
      .ready_o(beat_ready),
      .addr_i(beat_addr),
      .data_i(beat_data),
      .strobe_i(beat_strobe),
      .continues_i(beat_continues)
  );

`ifndef SYNTHESIS
  handshake_check #($bits(drained[0])) u_drained_check (
      .clk_i, .rst_ni, .valid_i(drained_valid), .ready_i(drained_ready), .data_i(drained[0])
  );
  handshake_check #($bits(fetched[0])) u_fetched_check (
      .clk_i, .rst_ni, .valid_i(fetched_valid), .ready_i(fetched_ready), .data_i(fetched[0])
  );
  handshake_check #($bits(finished_addr[0])) u_finished_check (
      .clk_i, .rst_ni, .valid_i(finished_valid), .ready_i(finished_ready), .data_i(finished_addr[0])
  );
`endif
endmodule

// A quantised convolution layer on AXI-Stream, at one multiply a cycle.
//
// Set the layer's pins, and then send the filters, the biases and one image, each in logical order and ended by tlast.
// tuser says which of the three a beat belongs to. The results follow in logical order, and tlast marks the last.
//
//   s_axis -> loader -> (memories) -> sequencer -> mac -> requantiser -> fifo -> m_axis
module layer_engine (
    input  logic               clk,
    input  logic               rst,
    // The layer
    input  logic        [ 3:0] channels,
    input  logic        [ 2:0] filters,
    input  logic        [ 3:0] height,
    input  logic        [ 3:0] width,
    input  logic        [ 1:0] filter_height,
    input  logic        [ 1:0] filter_width,
    input  logic        [ 1:0] stride_down,
    input  logic        [ 1:0] stride_across,
    input  logic               pad_down,
    input  logic               pad_across,
    input  logic        [ 3:0] out_height,
    input  logic        [ 3:0] out_width,
    input  logic signed [ 7:0] x_zero,
    input  logic signed [ 7:0] out_zero,
    input  logic        [14:0] multiplier,
    input  logic        [ 4:0] shift,
    input  logic               relu,
    // Its data
    input  logic        [31:0] s_axis_tdata,
    input  logic        [ 1:0] s_axis_tuser,
    input  logic               s_axis_tlast,
    input  logic               s_axis_tvalid,
    output logic               s_axis_tready,
    output logic        [ 7:0] m_axis_tdata,
    output logic               m_axis_tlast,
    output logic               m_axis_tvalid,
    input  logic               m_axis_tready
);
  logic start, busy;
  logic [10:0] pixel_address;
  logic [8:0] weight_address;
  logic [1:0] filter;
  logic signed [7:0] pixel, weight;
  logic signed [31:0] bias;

  logic tap_valid, tap_ready, tap_is_padding, tap_is_first, tap_ends_sum, tap_ends_image;
  logic sum_valid, sum_ready, sum_is_last;
  logic signed [31:0] sum;
  logic result_valid, result_ready, result_is_last;
  logic signed [7:0] result;

  loader u_loader (
      .clk,
      .rst,
      .busy,
      .start,
      .data (s_axis_tdata),
      .kind (s_axis_tuser),
      .last (s_axis_tlast),
      .valid(s_axis_tvalid),
      .ready(s_axis_tready),
      .pixel_address,
      .weight_address,
      .filter,
      .pixel,
      .weight,
      .bias
  );

  sequencer u_sequencer (.*);

  mac u_mac (.*);

  requantiser u_requantiser (.*);

  fifo #(
      .Width(9)
  ) u_fifo (
      .clk,
      .rst,
      .in_data  ({result_is_last, result}),
      .in_valid (result_valid),
      .in_ready (result_ready),
      .out_data ({m_axis_tlast, m_axis_tdata}),
      .out_valid(m_axis_tvalid),
      .out_ready(m_axis_tready)
  );
endmodule

// A 3 x 3 convolution of up to four uint4 channels into four, with int4 weights and without padding.
//
// One beat of the filter stream holds all of an output channel: its 36 weights, a nibble each, with its bias, multiplier
// and shift. Load them while no image is under way. A pixel has a nibble for each channel; tuser marks the first of an
// image, and tlast the last of a row. Each sum is scaled by multiplier / 2^shift, with ties rounded up, and saturated.
module nibble_conv #(
    parameter int MaxWidth = 16
) (
    input  logic         clk,
    input  logic         rst_n,
    input  logic         relu,
    input  logic [  3:0] x_zero,
    input  logic [  3:0] out_zero,
    input  logic         filter_valid,
    input  logic [  1:0] filter_channel,
    input  logic [143:0] filter_weights,  // by row, column and input channel, from the low bits
    input  logic [ 31:0] filter_bias,
    input  logic [ 31:0] filter_multiplier,
    input  logic [  5:0] filter_shift,
    input  logic [ 15:0] s_axis_tdata,
    input  logic         s_axis_tuser,
    input  logic         s_axis_tlast,
    input  logic         s_axis_tvalid,
    output logic         s_axis_tready,
    output logic [ 15:0] m_axis_tdata,
    output logic         m_axis_tvalid,
    input  logic         m_axis_tready
);
  logic [35:0][3:0] weights[4], window;
  int bias[4], multiplier[4], sums[4];
  logic [5:0] shift[4];
  logic [15:0] above[MaxWidth], two_above[MaxWidth];
  logic [$clog2(MaxWidth)-1:0] next_column, column;
  logic [1:0] full_rows;
  logic window_valid, sums_valid, takes_pixel;

  assign s_axis_tready = !m_axis_tvalid || m_axis_tready;
  assign takes_pixel = s_axis_tvalid && s_axis_tready;
  assign column = s_axis_tuser ? '0 : next_column;

  function automatic int accumulate(int k);
    accumulate = bias[k];
    for (int i = 0; i < 36; i++) accumulate += (int'(window[i]) - int'(x_zero)) * int'($signed(weights[k][i]));
  endfunction

  function automatic logic [3:0] requantise(int k);
    longint half = (64'd1 << shift[k]) >> 1;
    longint value = (longint'(sums[k]) * longint'(multiplier[k]) + half) >>> shift[k];
    if (relu && value < 0) value = 0;
    value += longint'(out_zero);
    return value < 0 ? 0 : value > 15 ? 15 : value[3:0];
  endfunction

  always_ff @(posedge clk) begin
    if (filter_valid) begin
      weights[filter_channel] <= filter_weights;
      bias[filter_channel] <= filter_bias;
      multiplier[filter_channel] <= filter_multiplier;
      shift[filter_channel] <= filter_shift;
    end
    if (takes_pixel) begin
      window <= {s_axis_tdata, window[35:28], above[column], window[23:16], two_above[column], window[11:4]};
      above[column] <= s_axis_tdata;
      two_above[column] <= above[column];
      next_column <= s_axis_tlast ? '0 : column + 1'b1;
      if (s_axis_tuser) full_rows <= 0;
      else if (s_axis_tlast && full_rows != 2) full_rows <= full_rows + 1'b1;
    end
    if (s_axis_tready) begin
      for (int k = 0; k < 4; k++) begin
        sums[k] <= accumulate(k);
        m_axis_tdata[4*k+:4] <= requantise(k);
      end
    end
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) begin
      {m_axis_tvalid, sums_valid, window_valid} <= '0;
    end else if (s_axis_tready) begin
      {m_axis_tvalid, sums_valid} <= {sums_valid, window_valid};
      window_valid <= takes_pixel && full_rows == 2 && column >= 2;
    end
  end
endmodule

// A 3 x 3 convolution of up to four int8 channels into one int32 channel, without padding, on AXI-Stream.
//
// A beat with tuser set is a weight: send all nine, row by row, before each image. Any other beat is a pixel, and
// tlast ends its row. Each byte of a beat is a channel. Two line buffers hold the rows above the one that arrives.
module line_buffer_conv #(
    parameter MaxWidth = 32
) (
    input  wire        clk,
    input  wire        rst,
    input  wire        relu,
    input  wire [31:0] s_axis_tdata,
    input  wire        s_axis_tuser,
    input  wire        s_axis_tlast,
    input  wire        s_axis_tvalid,
    output wire        s_axis_tready,
    output reg  [31:0] m_axis_tdata,
    output reg         m_axis_tlast,
    output reg         m_axis_tvalid,
    input  wire        m_axis_tready
);
  reg [31:0] above[0:MaxWidth-1], two_above[0:MaxWidth-1];
  reg [9*32-1:0] weights, window;  // tap 0 is the top left, in the low bits
  reg [$clog2(MaxWidth)-1:0] column;
  reg [1:0] full_rows;
  reg window_valid, window_last;

  assign s_axis_tready = !m_axis_tvalid || m_axis_tready;
  wire takes_weight = s_axis_tvalid && s_axis_tready && s_axis_tuser;
  wire takes_pixel = s_axis_tvalid && !s_axis_tuser;

  reg signed [31:0] sum;
  integer i;
  always @* begin
    sum = 0;
    for (i = 0; i < 36; i = i + 1) sum = sum + $signed(window[8*i+:8]) * $signed(weights[8*i+:8]);
  end

  always @(posedge clk) begin
    if (takes_weight) begin
      weights   <= {s_axis_tdata, weights[9*32-1:32]};
      column    <= 0;
      full_rows <= 0;
    end
    if (takes_pixel) begin
      window <= {s_axis_tdata, window[7*32+:64], above[column], window[4*32+:64], two_above[column], window[32+:64]};
      above[column] <= s_axis_tdata;
      two_above[column] <= above[column];
      column <= s_axis_tlast ? 0 : column + 1;
      if (s_axis_tlast && full_rows != 2) full_rows <= full_rows + 1;
    end
    if (s_axis_tready) begin
      window_valid  <= takes_pixel && full_rows == 2 && column >= 2;
      window_last   <= s_axis_tlast;
      m_axis_tvalid <= window_valid;
      m_axis_tlast  <= window_last;
      m_axis_tdata  <= relu && sum < 0 ? 0 : sum;
    end
    if (rst) begin
      window_valid  <= 0;
      m_axis_tvalid <= 0;
    end
  end
endmodule

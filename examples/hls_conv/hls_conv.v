// A convolution of one channel of C ints, with the ports that Vitis HLS gives this function:
//
//     void hls_conv(int x[1024], int w[16], hls::stream<int> &y, hls::stream<int> &bias, int rows, int cols, int taps)
//
// The arrays are ap_memory, the streams are ap_fifo, and the block is ap_ctrl_hs. The filter is taps x taps.
module hls_conv (
    input  wire        ap_clk,
    input  wire        ap_rst,
    input  wire        ap_start,
    output wire        ap_done,
    output wire        ap_idle,
    output wire        ap_ready,
    output wire [ 9:0] x_address0,
    output wire        x_ce0,
    input  wire [31:0] x_q0,
    output wire [ 3:0] w_address0,
    output wire        w_ce0,
    input  wire [31:0] w_q0,
    input  wire [31:0] bias_dout,
    input  wire        bias_empty_n,
    output wire        bias_read,
    output wire [31:0] y_din,
    input  wire        y_full_n,
    output wire        y_write,
    input  wire [31:0] rows,
    input  wire [31:0] cols,
    input  wire [31:0] taps
);
  localparam [2:0] Idle = 0, TakeBias = 1, Multiply = 2, Drain = 3, Give = 4, Done = 5;

  reg [2:0] state;
  reg [31:0] p, q, r, s, bias, sum;
  reg product_due;

  wire ends_filter_row = s == taps - 1;
  wire ends_filter = ends_filter_row && r == taps - 1;
  wire ends_row = q == cols - taps;
  wire ends_image = ends_row && p == rows - taps;

  assign ap_idle = state == Idle && !ap_start;
  assign ap_done = state == Done;
  assign ap_ready = ap_done;
  assign x_address0 = (p + r) * cols + q + s;
  assign w_address0 = r * taps + s;
  assign x_ce0 = state == Multiply;
  assign w_ce0 = x_ce0;
  assign bias_read = state == TakeBias && bias_empty_n;
  assign y_din = sum + bias;
  assign y_write = state == Give && y_full_n;

  always @(posedge ap_clk) begin
    product_due <= x_ce0;
    if (product_due) sum <= sum + x_q0 * w_q0;
    case (state)
      Idle: begin
        {p, q, r, s, sum} <= 0;
        if (ap_start) state <= TakeBias;
      end
      TakeBias: begin
        bias <= bias_dout;
        if (bias_read) state <= Multiply;
      end
      Multiply: begin
        s <= ends_filter_row ? 0 : s + 1;
        if (ends_filter_row) r <= ends_filter ? 0 : r + 1;
        if (ends_filter) state <= Drain;
      end
      Drain: state <= Give;
      Give:
      if (y_write) begin
        sum <= 0;
        q <= ends_row ? 0 : q + 1;
        if (ends_row) p <= p + 1;
        state <= ends_image ? Done : Multiply;
      end
      default: state <= Idle;
    endcase
    if (ap_rst) state <= Idle;
  end
endmodule

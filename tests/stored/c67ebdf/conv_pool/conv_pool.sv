// A 3 x 3 convolution in Q8.8, an optional ReLU and a 2 x 2 max pool, at one multiply a cycle.
// Activations are in one SRAM, which may stall, and filters in another. Both have 16-bit words and a latency of 1.
//
// APB registers: 0x00 control (a write starts; bit 0 is ReLU), 0x04 x, 0x08 w, 0x0c y (word addresses),
// 0x10 channels, 0x14 filters, 0x18 height, 0x1c width.
module conv_pool (
    input  logic               clk,
    input  logic               rst,
    input  logic               psel,
    input  logic               penable,
    input  logic               pwrite,
    input  logic        [ 4:0] paddr,
    input  logic        [31:0] pwdata,
    output logic        [31:0] prdata,
    output logic               x_req,
    input  logic               x_ready,
    output logic        [11:0] x_addr,
    input  logic signed [15:0] x_data,
    output logic        [ 8:0] w_addr,
    input  logic signed [15:0] w_data,
    output logic               y_req,
    input  logic               y_ready,
    output logic        [11:0] y_addr,
    output logic signed [15:0] y_data,
    output logic               done     // for one cycle
);
  logic [11:0] registers[8];
  wire relu = registers[0][0];
  wire [11:0] x_base = registers[1], w_base = registers[2], y_base = registers[3];
  wire [11:0] channels = registers[4], filters = registers[5], height = registers[6], width = registers[7];
  wire write = psel && penable && pwrite;

  always_ff @(posedge clk) if (write) registers[paddr[4:2]] <= pwdata[11:0];
  assign prdata = 32'(registers[paddr[4:2]]);

  enum logic [2:0] {Idle, Taps, Drain, Pool, Store} state;
  logic [11:0] k, row, column, c, r, s;  // row and column are those of the pool's first corner
  logic [1:0] corner;
  logic arrives;
  logic signed [39:0] sum, rounded;
  logic signed [15:0] saturated, activated;

  assign x_req = state == Taps;
  assign x_addr = x_base + (c * height + row + 12'(corner[1]) + r) * width + column + 12'(corner[0]) + s;
  assign w_addr = 9'(w_base + (k * channels + c) * 12'd9 + r * 12'd3 + s);
  assign y_req = state == Store;

  assign rounded = (sum + 128) >>> 8;
  assign saturated = rounded > 32767 ? 16'sh7fff : rounded < -32768 ? 16'sh8000 : 16'(rounded);
  assign activated = relu && saturated < 0 ? 16'sd0 : saturated;

  always_ff @(posedge clk) begin
    done <= 1'b0;
    arrives <= x_req;
    if (arrives) sum <= sum + 40'(x_data) * 40'(w_data);
    case (state)
      Taps:
      if (x_ready) begin
        s <= s == 2 ? '0 : s + 1;
        if (s == 2) r <= r == 2 ? '0 : r + 1;
        if (s == 2 && r == 2) c <= c + 1 == channels ? '0 : c + 1;
        if (s == 2 && r == 2 && c + 1 == channels) state <= Drain;
      end
      Drain: state <= Pool;
      Pool: begin
        if (corner == 0 || activated > y_data) y_data <= activated;
        sum <= '0;
        corner <= corner + 1;
        state <= corner == 3 ? Store : Taps;
      end
      Store:
      if (y_ready) begin
        y_addr <= y_addr + 1;
        state  <= Taps;
        if (column + 6 <= width) column <= column + 2;
        else if (row + 6 <= height) {row, column} <= {row + 12'd2, 12'd0};
        else if (k + 1 < filters) {k, row, column} <= {k + 12'd1, 24'd0};
        else begin
          state <= Idle;
          done  <= 1'b1;
        end
      end
      default:
      if (write && paddr == 0) begin
        {k, row, column, c, r, s, corner, sum} <= '0;
        y_addr <= y_base;
        state <= Taps;
      end
    endcase
    if (rst) begin
      state <= Idle;
      done  <= 1'b0;
    end
  end
endmodule

// Scales a sum, rounds halves up, applies the ReLU, adds the zero point and saturates to int8.
module requantiser (
    input  logic               clk,
    input  logic               rst,
    input  logic        [14:0] multiplier,
    input  logic        [ 4:0] shift,
    input  logic signed [ 7:0] out_zero,
    input  logic               relu,
    input  logic signed [31:0] sum,
    input  logic               sum_is_last,
    input  logic               sum_valid,
    output logic               sum_ready,
    output logic signed [ 7:0] result,
    output logic               result_is_last,
    output logic               result_valid,
    input  logic               result_ready
);
  localparam int Largest = 127;
  localparam int Smallest = -128;

  logic signed [47:0] scaled;
  logic signed [47:0] half;
  logic signed [47:0] rounded;
  logic signed [47:0] activated;
  logic signed [47:0] moved;

  assign sum_ready = !result_valid || result_ready;

  always_ff @(posedge clk) begin
    if (sum_ready) begin
      scaled <= sum * $signed({1'b0, multiplier});
      result_is_last <= sum_is_last;
    end
  end

  always_ff @(posedge clk) begin
    if (rst) result_valid <= 0;
    else if (sum_ready) result_valid <= sum_valid;
  end

  assign half = (48'sd1 << shift) >> 1;
  assign rounded = (scaled + half) >>> shift;
  assign activated = relu && rounded < 0 ? 0 : rounded;
  assign moved = activated + out_zero;

  always_comb begin
    if (moved > Largest) result = 8'(Largest);
    else if (moved < Smallest) result = 8'(Smallest);
    else result = moved[7:0];
  end
endmodule

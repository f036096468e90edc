// Stores the filters, the biases and the image, and starts the sequencer once the image is whole.
module loader (
    input  logic               clk,
    input  logic               rst,
    input  logic               busy,
    output logic               start,
    input  logic        [31:0] data,
    input  logic        [ 1:0] kind,
    input  logic               last,
    input  logic               valid,
    output logic               ready,
    input  logic        [10:0] pixel_address,
    input  logic        [ 8:0] weight_address,
    input  logic        [ 1:0] filter,
    output logic signed [ 7:0] pixel,
    output logic signed [ 7:0] weight,
    output logic signed [31:0] bias
);
  localparam logic [1:0] Pixel = 0;
  localparam logic [1:0] Weight = 1;
  localparam logic [1:0] Bias = 2;

  logic [7:0] pixels[2048];
  logic [7:0] weights[512];
  logic [31:0] biases[4];
  logic [10:0] count;
  logic takes;

  assign ready = !busy && !start;
  assign takes = valid && ready;

  always_ff @(posedge clk) begin
    if (takes && kind == Pixel) pixels[count] <= data[7:0];
    if (takes && kind == Weight) weights[count[8:0]] <= data[7:0];
    if (takes && kind == Bias) biases[count[1:0]] <= data;
  end

  always_ff @(posedge clk) begin
    if (rst) begin
      count <= 0;
      start <= 0;
    end else begin
      if (takes) count <= last ? 0 : count + 1;
      start <= takes && last && kind == Pixel;
    end
  end

  assign pixel  = pixels[pixel_address];
  assign weight = weights[weight_address];
  assign bias   = biases[filter];
endmodule

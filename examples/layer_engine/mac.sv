// Multiplies in one stage, and adds up in the next.
module mac (
    input  logic               clk,
    input  logic               rst,
    input  logic signed [ 7:0] x_zero,
    input  logic signed [ 7:0] pixel,
    input  logic signed [ 7:0] weight,
    input  logic signed [31:0] bias,
    input  logic               tap_valid,
    output logic               tap_ready,
    input  logic               tap_is_padding,
    input  logic               tap_is_first,
    input  logic               tap_ends_sum,
    input  logic               tap_ends_image,
    output logic signed [31:0] sum,
    output logic               sum_is_last,
    output logic               sum_valid,
    input  logic               sum_ready
);
  logic signed [ 8:0] centred;
  logic signed [16:0] product;
  logic signed [31:0] product_bias;
  logic signed [31:0] acc;
  logic product_valid, product_is_first, product_ends_sum, product_ends_image;
  logic advances;

  assign advances = !sum_valid || sum_ready;
  assign tap_ready = advances;
  assign centred = pixel - x_zero;

  always_ff @(posedge clk) begin
    if (advances) begin
      product <= tap_is_padding ? 17'sd0 : centred * weight;
      product_bias <= bias;
      product_is_first <= tap_is_first;
      product_ends_sum <= tap_ends_sum;
      product_ends_image <= tap_ends_image;
      if (product_valid) acc <= (product_is_first ? product_bias : acc) + product;
      sum_is_last <= product_ends_image;
    end
  end

  always_ff @(posedge clk) begin
    if (rst) begin
      product_valid <= 0;
      sum_valid <= 0;
    end else if (advances) begin
      product_valid <= tap_valid;
      sum_valid <= product_valid && product_ends_sum;
    end
  end

  assign sum = acc;
endmodule

// Walks through every tap of every output: filter, output row, output column, channel, filter row, filter column.
module sequencer (
    input  logic        clk,
    input  logic        rst,
    input  logic        start,
    output logic        busy,
    input  logic [ 3:0] channels,
    input  logic [ 2:0] filters,
    input  logic [ 3:0] height,
    input  logic [ 3:0] width,
    input  logic [ 1:0] filter_height,
    input  logic [ 1:0] filter_width,
    input  logic [ 1:0] stride_down,
    input  logic [ 1:0] stride_across,
    input  logic        pad_down,
    input  logic        pad_across,
    input  logic [ 3:0] out_height,
    input  logic [ 3:0] out_width,
    output logic [10:0] pixel_address,
    output logic [ 8:0] weight_address,
    output logic [ 1:0] filter,
    output logic        tap_valid,
    input  logic        tap_ready,
    output logic        tap_is_padding,
    output logic        tap_is_first,
    output logic        tap_ends_sum,
    output logic        tap_ends_image
);
  logic [3:0] out_row, out_column;
  logic [2:0] channel;
  logic [1:0] tap_row, tap_column;
  logic [4:0] row, column;  // the padding before the image wraps round, to above its size
  logic ends_tap_row, ends_window, ends_out_row, ends_plane;
  logic steps;

  assign row = 5'(out_row) * 5'(stride_down) + 5'(tap_row) - 5'(pad_down);
  assign column = 5'(out_column) * 5'(stride_across) + 5'(tap_column) - 5'(pad_across);
  assign tap_is_padding = row >= 5'(height) || column >= 5'(width);
  assign pixel_address = (11'(channel) * 11'(height) + 11'(row)) * 11'(width) + 11'(column);

  logic [8:0] plane;
  assign plane = 9'(filter) * 9'(channels) + 9'(channel);
  assign weight_address = (plane * 9'(filter_height) + 9'(tap_row)) * 9'(filter_width) + 9'(tap_column);

  assign ends_tap_row = tap_column == filter_width - 1;
  assign ends_window = ends_tap_row && tap_row == filter_height - 1;
  assign tap_ends_sum = ends_window && 4'(channel) == channels - 1;
  assign ends_out_row = tap_ends_sum && out_column == out_width - 1;
  assign ends_plane = ends_out_row && out_row == out_height - 1;
  assign tap_ends_image = ends_plane && 3'(filter) == filters - 1;
  assign tap_is_first = channel == 0 && tap_row == 0 && tap_column == 0;

  assign tap_valid = busy;
  assign steps = tap_valid && tap_ready;

  always_ff @(posedge clk) begin
    if (rst) busy <= 0;
    else if (start) busy <= 1;
    else if (steps && tap_ends_image) busy <= 0;
  end

  always_ff @(posedge clk) begin
    if (start) begin
      tap_column <= 0;
      tap_row <= 0;
      channel <= 0;
      out_column <= 0;
      out_row <= 0;
      filter <= 0;
    end else if (steps) begin
      tap_column <= ends_tap_row ? 0 : tap_column + 1;
      if (ends_tap_row) tap_row <= ends_window ? 0 : tap_row + 1;
      if (ends_window) channel <= tap_ends_sum ? 0 : channel + 1;
      if (tap_ends_sum) out_column <= ends_out_row ? 0 : out_column + 1;
      if (ends_out_row) out_row <= ends_plane ? 0 : out_row + 1;
      if (ends_plane) filter <= filter + 1;
    end
  end
endmodule

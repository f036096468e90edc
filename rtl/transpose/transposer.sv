// The input transposer: routes each byte of a piece from its place in the bus beat to its place in a VECT_C word.
// From NCHW, a beat holds one channel of many pixels, and its bytes go to the same lane of many words.
//
// The buffer has a bank for each byte that the array takes in a step. Byte b of line l lies in bank
// 4 * l + b + panel, so a run of lines, a run of bytes and a 4 x 4 patch all land in distinct banks.
// For a depthwise launch in int8, each line of the buffer holds four of the operand's, a byte of each in every word.
module transposer
  import conv_pkg::*;
#(
    parameter  int unsigned Lines    = 8,
    parameter  int unsigned BusBytes = 16,
    localparam int unsigned Banks    = WordBytes * Lines,
    localparam int unsigned BusLog   = $clog2(BusBytes)
) (
    input  operand_format_t                    format_i,
    input  logic            [  BusLog-1:0]     pixel_stride_i,
    input  logic                               valid_i,
    input  piece_t                             piece_i,
    input  logic            [BusBytes-1:0][7:0] beat_i,
    input  buffer_addr_t                       slot_i,
    output logic            [   Banks-1:0]     write_o,
    output buffer_addr_t                       addr_o        [Banks],
    output cell_t                              cell_o        [Banks]
);
  localparam int unsigned BankBits = $clog2(Banks);

  size_log_t element_log;
  assign element_log = size_log(format_i.dtype);

  always_comb begin
    write_o = '0;
    addr_o  = '{default: '0};
    cell_o  = '{default: '0};
    for (int m = 0; m < BusBytes; m++) begin : route_byte
      automatic logic [BusLog-1:0] pixel = BusLog'(m) >> format_i.piece_log;
      automatic logic [BusLog-1:0] within_pixel = BusLog'(m) - (pixel << format_i.piece_log);
      automatic logic [BusLog-1:0] channel = within_pixel >> element_log;
      automatic logic [BusLog-1:0] within_element = within_pixel - (channel << element_log);
      automatic logic [BusLog-1:0] source = BusLog'(piece_i.offset) + pixel * pixel_stride_i + within_pixel;
      automatic line_t operand_line = piece_i.line + $bits(line_t)'(format_i.transposed ? channel : pixel);
      automatic line_t line = format_i.packs_lines ? operand_line >> WordLog : operand_line;
      automatic count_t depth = piece_i.depth + $bits(count_t)'(format_i.transposed ? pixel : channel);
      automatic byte_pos_t byte_pos =
          format_i.packs_lines ? {depth, operand_line[WordLog-1:0]} :
          (byte_pos_t'(depth) << element_log) + byte_pos_t'(within_element);
      automatic line_t panel = line >> $clog2(Lines);
      automatic logic [BankBits-1:0] bank = BankBits'({line, WordLog'(0)}) + BankBits'(byte_pos) + BankBits'(panel);
      if (valid_i && amount_t'(pixel) < piece_i.pixels && amount_t'(channel) < piece_i.channels) begin
        write_o[bank] = 1'b1;
        addr_o[bank]  = slot_i + (byte_pos[BytePosBits-1:WordLog] << format_i.panels_log) + buffer_addr_t'(panel);
        cell_o[bank]  = piece_i.padding ? '0 : {1'b1, beat_i[source]};
      end
    end
  end

  logic unused_bits;
  assign unused_bits = ^{format_i, piece_i};
endmodule

// The SRAM of one operand, in byte-wide banks; the transposer's header says where a byte lies.
// A read gives four bytes of every line of a panel in the next cycle, and holds them until the next read.
module operand_buffer
  import conv_pkg::*;
#(
    parameter  int unsigned Lines = 8,
    parameter  int unsigned Words = 256,
    localparam int unsigned Banks = WordBytes * Lines
) (
    input  logic             clk_i,
    input  panels_log_t      panels_log_i,
    input  logic [Banks-1:0] write_i,
    input  buffer_addr_t     write_addr_i[Banks],
    input  cell_t            write_cell_i[Banks],
    input  logic             read_i,
    input  buffer_read_t     read_at_i,
    output cell_t            cells_o[Banks]  // four for each line
);
  localparam int unsigned AddrBits = $clog2(Words);
  localparam int unsigned BankBits = $clog2(Banks);

  logic [AddrBits-1:0] read_addr;
  logic [BankBits-1:0] rotation_q;
  cell_t cells[Banks];

  assign read_addr = AddrBits'(
      read_at_i.slot + (read_at_i.byte_pos[BytePosBits-1:WordLog] << panels_log_i) + buffer_addr_t'(read_at_i.panel)
  );

  always_ff @(posedge clk_i) if (read_i) rotation_q <= BankBits'(read_at_i.byte_pos) + BankBits'(read_at_i.panel);

  for (genvar b = 0; b < Banks; b++) begin : gen_bank
    sram #(.Width($bits(cell_t)), .Words(Words)) u_bank (
        .clk_i,
        .write_i(write_i[b]),
        .write_addr_i(write_addr_i[b][AddrBits-1:0]),
        .write_data_i(write_cell_i[b]),
        .read_i,
        .read_addr_i(read_addr),
        .read_data_o(cells[b])
    );
  end

  for (genvar b = 0; b < Banks; b++) begin : gen_cell
    assign cells_o[b] = cells[BankBits'(b)+rotation_q];
  end
endmodule

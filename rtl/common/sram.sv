// The device's only memory: one write port, and one registered read port that holds its data between reads.
module sram #(
    parameter  int unsigned Width    = 32,
    parameter  int unsigned Words    = 16,
    localparam int unsigned AddrBits = $clog2(Words)
) (
    input  logic                clk_i,
    input  logic                write_i,
    input  logic [AddrBits-1:0] write_addr_i,
    input  logic [   Width-1:0] write_data_i,
    input  logic                read_i,
    input  logic [AddrBits-1:0] read_addr_i,
    output logic [   Width-1:0] read_data_o
);
  logic [Width-1:0] words_q[Words];

  always_ff @(posedge clk_i) begin
    if (read_i) read_data_o <= words_q[read_addr_i];
    if (write_i) words_q[write_addr_i] <= write_data_i;
  end
endmodule

// Reads bytes over Wishbone and streams them out. `fault` switches a bug on.
module fetcher (
    input  logic        clk,
    input  logic        rst,
    input  logic [ 1:0] fault,
    input  logic        go,
    input  logic [31:0] first,
    input  logic [15:0] count,
    output logic        wb_stb,
    output logic [31:0] wb_adr,
    input  logic        wb_stall,
    input  logic        wb_ack,
    input  logic [ 7:0] wb_dat,
    output logic [ 7:0] m_tdata,
    output logic        m_tvalid,
    input  logic        m_tready
);
  localparam logic [1:0] IgnoresAck = 1, ReadsAhead = 2, Stops = 3;

  logic [15:0] left;
  logic waits;
  wire arrives = waits && (wb_ack || fault == IgnoresAck);

  assign wb_stb = left != 0 && !waits && !m_tvalid && !(fault == Stops && left == 1);

  always_ff @(posedge clk) begin
    if (m_tready) m_tvalid <= 1'b0;
    if (wb_stb && !wb_stall) {waits, wb_adr, left} <= {1'b1, wb_adr + 32'd1, left - 16'd1};
    if (arrives) {waits, m_tvalid, m_tdata} <= {2'b01, wb_dat};
    if (go) {wb_adr, left} <= {fault == ReadsAhead ? first + 32'h1000 : first, count};
    if (rst) {left, waits, m_tvalid} <= '0;
  end
endmodule

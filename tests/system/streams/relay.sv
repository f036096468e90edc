// Passes beats of two bytes on, with their side signals. `fault` plants a bug, so that one build shows every check.
module relay (
    input  logic        clk,
    input  logic        rst,
    input  logic [ 2:0] fault,
    input  logic [15:0] s_tdata,
    input  logic [ 1:0] s_tkeep,
    input  logic [ 1:0] s_tstrb,
    input  logic        s_tvalid,
    output logic        s_tready,
    output logic [15:0] m_tdata,
    output logic [ 1:0] m_tkeep,
    output logic [ 1:0] m_tstrb,
    output logic        m_tlast,
    output logic        m_tvalid,
    input  logic        m_tready
);
  localparam int ValidInReset = 1, KeepsNothing = 2, KeepsWrongByte = 3, ReservedStrobe = 4, UsesNullByte = 5, Repeats = 6;
  logic full;
  logic [16:0] idle;

  assign s_tready = !full;
  assign m_tvalid = full || (rst && fault == ValidInReset);
  assign m_tlast  = 1'b1;

  always_ff @(posedge clk) begin
    idle <= rst || full ? '0 : idle + 1'b1;
    if (m_tready) full <= 1'b0;
    if (s_tvalid && s_tready) begin
      {full, m_tdata, m_tkeep, m_tstrb} <= {1'b1, s_tdata, s_tkeep, s_tstrb};
      if (fault == KeepsNothing) {m_tkeep, m_tstrb} <= '0;
      if (fault == KeepsWrongByte) {m_tkeep, m_tstrb} <= 4'b1010;
      if (fault == ReservedStrobe) m_tstrb <= '1;
      if (fault == UsesNullByte) m_tdata[7:0] <= s_tdata[7:0] + s_tdata[15:8];
    end
    if (idle == 65535 && fault == Repeats) full <= 1'b1;
    if (rst) full <= 1'b0;
  end
endmodule

// Adds two streams of 96 bits into a third. `fault` plants a bug, so that one build shows every check.
// Beside it runs a valid-only echo on a second clock.
module adder (
    input  logic        clk,
    input  logic        rst_n,
    input  logic [ 2:0] fault,
    input  logic [95:0] a_TDATA,
    input  logic [11:0] a_TKEEP,
    input  logic        a_TLAST,
    input  logic        a_TVALID,
    output logic        a_TREADY,
    input  logic [95:0] b,
    input  logic        b_valid,
    output logic        b_ready,
    output logic [95:0] y_tdata,
    output logic        y_tlast,
    output logic        y_tvalid,
    input  logic        y_tready,
    input  logic        slow_clk,
    input  logic [ 4:0] ping,
    input  logic        ping_valid,
    output logic [ 4:0] pong,
    output logic        pong_valid
);
  localparam int Withdraws = 1, Changes = 2, ReadsJunk = 3, KeepsValid = 4, WaitsForReady = 5;
  logic full, takes;
  int only_a, only_b;  // cycles in which one input waited for the other

  assign takes = a_TVALID && (b_valid || fault == ReadsJunk) && (!full || y_tready) && &a_TKEEP;
  assign {a_TREADY, b_ready} = {2{takes}};
  assign y_tvalid = full && (y_tready || fault != WaitsForReady);

  always_ff @(posedge clk) begin
    if (y_tready || fault == Withdraws) full <= 0;
    if (fault == Changes) y_tdata[95] <= !y_tdata[95];
    if (takes) {full, y_tlast, y_tdata} <= {1'b1, a_TLAST, a_TDATA + b};
    only_a <= only_a + int'(a_TVALID && !b_valid);
    only_b <= only_b + int'(b_valid && !a_TVALID);
    if (!rst_n) {full, only_a, only_b} <= {full && fault == KeepsValid, 64'd0};
  end

  always_ff @(posedge slow_clk) {pong_valid, pong} <= {ping_valid && rst_n, ping};
endmodule

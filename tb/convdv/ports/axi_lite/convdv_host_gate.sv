// Holds back the transfers on one channel of the AXI4-Lite host. Once open, it stays so for the transfer that waits.
// verilator coverage_off
module convdv_host_gate
  import convdv_pkg::*;
#(
    parameter stream_e Stream    = StallAw,
    parameter bit      OpensIdle = 0         // at times it is open before the transfer comes
) (
    input  logic   clk_i,
    input  logic   rst_ni,
    input  logic   enable_i,
    input  count_t key_i,     // decides the delay
    input  logic   valid_i,
    input  logic   ready_i,
    output logic   open_o
);
  logic [3:0] waited_q;

  initial {open_o, waited_q} = {1'b1, 4'd0};

  always @(posedge clk_i) begin
    if (!rst_ni || !enable_i) {open_o, waited_q} <= {1'b1, 4'd0};
    else begin
      logic [6:0] dice;
      logic [3:0] delay;
      dice  = 7'(draw(key_i, Stream));
      delay = dice[3:0] >> dice[5:4];
      if (!valid_i) {open_o, waited_q} <= {OpensIdle && dice[6], 4'd0};
      else if (!open_o) {open_o, waited_q} <= {waited_q >= delay, waited_q + 4'd1};
      else if (ready_i) {open_o, waited_q} <= {dice[6], 4'd0};
    end
  end
endmodule

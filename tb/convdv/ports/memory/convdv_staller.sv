// Stalls one channel for runs of `shortest` to `longest` cycles. A free cycle follows each run.
// It rests between launches, and so carries nothing from one to the next.
// verilator coverage_off
module convdv_staller
  import convdv_pkg::*;
#(
    parameter stream_e Stream = StallAr
) (
    input  logic   clk_i,
    input  logic   running_i,
    input  count_t noise_i,
    input  stall_t setting_i,
    output logic   stall_o
);
  logic [15:0] left_q;

  assign stall_o = running_i && left_q != 0;

  always_ff @(posedge clk_i) begin
    if (!running_i) left_q <= '0;
    else if (left_q != 0) left_q <= left_q - 1;
    else if (setting_i.chance != 0) begin
      int unsigned dice, lengths;
      dice = draw(noise_i, Stream);
      lengths = 32'(setting_i.longest) - 32'(setting_i.shortest) + 1;
      if (16'(dice[14:0]) < setting_i.chance) left_q <= setting_i.shortest + 16'(32'(dice[31:15]) % lengths);
    end
  end
endmodule

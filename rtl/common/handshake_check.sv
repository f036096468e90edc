// What is offered stays offered, and unchanged, until it is taken. It holds no hardware.
module handshake_check #(
    parameter int unsigned Width = 1
) (
    input logic             clk_i,
    input logic             rst_ni,
    input logic             valid_i,
    input logic             ready_i,
    input logic [Width-1:0] data_i
);
`ifndef SYNTHESIS
  logic stalled_q;
  logic [Width-1:0] offered_q;

  // verilator coverage_off
  always_ff @(posedge clk_i) begin
    if (rst_ni && stalled_q) begin
      holds_while_stalled : assert (valid_i && data_i == offered_q);
    end else if (valid_i && !ready_i) begin
      offered_q <= data_i;
    end
    stalled_q <= rst_ni && valid_i && !ready_i;
  end
  // verilator coverage_on
`endif
endmodule

// The rules that every valid/ready channel keeps. Only watches.
// verilator coverage_off
module convdv_handshake_checker #(
    parameter              Name  = "",
    parameter int unsigned Width = 1
) (
    input logic             clk_i,
    input logic             rst_ni,
    input logic             valid_i,
    input logic             ready_i,
    input logic [Width-1:0] payload_i
);
  logic was_reset_q, stalled_q;
  logic [Width-1:0] payload_q;

  initial was_reset_q = 1'b0;

  // Concurrent assertions would copy their operands in every time step, and $stable the payload in every cycle.
  always @(posedge clk_i) begin
    if (!rst_ni) begin
      // A synchronous reset needs one edge to take effect.
      quiet_in_reset :
      assert (!was_reset_q || valid_i !== 1'b1)
      else $error("%s is valid during reset", Name);
    end else if (stalled_q) begin
      valid_is_held :
      assert (valid_i)
      else $error("%s dropped valid before it was accepted", Name);

      // Bytes that are not strobed may be unknown.
      payload_is_stable :
      assert (!valid_i || (payload_i == payload_q) !== 1'b0)
      else $error("%s changed its payload while it waited to be accepted", Name);
    end
    was_reset_q <= !rst_ni;
    stalled_q   <= rst_ni && valid_i && !ready_i;
    if (valid_i && !ready_i) payload_q <= payload_i;
  end
endmodule

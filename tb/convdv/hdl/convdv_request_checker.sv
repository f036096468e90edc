// The rules for a request on AR or AW. Only watches.
// verilator coverage_off
module convdv_request_checker
  import convdv_pkg::*;
#(
    parameter string       Name     = "",
    parameter int unsigned BusBytes = 16
) (
    input logic     clk_i,
    input logic     rst_ni,
    input logic     running_i,
    input logic     valid_i,
    // verilator lint_off UNUSEDSIGNAL
    input request_t request_i   // any ID will do
    // verilator lint_on UNUSEDSIGNAL
);
  localparam logic [1:0] Incr = 2'b01;

  // Immediate assertions, so that a cycle without a request costs one test.
  always @(posedge clk_i) begin
    if (rst_ni && valid_i) begin
      only_in_a_launch :
      assert (running_i)
      else $error("%s requests address 0x%08h while no launch is running", Name, request_i.addr);

      burst_is_incr :
      assert (request_i.burst == Incr)
      else $error("%s has burst type %0d, and the harness supports only INCR", Name, request_i.burst);

      size_fits_the_bus :
      assert (1 << request_i.size <= BusBytes)
      else $error("%s asks for %0d bytes a beat on a bus of %0d", Name, 1 << request_i.size, BusBytes);

      stays_within_4k :
      assert (last_byte(request_i.addr, request_i.size, request_i.len) >> 12 == request_i.addr >> 12)
      else
        $error("%s burst of %0d beats at 0x%08h crosses a 4 KiB boundary", Name, request_i.len + 1, request_i.addr);
    end
  end
endmodule

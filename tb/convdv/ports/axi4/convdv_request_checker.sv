// The rules for a request on AR or AW. Only watches.
// verilator coverage_off
module convdv_request_checker
  import convdv_pkg::*;
#(
    parameter              Name     = "",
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
  // Immediate assertions, so that a cycle without a request costs one test.
  always @(posedge clk_i) begin
    if (rst_ni && valid_i) begin
      only_in_a_launch :
      assert (running_i)
      else $error("%s requests address 0x%08h while no launch is running", Name, request_i.addr);

      burst_type_exists :
      assert (request_i.burst <= BurstWrap)
      else $error("%s has burst type %0d, which AXI reserves", Name, request_i.burst);

      fixed_is_short :
      assert (request_i.burst != BurstFixed || request_i.len < 16)
      else $error("%s has a FIXED burst of %0d beats, and AXI allows up to 16", Name, request_i.len + 1);

      wrap_has_a_legal_length :
      assert (request_i.burst != BurstWrap || request_i.len == 1 || request_i.len == 3 || request_i.len == 7 ||
              request_i.len == 15)
      else $error("%s has a WRAP burst of %0d beats, and AXI allows 2, 4, 8 or 16", Name, request_i.len + 1);

      wrap_is_aligned :
      assert (request_i.burst != BurstWrap || request_i.addr == beat_base(request_i, 0))
      else $error("%s has a WRAP burst at 0x%08h, which is no multiple of its beats' size", Name, request_i.addr);

      size_fits_the_bus :
      assert (1 << request_i.size <= BusBytes)
      else $error("%s asks for %0d bytes a beat on a bus of %0d", Name, 1 << request_i.size, BusBytes);

      stays_within_4k :
      assert (highest_byte(request_i) >> 12 == request_i.addr >> 12)
      else
        $error("%s burst of %0d beats at 0x%08h crosses a 4 KiB boundary", Name, request_i.len + 1, request_i.addr);
    end
  end
endmodule

// The rules for the attributes of a request on AR or AW. Only watches.
// verilator coverage_off
module convdv_axi_attributes #(
    parameter              Channel  = "AR",
    parameter int unsigned AddrBits = 32,
    parameter int unsigned UserBits = 1
) (
    input logic                clk_i,
    input logic                rst_ni,
    input logic                valid_i,
    input logic                ready_i,
    input logic [AddrBits-1:0] addr_i,
    input logic [         7:0] len_i,
    input logic [         2:0] size_i,
    input logic                lock_i,
    input logic [         3:0] cache_i,
    input logic [         2:0] prot_i,
    input logic [         3:0] qos_i,
    input logic [         3:0] region_i,
    input logic [UserBits-1:0] user_i
);
  logic [15+UserBits:0] attributes, attributes_q;
  logic stalled_q;

  initial stalled_q = 1'b0;

  assign attributes = {lock_i, cache_i, prot_i, qos_i, region_i, user_i};

  always @(posedge clk_i) begin
    if (rst_ni && valid_i) begin
      int unsigned bytes;
      bytes = (32'(len_i) + 1) << size_i;

      attributes_are_stable :
      assert (!stalled_q || (attributes == attributes_q) !== 1'b0)
      else $error("%s changed LOCK, CACHE, PROT, QOS, REGION or USER while it waited to be accepted", Channel);

      cache_type_exists :
      assert (cache_i[1] || cache_i[3:2] == 0)
      else $error("%sCACHE is 0b%04b, which AXI reserves: only a modifiable access may allocate", Channel, cache_i);

      access_is_not_exclusive :
      assert (!lock_i || u_harness.u_job.waived.exclusive_accesses)
      else
        $error(
            "%sLOCK asks for an exclusive access, which the memory cannot check; %s",
            Channel,
            convdv_pkg::waiver_hint("exclusive_accesses")
        );

      exclusive_has_a_legal_size :
      assert (!lock_i || (len_i < 16 && bytes <= 128 && $countones(bytes) == 1 && 64'(addr_i) % 64'(bytes) == 0))
      else
        $error(
            "%s has an exclusive access of %0d bytes at 0x%08h; AXI allows an aligned power of two up to 128, in 16 beats",
            Channel,
            bytes,
            addr_i
        );

      exclusive_is_not_cached :
      assert (!lock_i || cache_i[3:2] == 0)
      else $error("%s has an exclusive access that a cache may answer: CACHE is 0b%04b", Channel, cache_i);
    end
    stalled_q <= rst_ni && valid_i && !ready_i;
    attributes_q <= attributes;
  end

`ifndef VERILATOR
  convdv_unknowns u_unknowns ();

  string channel = string'(Channel);

  always @(posedge clk_i) begin
    if (rst_ni && valid_i) begin
      u_unknowns.check({channel, "LOCK"}, lock_i);
      u_unknowns.check({channel, "CACHE"}, cache_i);
      u_unknowns.check({channel, "PROT"}, prot_i);
      u_unknowns.check({channel, "QOS"}, qos_i);
      u_unknowns.check({channel, "REGION"}, region_i);
    end
  end
`endif
endmodule

// An AXI4 manager with one INCR burst in flight, for a subordinate port of the device.
// verilator coverage_off
module convdv_axi_host #(
    parameter int unsigned AddrBits  = 12,
    parameter int unsigned DataBytes = 4,
    parameter int unsigned IdBits    = 1,
    parameter bit          HasIds    = 0,
    parameter bit          HasLast   = 0,
    parameter bit          HasBursts = 0
) (
    input  logic                   clk_i,
    input  logic                   rst_ni,
    // Both address channels have these.
    output logic [   AddrBits-1:0] addr_o,
    output logic [     IdBits-1:0] id_o,
    output logic [            7:0] len_o,
    output logic [            2:0] size_o,
    output logic                   awvalid_o,
    input  logic                   awready_i,
    output logic                   wvalid_o,
    input  logic                   wready_i,
    output logic [8*DataBytes-1:0] wdata_o,
    output logic [  DataBytes-1:0] wstrb_o,
    output logic                   wlast_o,
    input  logic                   bvalid_i,
    output logic                   bready_o,
    input  logic [     IdBits-1:0] bid_i,
    input  logic [            1:0] bresp_i,
    output logic                   arvalid_o,
    input  logic                   arready_i,
    input  logic                   rvalid_i,
    output logic                   rready_o,
    input  logic [     IdBits-1:0] rid_i,
    input  logic [8*DataBytes-1:0] rdata_i,
    input  logic [            1:0] rresp_i,
    input  logic                   rlast_i
);
  logic valid, write, beat_ends, lets_response_wait;
  logic [AddrBits-1:0] address, address_q;
  logic [7:0] queued_rest, rest, len_q;
  logic [2:0] size, size_q;
  logic in_burst_q, writing_q, address_taken_q, last_data_taken_q;
  logic [1:0] waited_q;  // by the response, for BREADY or RREADY

  assign rest = HasBursts ? queued_rest : '0;
  assign {addr_o, len_o, size_o} = in_burst_q ? {address_q, len_q, size_q} : {address, rest, size};
  assign id_o = HasIds ? IdBits'(convdv_pkg::mix(64'(addr_o))) : '0;
  assign awvalid_o = !address_taken_q && (in_burst_q ? writing_q : valid && write);
  assign arvalid_o = !address_taken_q && (in_burst_q ? !writing_q : valid && !write);
  assign wvalid_o = valid && write && !last_data_taken_q;
  assign wlast_o = rest == 0;
  assign lets_response_wait = u_queue.has_gaps && waited_q < 2'(convdv_pkg::mix(u_queue.seed + 64'(address)));
  assign bready_o = !lets_response_wait;
  assign rready_o = valid && !write && !lets_response_wait;
  // The last beat of a write stands for the whole burst, and so ends with the response.
  assign beat_ends = !write ? rvalid_i && rready_o : wlast_o ? bvalid_i && bready_o : wready_i;

  // verilator lint_off PINCONNECTEMPTY
  convdv_transfer_queue #("AXI4", AddrBits, DataBytes, 0) u_queue (
      .clk_i,
      .rst_ni,
      .valid_o  (valid),
      .write_o  (write),
      .address_o(address),
      .size_o   (size),
      .rest_o   (queued_rest),
      .strobes_o(wstrb_o),
      .data_o   (wdata_o),
      .other_o  (),
      .open_o   (),
      .taken_i  (beat_ends),
      .answer_i (valid && beat_ends),
      .failed_i (write ? wlast_o && bresp_i != 0 : rresp_i != 0),
      .rdata_i  (rdata_i)
  );
  // verilator lint_on PINCONNECTEMPTY

  always @(posedge clk_i) begin
    if (valid && !in_burst_q) {in_burst_q, writing_q, address_q, len_q, size_q} <= {1'b1, write, address, rest, size};
    if ((awvalid_o && awready_i) || (arvalid_o && arready_i)) address_taken_q <= 1'b1;
    if (wvalid_o && wready_i && wlast_o) last_data_taken_q <= 1'b1;
    if (valid && (bvalid_i || rvalid_i)) waited_q <= waited_q + 1;
    if (!rst_ni || (valid && beat_ends)) waited_q <= '0;
    if (!rst_ni || (valid && beat_ends && rest == 0)) {in_burst_q, address_taken_q, last_data_taken_q} <= '0;
  end

  convdv_handshake_checker #("AXI4 B", IdBits + 2) u_b (
      .clk_i,
      .rst_ni,
      .valid_i  (bvalid_i),
      .ready_i  (bready_o),
      .payload_i({bid_i, bresp_i})
  );
  convdv_handshake_checker #("AXI4 R", IdBits + 3 + 8 * DataBytes) u_r (
      .clk_i,
      .rst_ni,
      .valid_i  (rvalid_i),
      .ready_i  (rready_o),
      .payload_i({rid_i, rresp_i, rlast_i, rdata_i})
  );

  always @(posedge clk_i) begin
    if (rst_ni && bvalid_i) begin
      b_answers_a_write :
      assert (address_taken_q && last_data_taken_q)
      else $error("AXI4 B is valid before a write's address and last data were both taken");

      b_has_its_id :
      assert (bid_i == id_o)
      else $error("AXI4 BID is %0d, and the write's ID was %0d", bid_i, id_o);
    end
    if (rst_ni && rvalid_i) begin
      r_answers_a_read :
      assert (address_taken_q && !writing_q)
      else $error("AXI4 R is valid though no read is in flight");

      r_has_its_id :
      assert (rid_i == id_o)
      else $error("AXI4 RID is %0d, and the read's ID was %0d", rid_i, id_o);

      r_ends_with_last :
      assert (!HasLast || !rready_o || rlast_i == (rest == 0))
      else $error("AXI4 RLAST is %0d with %0d more beats to come", rlast_i, rest);
    end
  end

`ifndef VERILATOR
  convdv_unknowns u_unknowns ();

  always @(posedge clk_i) begin
    if (rst_ni && ^{bvalid_i, rvalid_i, awready_i, wready_i, arready_i} === 1'bx) begin
      u_unknowns.check("AXI4 AWREADY", awready_i);
      u_unknowns.check("AXI4 WREADY", wready_i);
      u_unknowns.check("AXI4 ARREADY", arready_i);
      u_unknowns.check("AXI4 BVALID", bvalid_i);
      u_unknowns.check("AXI4 RVALID", rvalid_i);
    end
  end
`endif
endmodule

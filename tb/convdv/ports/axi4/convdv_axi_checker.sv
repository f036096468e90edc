// The rules of the AXI4 port, for both of its ends. Only watches.
// The two rules that need each write beat paired with its address are in convdv_access_monitor.
// verilator coverage_off
module convdv_axi_checker
  import convdv_pkg::*;
#(
    parameter int unsigned BusBytes = 16
) (
    input  logic                  clk_i,
    input  logic                  rst_ni,
    input  logic                  running_i,
    input  logic                  finish_i,
    input  channels_t             valid_i,
    input  channels_t             ready_i,
    input  request_t              ar_i,
    input  response_t             r_i,
    input  logic [8*BusBytes-1:0] rdata_i,
    input  logic                  rlast_i,
    input  request_t              aw_i,
    input  logic [8*BusBytes-1:0] wdata_i,
    input  logic [  BusBytes-1:0] wstrb_i,
    input  logic                  wlast_i,
    input  response_t             b_i,
    output flight_t               flight_o
);
  convdv_handshake_checker #("AR", $bits(request_t)) u_ar (
      .clk_i,
      .rst_ni,
      .valid_i  (valid_i.ar),
      .ready_i  (ready_i.ar),
      .payload_i(ar_i)
  );
  convdv_handshake_checker #("R", 8 * BusBytes + $bits(response_t) + 1) u_r (
      .clk_i,
      .rst_ni,
      .valid_i  (valid_i.r),
      .ready_i  (ready_i.r),
      .payload_i({r_i, rlast_i, rdata_i})
  );
  convdv_handshake_checker #("AW", $bits(request_t)) u_aw (
      .clk_i,
      .rst_ni,
      .valid_i  (valid_i.aw),
      .ready_i  (ready_i.aw),
      .payload_i(aw_i)
  );
  convdv_handshake_checker #("W", 9 * BusBytes + 1) u_w (
      .clk_i,
      .rst_ni,
      .valid_i  (valid_i.w),
      .ready_i  (ready_i.w),
      .payload_i({wlast_i, wstrb_i, wdata_i})
  );
  convdv_handshake_checker #("B", $bits(response_t)) u_b (
      .clk_i,
      .rst_ni,
      .valid_i  (valid_i.b),
      .ready_i  (ready_i.b),
      .payload_i(b_i)
  );

  convdv_request_checker #("AR", BusBytes) u_ar_request (
      .clk_i,
      .rst_ni,
      .running_i,
      .valid_i  (valid_i.ar),
      .request_i(ar_i)
  );
  convdv_request_checker #("AW", BusBytes) u_aw_request (
      .clk_i,
      .rst_ni,
      .running_i,
      .valid_i  (valid_i.aw),
      .request_i(aw_i)
  );

  convdv_response_checker u_responses (
      .clk_i,
      .rst_ni,
      .finish_i,
      .valid_i,
      .ready_i,
      .arid_i (ar_i.id),
      .arlen_i(ar_i.len),
      .rid_i  (r_i.id),
      .rlast_i,
      .awid_i (aw_i.id),
      .wlast_i,
      .bid_i  (b_i.id),
      .flight_o
  );

  always @(posedge clk_i) begin
    if (rst_ni && valid_i.w) begin
      data_only_in_a_launch :
      assert (running_i)
      else $error("W is valid while no launch is running");
    end
  end

`ifndef VERILATOR
  convdv_unknowns #(BusBytes) u_unknowns ();

  task automatic check_request(string channel, request_t request);
    u_unknowns.check({channel, "ADDR"}, request.addr);
    u_unknowns.check({channel, "LEN"}, request.len);
    u_unknowns.check({channel, "SIZE"}, request.size);
    u_unknowns.check({channel, "BURST"}, request.burst);
    u_unknowns.check({channel, "ID"}, request.id);
  endtask

  always @(posedge clk_i) begin
    if (rst_ni && (valid_i !== '0 || ^ready_i === 1'bx)) begin
      u_unknowns.check("ARVALID", valid_i.ar);
      u_unknowns.check("AWVALID", valid_i.aw);
      u_unknowns.check("WVALID", valid_i.w);
      u_unknowns.check("RREADY", ready_i.r);
      u_unknowns.check("BREADY", ready_i.b);
      if (valid_i.ar) check_request("AR", ar_i);
      if (valid_i.aw) check_request("AW", aw_i);
      if (valid_i.w) begin
        u_unknowns.check("WLAST", wlast_i);
        u_unknowns.check("WSTRB", wstrb_i);
        u_unknowns.check_bytes("WDATA", wdata_i, wstrb_i);
      end
    end
  end
`endif
endmodule

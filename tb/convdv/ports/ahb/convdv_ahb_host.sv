// An AHB-Lite manager of single transfers, and the rest of the bus: another subordinate, and the multiplexer of HREADY.
// verilator coverage_off
module convdv_ahb_host
  import convdv_pkg::*;
#(
    parameter int unsigned AddrBits  = 12,
    parameter int unsigned DataBytes = 4,
    parameter bit          IsShared  = 0    // the device has HSEL and HREADY
) (
    input  logic                   clk_i,
    input  logic                   rst_ni,
    output logic                   hsel_o,
    output logic [            1:0] htrans_o,
    output logic                   hwrite_o,
    output logic [   AddrBits-1:0] haddr_o,
    output logic [            2:0] hsize_o,
    output logic [8*DataBytes-1:0] hwdata_o,
    output logic [  DataBytes-1:0] hwstrb_o,
    output logic                   hready_o,
    input  logic                   hreadyout_i,
    input  logic                   hresp_i,
    input  logic [8*DataBytes-1:0] hrdata_i
);
  localparam logic [1:0] Idle = 2'b00, NonSequential = 2'b10;

  logic valid, other, to_other;
  logic [8*DataBytes-1:0] data;
  logic [DataBytes-1:0] strobes;
  logic owns_data_q;  // the data phase is the device's
  logic other_waits_q;  // it is the other subordinate's, which takes a wait state
  logic error_began_q;

  // An address phase may not be withdrawn in a wait state, so one for the other subordinate begins only outside those.
  assign to_other = IsShared && other && !owns_data_q && !other_waits_q;
  assign hsel_o = !to_other;
  assign htrans_o = valid || to_other ? NonSequential : Idle;
  assign hready_o = owns_data_q ? hreadyout_i : !other_waits_q;

  // verilator lint_off PINCONNECTEMPTY
  convdv_transfer_queue #("AHB", AddrBits, DataBytes) u_queue (
      .clk_i,
      .rst_ni,
      .valid_o  (valid),
      .write_o  (hwrite_o),
      .address_o(haddr_o),
      .size_o   (hsize_o),
      .rest_o   (),
      .strobes_o(strobes),
      .data_o   (data),
      .other_o  (other),
      .open_o   (),
      .taken_i  (hready_o),
      .answer_i (owns_data_q && hreadyout_i),
      .failed_i (hresp_i),
      .rdata_i  (hrdata_i)
  );
  // verilator lint_on PINCONNECTEMPTY

  always @(posedge clk_i) begin
    if (!rst_ni) {owns_data_q, other_waits_q, error_began_q, hwdata_o, hwstrb_o} <= '0;
    else begin
      if (hready_o) {owns_data_q, hwdata_o, hwstrb_o} <= {valid, data, strobes};
      other_waits_q <= to_other;
      error_began_q <= owns_data_q && hresp_i && !hreadyout_i;

      idle_is_answered_at_once :
      assert (owns_data_q || u_queue.allows_idle_answers || (hreadyout_i !== 1'b0 && hresp_i !== 1'b1))
      else $error("AHB's HREADYOUT is low or HRESP is high outside a transfer; %s", waiver_hint("idle_answers"));

      error_takes_two_cycles :
      assert (!owns_data_q || (hresp_i && hreadyout_i) !== !error_began_q)
      else $error("AHB's ERROR must take two cycles, with HREADYOUT low in the first and high in the second");
    end
  end
endmodule

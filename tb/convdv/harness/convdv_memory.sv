// The memory that the device sees: a port in HDL or, while python_i is high, a model in Python.
// verilator coverage_off
module convdv_memory
  import convdv_pkg::*;
#(
    parameter int unsigned BusBytes = 16,
    parameter int unsigned IdBits   = 2,
    parameter int unsigned AddrBits = 32
) (
    input  logic                  clk_i,
    input  logic                  rst_ni,
    input  logic                  python_i,
    input  logic                  python_clk_i,
    input  phase_t                phase_i,
    input  count_t                noise_i,
    input  timing_t               timing_i,
    input  injection_t            read_error_i,
    input  injection_t            write_error_i,
    input  logic                  arvalid_i,
    input  request_t              ar_i,
    input  logic                  rready_i,
    input  logic                  awvalid_i,
    input  request_t              aw_i,
    input  logic                  wvalid_i,
    input  logic [8*BusBytes-1:0] wdata_i,
    input  logic [  BusBytes-1:0] wstrb_i,
    input  logic                  wlast_i,
    input  logic                  bready_i,
    output reply_t                reply_o,
    output logic [8*BusBytes-1:0] rdata_o
);
  reply_t hdl_reply, python_reply;
  logic [8*BusBytes-1:0] hdl_rdata, python_rdata;

  assign reply_o = python_i ? python_reply : hdl_reply;
  assign rdata_o = python_i ? python_rdata : hdl_rdata;

  convdv_subordinate #(BusBytes) u_port (
      .*,
      .rst_ni (rst_ni && !python_i),
      .awid_i (aw_i.id),
      .reply_o(hdl_reply),
      .rdata_o(hdl_rdata)
  );

  convdv_python_port #(BusBytes, IdBits, AddrBits) u_python (
      .*,
      .reply_o(python_reply),
      .rdata_o(python_rdata)
  );
endmodule

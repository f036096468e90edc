// An AXI4-Lite manager port that cocotbext-axi's AxiLiteMaster drives through the bus_* signals.
//
// Python wakes after a rising edge has taken effect. So what it writes cannot race with that edge, but it is too
// late to see what the edge sampled, and reads copies that are taken on the falling edge before it.
// verilator coverage_off
module convdv_axil_host #(
    parameter int unsigned AddrBits = 12
) (
    input  logic                clk_i  /*verilator public_flat_rd*/,
    input  logic                rst_ni  /*verilator public_flat_rd*/,
    output logic                axil_awvalid_o,
    input  logic                axil_awready_i,
    output logic [AddrBits-1:0] axil_awaddr_o,
    output logic                axil_wvalid_o,
    input  logic                axil_wready_i,
    output logic [        31:0] axil_wdata_o,
    output logic [         3:0] axil_wstrb_o,
    input  logic                axil_bvalid_i,
    output logic                axil_bready_o,
    input  logic [         1:0] axil_bresp_i,
    output logic                axil_arvalid_o,
    input  logic                axil_arready_i,
    output logic [AddrBits-1:0] axil_araddr_o,
    input  logic                axil_rvalid_i,
    output logic                axil_rready_o,
    input  logic [        31:0] axil_rdata_i,
    input  logic [         1:0] axil_rresp_i
);
  logic bus_awvalid  /*verilator public_flat_rw*/;
  logic [AddrBits-1:0] bus_awaddr  /*verilator public_flat_rw*/;
  logic bus_wvalid  /*verilator public_flat_rw*/;
  logic [31:0] bus_wdata  /*verilator public_flat_rw*/;
  logic [3:0] bus_wstrb  /*verilator public_flat_rw*/;
  logic bus_bready  /*verilator public_flat_rw*/;
  logic bus_arvalid  /*verilator public_flat_rw*/;
  logic [AddrBits-1:0] bus_araddr  /*verilator public_flat_rw*/;
  logic bus_rready  /*verilator public_flat_rw*/;

  logic bus_awready  /*verilator public_flat_rd*/;
  logic bus_wready  /*verilator public_flat_rd*/;
  logic bus_bvalid  /*verilator public_flat_rd*/;
  logic [1:0] bus_bresp  /*verilator public_flat_rd*/;
  logic bus_arready  /*verilator public_flat_rd*/;
  logic bus_rvalid  /*verilator public_flat_rd*/;
  logic [31:0] bus_rdata  /*verilator public_flat_rd*/;
  logic [1:0] bus_rresp  /*verilator public_flat_rd*/;

  // All that can wake an idle model, in one signal.
  logic [2:0] news  /*verilator public_flat_rd*/;
  assign news = {rst_ni, bus_bvalid, bus_rvalid};

  initial {bus_awvalid, bus_wvalid, bus_bready, bus_arvalid, bus_rready, bus_bvalid, bus_rvalid} = '0;

  assign {axil_awvalid_o, axil_awaddr_o} = {bus_awvalid, bus_awaddr};
  assign {axil_wvalid_o, axil_wdata_o, axil_wstrb_o} = {bus_wvalid, bus_wdata, bus_wstrb};
  assign {axil_arvalid_o, axil_araddr_o} = {bus_arvalid, bus_araddr};
  assign {axil_bready_o, axil_rready_o} = {bus_bready, bus_rready};

  always @(negedge clk_i) begin
    // The model knows only a reset that it saw begin, so it must not see the device's state at power-up.
    bus_bvalid <= rst_ni && axil_bvalid_i;
    bus_rvalid <= rst_ni && axil_rvalid_i;
    {bus_awready, bus_wready, bus_arready} <= {axil_awready_i, axil_wready_i, axil_arready_i};
    {bus_bresp, bus_rdata, bus_rresp} <= {axil_bresp_i, axil_rdata_i, axil_rresp_i};
  end

  convdv_axil_checker #(
      .AddrBits(AddrBits)
  ) u_checker (
      .clk_i,
      .rst_ni,
      .awvalid_i(axil_awvalid_o),
      .awready_i(axil_awready_i),
      .awaddr_i (axil_awaddr_o),
      .wvalid_i (axil_wvalid_o),
      .wready_i (axil_wready_i),
      .wdata_i  (axil_wdata_o),
      .wstrb_i  (axil_wstrb_o),
      .bvalid_i (axil_bvalid_i),
      .bready_i (axil_bready_o),
      .bresp_i  (axil_bresp_i),
      .arvalid_i(axil_arvalid_o),
      .arready_i(axil_arready_i),
      .araddr_i (axil_araddr_o),
      .rvalid_i (axil_rvalid_i),
      .rready_i (axil_rready_o),
      .rdata_i  (axil_rdata_i),
      .rresp_i  (axil_rresp_i)
  );
endmodule

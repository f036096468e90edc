// An APB manager. Python writes a transfer and flips `asked`, and sleeps until `answered` equals it.
// verilator coverage_off
module convdv_apb_host #(
    parameter int unsigned AddrBits = 12
) (
    input  logic                clk_i,
    input  logic                rst_ni,
    output logic                psel_o,
    output logic                penable_o,
    output logic                pwrite_o,
    output logic [AddrBits-1:0] paddr_o,
    output logic [        31:0] pwdata_o,
    output logic [         3:0] pstrb_o,
    input  logic [        31:0] prdata_i,
    input  logic                pready_i,
    input  logic                pslverr_i
);
  logic asked  /*verilator public_flat_rw*/;
  logic [AddrBits-1:0] address  /*verilator public_flat_rw*/;
  logic [31:0] wdata  /*verilator public_flat_rw*/;
  logic [3:0] strobes  /*verilator public_flat_rw*/;  // none for a read

  logic answered  /*verilator public_flat_rd*/;
  logic was_reset  /*verilator public_flat_rd*/;
  bit failed  /*verilator public_flat_rd*/;
  bit [31:0] rdata  /*verilator public_flat_rd*/;

  initial {asked, answered, psel_o, penable_o, pwrite_o, paddr_o, pwdata_o, pstrb_o} = '0;

  always @(posedge clk_i) begin
    if (!rst_ni || (penable_o && pready_i)) begin
      {psel_o, penable_o} <= '0;
      {was_reset, failed, rdata} <= {!rst_ni, pslverr_i, prdata_i};
      answered <= asked;  // last, since Python may wake at once
    end else if (psel_o) penable_o <= 1'b1;
    else if (asked != answered) begin
      {psel_o, pwrite_o, paddr_o, pwdata_o, pstrb_o} <= {1'b1, strobes != 0, address, wdata, strobes};
    end
  end

`ifndef VERILATOR
  convdv_unknowns u_unknowns ();

  always @(posedge clk_i) begin
    if (rst_ni && penable_o) begin
      u_unknowns.check("PREADY", pready_i);
      if (pready_i) u_unknowns.check("PSLVERR", pslverr_i);
      if (pready_i && !pslverr_i && !pwrite_o) u_unknowns.check("PRDATA", prdata_i);
    end
  end
`endif
endmodule

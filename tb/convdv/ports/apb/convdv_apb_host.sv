// An APB manager. Python writes a transfer and flips `asked`, and sleeps until `answered` equals it.
//
// What follows a transfer depends only on the job's seed and on that transfer, and so is the same in a replay.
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

  // Python sets these for each job.
  logic shared  /*verilator public_flat_rw*/;
  logic back_to_back  /*verilator public_flat_rw*/;
  logic [63:0] seed  /*verilator public_flat_rw*/;

  logic [1:0] other_left_q;  // cycles of a transfer to another completer, after this one
  logic follows_q;  // PSEL has stayed high after a transfer, in case Python asks for another

  initial {asked, answered, psel_o, penable_o, pwrite_o, paddr_o, pwdata_o, pstrb_o} = '0;
  initial {shared, back_to_back, seed, other_left_q, follows_q} = '0;

  task automatic set_up();
    {psel_o, penable_o, pwrite_o} <= {2'b10, strobes != 0};
    {paddr_o, pwdata_o, pstrb_o}  <= {address, wdata, strobes};
  endtask

  // It mostly has the address of the transfer before it, where a completer that ignores PSEL has a register.
  task automatic set_up_other(logic [5:0] dice, logic [31:0] noise);
    {pwrite_o, pstrb_o} <= dice[1:0] != 0 ? '1 : '0;
    if (dice[3:2] == 0) paddr_o <= AddrBits'({noise[31:2], 2'b00});
    pwdata_o <= dice[4] ? ~pwdata_o : noise;
    other_left_q <= dice[5] ? 2'd2 : 2'd1;
  endtask

  // Python asks for the next transfer only after the edge that ends one, so that one is set up at the falling edge.
  always @(posedge clk_i, negedge clk_i) begin
    if (!clk_i) begin
      if (follows_q && asked != answered) set_up();
      else if (follows_q) psel_o <= 1'b0;
      follows_q <= 1'b0;
    end else if (!rst_ni || (psel_o && penable_o && pready_i)) begin
      logic [38:0] dice;
      logic follows;
      dice = 39'(convdv_pkg::mix(convdv_pkg::mix(seed + 64'(paddr_o)) + 64'(pwdata_o)));
      follows = rst_ni && back_to_back && (!shared || dice[6]);
      {psel_o, penable_o, follows_q, other_left_q} <= {follows, 1'b0, follows, 2'd0};
      if (rst_ni && shared && !follows) set_up_other(dice[5:0], dice[38:7]);
      {was_reset, failed, rdata} <= {!rst_ni, pslverr_i, prdata_i};
      answered <= asked;  // last, since Python may wake at once
    end else if (psel_o) penable_o <= 1'b1;
    else if (other_left_q != 0) {penable_o, other_left_q} <= {1'b1, other_left_q - 2'd1};
    else if (asked != answered) set_up();
    else penable_o <= 1'b0;
  end

`ifndef VERILATOR
  convdv_unknowns u_unknowns ();

  always @(posedge clk_i) begin
    if (rst_ni && psel_o && penable_o) begin
      u_unknowns.check("PREADY", pready_i);
      if (pready_i) u_unknowns.check("PSLVERR", pslverr_i);
      if (pready_i && !pslverr_i && !pwrite_o) u_unknowns.check("PRDATA", prdata_i);
    end
  end
`endif
endmodule

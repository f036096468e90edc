// 256 bytes of memory behind each kind of register bus. `fault` plants a bug in the one that the test uses.
module scratchpad (
    input logic clk, rst,
    input logic [3:0] fault,

    input logic wb_cyc_i, wb_stb_i, wb_we_i, input logic [7:2] wb_adr_i, input logic [3:0] wb_sel_i,
    input logic [31:0] wb_dat_i, output logic [31:0] wb_dat_o, output logic wb_ack_o, wb_err_o,

    input logic pipe_cyc, pipe_stb, pipe_we, input logic [6:0] pipe_adr, input logic [1:0] pipe_sel,
    input logic [15:0] pipe_dat_w, output logic [15:0] pipe_dat_r, output logic pipe_ack, pipe_stall,

    input logic avs_chipselect, avs_read, avs_write, input logic [5:0] avs_address, input logic [3:0] avs_byteenable,
    input logic [31:0] avs_writedata, output logic [31:0] avs_readdata, output logic avs_waitrequest, avs_readdatavalid,

    input logic fixed_read, fixed_write, input logic [7:0] fixed_address,
    input logic [7:0] fixed_writedata, output logic [7:0] fixed_readdata,

    input logic HSEL, HWRITE, HREADY, input logic [1:0] HTRANS, input logic [2:0] HSIZE, input logic [7:0] HADDR,
    input logic [31:0] HWDATA, output logic [31:0] HRDATA, output logic HREADYOUT, HRESP,

    input logic obi_req, obi_we, input logic [7:0] obi_addr, input logic [3:0] obi_be, input logic [31:0] obi_wdata,
    output logic obi_gnt, obi_rvalid, output logic [31:0] obi_rdata,

    input logic s_awvalid, s_wvalid, s_wlast, s_bready, s_arvalid, s_rready,
    input logic [7:0] s_awaddr, s_awlen, s_araddr, s_arlen, s_wstrb, input logic [2:0] s_awid, s_arid,
    input logic [63:0] s_wdata, output logic [63:0] s_rdata, output logic [2:0] s_bid, s_rid,
    output logic s_awready, s_wready, s_bvalid, s_arready, s_rvalid, s_rlast
);
  logic [7:0] memory[256];
  logic [1:0] tick;
  wire busy = tick == 3;

  function automatic logic [63:0] load(logic [7:0] address);
    logic [63:0] word;
    for (int i = 0; i < 8; i++) word[8*i+:8] = memory[8'(address+i)];
    return word;
  endfunction

  task automatic store(logic [7:0] address, logic [7:0] strobes, logic [63:0] word);
    for (int i = 0; i < 8; i++) if (strobes[i]) memory[8'(address+i)] <= word[8*i+:8];
  endtask

  logic ahb_data_phase, ahb_writes;
  logic [7:0] ahb_address;
  logic [2:0] ahb_size;
  logic avs_answers, obi_answers, axi_writing;
  logic [7:0] axi_address, axi_rest;

  assign wb_err_o = fault == 6 && wb_ack_o;
  assign pipe_stall = busy;
  assign avs_waitrequest = busy;
  assign avs_readdatavalid = fault == 3 ? avs_chipselect && avs_read && !busy : avs_answers;
  assign obi_gnt = !busy;
  assign obi_rvalid = fault == 3 ? obi_req && obi_gnt : obi_answers;
  assign HREADYOUT = !(busy && (ahb_data_phase || fault == 7));
  assign HRESP = fault == 4 && ahb_data_phase && HREADYOUT;
  assign s_awready = !(axi_writing || s_bvalid || s_rvalid || busy);
  assign s_arready = s_awready && !s_awvalid;
  assign s_wready = axi_writing && !busy;
  assign s_rlast = axi_rest == 0 || fault == 1;

  always @(posedge clk) begin
    tick <= tick + 1;

    wb_ack_o <= wb_cyc_i && (wb_stb_i || fault == 2) && (!wb_ack_o || fault == 1);
    wb_dat_o <= 32'(load({wb_adr_i, 2'b0}));
    if (wb_cyc_i && wb_stb_i && wb_we_i) store({wb_adr_i, 2'b0}, 8'(wb_sel_i), 64'(wb_dat_i));

    pipe_ack   <= pipe_cyc && pipe_stb && (!pipe_stall || fault == 1);
    pipe_dat_r <= 16'(load({pipe_adr, 1'b0}));
    if (pipe_cyc && pipe_stb && pipe_we && !pipe_stall) store({pipe_adr, 1'b0}, 8'(pipe_sel), 64'(pipe_dat_w));

    avs_answers <= avs_chipselect && avs_read && (!busy || fault == 2);
    avs_readdata <= 32'(load({avs_address, 2'b0}));
    if ((avs_chipselect || fault == 1) && avs_write && !busy) store({avs_address, 2'b0}, 8'(avs_byteenable), 64'(avs_writedata));

    if (fixed_read) fixed_readdata <= memory[fixed_address] ^ 8'(fault);
    if (fixed_write) memory[fixed_address] <= fixed_writedata;

    if (HREADY || fault == 2) begin
      ahb_data_phase <= (HSEL || fault == 1) && HTRANS[1];
      {ahb_writes, ahb_address, ahb_size} <= {HWRITE, HADDR, HSIZE};
      HRDATA <= 32'(load(HADDR & ~8'd3));
    end
    if (ahb_data_phase && ahb_writes && HREADYOUT) begin
      store(ahb_address & ~8'd3, 8'((1 << (1 << ahb_size)) - 1) << ahb_address[1:0], 64'(HWDATA));
      // A read may follow at once.
      if (fault != 5 && HADDR[7:2] == ahb_address[7:2] && ahb_size == 2) HRDATA <= HWDATA;
    end

    obi_answers <= obi_req && (obi_gnt || fault == 1);
    obi_rdata  <= 32'(load(obi_addr));
    if (obi_req && obi_gnt && obi_we) store(obi_addr, fault == 2 ? 8'hf : 8'(obi_be), 64'(obi_wdata));

    if (s_awvalid && s_awready) {axi_writing, axi_address, s_bid} <= {1'b1, s_awaddr & ~8'd7, fault == 2 ? 3'd0 : s_awid};
    if (s_wvalid && s_wready) begin
      store(axi_address, s_wstrb, s_wdata);
      axi_address <= axi_address + 8;
      if (s_wlast) {axi_writing, s_bvalid} <= 2'b01;
    end
    if (fault == 5 && s_awvalid && s_awready) s_bvalid <= 1;
    if (fault == 6 && s_awvalid && s_awready) {s_rvalid, s_rid} <= {1'b1, s_awid};
    if (s_bvalid && (s_bready || fault == 3)) s_bvalid <= 0;
    if (s_arvalid && s_arready) begin
      {s_rvalid, axi_rest, s_rid, s_rdata} <= {1'b1, s_arlen, fault == 4 ? 3'd0 : s_arid, load(s_araddr & ~8'd7)};
      axi_address <= (s_araddr & ~8'd7) + 8;
    end
    if (s_rvalid && s_rready) begin
      {s_rvalid, axi_rest, s_rdata} <= {axi_rest != 0, axi_rest - 8'd1, load(axi_address)};
      axi_address <= axi_address + 8;
    end

    if (rst) begin
      {tick, wb_ack_o, pipe_ack, avs_answers, ahb_data_phase, obi_answers, axi_writing, s_bvalid, s_rvalid} <= '0;
      for (int i = 0; i < 256; i++) memory[i] <= 0;
    end
  end
endmodule

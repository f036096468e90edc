// Every kind of port around one device, which copies bytes. Pins choose the port that it reads and the one that it
// writes, and a way to go wrong.
module copier_bench;
  localparam int Ports = 6;
  localparam logic [2:0] Sram = 0, Stalling = 1, Combinational = 2, Obi = 3, Tcdm = 4, Axi = 5;
  localparam logic [2:0] Skips = 1, Overruns = 2, Hangs = 3, Withdraws = 4, WritesLate = 5, IgnoresGrant = 6;

  logic start  /*verilator public_flat_rw*/ = 0;
  logic [2:0] from  /*verilator public_flat_rw*/ = 0;
  logic [2:0] to  /*verilator public_flat_rw*/ = 0;
  logic [2:0] fault  /*verilator public_flat_rw*/ = 0;

  logic main_clk, main_rst, clk, rst_n, done, go;
  logic [2:0] go_q, done_q;

  // The device has a clock of its own.
  convdv_bare_harness u_harness (.clk_o(main_clk), .rst_no(), .rst_o(main_rst), .start_i(start), .done_i(done_q[2] != done_q[1]));
  convdv_extra_clock #(.PeriodPs(13_000)) u_clock (.clk_o(clk), .rst_no(rst_n), .rst_o());
  always @(posedge main_clk) {go, done_q} <= main_rst ? '0 : {go ^ start, done_q[1:0], done};

  // Registers: the source's address in two words, the target's, and the count. Each access waits a cycle.
  logic psel, penable, pwrite, pready;
  logic [7:0] paddr;
  logic [31:0] pwdata, registers[8];
  convdv_apb_host #(.AddrBits(8)) u_host (
      .clk_i(clk), .rst_ni(rst_n), .psel_o(psel), .penable_o(penable), .pwrite_o(pwrite), .paddr_o(paddr),
      .pwdata_o(pwdata), .pstrb_o(), .prdata_i(registers[paddr[4:2]]), .pready_i(pready), .pslverr_i(paddr >= 32));
  always @(posedge clk) begin
    pready <= psel && penable && !pready;
    if (psel && penable && pready && pwrite) registers[paddr[4:2]] <= pwdata;
  end

  enum {Idle, Read, Data, Write, Response} state;
  logic [31:0] index;
  logic [7:0] value;
  logic [Ports-1:0] req, gnt, rvalid;
  logic [7:0] rdata[Ports];
  logic waited;
  wire we = state == Write;
  wire [2:0] port = state == Write || state == Response ? to : from;
  wire [63:0] address = (we ? {registers[3], registers[2]} : {registers[1], registers[0]}) + 64'(index);
  wire [31:0] count = registers[4] - 32'(fault == Skips) + 32'(fault == Overruns);
  wire granted = (req[port] && gnt[port]) || fault == IgnoresGrant;

  assign req = Ports'(rst_n && (state == Read || we) && !(fault == Withdraws && waited)) << port;

  always @(posedge clk) begin
    go_q   <= {go_q[1:0], go};
    waited <= req != 0 && !granted;
    case (state)
      Idle: if (go_q[2] != go_q[1] && fault != Hangs) {state, index} <= {Read, 32'd0};
      Read: if (granted) {state, value} <= {from == Combinational ? Write : Data, rdata[from]};
      Data: if (rvalid[from] || fault == IgnoresGrant) {state, value} <= {Write, rdata[from]};
      Write: if (granted) state <= Response;
      default:
      if (to < Obi || rvalid[to]) begin
        index <= index + 1;
        if (index + 1 == count) state <= Idle;
        else state <= Read;
        if (fault == WritesLate ? index == 0 : index + 1 == count) done <= !done;
      end
    endcase
    if (!rst_n) {state, done, go_q} <= {Idle, 4'b0};
  end

  logic [63:0] address_q;
  always @(posedge clk) if (req != 0) address_q <= address;

  logic [23:0] sram_data;
  assign rdata[Sram] = sram_data[8*2'(address_q%3)+:8];
  convdv_sram_port #(.DataBytes(3), .AddrBits(6), .Latency(3), .HoldData(0), .Memory("odd")) u_sram (
      .clk_i(clk), .rst_ni(rst_n), .req_i(req[Sram]), .we_i(we), .addr_i(6'(address / 3)), .be_i(3'b1 << address % 3),
      .wdata_i({3{value}}), .rdata_o(sram_data), .rvalid_o(rvalid[Sram]), .ready_o(gnt[Sram]));

  logic [15:0] stalling_data;
  assign rdata[Stalling] = stalling_data[8*address_q[0]+:8];
  convdv_sram_port #(.DataBytes(2), .AddrBits(64), .WordAddressed(0), .Stalls(1)) u_stalling (
      .clk_i(clk), .rst_ni(rst_n), .req_i(req[Stalling]), .we_i(we), .addr_i(address), .be_i(2'b1 << address[0]),
      .wdata_i({2{value}}), .rdata_o(stalling_data), .rvalid_o(rvalid[Stalling]), .ready_o(gnt[Stalling]));

  convdv_sram_port #(.DataBytes(1), .AddrBits(7), .Latency(0), .Memory("file")) u_combinational (
      .clk_i(clk), .rst_ni(rst_n), .req_i(req[Combinational]), .we_i(we), .addr_i(address[6:0]), .be_i('1),
      .wdata_i(value), .rdata_o(rdata[Combinational]), .rvalid_o(rvalid[Combinational]), .ready_o(gnt[Combinational]));

  logic [31:0] obi_data;
  assign rdata[Obi] = obi_data[8*address_q[1:0]+:8];
  convdv_obi_port #(.AddrBits(64)) u_obi (
      .clk_i(clk), .rst_ni(rst_n), .req_i(req[Obi]), .gnt_o(gnt[Obi]), .we_i(we), .addr_i(address),
      .be_i(4'b1 << address[1:0]), .wdata_i({4{value}}), .rvalid_o(rvalid[Obi]), .rready_i(1'b1), .rdata_o(obi_data));

  // The byte lies in the last 32 bits of the word.
  logic [287:0] tcdm_data;
  assign rdata[Tcdm] = tcdm_data[256+8*address_q[1:0]+:8];
  convdv_tcdm_port #(.DataBytes(36), .AddrBits(64), .AlignBytes(4)) u_tcdm (
      .clk_i(clk), .rst_ni(rst_n), .req_i(req[Tcdm]), .gnt_o(gnt[Tcdm]), .wen_i(!we), .add_i(address - 32),
      .be_i({4'b1 << address[1:0], 32'b0}), .data_i({36{value}}), .r_valid_o(rvalid[Tcdm]), .r_data_o(tcdm_data));

  logic arready, awready, wready, axi_rvalid, bvalid, aw_sent, w_sent;
  logic [15:0] axi_data;
  assign gnt[Axi] = we ? (aw_sent || awready) && (w_sent || wready) : arready;
  assign rvalid[Axi] = axi_rvalid || bvalid;
  assign rdata[Axi] = axi_data[8*address_q[0]+:8];
  always @(posedge clk) begin
    aw_sent <= req[Axi] && we && !gnt[Axi] && (aw_sent || awready);
    w_sent  <= req[Axi] && we && !gnt[Axi] && (w_sent || wready);
  end
  convdv_axi_port #(.BusBytes(2), .IdBits(1), .AddrBits(64)) u_axi (
      .clk_i(clk), .rst_ni(rst_n),
      .axi_awvalid_i(req[Axi] && we && !aw_sent), .axi_awready_o(awready), .axi_awid_i('0), .axi_awaddr_i(address),
      .axi_awlen_i('0), .axi_awsize_i('0), .axi_awburst_i(2'b01),
      .axi_wvalid_i(req[Axi] && we && !w_sent), .axi_wready_o(wready), .axi_wdata_i({2{value}}),
      .axi_wstrb_i(2'b1 << address[0]), .axi_wlast_i(1'b1),
      .axi_bvalid_o(bvalid), .axi_bready_i(1'b1), .axi_bid_o(), .axi_bresp_o(),
      .axi_arvalid_i(req[Axi] && !we), .axi_arready_o(arready), .axi_arid_i('0), .axi_araddr_i(address),
      .axi_arlen_i('0), .axi_arsize_i('0), .axi_arburst_i(2'b01),
      .axi_rvalid_o(axi_rvalid), .axi_rready_i(1'b1), .axi_rid_o(), .axi_rdata_o(axi_data), .axi_rresp_o(),
      .axi_rlast_o());
endmodule

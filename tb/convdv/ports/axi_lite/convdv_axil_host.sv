// An AXI4-Lite manager port that cocotbext-axi's AxiLiteMaster drives through the bus_* signals. While that is idle,
// accesses of whole words come from a queue instead, which spares Python the work of each cycle.
//
// Python wakes after a rising edge has taken effect. So what it writes cannot race with that edge, but it is too
// late to see what the edge sampled, and reads copies that are taken on the falling edge before it.
//
// Gates between the model and the pins delay transfers. A delay depends only on the job's seed and on the access, and
// so is the same in a replay, whatever came before.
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

  // Of two states, so that no unknown reaches the model. The checker reports those that matter.
  bit bus_awready  /*verilator public_flat_rd*/;
  bit bus_wready  /*verilator public_flat_rd*/;
  bit bus_bvalid  /*verilator public_flat_rd*/;
  bit [1:0] bus_bresp  /*verilator public_flat_rd*/;
  bit bus_arready  /*verilator public_flat_rd*/;
  bit bus_rvalid  /*verilator public_flat_rd*/;
  bit [31:0] bus_rdata  /*verilator public_flat_rd*/;
  bit [1:0] bus_rresp  /*verilator public_flat_rd*/;

  // All that can wake an idle model, in one signal.
  logic [2:0] news  /*verilator public_flat_rd*/;
  assign news = {rst_ni, bus_bvalid, bus_rvalid};

  initial {bus_awvalid, bus_wvalid, bus_bready, bus_arvalid, bus_rready, bus_bvalid, bus_rvalid} = '0;

  // Python sets these for each job.
  logic slow_responses  /*verilator public_flat_rw*/;
  logic split_writes  /*verilator public_flat_rw*/;
  logic [63:0] seed  /*verilator public_flat_rw*/;
  logic [35:0] junk  /*verilator public_flat_rw*/;  // the bits to invert in what is not valid
  logic aw_open, w_open, b_open, r_open;

  initial {slow_responses, split_writes, seed, junk} = '0;

  // The model drives unknowns until its first transfer.
  bit [AddrBits-1:0] awaddr, araddr;
  bit [31:0] wdata;
  bit [3:0] wstrb;
  bit [31:0] strobed, lane_junk_q;

  // A new job must not change the bytes of a write that waits.
  always @(posedge clk_i) if (!axil_wvalid_o) lane_junk_q <= junk[31:0];

  logic queue_writes, queue_reads, queue_address_valid, queue_data_valid;
  logic [AddrBits-1:0] queue_address;
  logic [31:0] queue_data;
  logic awvalid, wvalid, bready, rready;

  // An idle channel keeps its last payload, whether that came from the queue or from the model.
  logic [AddrBits-1:0] awaddr_q, araddr_q;
  logic [31:0] wdata_q;
  logic [3:0] wstrb_q;

  initial {awaddr_q, araddr_q, wdata_q, wstrb_q} = '0;
  always @(posedge clk_i) {awaddr_q, araddr_q, wdata_q, wstrb_q} <= {awaddr, araddr, wdata, wstrb};

  convdv_axil_queue #(AddrBits) u_queue (
      .clk_i,
      .rst_ni,
      .writing_o      (queue_writes),
      .reading_o      (queue_reads),
      .address_valid_o(queue_address_valid),
      .address_ready_i(queue_writes ? axil_awready_i && aw_open : axil_arready_i),
      .address_o      (queue_address),
      .data_valid_o   (queue_data_valid),
      .data_ready_i   (axil_wready_i && w_open),
      .data_o         (queue_data),
      .response_i     (queue_writes ? axil_bvalid_i && b_open : queue_reads && axil_rvalid_i && r_open),
      .resp_i         (queue_writes ? axil_bresp_i : axil_rresp_i),
      .rdata_i        (axil_rdata_i)
  );

  assign {awvalid, wvalid} = queue_writes ? {queue_address_valid, queue_data_valid} : {bus_awvalid, bus_wvalid};
  assign {bready, rready} = {bus_bready || queue_writes, bus_rready || queue_reads};
  assign awaddr = !awvalid ? awaddr_q : queue_writes ? queue_address : bus_awaddr;
  assign araddr = !axil_arvalid_o ? araddr_q : queue_reads ? queue_address : bus_araddr;
  assign {wdata, wstrb} = !wvalid ? {wdata_q, wstrb_q} : queue_writes ? {queue_data, 4'hf} : {bus_wdata, bus_wstrb};
  assign {axil_awvalid_o, axil_wvalid_o} = {awvalid && aw_open, wvalid && w_open};
  assign axil_arvalid_o = queue_reads ? queue_address_valid : bus_arvalid;
  assign axil_awaddr_o = axil_awvalid_o ? awaddr : awaddr ^ AddrBits'(junk);
  assign axil_araddr_o = axil_arvalid_o ? araddr : araddr ^ AddrBits'(junk);
  assign axil_wstrb_o = axil_wvalid_o ? wstrb : wstrb ^ junk[35:32];
  assign axil_wdata_o = wdata ^ (axil_wvalid_o ? lane_junk_q & ~strobed : junk[31:0]);
  assign strobed = {{8{wstrb[3]}}, {8{wstrb[2]}}, {8{wstrb[1]}}, {8{wstrb[0]}}};
  assign {axil_bready_o, axil_rready_o} = {bready && b_open, rready && r_open};

  always @(negedge clk_i) begin
    // The model knows only a reset that it saw begin, so it must not see the device's state at power-up.
    bus_bvalid <= rst_ni && axil_bvalid_i && b_open && !queue_writes;
    bus_rvalid <= rst_ni && axil_rvalid_i && r_open && !queue_reads;
    {bus_awready, bus_wready, bus_arready} <= {axil_awready_i && aw_open, axil_wready_i && w_open, axil_arready_i};
    {bus_bresp, bus_rdata, bus_rresp} <= {axil_bresp_i, axil_rdata_i, axil_rresp_i};
  end

  convdv_host_gate #(convdv_pkg::StallAw) u_aw_gate (
      .clk_i,
      .rst_ni,
      .enable_i(split_writes),
      .key_i   (seed + 64'(awaddr)),
      .valid_i (awvalid),
      .ready_i (axil_awready_i),
      .open_o  (aw_open)
  );
  convdv_host_gate #(convdv_pkg::StallW) u_w_gate (
      .clk_i,
      .rst_ni,
      .enable_i(split_writes),
      .key_i   (seed + 64'(wdata)),
      .valid_i (wvalid),
      .ready_i (axil_wready_i),
      .open_o  (w_open)
  );
  convdv_host_gate #(convdv_pkg::StallB, 1) u_b_gate (
      .clk_i,
      .rst_ni,
      .enable_i(slow_responses),
      .key_i   (seed + 64'(awaddr)),
      .valid_i (axil_bvalid_i),
      .ready_i (bready),
      .open_o  (b_open)
  );
  convdv_host_gate #(convdv_pkg::StallR, 1) u_r_gate (
      .clk_i,
      .rst_ni,
      .enable_i(slow_responses),
      .key_i   (seed + 64'(araddr)),
      .valid_i (axil_rvalid_i),
      .ready_i (rready),
      .open_o  (r_open)
  );

  // For a wrapper's start_i: `wrote` is high in the cycle in which the later of a write's address and data is taken.
  // verilator lint_off UNUSEDSIGNAL
  logic wrote;
  logic [AddrBits-1:0] wrote_addr;
  logic [31:0] wrote_data;
  logic [3:0] wrote_strb;
  // verilator lint_on UNUSEDSIGNAL
  logic [AddrBits-1:0] addresses_q[8];  // the model's queues keep either channel within four writes of the other
  logic [35:0] data_q[8];
  logic [2:0] next_address_q, next_data_q, next_write_q;
  logic aw_taken, w_taken, has_address, has_data;

  assign {aw_taken, w_taken} = {axil_awvalid_o && axil_awready_i, axil_wvalid_o && axil_wready_i};
  assign {has_address, has_data} = {next_address_q != next_write_q, next_data_q != next_write_q};
  assign wrote = rst_ni && (has_address || aw_taken) && (has_data || w_taken);
  assign wrote_addr = has_address ? addresses_q[next_write_q] : axil_awaddr_o;
  assign {wrote_strb, wrote_data} = has_data ? data_q[next_write_q] : {axil_wstrb_o, axil_wdata_o};

  always @(posedge clk_i) begin
    if (aw_taken) addresses_q[next_address_q] <= axil_awaddr_o;
    if (w_taken) data_q[next_data_q] <= {axil_wstrb_o, axil_wdata_o};
    next_address_q <= next_address_q + 3'(aw_taken);
    next_data_q <= next_data_q + 3'(w_taken);
    next_write_q <= next_write_q + 3'(wrote);
    if (!rst_ni) {next_address_q, next_data_q, next_write_q} <= '0;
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

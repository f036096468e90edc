// Multiplies int8 matrices. The driver fills in descriptors in a ring, and two lanes take them in order.
// engine.rdl describes the registers, and driver.c a descriptor.
module matrix_engine (
    input  logic             clk,
    input  logic             rst_n,
    output logic             irq,
    // Registers, on APB.
    input  logic             psel,
    input  logic             penable,
    input  logic             pwrite,
    input  logic [4:0]       paddr,
    input  logic [31:0]      pwdata,
    output logic [31:0]      prdata,
    // Each lane reads through an OBI port of its own.
    output logic [1:0]       rd_req,
    input  logic [1:0]       rd_gnt,
    output logic [1:0][31:0] rd_addr,
    input  logic [1:0]       rd_rvalid,
    output logic [1:0]       rd_rready,
    input  logic [1:0][31:0] rd_rdata,
    // They share one to write.
    output logic             wr_req,
    input  logic             wr_gnt,
    output logic [31:0]      wr_addr,
    output logic [31:0]      wr_wdata,
    input  logic             wr_rvalid
);
  localparam logic [4:0] Geometry = 'h00, Ring = 'h04, Head = 'h08, Done = 'h0c, Interrupts = 'h10;

  logic [31:6] ring;
  logic [2:0] head, tail;
  logic [3:0] done_slots, ending_slots, interrupts;
  logic writes;

  logic [1:0] idle, start, done, result_valid, result_written;
  logic [1:0][1:0] slots;
  logic [1:0][31:0] result_addr, result;

  assign writes = psel && penable && pwrite;
  assign irq = (done_slots & interrupts) != 0;
  assign start = head == tail ? '0 : idle[0] ? 2'b01 : idle;
  assign ending_slots = (done[0] ? 4'd1 << slots[0] : '0) | (done[1] ? 4'd1 << slots[1] : '0);

  always_comb begin
    case (paddr)
      Geometry: prdata = 32'h0402;
      Ring: prdata = {ring, 6'd0};
      Head: prdata = 32'(head);
      Done: prdata = 32'(done_slots);
      Interrupts: prdata = 32'(interrupts);
      default: prdata = '0;
    endcase
  end

  always_ff @(posedge clk) begin
    if (!rst_n) {ring, head, tail, done_slots, interrupts} <= '0;
    else begin
      if (writes && paddr == Ring) ring <= pwdata[31:6];
      if (writes && paddr == Head) head <= pwdata[2:0];
      if (writes && paddr == Interrupts) interrupts <= pwdata[3:0];
      done_slots <= done_slots & ~(writes && paddr == Done ? pwdata[3:0] : '0) | ending_slots;
      if (start != 0) tail <= tail + 1;
    end
  end

  for (genvar i = 0; i < 2; i++) begin : g_lanes
    always_ff @(posedge clk) if (start[i]) slots[i] <= tail[1:0];

    lane u_lane (
        .clk,
        .rst_n,
        .start         (start[i]),
        .descriptor    ({ring, 6'd0} + {25'd0, tail[1:0], 5'd0}),
        .idle          (idle[i]),
        .done          (done[i]),
        .req           (rd_req[i]),
        .gnt           (rd_gnt[i]),
        .addr          (rd_addr[i]),
        .rvalid        (rd_rvalid[i]),
        .rready        (rd_rready[i]),
        .rdata         (rd_rdata[i]),
        .result_valid  (result_valid[i]),
        .result_written(result_written[i]),
        .result_addr   (result_addr[i]),
        .result        (result[i])
    );
  end

  writer u_writer (
      .clk,
      .rst_n,
      .valid    (result_valid),
      .written  (result_written),
      .addresses(result_addr),
      .results  (result),
      .req      (wr_req),
      .gnt      (wr_gnt),
      .addr     (wr_addr),
      .wdata    (wr_wdata),
      .rvalid   (wr_rvalid)
  );
endmodule

// The memory behind an Avalon-MM host. With readdatavalid it is pipelined and takes bursts. Without it, a read's data
// comes in the cycle in which waitrequest falls.
// verilator coverage_off
module convdv_avalon_port #(
    parameter int unsigned DataBytes     = 4,
    parameter int unsigned AddrBits      = 32,
    parameter bit          WordAddressed = 0,
    parameter int unsigned AlignBytes    = DataBytes,
    parameter              Memory        = "",
    parameter bit          Pipelined     = 0,
    parameter int unsigned BurstBits     = 1
) (
    input  logic                   clk_i,
    input  logic                   rst_ni,
    input  logic                   read_i,
    input  logic                   write_i,
    input  logic [   AddrBits-1:0] address_i,
    input  logic [  BurstBits-1:0] burstcount_i,
    input  logic [  DataBytes-1:0] byteenable_i,
    input  logic [8*DataBytes-1:0] writedata_i,
    output logic                   waitrequest_o,
    output logic                   readdatavalid_o,
    output logic [8*DataBytes-1:0] readdata_o
);
  localparam int unsigned Step = WordAddressed ? 1 : DataBytes;

  logic [BurstBits-1:0] rest_q;  // the beats of a burst that are still to come
  logic [AddrBits-1:0] address, next_address_q;
  logic writing_q, in_read_burst, request, granted, busy, is_first_beat;

  assign in_read_burst = rest_q != 0 && !writing_q;
  assign request = in_read_burst || write_i || (read_i && (Pipelined || !busy));
  assign address = rest_q != 0 ? next_address_q : address_i;
  assign is_first_beat = rest_q == 0 && (read_i || write_i);
  assign waitrequest_o = read_i && !Pipelined ? !readdatavalid_o : in_read_burst || !granted;

  convdv_queued_port #("Avalon", DataBytes, AddrBits, WordAddressed, AlignBytes, Memory, 0) u_memory (
      .clk_i,
      .rst_ni,
      .req_i   (request),
      .gnt_o   (granted),
      .we_i    (write_i && !in_read_burst),
      .addr_i  (address),
      .be_i    (byteenable_i),
      .wdata_i (writedata_i),
      .rvalid_o(readdatavalid_o),
      .rready_i(1'b1),
      .rdata_o (readdata_o),
      .busy_o  (busy)
  );

  always @(posedge clk_i) begin
    if (!rst_ni) {rest_q, writing_q} <= '0;
    else if (request && granted) begin
      rest_q <= (rest_q != 0 ? rest_q : burstcount_i) - 1;
      next_address_q <= address + AddrBits'(Step);
      if (rest_q == 0) writing_q <= write_i;
    end
  end

  // The address and the count matter only in the first beat of a burst of writes.
  convdv_handshake_checker #("Avalon's command", 1 + AddrBits + BurstBits + 9 * DataBytes) u_checker (
      .clk_i,
      .rst_ni,
      .valid_i(read_i || write_i),
      .ready_i(!waitrequest_o),
      .payload_i({
        write_i,
        rest_q != 0 && writing_q ? {AddrBits + BurstBits{1'b0}} : {address_i, burstcount_i},
        byteenable_i,
        write_i ? writedata_i : {8 * DataBytes{1'b0}}
      })
  );

  always @(posedge clk_i) begin
    if (rst_ni) begin
      one_command :
      assert ((read_i && write_i) !== 1'b1)
      else $error("Avalon's read and write are both high");

      write_burst_is_whole :
      assert (rest_q == 0 || !writing_q || (read_i !== 1'b1 && !u_harness.phase.finish))
      else $error("Avalon's burst of writes ends %0d beats early", rest_q);

      count_is_legal :
      assert (is_first_beat !== 1'b1 || (burstcount_i != 0 && burstcount_i <= BurstBits'(1 << BurstBits - 1)))
      else $error("Avalon's burstcount is %0d, and must be from 1 to %0d", burstcount_i, 1 << BurstBits - 1);

      address_is_aligned :
      assert (is_first_beat !== 1'b1 || 64'(address_i) % 64'(Step) == 0)
      else $error("Avalon's address 0x%08h is no multiple of the data's %0d bytes", address_i, DataBytes);
    end
  end
endmodule

// An Avalon-MM host. The agent's reads are answered by readdatavalid, or else after a fixed latency.
// verilator coverage_off
module convdv_avalon_host #(
    parameter int unsigned AddrBits      = 12,
    parameter int unsigned DataBytes     = 4,
    parameter bit          HasSelect     = 0,
    parameter bit          HasReadValid  = 0,
    parameter bit          HasWriteValid = 0,
    parameter int unsigned ReadWait      = 0,  // cycles for which a read is held, besides those of waitrequest
    parameter int unsigned ReadLatency   = 0
) (
    input  logic                   clk_i,
    input  logic                   rst_ni,
    output logic                   chipselect_o,
    output logic                   read_o,
    output logic                   write_o,
    output logic [   AddrBits-1:0] address_o,
    output logic [  DataBytes-1:0] byteenable_o,
    output logic [8*DataBytes-1:0] writedata_o,
    input  logic                   waitrequest_i,
    input  logic [8*DataBytes-1:0] readdata_i,
    input  logic                   readdatavalid_i,
    input  logic                   writeresponsevalid_i,
    input  logic [            1:0] response_i
);
  logic write, other, open, taken, read_answered, write_answered;
  logic [AddrBits-1:0] address;
  logic [ReadLatency:0] reads, reads_q;  // bit n is a read that was taken n cycles ago
  int unsigned waited_q;

  assign read_o = !write && (chipselect_o || (HasSelect && other));
  assign write_o = write && (chipselect_o || (HasSelect && other));
  assign address_o = address & ~AddrBits'(DataBytes - 1);
  assign taken = chipselect_o && !waitrequest_i && (write || waited_q + 1 > ReadWait);
  assign reads = reads_q << 1 | (ReadLatency + 1)'(taken && !write);
  assign read_answered = HasReadValid ? readdatavalid_i : reads[ReadLatency];
  assign write_answered = HasWriteValid ? writeresponsevalid_i : taken && write;

  // verilator lint_off PINCONNECTEMPTY
  convdv_transfer_queue #("Avalon", AddrBits, DataBytes, 0) u_queue (
      .clk_i,
      .rst_ni,
      .valid_o  (chipselect_o),
      .write_o  (write),
      .address_o(address),
      .size_o   (),
      .rest_o   (),
      .strobes_o(byteenable_o),
      .data_o   (writedata_o),
      .other_o  (other),
      .open_o   (open),
      .taken_i  (taken),
      .answer_i (read_answered || write_answered),
      .failed_i (response_i != 0 && (read_answered || HasWriteValid)),
      .rdata_i  (readdata_i)
  );
  // verilator lint_on PINCONNECTEMPTY

  always @(posedge clk_i) begin
    reads_q  <= rst_ni ? reads : '0;
    waited_q <= rst_ni && chipselect_o && !taken ? waited_q + 1 : 0;

    data_comes_after_its_read :
    assert (!rst_ni || !HasReadValid || open || (readdatavalid_i && taken) !== 1'b1)
    else $error("Avalon's readdatavalid is high in the very cycle in which its read is taken");
  end
endmodule

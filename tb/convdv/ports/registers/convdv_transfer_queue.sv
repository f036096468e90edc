// Offers the transfers that Python has queued to the manager of a register bus, and keeps their answers.
// Python fills `transfers` and flips `asked`, and sleeps until `answered` equals it. queued_host.py is that side.
//
// What follows a transfer depends only on the job's seed and on that transfer, and so is the same in a replay.
// verilator coverage_off
module convdv_transfer_queue
  import convdv_pkg::*;
#(
    parameter              Name            = "",
    parameter int unsigned AddrBits        = 12,  // of a byte address
    parameter int unsigned DataBytes       = 4,
    parameter bit          MixesDirections = 1    // a read may follow a write that has no answer yet, and the reverse
) (
    input  logic                   clk_i,
    input  logic                   rst_ni,
    output logic                   valid_o,
    output logic                   write_o,
    output logic [   AddrBits-1:0] address_o,  // a multiple of 2^size_o
    output logic [            2:0] size_o,
    output logic [            7:0] rest_o,     // the transfers after this one that go on with its burst
    output logic [  DataBytes-1:0] strobes_o,
    output logic [8*DataBytes-1:0] data_o,
    output logic                   other_o,    // the bus carries a transfer to another subordinate
    output logic                   open_o,     // a transfer has been taken, and has no answer yet
    input  logic                   taken_i,
    input  logic                   answer_i,   // to the oldest transfer, which may be the one that is being taken
    input  logic                   failed_i,
    input  logic [8*DataBytes-1:0] rdata_i
);
  localparam int unsigned Depth = 16;
  localparam int unsigned TransferBits = 1 + AddrBits + 3 + 8 + 9 * DataBytes;

  logic asked  /*verilator public_flat_rw*/ = 1'b0;
  int count  /*verilator public_flat_rw*/;
  logic [TransferBits-1:0] transfers[Depth]  /*verilator public_flat_rw*/;
  logic answered  /*verilator public_flat_rd*/ = 1'b0;
  logic was_reset  /*verilator public_flat_rd*/;
  bit [8*DataBytes:0] answers[Depth]  /*verilator public_flat_rd*/;  // whether it failed, and its data

  // Python sets these for each job.
  logic has_gaps  /*verilator public_flat_rw*/ = 1'b0;
  logic is_shared  /*verilator public_flat_rw*/ = 1'b0;
  logic has_junk  /*verilator public_flat_rw*/ = 1'b0;
  logic allows_idle_answers  /*verilator public_flat_rw*/ = 1'b0;
  count_t seed  /*verilator public_flat_rw*/ = 0;

  logic offers_write = 1'b0;  // for a wrapper's start_i: high in the first cycle of each write
  int taken = 0, answers_in = 0, gap = 0;

  initial {valid_o, write_o, address_o, size_o, rest_o, strobes_o, data_o, other_o, open_o} = '0;

  function automatic logic is_write(int index);
    logic [TransferBits-1:0] transfer;
    transfer = transfers[index];
    return transfer[TransferBits-1];
  endfunction

  // A behavioural model: only the process below touches its state.
  // verilator lint_off BLKSEQ
  // The address stays, so a subordinate that ignores its select finds one of its registers there.
  task automatic end_transfer();
    count_t dice;
    dice = mix(mix(seed + 64'(address_o)) + 64'(data_o));
    gap  = has_gaps ? int'(dice[2:0]) >> dice[4:3] : 0;
    valid_o <= 1'b0;
    other_o <= is_shared && dice[5];
    if (has_junk || is_shared) {write_o, data_o} <= {dice[7:6] != 0, ~data_o};
    taken++;
  endtask

  task automatic keep_answer();
`ifndef VERILATOR
    u_unknowns.check({string'(Name), "'s error flag"}, failed_i);
    if (!failed_i && !is_write(answers_in)) begin
      u_unknowns.check_bytes({string'(Name), "'s read data"}, rdata_i, DataBytes'(transfers[answers_in] >> 8 * DataBytes));
    end
`endif
    answers[answers_in] = {failed_i, rdata_i};
    answers_in++;
  endtask

  always @(posedge clk_i) begin
    offers_write <= 1'b0;
    if (!rst_ni) begin
      {taken, answers_in, gap} = '0;
      {valid_o, other_o, open_o, was_reset} <= 4'b0001;
      answered <= asked;
    end else begin
      logic is_free;
      is_free = !valid_o || taken_i;
      if (!valid_o && gap == 0) other_o <= 1'b0;
      if (valid_o && taken_i) end_transfer();

      answers_a_transfer :
      assert (answer_i !== 1'b1 || answers_in < taken || allows_idle_answers)
      else $error("%s answers though no transfer waits for that; %s", Name, waiver_hint("idle_answers"));
      if (answer_i && answers_in < taken) keep_answer();
      open_o <= answers_in < taken;

      if (gap > 0) gap--;
      else if (asked != answered && is_free && taken < count) begin
        if (MixesDirections || answers_in == taken || is_write(taken) == is_write(answers_in)) begin
          {write_o, address_o, size_o, rest_o, strobes_o, data_o} <= transfers[taken];
          {valid_o, other_o, offers_write} <= {2'b10, is_write(taken)};
        end
      end
      if (asked != answered && answers_in == count) begin
        {taken, answers_in, gap} = '0;
        was_reset <= 1'b0;
        answered  <= asked;  // last, since Python may wake at once
      end
    end
  end
  // verilator lint_on BLKSEQ

`ifndef VERILATOR
  convdv_unknowns #(DataBytes) u_unknowns ();

  always @(posedge clk_i) begin
    if (rst_ni && valid_o && ^taken_i === 1'bx) u_unknowns.check({string'(Name), "'s ready"}, taken_i);
    if (rst_ni && ^answer_i === 1'bx) u_unknowns.check({string'(Name), "'s answer"}, answer_i);
  end
`endif
endmodule

// What the SRAM, OBI and TCDM ports share: requests for one word each. It draws the stalls, stores the writes, and tells
// the counters and the watchdog. The port decides on grants, and calls `read` for its responses.
// verilator coverage_off
module convdv_word_port
  import convdv_pkg::*;
#(
    parameter              Name          = "",
    parameter int unsigned DataBytes     = 4,
    parameter int unsigned AddrBits      = 32,
    parameter bit          WordAddressed = 0,
    parameter int unsigned AlignBytes    = DataBytes,
    parameter              Memory        = "",
    parameter bit          ReadsWhenIdle = 0    // the device may read while no launch is running
) (
    input  logic                   clk_i,
    input  logic                   rst_ni,
    input  logic                   req_i,
    input  logic                   gnt_i,
    input  logic                   we_i,
    input  logic [   AddrBits-1:0] addr_i,
    input  logic [  DataBytes-1:0] be_i,
    input  logic [8*DataBytes-1:0] wdata_i,
    output logic                   stall_o,
    output logic                   running_o,
    output logic                   finish_o,
    output count_t                 noise_o
);
  if (DataBytes < 1 || AlignBytes < 1 || AddrBits < 1 || AddrBits > 64) begin : gen_check
    $error("DataBytes and AlignBytes must be at least 1, and AddrBits from 1 to 64");
  end

  localparam logic [127:0] Reach = (128'(WordAddressed ? DataBytes : 1) << AddrBits) - 1;

  // verilator lint_off UNUSEDSIGNAL
  phase_t  phase;
  timing_t timing;
  // verilator lint_on UNUSEDSIGNAL
  stall_t read_setting, write_setting, setting;
  logic wrote_last_q, commit_q, stall;
  int unsigned owed_q;
  address_t address_q;
  count_t cycle_q;
  logic [DataBytes-1:0] be_q;
  logic [8*DataBytes-1:0] wdata_q;

  initial begin
    {wrote_last_q, commit_q, be_q, owed_q} = '0;
    convdv_add_port(string'(Memory), Reach >> 64 != 0 ? '1 : 64'(Reach));
  end

  convdv_words #(DataBytes, Memory) u_words ();

  convdv_port_phase u_phase (
      .clk_i,
      .rst_ni,
      .phase_o(phase),
      .noise_o
  );

  // Reads stall as AR does, or at R's steady pace, and writes as the slower of AW and W.
  // The last request chooses, so that a stall does not depend on this cycle's inputs.
  assign timing = u_harness.timing;
  assign read_setting = paces_grants(timing.r) && weight(timing.r) > weight(timing.ar) ? timing.r : timing.ar;
  assign write_setting = weight(timing.aw) > weight(timing.w) ? timing.aw : timing.w;
  assign setting = wrote_last_q ? write_setting : read_setting;
  assign running_o = phase.running;
  assign finish_o = phase.finish;
  assign stall_o = stall || must_pause(owed_q, timing.bandwidth);

  convdv_staller #(StallAr) u_stall (
      .clk_i,
      .running_i(phase.running),
      .noise_i  (noise_o),
      .setting_i(setting),
      .stall_o  (stall)
  );

  function automatic int unsigned weight(stall_t stall);
    return 32'(stall.chance) * (32'(stall.longest) + 32'(stall.shortest));
  endfunction

  function automatic address_t address();
    return WordAddressed ? 64'(addr_i) * 64'(DataBytes) : 64'(addr_i) - 64'(addr_i) % 64'(AlignBytes);
  endfunction

  function automatic logic [8*DataBytes-1:0] read();
    return u_words.read(address());
  endfunction

  function automatic logic [8*DataBytes-1:0] junk();
    return u_words.junk(noise_o);
  endfunction

  always @(posedge clk_i) begin
    if (!phase.running) wrote_last_q <= 1'b0;
    else if (req_i) wrote_last_q <= we_i;
    owed_q <= phase.running ? paid_off(owed_q + (req_i && gnt_i ? DataBytes : 0), timing.bandwidth) : 0;
    if (rst_ni && req_i) begin
      logic in_launch;
      in_launch = phase.running || phase.finish;
      if (in_launch) u_harness.u_counters.count_word(we_i, gnt_i, we_i ? $countones(be_i) : DataBytes);
      if (gnt_i) u_harness.u_watchdog.note_handshake();
      if (phase.running && gnt_i && !we_i) begin
        if (!convdv_may_read(u_words.memory, address(), DataBytes)) begin
          u_harness.u_watchdog.note_stray({1'b1, u_words.memory, address(), u_harness.cycle});
        end
      end
      if (!we_i && !ReadsWhenIdle) begin
        reads_only_in_a_launch :
        assert (in_launch || !u_harness.rst_no || u_harness.u_job.waived.idle_reads)
        else
          $error("%s reads address 0x%08h while no launch is running; %s", Name, address(), waiver_hint("idle_reads"));
      end
      if (we_i && be_i != 0) begin
        writes_only_in_a_launch :
        assert (in_launch || !u_harness.rst_no)
        else $error("%s writes to address 0x%08h while no launch is running", Name, address());
        if (gnt_i) {commit_q, address_q, cycle_q, be_q, wdata_q} <= {!commit_q, address(), u_harness.cycle, be_i, wdata_i};
      end
    end
  end

  // After the edge, so that every port that reads at it gets the old data, in whatever order they run.
  always @(posedge commit_q or negedge commit_q) begin
    int lane;
    lane = u_words.write(address_q, wdata_q, be_q, cycle_q, 1'b1);
    if (lane >= 0) u_harness.u_watchdog.note_stray({1'b0, u_words.memory, address_q + 64'(lane), cycle_q});
  end

`ifndef VERILATOR
  convdv_unknowns #(DataBytes) u_unknowns ();

  string name = string'(Name);

  always @(posedge clk_i) begin
    if (rst_ni && ^req_i === 1'bx) u_unknowns.check({name, "'s request"}, req_i);
    if (rst_ni && req_i && ^{we_i, addr_i, be_i, wdata_i} === 1'bx) begin
      u_unknowns.check({name, "'s write enable"}, we_i);
      u_unknowns.check({name, "'s address"}, addr_i);
      if (we_i) u_unknowns.check({name, "'s byte enable"}, be_i);
      if (we_i) u_unknowns.check_bytes({name, "'s write data"}, wdata_i, be_i);
    end
  end
`endif
endmodule

// An OBI port. Reads and writes are answered in order: in the cycle after the grant, or later under stalls.
// verilator coverage_off
module convdv_obi_port
  import convdv_pkg::*;
#(
    parameter int unsigned DataBytes  = 4,
    parameter int unsigned AddrBits   = 32,
    parameter int unsigned AlignBytes = DataBytes,
    parameter              Memory     = ""
) (
    input  logic                   clk_i,
    input  logic                   rst_ni,
    input  logic                   req_i,
    output logic                   gnt_o,
    input  logic                   we_i,
    input  logic [   AddrBits-1:0] addr_i,
    input  logic [  DataBytes-1:0] be_i,
    input  logic [8*DataBytes-1:0] wdata_i,
    output logic                   rvalid_o,
    input  logic                   rready_i,
    output logic [8*DataBytes-1:0] rdata_o
);
  localparam int unsigned MaxLatency = 4;  // stalls of the response add to it
  localparam logic [$bits(channels_t)-1:0] OnlyR = 5'b01000;

  typedef struct packed {
    logic [8*DataBytes-1:0] data;
    logic                   failed;
    count_t                 due;
  } response_due_t;

  logic [$bits(response_due_t)-1:0] responses[$];
  count_t now, noise;
  // verilator lint_off UNUSEDSIGNAL
  timing_t timing;
  logic err;  // for the wrapper; one more output would break a wrapper that connects the port with `.*`
  // verilator lint_on UNUSEDSIGNAL
  waivers_t waived;
  logic stall, stall_r, running, finish, open_q;
  int unsigned reads, writes;  // since the job's first start

  initial u_harness.u_counters.has_obi_port = 1'b1;

  assign timing = u_harness.timing;
  assign waived = u_harness.u_job.waived;
  assign gnt_o  = open_q && !stall;

  convdv_word_port #("OBI", DataBytes, AddrBits, 0, AlignBytes, Memory) u_port (
      .*,
      .gnt_i    (gnt_o),
      .stall_o  (stall),
      .running_o(running),
      .finish_o (finish),
      .noise_o  (noise)
  );

  // A pace that the grants already keep must not hold up the responses too, which include those of writes.
  convdv_staller #(StallR) u_stall_r (
      .clk_i,
      .running_i(running && !paces_grants(timing.r)),
      .noise_i  (noise),
      .setting_i(timing.r),
      .stall_o  (stall_r)
  );

  convdv_handshake_checker #("OBI's request", 1 + AddrBits + 9 * DataBytes) u_checker (
      .clk_i,
      .rst_ni,
      .valid_i  (req_i),
      .ready_i  (gnt_o),
      .payload_i({we_i, addr_i, be_i, we_i ? wdata_i : '0})
  );

  // A behavioural model: only the process below touches its state.
  // verilator lint_off BLKSEQ
  function automatic logic [8*DataBytes-1:0] no_data();
    if (timing.junk != 0 && running) return u_port.junk();
    return '0;
  endfunction

  // A byte that is not enabled is inverted, so that any use of it shows.
  function automatic logic [8*DataBytes-1:0] enabled_data();
    logic [8*DataBytes-1:0] data;
    data = u_port.read();
    for (int lane = 0; lane < DataBytes; lane++) begin
      if (!be_i[lane] && !waived.obi_byte_enables) data[8*lane+:8] = ~data[8*lane+:8];
    end
    return data;
  endfunction

  function automatic logic is_hit(injection_t error, int unsigned index);
    return error.resp != 0 && error.index == index;
  endfunction

  function automatic void accept();
    response_due_t response;
    response.due = now;
    response.failed = we_i ? is_hit(u_harness.write_error, writes) : is_hit(u_harness.read_error, reads);
    if (we_i) writes++;
    else reads++;
    if (response.failed && we_i) u_harness.u_counters.write_errors++;
    if (response.failed && !we_i) u_harness.u_counters.read_errors++;
    if (we_i) response.data = no_data();
    else if (response.failed) response.data = u_port.junk();
    else response.data = enabled_data();
    if (timing.obi_latency != 0) response.due = now + 64'(timing.obi_latency) - 1;
    else if (timing.min_latency != timing.max_latency) response.due = now + 64'(draw(noise, Latency)) % 64'(MaxLatency);
    responses.push_back(response);
  endfunction

  always @(posedge clk_i) begin
    if (!rst_ni) begin
      responses.delete();
      now = 0;
      {open_q, rvalid_o, rdata_o, err} <= '0;
    end else begin
      response_due_t oldest;
      now++;
      if (u_harness.u_job.launches == 0) {reads, writes} = '0;
      if (req_i && gnt_o) accept();

      answered_at_the_interrupt :
      assert (!finish || running || waived.obi_responses || (responses.size() == 0 && !(rvalid_o && !rready_i)))
      else $error("the launch ended before OBI's last response was taken; %s", waiver_hint("obi_responses"));

      oldest = responses.size() > 0 ? responses[0] : '0;
      if (rvalid_o && !rready_i) begin
        u_harness.u_counters.stalled_r++;
        u_harness.u_watchdog.note_waiting(OnlyR, '0);
      end else if (!stall_r && responses.size() > 0 && oldest.due <= now) begin
        {rvalid_o, rdata_o, err} <= {1'b1, oldest.data, oldest.failed};
        responses.delete(0);
        u_harness.u_watchdog.note_handshake();
      end else {rvalid_o, rdata_o, err} <= {1'b0, no_data(), timing.junk != 0 && running && noise[32]};
      open_q <= responses.size() < int'(timing.in_flight) && (timing.ready_waits == 0 || (req_i && !gnt_o));
    end
  end
  // verilator lint_on BLKSEQ

  always @(posedge clk_i) begin
    if (rst_ni && req_i) begin
      logic [DataBytes-1:0] lowest, above;  // the lowest enable, and the lane after the run that it starts
      lowest = be_i & -be_i;
      above  = be_i + lowest;

      enables_are_contiguous :
      assert (waived.obi_byte_enables || (be_i != 0 && (be_i & above) == 0))
      else $error("OBI's byte enables 0b%b are not one run of ones; %s", be_i, waiver_hint("obi_byte_enables"));

      address_fits_the_enables :
      assert (waived.obi_addresses || be_i == 0 || lowest >> (64'(addr_i) % 64'(AlignBytes)) != 0)
      else
        $error(
            "OBI's address 0x%08h lies above the first byte of the enables 0b%b; %s",
            addr_i,
            be_i,
            waiver_hint("obi_addresses")
        );
    end
  end

`ifndef VERILATOR
  convdv_unknowns #(DataBytes) u_unknowns ();

  always @(posedge clk_i) begin
    if (rst_ni) u_unknowns.check("OBI's rready", rready_i);
    if (rst_ni && req_i) u_unknowns.check("OBI's byte enable", be_i);
  end
`endif
endmodule

// A memory that grants requests for one word each, and answers them in order. A bus's own module puts its rules
// around it.
// verilator coverage_off
module convdv_queued_port
  import convdv_pkg::*;
#(
    parameter              Name          = "",
    parameter int unsigned DataBytes     = 4,
    parameter int unsigned AddrBits      = 32,
    parameter bit          WordAddressed = 0,
    parameter int unsigned AlignBytes    = DataBytes,
    parameter              Memory        = "",
    parameter bit          WriteResponse = 1,
    parameter bit          Prompt        = 0    // it answers in the cycle after the grant, whatever the stalls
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
    output logic [8*DataBytes-1:0] rdata_o,
    output logic                   busy_o     // a request has been granted, and its answer has not been taken
);
  localparam int unsigned MostLatency = 4;  // stalls of the response add to it

  logic [63+8*DataBytes:0] responses[$];  // when each is due, and its data
  count_t now, noise;
  // verilator lint_off UNUSEDSIGNAL
  timing_t timing;
  // verilator lint_on UNUSEDSIGNAL
  logic stall, stall_response, running, finish, has_room_q;

  initial u_harness.u_counters.has_stalling_port = 1'b1;

  assign timing = u_harness.timing;
  assign gnt_o  = has_room_q && !stall;

  convdv_word_port #(Name, DataBytes, AddrBits, WordAddressed, AlignBytes, Memory) u_port (
      .*,
      .gnt_i    (gnt_o),
      .stall_o  (stall),
      .running_o(running),
      .finish_o (finish),
      .noise_o  (noise)
  );

  convdv_staller #(StallR) u_stall_response (
      .clk_i,
      .running_i(running && !Prompt && !paces_grants(timing.r)),
      .noise_i  (noise),
      .setting_i(timing.r),
      .stall_o  (stall_response)
  );

  function automatic logic [8*DataBytes-1:0] no_data();
    if (timing.junk != 0 && running) return u_port.junk();
    return '0;
  endfunction

  // A behavioural model: only the process below touches its state.
  // verilator lint_off BLKSEQ
  always @(posedge clk_i) begin
    if (!rst_ni) begin
      responses.delete();
      now = 0;
      {has_room_q, rvalid_o, rdata_o, busy_o} <= '0;
    end else begin
      count_t due;
      logic [8*DataBytes-1:0] data;
      logic is_valid;
      now++;
      if (req_i && gnt_o && (WriteResponse || !we_i)) begin
        due = now;
        if (!Prompt && timing.min_latency != timing.max_latency) due += 64'(draw(noise, Latency)) % 64'(MostLatency);
        if (we_i) data = no_data();
        else data = u_port.read();
        responses.push_back({due, data});
      end

      is_valid = rvalid_o && !rready_i;
      answered_at_the_end :
      assert (!finish || running || Prompt || (responses.size() == 0 && !is_valid))
      else $error("the launch ended before %s's last request had its answer", Name);

      {due, data} = responses.size() > 0 ? responses[0] : '1;
      if (is_valid) u_harness.u_counters.stalled_r++;
      else if (!stall_response && due <= now) begin
        is_valid = 1'b1;
        rdata_o <= data;
        responses.delete(0);
        u_harness.u_watchdog.note_handshake();
      end else rdata_o <= no_data();
      rvalid_o <= is_valid;
      busy_o <= is_valid || responses.size() > 0;
      has_room_q <= responses.size() < int'(timing.in_flight);
    end
  end
  // verilator lint_on BLKSEQ
endmodule

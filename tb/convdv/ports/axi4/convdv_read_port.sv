// The AR and R channels of the memory. Every output comes from a register.
// With a latency of n, the first beat can be taken n cycles after its address was.
// verilator coverage_off
module convdv_read_port
  import convdv_pkg::*;
#(
    parameter int unsigned BusBytes = 16,
    parameter              Memory   = ""
) (
    input  logic                  clk_i,
    input  logic                  rst_ni,
    // verilator lint_off UNUSEDSIGNAL
    input  phase_t                phase_i,    // each port needs only some fields of these two
    input  timing_t               timing_i,
    // verilator lint_on UNUSEDSIGNAL
    input  request_t              ar_i,
    input  count_t                noise_i,
    input  injection_t            error_i,
    input  logic                  arvalid_i,
    output logic                  arready_o,
    output logic                  rvalid_o,
    input  logic                  rready_i,
    output response_t             r_o,
    output logic                  rlast_o,
    output logic [8*BusBytes-1:0] rdata_o
);
  convdv_words #(BusBytes, Memory) u_words ();

  typedef struct packed {
    request_t   request;
    logic [7:0] beat;
    count_t     due;
  } burst_t;

  logic [$bits(burst_t)-1:0] bursts[$];  // those with beats still to offer, oldest first
  count_t now;
  int unsigned beats_offered, owed;
  logic stall_ar, stall_r;

  convdv_staller #(StallAr) u_stall_ar (
      .clk_i,
      .running_i(phase_i.running),
      .noise_i,
      .setting_i(timing_i.ar),
      .stall_o  (stall_ar)
  );
  convdv_staller #(StallR) u_stall_r (
      .clk_i,
      .running_i(phase_i.running),
      .noise_i,
      .setting_i(timing_i.r),
      .stall_o  (stall_r)
  );

  // A behavioural model: only the process below touches its state.
  // verilator lint_off BLKSEQ
  function automatic void accept();
    int unsigned choices = 32'(timing_i.max_latency) - 32'(timing_i.min_latency) + 1;
    int unsigned latency = 32'(timing_i.min_latency) + draw(noise_i, Latency) % choices;
    count_t due;
    due = now + 64'(latency) - 1;
    bursts.push_back({ar_i, 8'd0, due});
  endfunction

  // verilator lint_off UNUSEDSIGNAL
  function automatic id_t id_of(burst_t burst);
    return burst.request.id;
  endfunction

  function automatic logic is_due(burst_t burst);
    return burst.due <= now;
  endfunction
  // verilator lint_on UNUSEDSIGNAL

  // The burst that gives the next beat, or -1. Bursts of one ID keep their order.
  function automatic int choose();
    int pick, oldest = 0;
    if (bursts.size() == 0) return -1;
    if (timing_i.reorder != 0) begin
      pick = draw(noise_i, Reorder) % bursts.size();
      while (id_of(bursts[oldest]) != id_of(bursts[pick])) oldest++;
      if (is_due(bursts[oldest])) return oldest;
    end
    return is_due(bursts[0]) ? 0 : -1;
  endfunction

  function automatic bit [8*BusBytes-1:0] fetch(request_t request, logic [7:0] beat);
    address_t first = first_byte(request, beat);
    int unsigned lane = 32'(first) % BusBytes;
    int unsigned count = 32'(last_byte(request, beat) - first) + 1;
    bit [8*BusBytes-1:0] data = u_words.read(first - 64'(lane));
    if (timing_i.late_writes != 0) convdv_note_read(u_words.memory, first, count);
    if (timing_i.junk != 0 && count < BusBytes) begin
      bit [8*BusBytes-1:0] all = '1;
      bit [8*BusBytes-1:0] used = (all >> 8 * (BusBytes - count)) << 8 * lane;
      data = (data & used) | (u_words.junk(noise_i) & ~used);
    end
    return data;
  endfunction

  always @(posedge clk_i) begin
    logic held, last_on_bus;
    held = rvalid_o && !rready_i;
    last_on_bus = held && rlast_o;  // its burst has left the queue, and is still in flight
    if (phase_i.first) {beats_offered, owed} = '0;
    if (!rst_ni) begin
      bursts.delete();
      {now, owed} = '0;
      {arready_o, rvalid_o, r_o, rlast_o, rdata_o} <= '0;
    end else begin
      now++;
      if (arvalid_i && arready_o) accept();
      if (!held) begin
        int index;
        index = stall_r || must_pause(owed, timing_i.bandwidth) ? -1 : choose();
        rvalid_o <= index >= 0;
        if (index >= 0) begin
          burst_t burst;
          logic   fails;
          burst = bursts[index];
          fails = error_i.resp != 0 && beats_offered == error_i.index;
          last_on_bus = burst.beat == burst.request.len;
          r_o <= {burst.request.id, fails ? error_i.resp : 2'b00};
          rlast_o <= last_on_bus;
          if (fails) rdata_o <= u_words.junk(noise_i);
          else rdata_o <= fetch(burst.request, burst.beat);
          beats_offered++;
          owed += BusBytes;
          if (last_on_bus) bursts.delete(index);
          else bursts[index] = {burst.request, burst.beat + 8'd1, burst.due};
        end else if (timing_i.junk != 0 && phase_i.running) begin
          {r_o, rlast_o} <= ($bits(r_o) + 1)'(draw(noise_i, JunkR));
          rdata_o <= u_words.junk(noise_i);
        end else {r_o, rlast_o, rdata_o} <= '0;
      end
      owed = paid_off(owed, timing_i.bandwidth);
      arready_o <= !stall_ar && bursts.size() + int'(last_on_bus) < int'(timing_i.in_flight) &&
          (timing_i.ready_waits == 0 || (arvalid_i && !arready_o));
    end
  end
  // verilator lint_on BLKSEQ
endmodule

// Pairs each write beat with its address, whichever comes first, and checks it against the burst and against the
// bytes that the job may write. Checks each read against the job's tensors. Drives nothing on the bus, and keeps the
// first stray access until a reset.
// verilator coverage_off
module convdv_access_monitor
  import convdv_pkg::*;
#(
    parameter int unsigned BusBytes = 16,
    parameter              Memory   = ""
) (
    input  logic                  clk_i,
    input  logic                  rst_ni,
    input  logic                  store_i,     // also store the allowed bytes; the Python memory does that itself
    input  logic                  late_i,      // store them only when the burst's response is offered
    input  count_t                cycle_i,
    input  logic                  ar_taken_i,
    input  request_t              ar_i,
    input  logic                  aw_taken_i,
    input  request_t              aw_i,
    input  logic                  w_taken_i,
    input  logic [8*BusBytes-1:0] wdata_i,
    input  logic [  BusBytes-1:0] wstrb_i,
    input  logic                  wlast_i,
    input  logic                  bvalid_i,
    input  logic                  bready_i,
    input  id_t                   bid_i,
    output logic                  stray_o,
    output stray_t                where_o
);
  convdv_words #(BusBytes, Memory) u_words ();

  typedef struct packed {
    logic [8*BusBytes-1:0] data;
    logic [BusBytes-1:0]   strobes;
    logic                  last;
    count_t                cycle;
  } beat_t;

  typedef struct packed {
    id_t    id;
    count_t number;
  } held_t;

  // verilator lint_off MULTIDRIVEN
  logic [$bits(held_t)-1:0] held[$];  // late writes that have all their data
  // verilator lint_on MULTIDRIVEN
  count_t number;  // of the oldest burst, unlike that of any other port's
  logic b_waited_q;
  logic [$bits(request_t)-1:0] bursts[$];
  logic [$bits(beat_t)-1:0] beats[$];
  logic [7:0] index;  // of the next beat in the oldest burst
  logic found;

  initial {stray_o, number} = {1'b0, salt_of($sformatf("%m"))};

  // A behavioural model: only the processes below touch its state.
  // verilator lint_off BLKSEQ
  function automatic void pair(request_t burst, beat_t beat);
    address_t first = first_byte(burst, index);
    int unsigned lane = 32'(first) % BusBytes;
    address_t word = first - 64'(lane);
    int unsigned last_lane = 32'(last_byte(burst, index)) % BusBytes;
    logic [BusBytes-1:0] all = '1;
    logic [BusBytes-1:0] lanes = (all << lane) & (all >> (BusBytes - 1 - last_lane));
    int stray_lane;

    wlast_ends_the_burst :
    assert (beat.last == (index == burst.len))
    else
      $error("WLAST is %0d on beat %0d of %0d of the burst at 0x%08h", beat.last, index + 1, burst.len + 1, burst.addr);

    strobes_stay_in_their_lanes :
    assert ((beat.strobes & ~lanes) == 0)
    else $error("WSTRB is 0x%h, but the transfer at 0x%08h has only the lanes 0x%h", beat.strobes, first, lanes);

    stray_lane = u_words.write(word, beat.data, beat.strobes, beat.cycle, store_i && !late_i);
    if (store_i && late_i) begin
      u_words.hold(number, word, beat.data, beat.strobes);
      if (beat.last) held.push_back({burst.id, number});
    end
    if (stray_lane >= 0 && !found) begin
      found = 1'b1;
      where_o = {1'b0, u_words.memory, word + 64'(stray_lane), beat.cycle};
    end
  endfunction

  function automatic void check_read();
    for (int unsigned beat = 0; beat <= 32'(ar_i.len) && !found; beat++) begin
      found = !convdv_may_read(u_words.memory, beat_base(ar_i, 8'(beat)), 1 << ar_i.size);
      if (found) where_o = {1'b1, u_words.memory, first_byte(ar_i, 8'(beat)), cycle_i};
    end
  endfunction

  // Lands the oldest late write of the ID on B, or drops them all.
  function automatic void release_held(logic store);
    held_t write;
    logic  landed = 1'b0;
    for (int i = 0; i < held.size() && !landed; i++) begin
      write = held[i];
      landed = store && write.id == bid_i;
      if (landed || !store) convdv_land(write.number, store);
      if (landed) held.delete(i);
    end
    if (!store) held.delete();
  endfunction

  // Between two rising edges, so that a read which is asked for together with the response gets the new data.
  always @(negedge clk_i) begin
    if (bvalid_i && !b_waited_q) release_held(1'b1);
  end

  always @(posedge clk_i) begin
    b_waited_q <= bvalid_i && !bready_i;
    if (rst_ni && ar_taken_i) check_read();
    if (!rst_ni) begin
      release_held(1'b0);
      convdv_land(number, 1'b0);
      bursts.delete();
      beats.delete();
      index = '0;
      found = 1'b0;
    end else if (aw_taken_i || w_taken_i) begin
      if (aw_taken_i) bursts.push_back(aw_i);
      if (w_taken_i) beats.push_back({wdata_i, wstrb_i, wlast_i, cycle_i});
      while (bursts.size() > 0 && beats.size() > 0) begin
        request_t burst;
        burst = bursts[0];
        pair(burst, beats[0]);
        beats.delete(0);
        if (index == burst.len) begin
          bursts.delete(0);
          number++;
          index = '0;
        end else index++;
      end
    end
    stray_o <= found;
  end
  // verilator lint_on BLKSEQ
endmodule

// Pairs each write beat with its address, whichever comes first, and checks it against the burst and against the
// bytes that the job may write. Drives nothing on the bus. Keeps the first stray write until a reset.
// verilator coverage_off
module convdv_write_monitor
  import convdv_pkg::*;
#(
    parameter int unsigned BusBytes = 16,
    parameter string       Memory   = ""
) (
    input  logic                  clk_i,
    input  logic                  rst_ni,
    input  logic                  store_i,     // also store the allowed bytes; the Python memory does that itself
    input  count_t                cycle_i,
    input  logic                  aw_taken_i,
    input  request_t              aw_i,
    input  logic                  w_taken_i,
    input  logic [8*BusBytes-1:0] wdata_i,
    input  logic [  BusBytes-1:0] wstrb_i,
    input  logic                  wlast_i,
    output logic                  stray_o,
    output stray_t                where_o
);
  convdv_words #(BusBytes, Memory) u_words ();

  typedef struct {
    logic [8*BusBytes-1:0] data;
    logic [BusBytes-1:0]   strobes;
    logic                  last;
    count_t                cycle;
  } beat_t;

  request_t bursts[$];
  beat_t beats[$];
  logic [7:0] index;  // of the next beat in the oldest burst
  logic found;

  initial stray_o = 1'b0;

  // A behavioural model: only the process below touches its state.
  // verilator lint_off BLKSEQ
  function automatic void pair(address_t addr, logic [2:0] size, logic [7:0] len, beat_t beat);
    address_t first = first_byte(addr, size, index);
    int unsigned lane = 32'(first) % BusBytes;
    address_t word = first - 64'(lane);
    int unsigned last_lane = 32'(last_byte(addr, size, index)) % BusBytes;
    logic [BusBytes-1:0] all = '1;
    logic [BusBytes-1:0] lanes = (all << lane) & (all >> (BusBytes - 1 - last_lane));
    int stray_lane;

    wlast_ends_the_burst :
    assert (beat.last == (index == len))
    else $error("WLAST is %0d on beat %0d of %0d of the burst at 0x%08h", beat.last, index + 1, len + 1, addr);

    strobes_stay_in_their_lanes :
    assert ((beat.strobes & ~lanes) == 0)
    else $error("WSTRB is 0x%h, but the transfer at 0x%08h has only the lanes 0x%h", beat.strobes, first, lanes);

    stray_lane = u_words.write(word, beat.data, beat.strobes, beat.cycle, store_i);
    if (stray_lane >= 0 && !found) begin
      found = 1'b1;
      where_o = '{memory: u_words.memory, address: word + 64'(stray_lane), cycle: beat.cycle};
    end
  endfunction

  always @(posedge clk_i) begin
    if (!rst_ni) begin
      bursts.delete();
      beats.delete();
      index = '0;
      found = 1'b0;
    end else if (aw_taken_i || w_taken_i) begin
      if (aw_taken_i) bursts.push_back(aw_i);
      if (w_taken_i) beats.push_back('{data: wdata_i, strobes: wstrb_i, last: wlast_i, cycle: cycle_i});
      while (bursts.size() > 0 && beats.size() > 0) begin
        pair(bursts[0].addr, bursts[0].size, bursts[0].len, beats[0]);
        beats.delete(0);
        if (index == bursts[0].len) begin
          bursts.delete(0);
          index = '0;
        end else index++;
      end
    end
    stray_o <= found;
  end
  // verilator lint_on BLKSEQ
endmodule

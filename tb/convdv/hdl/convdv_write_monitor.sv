// Pairs each write beat with its address, whichever comes first, and checks it against the burst and against the
// bytes that the job may write. Drives nothing on the bus. Keeps the first stray write until a reset.
// verilator coverage_off
module convdv_write_monitor
  import convdv_pkg::*;
#(
    parameter int unsigned BusBytes = 16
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
    output logic                  stray_o
);
  // Records the cycle of each strobed byte that is allowed. Returns the first lane that is not, or -1.
  import "DPI-C" function int convdv_write(
    int unsigned address, int unsigned lanes, bit [8*BusBytes-1:0] data, bit [BusBytes-1:0] strobes,
    longint unsigned cycle, bit store
  );

  typedef struct {
    logic [8*BusBytes-1:0] data;
    logic [BusBytes-1:0]   strobes;
    logic                  last;
    count_t                cycle;
  } beat_t;

  logic [31:0] stray_address  /*verilator public_flat_rd*/;
  count_t stray_cycle  /*verilator public_flat_rd*/;

  request_t bursts[$];
  beat_t beats[$];
  logic [7:0] index;  // of the next beat in the oldest burst
  logic found;

  initial stray_o = 1'b0;

  // A behavioural model: only the process below touches its state.
  // verilator lint_off BLKSEQ
  function automatic void pair(logic [31:0] addr, logic [2:0] size, logic [7:0] len, beat_t beat);
    int unsigned first = first_byte(addr, size, index);
    int unsigned word = first - first % BusBytes;
    int unsigned last_lane = last_byte(addr, size, index) % BusBytes;
    logic [BusBytes-1:0] all = '1;
    logic [BusBytes-1:0] lanes = (all << (first % BusBytes)) & (all >> (BusBytes - 1 - last_lane));
    int stray_lane;

    wlast_ends_the_burst :
    assert (beat.last == (index == len))
    else $error("WLAST is %0d on beat %0d of %0d of the burst at 0x%h", beat.last, index + 1, len + 1, addr);

    strobes_stay_in_their_lanes :
    assert ((beat.strobes & ~lanes) == 0)
    else $error("WSTRB is 0x%h, but the transfer at 0x%h has only the lanes 0x%h", beat.strobes, first, lanes);

    stray_lane = convdv_write(word, BusBytes, beat.data, beat.strobes, beat.cycle, store_i);
    if (stray_lane >= 0 && !found) begin
      found = 1'b1;
      stray_address = word + stray_lane;
      stray_cycle = beat.cycle;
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

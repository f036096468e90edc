// Counts a job's traffic. Python clears and reads the counters by the names of BusCounters' fields.
// verilator coverage_off
module convdv_counters
  import convdv_pkg::*;
#(
    parameter int unsigned BusBytes = 16
) (
    input logic                clk_i,
    input logic                rst_ni,
    input channels_t           valid_i,
    input channels_t           ready_i,
    // verilator lint_off UNUSEDSIGNAL
    input request_t            ar_i,      // only some fields of these three are counted
    input request_t            aw_i,
    input flight_t             flight_i,
    // verilator lint_on UNUSEDSIGNAL
    input logic [BusBytes-1:0] wstrb_i,
    input logic                rerror_i,
    input logic                berror_i
);
  count_t bytes_read  /*verilator public_flat_rw*/;
  count_t bytes_written  /*verilator public_flat_rw*/;
  count_t stalled_ar  /*verilator public_flat_rw*/;
  count_t stalled_r  /*verilator public_flat_rw*/;
  count_t stalled_aw  /*verilator public_flat_rw*/;
  count_t stalled_w  /*verilator public_flat_rw*/;
  count_t stalled_b  /*verilator public_flat_rw*/;
  count_t longest_read  /*verilator public_flat_rw*/;
  count_t longest_write  /*verilator public_flat_rw*/;
  count_t most_reads  /*verilator public_flat_rw*/;
  count_t most_writes  /*verilator public_flat_rw*/;
  count_t reads_ending_at_4k  /*verilator public_flat_rw*/;
  count_t writes_ending_at_4k  /*verilator public_flat_rw*/;
  count_t read_errors  /*verilator public_flat_rw*/;
  count_t write_errors  /*verilator public_flat_rw*/;

  function automatic logic ends_at_4k(logic [31:0] addr, logic [2:0] size, logic [7:0] len);
    return last_byte(addr, size, len) % 4096 == 4095;
  endfunction

  always @(posedge clk_i) begin
    if (rst_ni && valid_i != 0) begin
      automatic channels_t taken = valid_i & ready_i;
      automatic channels_t stalled = valid_i & ~ready_i;
      if (stalled.ar) stalled_ar <= stalled_ar + 1;
      if (stalled.r) stalled_r <= stalled_r + 1;
      if (stalled.aw) stalled_aw <= stalled_aw + 1;
      if (stalled.w) stalled_w <= stalled_w + 1;
      if (stalled.b) stalled_b <= stalled_b + 1;
      if (taken.ar) begin
        bytes_read <= bytes_read + ((64'(ar_i.len) + 1) << ar_i.size);
        if (64'(ar_i.len) >= longest_read) longest_read <= 64'(ar_i.len) + 1;
        if (ends_at_4k(ar_i.addr, ar_i.size, ar_i.len)) reads_ending_at_4k <= reads_ending_at_4k + 1;
      end
      if (taken.aw) begin
        if (64'(aw_i.len) >= longest_write) longest_write <= 64'(aw_i.len) + 1;
        if (ends_at_4k(aw_i.addr, aw_i.size, aw_i.len)) writes_ending_at_4k <= writes_ending_at_4k + 1;
      end
      if (taken.w) bytes_written <= bytes_written + 64'($countones(wstrb_i));
      if (taken.r && rerror_i) read_errors <= read_errors + 1;
      if (taken.b && berror_i) write_errors <= write_errors + 1;
      // The number in flight falls only with a response, so its peak is seen in a cycle with a valid.
      if (64'(flight_i.reads) > most_reads) most_reads <= 64'(flight_i.reads);
      if (64'(flight_i.writes) > most_writes) most_writes <= 64'(flight_i.writes);
    end
  end
endmodule

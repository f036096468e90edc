// Counts a job's traffic, over all ports. Python clears and reads the counters by the names of BusCounters' fields.
// verilator coverage_off
module convdv_counters;
  import convdv_pkg::*;

  logic has_axi_port  /*verilator public_flat_rd*/ = 1'b0;  // a convdv_axi_port sets it
  logic has_obi_port  /*verilator public_flat_rd*/ = 1'b0;
  logic has_stalling_port  /*verilator public_flat_rd*/ = 1'b0;  // TCDM, or SRAM with a ready
  logic has_unheld_port  /*verilator public_flat_rd*/ = 1'b0;  // TCDM with Held 0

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

  // Ports call the last two functions in any order, which changes no sum or maximum.
  // verilator lint_off BLKSEQ
  // verilator lint_off UNUSEDSIGNAL
  function automatic logic ends_at_4k(request_t request);
    return 12'(highest_byte(request)) == '1;
  endfunction

  function automatic void count_axi(channels_t valid, channels_t ready, request_t ar, request_t aw, int strobes,
                                    logic read_error, logic write_error, flight_t flight);
    channels_t taken = valid & ready;
    channels_t stalled = valid & ~ready;
    if (stalled.ar) stalled_ar++;
    if (stalled.r) stalled_r++;
    if (stalled.aw) stalled_aw++;
    if (stalled.w) stalled_w++;
    if (stalled.b) stalled_b++;
    if (taken.ar) begin
      bytes_read += (64'(ar.len) + 1) << ar.size;
      if (64'(ar.len) >= longest_read) longest_read = 64'(ar.len) + 1;
      if (ends_at_4k(ar)) reads_ending_at_4k++;
    end
    if (taken.aw) begin
      if (64'(aw.len) >= longest_write) longest_write = 64'(aw.len) + 1;
      if (ends_at_4k(aw)) writes_ending_at_4k++;
    end
    if (taken.w) bytes_written += 64'(strobes);
    if (taken.r && read_error) read_errors++;
    if (taken.b && write_error) write_errors++;
    // The number in flight falls only with a response, so its peak is seen in a cycle with a valid.
    if (64'(flight.reads) > most_reads) most_reads = 64'(flight.reads);
    if (64'(flight.writes) > most_writes) most_writes = 64'(flight.writes);
  endfunction

  // A request for one word counts as a burst of one beat.
  function automatic void count_word(logic write, logic granted, int bytes);
    if (!granted && write) begin
      stalled_aw++;
      stalled_w++;
    end else if (!granted) stalled_ar++;
    else if (write) begin
      bytes_written += 64'(bytes);
      if (longest_write == 0) longest_write = 1;
    end else begin
      bytes_read += 64'(bytes);
      if (longest_read == 0) longest_read = 1;
    end
  endfunction
  // verilator lint_on UNUSEDSIGNAL
  // verilator lint_on BLKSEQ
endmodule

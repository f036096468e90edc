// Dumps the whole design to +convdv_waves=FILE, from time 0 or from clock edge +convdv_waves_from=N.
// The simulator must have been built for waves.
// verilator coverage_off
module convdv_waves;
  string file;
  int unsigned first_edge;

  initial begin
    if ($value$plusargs("convdv_waves=%s", file)) begin
      // One long delay would do, but a delay that might be zero slows Verilator's scheduler in every run.
      if ($value$plusargs("convdv_waves_from=%d", first_edge)) repeat (first_edge) #10ns;
      $dumpfile(file);
      $dumpvars;
    end
  end
endmodule

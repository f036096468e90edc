// Dumps the whole design to +convdv_waves=FILE, from time 0 or from clock edge +convdv_waves_from=N.
// +convdv_waves_until=N ends the simulation at that edge, since a dump cannot be stopped any other way.
// The simulator must have been built for waves.
// verilator coverage_off
module convdv_waves;
  string file;
  longint unsigned first_edge, last_edge;

  initial begin
    if ($value$plusargs("convdv_waves=%s", file) && !$test$plusargs("convdv_no_waves")) begin
      if (!$value$plusargs("convdv_waves_from=%d", first_edge)) first_edge = 0;
      // One long delay would do, but a delay that might be zero slows Verilator's scheduler in every run.
      repeat (32'(first_edge)) #10ns;
      $dumpfile(file);
      $dumpvars;
      if ($value$plusargs("convdv_waves_until=%d", last_edge)) begin
        repeat (32'(last_edge - first_edge)) #10ns;
        $finish;
      end
    end
  end
endmodule

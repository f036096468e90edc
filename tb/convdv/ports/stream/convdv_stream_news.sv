// The one signal on which Python sleeps while streams run. convdv_streams.cpp changes it to wake Python.
// verilator coverage_off
module convdv_stream_news;
  int unsigned news  /*verilator public_flat_rw*/ = 0;
endmodule

`ifndef __ICARUS__  // where it is a second top module
bind `CONVDV_TOP convdv_stream_news u_convdv_streams ();
`endif

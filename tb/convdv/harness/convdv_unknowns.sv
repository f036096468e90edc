// Fails the job at an X or a Z, in a simulator that has them. Its users call the tasks at a rising edge.
// sim/post_mortem.py knows the message by its start. The simulation ends there, unless +convdv_past_unknowns is given.
// verilator coverage_off
`ifndef VERILATOR
module convdv_unknowns #(
    parameter int unsigned Bytes = 4
);
  localparam int unsigned Widest = Bytes > 64 ? Bytes : 64;

  bit failed;

  task automatic fail(string what);
    $error("convdv: unknown %s", what);
    failed = 1'b1;
  endtask

  task automatic check(string name, logic [Widest-1:0] value);
    if (^value === 1'bx) begin
      if (value >> 1 === '0) fail($sformatf("value %b on %s", value[0], name));
      else fail($sformatf("value 'h%0h on %s", value, name));
    end
  endtask

  task automatic check_bytes(string name, logic [8*Bytes-1:0] data, logic [Bytes-1:0] strobes);
    int first;
    first = -1;
    if (^data === 1'bx) begin
      for (int lane = Bytes - 1; lane >= 0; lane--) if (strobes[lane] && ^data[8*lane+:8] === 1'bx) first = lane;
      if (first >= 0) fail($sformatf("value 'b%b in strobed byte %0d of %s", data[8*first+:8], first, name));
    end
  endtask

  // After the edge, so that the log and the waves have all of it.
  always @(posedge failed) if (!$test$plusargs("convdv_past_unknowns")) #1ps $finish(0);
endmodule
`endif

// Stands for the logic of a VHDL entity, which GHDL simulates. convdv_vhdl.cpp carries the bits there and back.
// verilator coverage_off
module convdv_vhdl_link #(
    parameter              Folder     = "",  // the entity's, in the cache
    parameter int unsigned InputBits  = 1,
    parameter int unsigned OutputBits = 1,
    parameter bit          HasDelays  = 0
) (
    input  logic [ InputBits-1:0] inputs_i,
    output logic [OutputBits-1:0] outputs_o
);
  timeunit 1ns; timeprecision 1ps;

  logic [OutputBits-1:0] outputs;
  bit has_ended, before_edge;

`ifndef __ICARUS__
  import "DPI-C" context function bit convdv_vhdl_exchange(string folder, input bit inputs[], output bit outputs[]);

  bit input_bits[InputBits], output_bits[OutputBits];

  task automatic exchange();
    foreach (input_bits[i]) input_bits[i] = inputs_i[InputBits-1-i];
    has_ended = convdv_vhdl_exchange(string'(Folder), input_bits, output_bits);
    foreach (output_bits[i]) outputs[OutputBits-1-i] = output_bits[i];
  endtask
`else
  task automatic exchange();
    $convdv_vhdl_exchange(Folder, inputs_i, outputs, has_ended);
  endtask
`endif

  // The outputs change as a flip-flop's do, so whatever shares the entity's clock samples their old values.
  always begin
    if ($realtime == 0) #1ps;  // until the bench drives the inputs
    exchange();
    if (has_ended) $finish(0);
    outputs_o <= outputs;
    @(inputs_i, before_edge);
  end

  // An output with a delay changes between the bench's events, and must be fetched before the main clock rises.
  if (HasDelays) begin : gen_delays
    always begin
      #9.999ns before_edge = !before_edge;
      #1ps;
    end
  end
endmodule

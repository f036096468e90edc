// Multiplies each lane of a beat by a gain. Its ports are interfaces, structs and an unpacked array.
package compound_pkg;
  typedef enum logic {Plain, Negated} mode_e;
  typedef struct packed {logic valid; logic [7:0] data;} gain_req_t;
  typedef struct packed {logic ready;} gain_rsp_t;
  typedef struct {mode_e mode; logic [3:0] shift;} settings_t;
endpackage

interface beats #(parameter int Bits = 1) (input logic clk);
  logic valid, ready;
  logic [Bits-1:0] data;
  modport source(input clk, ready, output valid, data);
endinterface

module compound
  import compound_pkg::*;
(
    input  logic              clk_i,
    input  logic              rst,
    input  settings_t         settings,
    input  gain_req_t         gain_req_i,
    output gain_rsp_t         gain_rsp_o,
    input  logic              x_valid,
    output logic              x_ready,
    input  logic signed [7:0] x_data    [2],
    beats.source              y,
    beats                     spare     [2]
);
  logic signed [7:0] gain;

  assign gain_rsp_o.ready = 1'b1;
  assign x_ready = !y.valid || y.ready;
  assign spare[0].ready = spare[1].valid;
  assign spare[1].ready = spare[0].valid;

  always_ff @(posedge y.clk) begin
    if (gain_req_i.valid) gain <= gain_req_i.data;
    if (x_ready) begin
      y.valid <= x_valid;
      y.data  <= {32'(x_data[1] * gain), 32'(x_data[0] * gain)} << settings.shift;
      if (settings.mode == Negated) y.data <= '0;
    end
    if (rst) y.valid <= 1'b0;
  end
endmodule

// A queue of four entries, so that a short stall of the output does not stop the multiplier.
module fifo #(
    parameter int Width = 8
) (
    input  logic             clk,
    input  logic             rst,
    input  logic [Width-1:0] in_data,
    input  logic             in_valid,
    output logic             in_ready,
    output logic [Width-1:0] out_data,
    output logic             out_valid,
    input  logic             out_ready
);
  localparam int Depth = 4;

  logic [Width-1:0] entries[Depth];
  logic [1:0] head, tail;
  logic [2:0] level;
  logic pushes, pops;

  assign in_ready = level < Depth;
  assign out_valid = level != 0;
  assign out_data = entries[head];
  assign pushes = in_valid && in_ready;
  assign pops = out_valid && out_ready;

  always_ff @(posedge clk) if (pushes) entries[tail] <= in_data;

  always_ff @(posedge clk) begin
    if (rst) begin
      head  <= 0;
      tail  <= 0;
      level <= 0;
    end else begin
      if (pushes) tail <= tail + 1;
      if (pops) head <= head + 1;
      level <= level + 3'(pushes) - 3'(pops);
    end
  end
endmodule

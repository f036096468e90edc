// A queue in SRAM. An entry shows two cycles after its push; neither ready_o nor valid_o is combinational.
module fifo #(
    parameter int unsigned Width = 32,
    parameter int unsigned Depth = 4
) (
    input  logic             clk_i,
    input  logic             rst_ni,
    input  logic             push_i,
    output logic             ready_o,
    input  logic [Width-1:0] data_i,
    output logic             valid_o,
    input  logic             pop_i,
    output logic [Width-1:0] data_o
);
  localparam int unsigned AddrBits = $clog2(Depth);
  if (Depth < 2 || Depth != 1 << AddrBits) begin : gen_check
    $error("Depth must be a power of two, at least 2");
  end

  logic [AddrBits:0] head_q, tail_q;
  logic read;

  assign ready_o = (head_q ^ tail_q) != (AddrBits + 1)'(Depth);
  assign read = head_q != tail_q && (!valid_o || pop_i);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      head_q  <= '0;
      tail_q  <= '0;
      valid_o <= 1'b0;
    end else begin
      if (push_i) tail_q <= tail_q + 1;
      if (read) head_q <= head_q + 1;
      valid_o <= read || (valid_o && !pop_i);
    end
  end

  sram #(.Width(Width), .Words(Depth)) u_entries (
      .clk_i,
      .write_i(push_i),
      .write_addr_i(tail_q[AddrBits-1:0]),
      .write_data_i(data_i),
      .read_i(read),
      .read_addr_i(head_q[AddrBits-1:0]),
      .read_data_o(data_o)
  );

`ifndef SYNTHESIS
  never_overflows : assert property (@(posedge clk_i) disable iff (!rst_ni) push_i |-> ready_o);
  never_underflows : assert property (@(posedge clk_i) disable iff (!rst_ni) pop_i |-> valid_o);
  fills_up : cover property (@(posedge clk_i) disable iff (!rst_ni) !ready_o);
`endif
endmodule

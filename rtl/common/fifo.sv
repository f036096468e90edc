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
  // A count of its own, so that the checks do not trust the pointers or ready_o. The output holds one more entry.
  // One entry at a time is followed from its push to its pop.
  // verilator coverage_off
  int unsigned held_q, ahead_q;
  logic follows_q, was_held_q;
  logic [Width-1:0] followed_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      held_q <= 0;
      follows_q <= 1'b0;
    end else if (push_i || pop_i) begin
      never_overflows : assert (!push_i || held_q <= Depth);
      never_underflows : assert (!pop_i || (held_q != 0 && valid_o));
      keeps_its_order : assert (!(pop_i && follows_q && ahead_q == 0) || data_o == followed_q);
      held_q <= held_q + 32'(push_i) - 32'(pop_i);
      if (follows_q) begin
        follows_q <= !(pop_i && ahead_q == 0);
        ahead_q   <= ahead_q - 32'(pop_i);
      end else if (push_i) begin
        follows_q  <= 1'b1;
        ahead_q    <= held_q - 32'(pop_i);
        followed_q <= data_i;
      end
    end
    was_held_q <= rst_ni && held_q > 32'(pop_i);
    if (rst_ni) begin
      offers_what_it_holds : assert (valid_o == was_held_q);
      offers_its_room : assert (ready_o == (held_q - 32'(valid_o) < Depth));
    end
  end
  // verilator coverage_on

  fills_up : cover property (@(posedge clk_i) disable iff (!rst_ni) !ready_o);
`endif
endmodule

// Hands each read beat to the client that its ID names. One beat can wait here, so that RREADY is a register.
// While discard_i is high, beats are taken and dropped. idle_o means that no burst is owed.
module read_return
  import conv_pkg::*;
#(
    parameter  int unsigned BusBytes = 16,
    localparam int unsigned Clients  = ReadClients
) (
    input  logic                  clk_i,
    input  logic                  rst_ni,
    input  logic                  discard_i,
    input  logic                  asked_i,  // memory has taken a burst's address
    output logic                  idle_o,
    input  logic                  valid_i,
    output logic                  ready_o,
    input  client_t               id_i,
    input  logic                  last_i,
    input  logic [8*BusBytes-1:0] data_i,
    output logic [Clients-1:0]    valid_o,
    input  logic [Clients-1:0]    ready_i,
    output logic [8*BusBytes-1:0] data_o
);
  localparam int OwedBits = 9;  // the clients' queues allow fewer than 2^9 bursts

  logic held_q, waits;
  client_t id_q;
  logic [8*BusBytes-1:0] data_q;
  logic [OwedBits-1:0] owed_q;

  assign ready_o = !held_q;
  assign idle_o  = owed_q == 0;
  assign valid_o = held_q ? Clients'(1) << id_q : Clients'(valid_i) << id_i;
  assign data_o  = held_q ? data_q : data_i;
  assign waits   = (valid_o & ~ready_i) != 0 && !discard_i;

  always_ff @(posedge clk_i) begin
    held_q <= rst_ni && waits;
    owed_q <= rst_ni ? owed_q + OwedBits'(asked_i) - OwedBits'(valid_i && ready_o && last_i) : '0;
    if (waits && !held_q) begin
      id_q   <= id_i;
      data_q <= data_i;
    end
  end

`ifndef SYNTHESIS
  beat_was_asked_for : assert property (@(posedge clk_i) disable iff (!rst_ni) !(valid_i && idle_o));
  owed_bursts_fit : assert property (@(posedge clk_i) disable iff (!rst_ni) !(asked_i && &owed_q));
  // A beat that waited for the store would wait for a write, which a memory with one port cannot serve meanwhile.
  addends_have_room : assert property (@(posedge clk_i) disable iff (!rst_ni) !valid_o[2] || ready_i[2]);
`endif
endmodule

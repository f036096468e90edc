// Shares the AXI read address channel among the clients, in rotation. A client's number is its AXI ID.
module read_arbiter
  import conv_pkg::*;
#(
    localparam int unsigned Clients = ReadClients
) (
    input  logic               clk_i,
    input  logic               rst_ni,
    input  logic [Clients-1:0] valid_i,
    output logic [Clients-1:0] ready_o,
    input  burst_t             burst_i[Clients],
    output logic               valid_o,
    input  logic               ready_i,
    output burst_t             burst_o,
    output client_t            id_o
);
  client_t winner;
  logic free;

  assign free = !valid_o || ready_i;
  assign ready_o = free ? Clients'(1) << winner : '0;

  always_comb begin
    winner = '0;
    for (int c = Clients - 1; c >= 0; c--) if (valid_i[c]) winner = client_t'(c);
    for (int c = Clients - 1; c > 0; c--) if (valid_i[c] && client_t'(c) > id_o) winner = client_t'(c);
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      valid_o <= 1'b0;
      id_o <= '0;
    end else if (free) begin
      valid_o <= |valid_i;
      // With no request the turn goes back to client 0, so that a launch's timing never depends on the one before.
      id_o <= winner;
      burst_o <= burst_i[winner];
    end
  end

`ifndef SYNTHESIS
  handshake_check #($bits(client_t) + $bits(burst_t)) u_burst_check (
      .clk_i, .rst_ni, .valid_i(valid_o), .ready_i(ready_i), .data_i({id_o, burst_o})
  );
  all_clients_compete : cover property (@(posedge clk_i) disable iff (!rst_ni) $countones(valid_i) > 2);
`endif
endmodule

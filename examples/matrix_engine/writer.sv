// Writes the results of two lanes through one OBI port, one at a time. If both have one, they take turns.
module writer (
    input  logic             clk,
    input  logic             rst_n,
    input  logic [1:0]       valid,
    output logic [1:0]       written,
    input  logic [1:0][31:0] addresses,
    input  logic [1:0][31:0] results,
    output logic             req,
    input  logic             gnt,
    output logic [31:0]      addr,
    output logic [31:0]      wdata,
    input  logic             rvalid
);
  logic busy, owner, chosen;

  assign chosen = &valid ? !owner : valid[1];
  assign written = 2'(rvalid) << owner;

  always_ff @(posedge clk) begin
    if (!rst_n) {busy, req, owner} <= '0;
    else if (!busy && valid != 0) begin
      {busy, req} <= '1;
      owner <= chosen;
      addr <= addresses[chosen];
      wdata <= results[chosen];
    end else begin
      if (gnt) req <= 1'b0;
      if (rvalid) busy <= 1'b0;
    end
  end
endmodule

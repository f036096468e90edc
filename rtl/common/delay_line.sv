// Delays a value by a fixed number of cycles, which may be none.
module delay_line #(
    parameter int unsigned Width  = 1,
    parameter int unsigned Cycles = 1
) (
    input  logic             clk_i,
    input  logic             rst_ni,
    input  logic [Width-1:0] data_i,
    output logic [Width-1:0] data_o
);
  if (Cycles == 0) begin : gen_wire
    logic unused_clock;
    assign unused_clock = clk_i ^ rst_ni;
    assign data_o = data_i;
  end else begin : gen_stages
    for (genvar i = 0; i < Cycles; i++) begin : gen_stage
      logic [Width-1:0] data_q;
      if (i == 0) begin : gen_first
        always_ff @(posedge clk_i) data_q <= rst_ni ? data_i : '0;
      end else begin : gen_later
        always_ff @(posedge clk_i) data_q <= rst_ni ? gen_stage[i-1].data_q : '0;
      end
    end
    assign data_o = gen_stage[Cycles-1].data_q;
  end
endmodule

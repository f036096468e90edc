// The epilogue lanes, with each element's address travelling beside it. All stages stall together.
module epilogue
  import conv_pkg::*;
#(
    parameter int unsigned Lanes = 4
) (
    input  logic                   clk_i,
    input  logic                   rst_ni,
    input  epilogue_t              setup_i,
    input  requant_t               requant_i,
    input  logic                   valid_i,
    output logic                   ready_o,
    input  store_lane_t [Lanes-1:0] lanes_i,
    input  store_tag_t             tag_i,
    input  addends_t               addends_i[Lanes],
    output logic                   valid_o,
    input  logic                   ready_i,
    output logic        [Lanes-1:0] enable_o,
    output addr_t                  addr_o  [Lanes],
    output word_t                  data_o  [Lanes],
    output store_tag_t             tag_o
);
  localparam int unsigned Stages = EpilogueStages;

  logic [Stages-1:0] valid_q, load;
  store_tag_t [Stages-1:0] tag_q;
  logic scaling_clk, requant_clk;

  clock_gate u_scaling_gate (.clk_i, .enable_i(load != 0 && !requant_i.enable), .clk_o(scaling_clk));
  clock_gate u_requant_gate (.clk_i, .enable_i(load != 0 && requant_i.enable), .clk_o(requant_clk));

  assign valid_o = valid_q[Stages-1];
  assign tag_o = tag_q[Stages-1];
  assign ready_o = !valid_o || ready_i;
  assign load = ready_o ? {valid_q[Stages-2:0], valid_i} : '0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) valid_q <= '0;
    else if (ready_o) valid_q <= load;
    if (ready_o) tag_q <= {tag_q[Stages-2:0], tag_i};
  end

  for (genvar l = 0; l < Lanes; l++) begin : gen_lane
    logic [Stages-1:0] enable_q, zero_q;
    addr_t [Stages-1:0] addr_q;
    logic [Stages-1:0] lane_load;
    byte_t code;
    word_t scaled, result;

    always_ff @(posedge clk_i) begin
      if (load != 0) begin
        enable_q <= {enable_q[Stages-2:0], lanes_i[l].enable};
        zero_q   <= {zero_q[Stages-2:0], lanes_i[l].zero};
        addr_q   <= {addr_q[Stages-2:0], lanes_i[l].addr};
      end
    end

    assign lane_load   = load & {enable_q[Stages-2:0], lanes_i[l].enable};
    assign result      = requant_i.enable ? 32'(code) : scaled;
    assign enable_o[l] = enable_q[Stages-1];
    assign addr_o[l]   = addr_q[Stages-1];
    assign data_o[l]   = zero_q[Stages-1] ? '0 : result;

    epilogue_lane u_lane (
        .clk_i(scaling_clk),
        .setup_i,
        .load_i(requant_i.enable ? '0 : lane_load),
        .sum_i(lanes_i[l].data),
        .prior_i(addends_i[l].prior),
        .bias_i(addends_i[l].bias),
        .result_o(scaled)
    );

    requantiser u_requantiser (
        .clk_i(requant_clk),
        .epilogue_i(setup_i),
        .setup_i(requant_i),
        .load_i(requant_i.enable ? lane_load : '0),
        .sum_i(lanes_i[l].data),
        .addends_i(addends_i[l]),
        .result_o(code)
    );
  end

  logic unused_channels;
  assign unused_channels = ^lanes_i;
endmodule

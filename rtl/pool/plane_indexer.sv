// Gives each row's current tap its index in the input plane, which is what a max pooling mask holds.
// It takes Rows cycles to move to the next row panel, and valid_o is low meanwhile.
module plane_indexer
  import conv_pkg::*;
#(
    parameter int unsigned Rows = 8
) (
    input  logic         clk_i,
    input  logic         start_i,
    input  plane_index_t setup_i,
    input  logic         step_i,
    input  logic         ends_panel_i,
    output logic         valid_o,
    output word_t        index_o     [Rows]
);
  logic [$clog2(Rows):0] filled_q;
  word_t rows_q[Rows];
  word_t row, tap;

  assign valid_o = filled_q[$clog2(Rows)];

  always_ff @(posedge clk_i) begin
    if (start_i || (step_i && ends_panel_i)) begin
      filled_q <= '0;
    end else if (!valid_o) begin
      filled_q <= filled_q + 1;
      rows_q[filled_q[$clog2(Rows)-1:0]] <= row;
    end
  end

  always_comb for (int r = 0; r < Rows; r++) index_o[r] = rows_q[r] + tap;

  for (genvar w = 0; w < 2; w++) begin : gen_walker
    pixel_nest_t nest;
    addr_t addr;
    lane_t unused_lane;
    coord_t [PixelLoops-1:0] unused_coord;
    trips_t unused_run;

    assign nest = w == 0 ? setup_i.rows : setup_i.taps;

    walker #(.Loops(PixelLoops)) u_walker (
        .clk_i,
        .loops_i(nest.loops),
        .first_i('0),
        .outer_jump_i(nest.outer_jump),
        .group_jump_i('0),
        .wrap_i('0),
        .lanes_i('0),
        .base_i(w == 0 ? setup_i.base : '0),
        .command_i(start_i ? WalkFirstGroup : (w == 0 ? !valid_o : step_i) ? WalkAdvance : WalkHold),
        .amount_i(amount_t'(1)),
        .addr_o(addr),
        .lane_o(unused_lane),
        .coord_o(unused_coord),
        .run_o(unused_run)
    );
  end

  assign row = gen_walker[0].addr;
  assign tap = gen_walker[1].addr;
endmodule

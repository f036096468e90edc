// Convolutions whose channels do not mix, or only in groups of up to eight. A lane for each line of both operands.
// The results fill a tile from left to right, while the store may take the one before.
module depthwise_unit
  import conv_pkg::*;
#(
    parameter int unsigned Rows      = 8,
    parameter int unsigned Cols      = 8,
    parameter bit          FloatMacs = 1'b1
) (
    input  logic    clk_i,
    input  logic    rst_ni,
    input  window_t window_i,
    input  logic    is_float_i,
    input  logic    valid_i,
    output logic    ready_o,
    input  slide_t  slide_i,
    input  term_t   row_terms_i[Rows],
    input  term_t   col_terms_i[Cols],
    output logic    tile_valid_o,
    input  logic    tile_take_i,
    output word_t   tile_o     [Rows*Cols]
);
  localparam int unsigned ColBits = $clog2(Cols);
  typedef logic [1:0] tiles_t;  // none, one or both

  logic step, half_q, offered_half_q, selected_q, multiplied_q;
  logic [ColBits-1:0] col_q;
  logic [ColBits:0] reach, place_q[2];
  tiles_t fills, fills_q[2], claimed_q, full_q;
  slide_t slide_q[2];

  // In a group, every channel meets the same member of it. A group lies within a pair of lines.
  function automatic term_value_t members_of(
      code_t [2*WordBytes-1:0] pair, logic is_odd, members_log_t members_log, member_t member
  );
    /* verilator no_inline_task */
    code_t [WordBytes-1:0] codes;
    for (int b = 0; b < WordBytes; b++) codes[b] = pair[{is_odd, WordLog'(b)}>>members_log<<members_log|member];
    return codes;
  endfunction

  // A strip may end in the next tile, and then complete both.
  assign reach = (ColBits + 1)'(col_q) + (is_float_i ? 1 : (ColBits + 1)'({slide_i.windows, WordLog'(0)}));
  assign ready_o = claimed_q == 0 || (claimed_q == 1 && 32'(reach) <= Cols);
  assign step = valid_i && ready_o;
  assign fills = !(step && slide_i.ends_strip) || slide_i.rewinds ? '0 :
      tiles_t'(reach[ColBits]) + tiles_t'(slide_i.ends_panel && reach[ColBits-1:0] != 0);
  assign tile_valid_o = full_q != 0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {half_q, offered_half_q, selected_q, multiplied_q, col_q, claimed_q, full_q} <= '0;
      fills_q <= '{default: '0};
    end else begin
      if (step && slide_i.ends_strip) col_q <= slide_i.rewinds || slide_i.ends_panel ? '0 : reach[ColBits-1:0];
      half_q <= half_q ^ fills[0];
      offered_half_q <= offered_half_q ^ tile_take_i;
      claimed_q <= claimed_q + fills - tiles_t'(tile_take_i);
      full_q <= full_q + fills_q[1] - tiles_t'(tile_take_i);
      fills_q <= '{fills, fills_q[0]};
      {selected_q, multiplied_q} <= {step, selected_q};
    end
    slide_q <= '{slide_i, slide_q[0]};
    place_q <= '{{half_q, col_q}, place_q[0]};
  end

  for (genvar r = 0; r < Rows; r++) begin : gen_lane
    term_t input_q, weight_q;
    word_t sums[2*Cols];

    always_ff @(posedge clk_i) begin
      if (step) begin
        input_q  <= row_terms_i[r];
        weight_q <= col_terms_i[r].present ? col_terms_i[r] : '0;
        if (window_i.members_log != 0)
          input_q.value <= members_of(
              {row_terms_i[r|1].value, row_terms_i[r&~1].value}, 1'(r), window_i.members_log, slide_i.member
          );
      end
    end

    depthwise_lane #(.Cols(Cols), .FloatMacs(FloatMacs)) u_lane (
        .clk_i,
        .is_float_i,
        .has_stride_i(window_i.outputs.step[1]),
        .multiply_i(selected_q),
        .first_tap_i(slide_q[0].first_tap),
        .input_i(input_q),
        .weight_i(weight_q),
        .add_i(multiplied_q),
        .fresh_i(slide_q[1].fresh),
        .windows_i(slide_q[1].windows),
        .place_i(place_q[1]),
        .sums_o(sums)
    );

    for (genvar c = 0; c < Cols; c++) begin : gen_col
      assign tile_o[r*Cols+c] = offered_half_q ? sums[Cols+c] : sums[c];
    end
  end

  logic unused_fields;
  assign unused_fields = ^{window_i, slide_q[1]};

`ifndef SYNTHESIS
  handshake_check #($bits(tile_o[0])) u_tile_check (
      .clk_i, .rst_ni, .valid_i(tile_valid_o), .ready_i(tile_take_i), .data_i(tile_o[0])
  );
  holds_two_tiles : assert property (@(posedge clk_i) disable iff (!rst_ni) full_q <= claimed_q && claimed_q <= 2);
  depthwise_waits : cover property (@(posedge clk_i) disable iff (!rst_ni) valid_i && !ready_o);
`endif
endmodule

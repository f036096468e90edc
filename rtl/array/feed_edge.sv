// Turns the bytes that a buffer read into one step's terms: blanks padding and what lies past the depth or the last
// line, and takes the zero point from int8 elements. A term is four such codes, or one element widened to 32 bits.
module feed_edge
  import conv_pkg::*;
  import float_pkg::*;
#(
    parameter int unsigned Lines = 8
) (
    input  logic            clk_i,
    input  logic            load_i,
    input  dtype_e          dtype_i,
    input  integers_t       integers_i,
    input  logic            by_codes_i,
    input  logic            whole_i,
    input  amount_t         lines_i,
    input  logic      [2:0] bytes_i,
    input  cell_t           cells_i   [4*Lines],
    output term_t           terms_o   [Lines],
    output word_t           raw_o     [Lines]
);
  logic [3:0] in_depth;
  assign in_depth = ~(4'hf << bytes_i);

  function automatic code_t centred(logic [7:0] bits);
    logic [7:0] sign = {!integers_i.is_unsigned, 7'd0};  // flipping it in both leaves their difference as it is
    return {1'b0, bits ^ sign} - {1'b0, integers_i.zero ^ sign};
  endfunction

  for (genvar l = 0; l < Lines; l++) begin : gen_line
    always_ff @(posedge clk_i) begin
      if (load_i && by_codes_i) begin : four_codes
        automatic logic [35:0] codes = '0;
        for (int b = 0; b < 4; b++) codes[9*b+:9] = cells_i[4*l+b].present && in_depth[b] ? centred(cells_i[4*l+b].data) : '0;
        terms_o[l] <= '{present: l < lines_i, value: codes};
      end else if (load_i) begin : one_element
        automatic logic present = l < lines_i && cells_i[4*l].present;
        automatic word_t raw = '0;
        automatic word_t value = '0;
        for (int b = 0; b < 4; b++) raw[8*b+:8] = l < lines_i && in_depth[b] ? cells_i[4*l+b].data : '0;
        if (dtype_i != Int8) value = widen(raw, dtype_i);
        else if (present) value = whole_i ? 32'(centred(raw[7:0])) : code_to_float(centred(raw[7:0]));
        raw_o[l]   <= raw;
        terms_o[l] <= '{present: present, value: 36'(value)};
      end
    end
  end
endmodule

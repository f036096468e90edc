// Turns the bytes that a buffer read into one step's terms: blanks padding and what lies past the depth or the last
// line, and takes the zero point from int8 elements. A term is four such codes, or one element widened to 32 bits.
module feed_edge
  import conv_pkg::*;
  import float_pkg::*;
#(
    parameter int unsigned Lines = 8
) (
    input  logic       clk_i,
    input  logic       load_i,
    input  dtype_e     dtype_i,
    input  integers_t  integers_i,
    input  logic       by_codes_i,
    input  logic       whole_i,
    input  amount_t    lines_i,
    input  step_size_t bytes_i,
    input  cell_t      cells_i[WordBytes*Lines],
    output term_t      terms_o[Lines],
    output word_t      raw_o[Lines]
);
  logic [WordBytes-1:0] in_depth;
  assign in_depth = ~({WordBytes{1'b1}} << bytes_i);

  function automatic code_t centred(byte_t bits);
    byte_t sign = {!integers_i.is_unsigned, 7'd0};  // flipping it in both leaves their difference as it is
    return {1'b0, bits ^ sign} - {1'b0, integers_i.zero ^ sign};
  endfunction

  for (genvar l = 0; l < Lines; l++) begin : gen_line
    always_ff @(posedge clk_i) begin
      if (load_i && by_codes_i) begin : four_codes
        automatic term_value_t codes = '0;
        for (int b = 0; b < WordBytes; b++)
          codes[CodeBits*b+:CodeBits] =
              cells_i[WordBytes*l+b].present && in_depth[b] ? centred(cells_i[WordBytes*l+b].data) : '0;
        terms_o[l] <= '{present: l < lines_i, value: codes};
      end else if (load_i) begin : one_element
        automatic logic present = l < lines_i && cells_i[WordBytes*l].present;
        automatic word_t raw = '0;
        automatic word_t value = '0;
        for (int b = 0; b < WordBytes; b++) raw[8*b+:8] = l < lines_i && in_depth[b] ? cells_i[WordBytes*l+b].data : '0;
        if (dtype_i != Int8) value = widen(raw, dtype_i);
        else if (present) value = whole_i ? 32'(centred(raw[7:0])) : code_to_float(centred(raw[7:0]));
        raw_o[l]   <= raw;
        terms_o[l] <= '{present: present, value: term_value_t'(value)};
      end
    end
  end
endmodule

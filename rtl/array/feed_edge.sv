// Turns the words that a buffer read into one step's terms: blanks padding and what lies past the depth or the last
// line, takes the zero point from int8 elements, and widens an element to 32 bits.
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
    input  logic            by_words_i,
    input  logic            whole_i,
    input  amount_t         lines_i,
    input  logic      [2:0] bytes_i,
    input  word_t           words_i   [Lines],
    input  logic      [3:0] present_i [Lines],
    output term_t           terms_o   [Lines],
    output word_t           raw_o     [Lines]
);
  word_t byte_mask;
  assign byte_mask = ~(32'hffff_ffff << {bytes_i, 3'd0});

  function automatic code_t centred(logic [7:0] bits);
    return code_of(bits, integers_i.is_unsigned) - code_of(integers_i.zero, integers_i.is_unsigned);
  endfunction

  for (genvar l = 0; l < Lines; l++) begin : gen_line
    always_ff @(posedge clk_i) begin
      if (load_i) begin : load
        automatic word_t raw = l < lines_i ? words_i[l] & byte_mask : '0;
        automatic logic present = l < lines_i && present_i[l][0];
        automatic logic [35:0] value = '0;
        if (by_words_i) begin
          for (int b = 0; b < 4; b++) begin
            if (l < lines_i && byte_mask[8*b] && present_i[l][b]) value[9*b+:9] = centred(raw[8*b+:8]);
          end
        end else if (dtype_i != Int8) begin
          value[31:0] = widen(raw, dtype_i);
        end else if (present) begin
          value[31:0] = whole_i ? 32'(centred(raw[7:0])) : code_to_float(centred(raw[7:0]));
        end
        raw_o[l]   <= raw;
        terms_o[l] <= '{present: present || by_words_i, value: value};
      end
    end
  end
endmodule

// Turns the words that a buffer read into one step's terms: blanks what lies past the depth or the last line,
// and widens an element to float32.
module feed_edge
  import conv_pkg::*;
  import float_pkg::*;
#(
    parameter int unsigned Lines = 8
) (
    input  logic                clk_i,
    input  logic                load_i,
    input  dtype_e              dtype_i,
    input  logic                whole_words_i,
    input  amount_t             lines_i,
    input  logic    [      2:0] bytes_i,
    input  word_t               words_i      [Lines],
    input  logic    [Lines-1:0] present_i,
    output term_t               terms_o      [Lines],
    output word_t               raw_o        [Lines]
);
  word_t byte_mask;
  assign byte_mask = ~(32'hffff_ffff << {bytes_i, 3'd0});

  for (genvar l = 0; l < Lines; l++) begin : gen_line
    always_ff @(posedge clk_i) begin
      if (load_i) begin : load
        automatic word_t raw = l < lines_i ? words_i[l] & byte_mask : '0;
        raw_o[l] <= raw;
        if (whole_words_i) terms_o[l] <= '{present: 1'b1, value: raw};
        else terms_o[l] <= '{present: l < lines_i && present_i[l], value: widen(raw, dtype_i)};
      end
    end
  end
endmodule

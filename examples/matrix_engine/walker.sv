// Counts through the words that a product reads: for each row of x, that row, and then all of w.
module walker (
    input  logic        clk,
    input  logic        rst_n,
    input  logic        start,
    input  logic        step,
    input  logic [15:0] rows,
    input  logic [15:0] columns,
    input  logic [ 6:0] words,      // in a row of x, and in a column of w
    output logic        active,
    output logic        in_x,
    output logic [ 5:0] word,
    output logic        last_word
);
  logic [15:0] row, column;

  assign last_word = 7'(word) == words - 1;

  always_ff @(posedge clk) begin
    if (!rst_n) active <= 1'b0;
    else if (start) begin
      {active, in_x} <= '1;
      {row, column, word} <= '0;
    end else if (step) begin
      word <= last_word ? '0 : word + 1;
      if (last_word && in_x) in_x <= 1'b0;
      else if (last_word && column != columns - 1) column <= column + 1;
      else if (last_word) begin
        in_x <= 1'b1;
        column <= '0;
        row <= row + 1;
        active <= row != rows - 1;
      end
    end
  end
endmodule

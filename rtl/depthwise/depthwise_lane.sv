// One line's multiply-adds, in two stages, into the sums of two tiles: one float channel, or four int8 channels
// for each window of a strip. Each window meets the weights as many steps later as it lies further on.
module depthwise_lane
  import conv_pkg::*;
  import float_pkg::*;
#(
    parameter  int unsigned Cols      = 8,
    parameter  bit          FloatMacs = 1'b1,
    localparam int unsigned Windows   = Cols / WordBytes,
    localparam int unsigned SumBits   = $clog2(2 * Cols)
) (
    input  logic               clk_i,
    input  logic               is_float_i,
    input  logic               has_stride_i,
    input  logic               multiply_i,
    input  logic               first_tap_i,
    input  term_t              input_i,
    input  term_t              weight_i,
    input  logic               add_i,
    input  logic               fresh_i,
    input  windows_t           windows_i,
    input  logic [SumBits-1:0] place_i,  // of the strip's first sum
    output word_t              sums_o[2*Cols]
);
  localparam int ProductBits = 2 * CodeBits;

  term_value_t earlier_q[2*Windows];  // the weights of the steps before
  logic signed [ProductBits-1:0] products_q[Cols];
  word_t product_q;
  logic present_q;

  always_ff @(posedge clk_i) begin
    if (add_i && FloatMacs && is_float_i) begin : add_float
      automatic word_t sum = fresh_i ? '0 : sums_o[place_i];
      sums_o[place_i] <= present_q ? float_add(sum, product_q) : sum;
    end else if (add_i) begin
      for (int s = 0; s < Cols; s++) begin : add_whole
        automatic logic [SumBits-1:0] place = {
          place_i[SumBits-1:WordLog] + (SumBits - WordLog)'(s / WordBytes), WordLog'(s)
        };
        if (s / WordBytes < 32'(windows_i)) sums_o[place] <= (fresh_i ? '0 : sums_o[place]) + 32'(products_q[s]);
      end
    end

    if (multiply_i && FloatMacs && is_float_i) begin
      present_q <= input_i.present && weight_i.present;
      product_q <= float_mul(input_i.value[WordBits-1:0], weight_i.value[WordBits-1:0]);
    end else if (multiply_i) begin : multiply_whole
      automatic term_value_t weights[2*Windows];
      for (int age = 0; age < 2 * Windows; age++) begin
        weights[age] = age == 0 ? weight_i.value : first_tap_i ? '0 : earlier_q[(age+2*Windows-1)%(2*Windows)];
        earlier_q[age] <= weights[age];
      end
      for (int s = 0; s < Cols; s++) begin : multiply
        automatic code_t weight = has_stride_i ? weights[s/WordBytes*2][CodeBits*(s%WordBytes)+:CodeBits] :
            weights[s/WordBytes][CodeBits*(s%WordBytes)+:CodeBits];
        products_q[s] <= ProductBits'(weight) * ProductBits'($signed(input_i.value[CodeBits*(s%WordBytes)+:CodeBits]));
      end
    end
  end
endmodule

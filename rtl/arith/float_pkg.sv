// IEEE 754 float32 arithmetic with subnormals, rounded to nearest even, and the conversions around it.
// The no_inline_task comments make a simulator compile each function once, not once for every PE.
package float_pkg;
  import conv_pkg::*;

  localparam word_t QuietNan = 32'h7fc0_0000;
  localparam logic [30:0] Infinity = 31'h7f80_0000;

  function automatic logic is_nan(word_t x);
    return (x & 32'h7fff_ffff) > 32'(Infinity);
  endfunction

  function automatic logic [23:0] significand(logic [30:0] x);
    return {x[30:23] != 0, x[22:0]};
  endfunction

  // A subnormal has the scale of exponent 1.
  function automatic logic [7:0] scale(logic [7:0] exponent);
    return exponent == 0 ? 8'd1 : exponent;
  endfunction

  // Drops `shift` bits of `kept`, whose own dropped bits are `guard` and `sticky`.
  function automatic logic [24:0] round_right(logic [23:0] kept, logic guard, logic sticky, logic [9:0] shift);
    logic [50:0] wide = {kept, guard, 26'd0} >> (shift > 26 ? 5'd26 : shift[4:0]);
    return 25'(wide[50:27]) + 25'(wide[26] && (wide[27] || sticky || wide[25:0] != 0));
  endfunction

  // The float32 nearest to magnitude * 2 ** (exponent - 127 - 47).
  function automatic word_t round_to_float(logic sign, logic signed [9:0] exponent, logic [47:0] magnitude);
    logic [47:0] bits = magnitude;
    logic signed [9:0] biased = exponent;
    logic [24:0] rounded;
    for (int shift = 32; shift > 0; shift /= 2) begin
      if (bits >> (48 - shift) == 0) begin
        bits <<= shift;
        biased -= 10'(shift);
      end
    end
    if (magnitude == 0) return {sign, 31'd0};
    if (biased > 254) return {sign, Infinity};
    rounded = round_right(bits[47:24], bits[23], bits[22:0] != 0, biased < 1 ? 10'd1 - biased : 10'd0);
    // The leading one, and a carry out of rounding, add to the exponent.
    return {sign, {biased < 1 ? 8'd0 : biased[7:0] - 8'd1, 23'd0} + 31'(rounded)};
  endfunction

  function automatic word_t float_mul(word_t a, word_t b);
    /* verilator no_inline_task */
    logic sign = a[31] ^ b[31];
    if (is_nan(a) || is_nan(b)) return QuietNan;
    if (a[30:0] == Infinity || b[30:0] == Infinity) return a[30:0] == 0 || b[30:0] == 0 ? QuietNan : {sign, Infinity};
    return round_to_float(
        sign,
        10'(scale(a[30:23])) + 10'(scale(b[30:23])) - 10'd126,
        48'(significand(a[30:0])) * 48'(significand(b[30:0]))
    );
  endfunction

  function automatic word_t float_add(word_t a, word_t b);
    /* verilator no_inline_task */
    word_t major = a[30:0] < b[30:0] ? b : a;
    logic [30:0] minor = a[30:0] < b[30:0] ? a[30:0] : b[30:0];
    logic [7:0] gap = scale(major[30:23]) - scale(minor[30:23]);
    logic [51:0] aligned = {significand(minor), 28'd0} >> (gap > 26 ? 5'd26 : gap[4:0]);
    logic [27:0] addend = {1'b0, aligned[51:26], aligned[25:0] != 0};
    logic [27:0] augend = {1'b0, significand(major[30:0]), 3'd0};
    logic [27:0] sum = a[31] == b[31] ? augend + addend : augend - addend;
    if (is_nan(major)) return QuietNan;
    if (major[30:0] == Infinity) return minor == Infinity && a[31] != b[31] ? QuietNan : major;
    return round_to_float(sum == 0 ? a[31] && b[31] : major[31], 10'(scale(major[30:23])) + 10'd1, {sum, 20'd0});
  endfunction

  // Exact, for a fused multiply-add: magnitude * 2 ** (exponent - 127 - 31), with the top bit set unless it is 0.
  typedef struct packed {
    logic              sign;
    logic signed [9:0] exponent;
    logic [31:0]       magnitude;
  } product_t;

  function automatic product_t normalised(logic sign, logic signed [9:0] exponent, logic [31:0] magnitude);
    product_t product = '{sign: sign, exponent: magnitude == 0 ? -10'sd200 : exponent, magnitude: magnitude};
    for (int shift = 16; shift > 0; shift /= 2) begin
      if (product.magnitude >> (32 - shift) == 0) begin
        product.magnitude <<= shift;
        product.exponent -= 10'(shift);
      end
    end
    return product;
  endfunction

  // `code` is not -256, and `factor` is finite.
  function automatic product_t exact_product(code_t code, word_t factor);
    /* verilator no_inline_task */
    logic [7:0] size = 8'(code[8] ? -code : code);
    return normalised(code[8] ^ factor[31], 10'(scale(factor[30:23])) + 10'd8, 32'(size) * 32'(significand(factor[30:0])));
  endfunction

  // One rounding. `addend` is finite. A subnormal one keeps its leading zeros: what they cost lies below the result's bits.
  function automatic word_t fused_add(product_t product, word_t addend);
    /* verilator no_inline_task */
    product_t other = '{sign: addend[31], exponent: 10'(scale(addend[30:23])), magnitude: {significand(addend[30:0]), 8'd0}};
    logic signed [9:0] gap = product.exponent - other.exponent;
    logic [9:0] distance = gap < 0 ? -gap : gap;
    product_t major = gap < 0 ? other : product;
    logic [31:0] minor = gap < 0 ? product.magnitude : other.magnitude;
    logic [67:0] aligned = {minor, 36'd0} >> (distance > 34 ? 6'd34 : distance[5:0]);
    logic [35:0] small_part = {1'b0, aligned[67:34], aligned[33:0] != 0};
    logic [35:0] large_part = {1'b0, major.magnitude, 3'd0};
    logic subtracts = product.sign != addend[31];
    logic flips = subtracts && small_part > large_part;
    logic [35:0] sum = flips ? small_part - large_part : subtracts ? large_part - small_part : large_part + small_part;
    return round_to_float(sum == 0 ? product.sign && addend[31] : major.sign ^ flips, major.exponent + 10'd1, {sum, 12'd0});
  endfunction

  // False if either is NaN, and for two zeros of any sign.
  function automatic logic float_greater(word_t a, word_t b);
    if (is_nan(a) || is_nan(b) || (a[30:0] == 0 && b[30:0] == 0)) return 1'b0;
    if (a[31] != b[31]) return b[31];
    return a[31] ? a[30:0] < b[30:0] : a[30:0] > b[30:0];
  endfunction

  function automatic word_t int_to_float(word_t x);
    /* verilator no_inline_task */
    return round_to_float(x[31], 10'd158, {x[31] ? -x : x, 16'd0});
  endfunction

  // Exact: significand * 2 ** (exponent - 127 - 10).
  function automatic word_t small_to_float(logic sign, logic [7:0] exponent, logic [10:0] magnitude);
    logic [10:0] bits = magnitude;
    logic [7:0] biased = exponent;
    for (int shift = 8; shift > 0; shift /= 2) begin
      if (bits >> (11 - shift) == 0) begin
        bits <<= shift;
        biased -= 8'(shift);
      end
    end
    return bits[10] ? {sign, biased, bits[9:0], 13'd0} : {sign, 31'd0};
  endfunction

  function automatic word_t code_to_float(code_t code);
    /* verilator no_inline_task */
    return small_to_float(code[8], 8'd137, {2'd0, code[8] ? -code : code});
  endfunction

  // The float32 value of the element in the low bits of `raw`. int32 passes unchanged.
  function automatic word_t widen(word_t raw, dtype_e dtype);
    /* verilator no_inline_task */
    logic [15:0] half = dtype == E5M2 ? {raw[7:0], 8'd0} : raw[15:0];
    logic sign = raw[7];
    logic [7:0] exponent;
    logic [10:0] magnitude;
    case (dtype)
      Int8: begin
        exponent  = 8'd137;
        magnitude = {3'd0, sign ? -raw[7:0] : raw[7:0]};
      end
      E4M3: begin
        if (raw[6:0] == '1) return QuietNan;
        exponent  = scale(8'(raw[6:3])) + 8'd120;
        magnitude = {raw[6:3] != 0, raw[2:0], 7'd0};
      end
      E5M2, Float16: begin
        sign = half[15];
        if (half[14:10] == '1) return {sign, 8'hff, half[9:0], 13'd0};
        exponent  = scale(8'(half[14:10])) + 8'd112;
        magnitude = {half[14:10] != 0, half[9:0]};
      end
      BFloat16: return {raw[15:0], 16'd0};
      default:  return raw;
    endcase
    return small_to_float(sign, exponent, magnitude);
  endfunction

  // To nearest even or toward zero, and at most 1,023 in size. NaN gives 0.
  function automatic logic signed [10:0] float_to_whole(word_t x, logic truncate);
    logic [9:0] shift = 10'd150 - 10'(x[30:23]);
    logic [24:0] whole = truncate ? 25'(significand(x[30:0])) >> shift : round_right(significand(x[30:0]), 0, 0, shift);
    if (is_nan(x)) return '0;
    if (x[30:23] > 136 || whole > 1023) whole = 1023;
    return x[31] ? -whole[10:0] : whole[10:0];
  endfunction

  function automatic logic [7:0] float_to_byte(word_t x, logic truncate, logic is_unsigned);
    /* verilator no_inline_task */
    logic signed [10:0] whole = float_to_whole(x, truncate);
    if (is_unsigned) return whole < 0 ? 8'h00 : whole > 255 ? 8'hff : whole[7:0];
    return whole < -128 ? 8'h80 : whole > 127 ? 8'h7f : whole[7:0];
  endfunction

  // The bits of x in another type. 8-bit types saturate, and 16-bit types overflow to infinity.
  function automatic word_t narrow(word_t x, dtype_e dtype, logic truncate);
    /* verilator no_inline_task */
    logic [3:0] fraction_bits;
    logic [7:0] lowest;  // float32 exponent of the type's smallest normal number
    logic [14:0] ceiling;
    logic [7:0] exponent = scale(x[30:23]);
    logic [24:0] code;
    case (dtype)
      Int8: return {24'd0, float_to_byte(x, truncate, 1'b0)};
      E4M3: {fraction_bits, lowest, ceiling} = {4'd3, 8'd121, 15'h7e};
      E5M2: {fraction_bits, lowest, ceiling} = {4'd2, 8'd113, 15'h7b};
      Float16: {fraction_bits, lowest, ceiling} = {4'd10, 8'd113, 15'h7c00};
      BFloat16: {fraction_bits, lowest, ceiling} = {4'd7, 8'd1, 15'h7f80};
      default: return x;
    endcase
    code = round_right(
        significand(x[30:0]), 0, 0, 10'd23 - 10'(fraction_bits) + (exponent < lowest ? 10'(lowest) - 10'(exponent) : '0)
    );
    if (exponent > lowest) code += (25'(exponent) - 25'(lowest)) << fraction_bits;
    if (code > 25'(ceiling)) code = 25'(ceiling);
    if (is_nan(x)) code = '1;
    return size_log(dtype) == 0 ? {24'd0, x[31], code[6:0]} : {16'd0, x[31], code[14:0]};
  endfunction
endpackage

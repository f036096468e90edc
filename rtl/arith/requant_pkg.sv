// Fixed-point rounding. Every rule is two right shifts, of which only `Double` needs the first.
package requant_pkg;
  import conv_pkg::*;

  localparam int WideBits = 2 * WordBits;

  typedef logic signed [WideBits-1:0] wide_t;

  function automatic wide_t shifted(wide_t value, shift_t shift, rule_e rule);
    /* verilator no_inline_task */
    wide_t below = value >>> shift;
    logic [WideBits-1:0] dropped = shift == 0 ? '0 : value << (7'(WideBits) - 7'(shift));
    logic half = dropped[WideBits-1];
    logic rest = dropped[WideBits-2:0] != 0;
    logic rises;
    case (rule)
      TowardZero: rises = value[WideBits-1] && (half || rest);
      HalfUp: rises = half;
      HalfAway: rises = half && (rest || !value[WideBits-1]);
      HalfEven: rises = half && (rest || below[0]);
      default: rises = 1'b0;
    endcase
    return below + WideBits'(rises);
  endfunction

  function automatic wide_t first_rounding(wide_t product, shift_t shift, rule_e rule);
    return rule == Double && shift > 31 ? (product + 64'sd1073741824) >>> 31 : product;
  endfunction

  function automatic wide_t second_rounding(wide_t value, shift_t shift, rule_e rule);
    if (rule != Double) return shifted(value, shift, rule);
    return shifted(value, shift > 31 ? shift - 6'd31 : shift, shift > 31 ? HalfAway : HalfUp);
  endfunction

  // To a signed number of so many bits.
  function automatic word_t saturated(wide_t value, int unsigned bits);
    wide_t most = (64'sd1 <<< (bits - 1)) - 1;
    return word_t'(value > most ? most : value < ~most ? ~most : value);
  endfunction

  function automatic word_t rescaled(wide_t product, shift_t shift, rule_e rule);
    /* verilator no_inline_task */
    return saturated(second_rounding(first_rounding(product, shift, rule), shift, rule), WordBits);
  endfunction
endpackage

// The device's own functions, each brought out to ports.

module add_proof (
    input  logic [31:0] a, b,
    output logic [31:0] y, swapped
);
  assign y = float_pkg::float_add(a, b);
  assign swapped = float_pkg::float_add(b, a);
endmodule

module mul_proof (
    input  logic [31:0] a, b,
    output logic [31:0] y
);
  assign y = float_pkg::float_mul(a, b);
endmodule

module compare_proof (
    input  logic [31:0] a, b,
    output logic        greater, nan
);
  assign greater = float_pkg::float_greater(a, b);
  assign nan = float_pkg::is_nan(a);
endmodule

module format_proof #(
    parameter int unsigned Type = 0
) (
    input  logic [31:0] x,
    input  logic        truncate,
    output logic [31:0] wide, narrow
);
  assign wide = float_pkg::widen(x, conv_pkg::dtype_e'(Type));
  assign narrow = float_pkg::narrow(x, conv_pkg::dtype_e'(Type), truncate);
endmodule

module from_integer_proof (
    input  logic [31:0] x,
    input  logic [ 8:0] code,
    output logic [31:0] y, of_code
);
  assign y = float_pkg::int_to_float(x);
  assign of_code = float_pkg::code_to_float(code);
endmodule

module to_integer_proof (
    input  logic [31:0] x,
    input  logic        truncate, is_unsigned,
    output logic [10:0] whole,
    output logic [ 7:0] code
);
  assign whole = float_pkg::float_to_whole(x, truncate);
  assign code = float_pkg::float_to_byte(x, truncate, is_unsigned);
endmodule

module quotient_proof (
    input  logic        sign,
    input  logic [ 9:0] exponent,
    input  logic [26:0] bits,
    output logic [31:0] y
);
  assign y = float_pkg::quotient_to_float(sign, exponent, bits);
endmodule

module rescale_proof #(
    parameter int unsigned Rule = 0
) (
    input  logic [63:0] value,
    input  logic [ 5:0] shift,
    output logic [31:0] y
);
  assign y = requant_pkg::rescaled(value, shift, conv_pkg::rule_e'(Rule));
endmodule

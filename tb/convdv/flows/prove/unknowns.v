// A map for Yosys's techmap. Where Verilog gives X, the solvers would give these cells one fixed value.

(* techmap_celltype = "$div $mod" *)
module division (A, B, Y);
  parameter _TECHMAP_CELLTYPE_ = "", _TECHMAP_CONSTMSK_B_ = 0, _TECHMAP_CONSTVAL_B_ = 0;
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;
  wire [Y_WIDTH-1:0] result;
  wire _TECHMAP_FAIL_ = (_TECHMAP_CONSTMSK_B_ & _TECHMAP_CONSTVAL_B_) != 0;  // it cannot be zero, so the cell stays
  if (A_SIGNED) assign result = _TECHMAP_CELLTYPE_ == "$div" ? $signed(A) / $signed(B) : $signed(A) % $signed(B);
  else assign result = _TECHMAP_CELLTYPE_ == "$div" ? A / B : A % B;
  assign Y = B ? result : {Y_WIDTH{1'bx}};
endmodule

// A select that reaches past an end of its vector.
module \$shiftx (A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;
  wire [Y_WIDTH-1:0] bits, exist;
  \$shift #(.A_SIGNED(0), .B_SIGNED(B_SIGNED), .A_WIDTH(A_WIDTH), .B_WIDTH(B_WIDTH), .Y_WIDTH(Y_WIDTH))
      select (.A(A), .B(B), .Y(bits)), mask (.A({A_WIDTH{1'b1}}), .B(B), .Y(exist));
  genvar i;
  for (i = 0; i < Y_WIDTH; i = i + 1) assign Y[i] = exist[i] ? bits[i] : 1'bx;
endmodule

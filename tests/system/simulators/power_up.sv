// Passes each beat on, with something added that is 0 unless `bug_i` chooses a register that has no reset.
// Bug 5 breaks a unique case instead.
module power_up (
    input  logic        clk,
    input  logic        rst_n,
    input  logic [ 3:0] bug_i,
    input  logic [31:0] in_tdata,
    input  logic        in_tvalid,
    output logic        in_tready,
    output logic [31:0] out_tdata,
    output logic        out_tvalid,
    input  logic        out_tready
);
  typedef bit [79:0] wide_t;

  shortint narrow_q;
  wide_t wide_q;
  longint array_q[2][2];
  int initialised_q = 0;
  int table_of_sums[2];
  logic [31:0] gated_q, local_copy_q, error;
  logic load, gated_clk;

  assign load = bug_i == 15;  // never
  assign gated_clk = clk && load;

  initial for (int i = 0; i < 2; i++) table_of_sums[i] += i;

  always @(posedge gated_clk or negedge rst_n) begin
    if (!rst_n) gated_q <= '0;
    else gated_q <= in_tdata;
  end

  always @(posedge clk) begin : registers
    int local_q;
    if (load) begin
      narrow_q <= in_tdata[15:0];
      wide_q <= {in_tdata, wide_q[79:32]};
      array_q[in_tdata[0]][in_tdata[1]] <= 64'(in_tdata);
      initialised_q <= in_tdata;
      local_q <= in_tdata;
    end
    local_copy_q <= local_q;
    if (rst_n && in_tvalid && bug_i == 5) begin
      unique case (1'b1)
        in_tvalid: $display("one");
        rst_n: $display("and the other");
      endcase
    end
  end

  always @* if (rst_n) assert (gated_q == 0);

  assign error = bug_i == 1 ? 32'(narrow_q) : bug_i == 2 ? wide_q[79:48] : bug_i == 3 ? 32'(array_q[1][0]) :
                 bug_i == 4 ? local_copy_q : gated_q | initialised_q | table_of_sums[bug_i[3]];
  assign {out_tvalid, in_tready, out_tdata} = {in_tvalid, out_tready, in_tdata + error};
endmodule

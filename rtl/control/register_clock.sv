// The registers' clock runs while their bus has anything valid, until that has passed through them, and for a flag.
module register_clock #(
    localparam int Channels = 5,  // of AXI4-Lite
    localparam int Latency  = 3   // cycles that an access takes to pass through the registers
) (
    input  logic                clk_i,
    input  logic                rst_ni,
    input  logic [Channels-1:0] bus_valid_i,  // one for each channel
    input  logic                sets_flag_i,
    output logic                clk_o
);
  logic [Latency-1:0] recent_q;

  always_ff @(posedge clk_i) recent_q <= rst_ni ? {recent_q[Latency-2:0], bus_valid_i != 0} : '0;

  clock_gate u_gate (.clk_i, .enable_i(!rst_ni || bus_valid_i != 0 || recent_q != 0 || sets_flag_i), .clk_o);
endmodule

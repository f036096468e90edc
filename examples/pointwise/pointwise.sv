// A 1 x 1 convolution of up to four int8 channels into one int32 channel, with AXI4-Lite registers and AXI-Stream data.
//
// Registers, which can be read back: 0x0 weights (a byte for each channel), 0x4 control (bit 0 is ReLU).
// Each beat of s_axis is a pixel with a byte for each channel, and gives one beat of m_axis. TLAST passes through.
module pointwise (
    input  logic        aclk,
    input  logic        aresetn,
    input  logic        s_axil_awvalid,
    output logic        s_axil_awready,
    input  logic [ 2:0] s_axil_awaddr,
    input  logic        s_axil_wvalid,
    output logic        s_axil_wready,
    input  logic [31:0] s_axil_wdata,
    input  logic [ 3:0] s_axil_wstrb,
    output logic        s_axil_bvalid,
    input  logic        s_axil_bready,
    input  logic        s_axil_arvalid,
    output logic        s_axil_arready,
    input  logic [ 2:0] s_axil_araddr,
    output logic        s_axil_rvalid,
    input  logic        s_axil_rready,
    output logic [31:0] s_axil_rdata,
    input  logic [31:0] s_axis_tdata,
    input  logic        s_axis_tlast,
    input  logic        s_axis_tvalid,
    output logic        s_axis_tready,
    output logic [31:0] m_axis_tdata,
    output logic        m_axis_tlast,
    output logic        m_axis_tvalid,
    input  logic        m_axis_tready
);
  localparam int Channels = 4;

  logic [31:0] registers[2];
  wire [31:0] weights = registers[0];
  wire relu = registers[1][0];

  // A write is taken once both its address and its data are there.
  wire writes = s_axil_awvalid && s_axil_wvalid && !s_axil_bvalid;
  wire reads = s_axil_arvalid && !s_axil_rvalid;
  assign s_axil_awready = writes;
  assign s_axil_wready  = writes;
  assign s_axil_arready = reads;

  always_ff @(posedge aclk) begin
    for (int lane = 0; lane < 4; lane++) begin
      if (writes && s_axil_wstrb[lane]) registers[s_axil_awaddr[2]][8*lane+:8] <= s_axil_wdata[8*lane+:8];
    end
    if (reads) s_axil_rdata <= registers[s_axil_araddr[2]];
    s_axil_bvalid <= aresetn && (writes || (s_axil_bvalid && !s_axil_bready));
    s_axil_rvalid <= aresetn && (reads || (s_axil_rvalid && !s_axil_rready));
  end

  logic signed [31:0] sum;
  always @* begin
    sum = 0;
    for (int c = 0; c < Channels; c++) sum = sum + $signed(s_axis_tdata[8*c+:8]) * $signed(weights[8*c+:8]);
  end

  assign s_axis_tready = !m_axis_tvalid || m_axis_tready;

  always_ff @(posedge aclk) begin
    if (s_axis_tready) begin
      m_axis_tvalid <= s_axis_tvalid;
      m_axis_tlast  <= s_axis_tlast;
      m_axis_tdata  <= relu && sum < 0 ? 0 : sum;
    end
    if (!aresetn) m_axis_tvalid <= 1'b0;
  end
endmodule

// Merges result elements into bus beats. A beat leaves when an element belongs to another one, or the launch ends.
// Elements that span several beats take a cycle for each.
module beat_packer
  import conv_pkg::*;
#(
    parameter int unsigned Lanes    = 4,
    parameter int unsigned BusBytes = 16
) (
    input  logic                        clk_i,
    input  logic                        rst_ni,
    input  dtype_e                      dtype_i,
    input  logic                        valid_i,
    output logic                        ready_o,
    input  logic       [     Lanes-1:0] enable_i,
    input  addr_t                       addr_i     [Lanes],
    input  word_t                       data_i     [Lanes],
    input  store_tag_t                  tag_i,
    output logic                        push_o,
    input  logic                        ready_i,
    output addr_t                       addr_o,
    output logic       [8*BusBytes-1:0] data_o,
    output logic       [  BusBytes-1:0] strobe_o,
    output logic                        continues_o,  // the next beat has the next address
    output logic                        flushed_o
);
  localparam addr_t OffsetMask = BusBytes - 1;
  localparam int unsigned BusLog = $clog2(BusBytes);

  logic [Lanes-1:0] merged_q, waiting, merging;
  addr_t beat_addr;
  logic open_q, flushing_q, merge, same_beat;
  size_log_t element_log;

  assign waiting = valid_i ? enable_i & ~merged_q : '0;
  assign element_log = tag_i.is_mask ? size_log_t'(WordLog) : size_log(dtype_i);

  always_comb begin
    beat_addr = '0;
    for (int l = Lanes - 1; l >= 0; l--) if (waiting[l]) beat_addr = addr_i[l] & ~OffsetMask;
    for (int l = 0; l < Lanes; l++) merging[l] = waiting[l] && (addr_i[l] & ~OffsetMask) == beat_addr;
  end

  assign same_beat = open_q && beat_addr == addr_o;
  assign merge = waiting != 0 && ready_i;
  assign ready_o = ready_i && merging == waiting;
  assign flushed_o = flushing_q && ready_i;
  assign push_o = open_q && (flushed_o || (merge && !same_beat));
  assign continues_o = !flushing_q && beat_addr == addr_o + BusBytes;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      merged_q <= '0;
      open_q <= 1'b0;
      flushing_q <= 1'b0;
    end else if (ready_i) begin
      merged_q <= ready_o ? '0 : merged_q | merging;
      open_q <= merge || (open_q && !flushing_q);
      flushing_q <= valid_i && ready_o && tag_i.ends_launch;
    end
  end

  always_ff @(posedge clk_i) begin
    if (merge) begin : merge_lanes
      automatic logic [BusBytes-1:0][7:0] data = same_beat ? data_o : '0;
      automatic logic [BusBytes-1:0] strobe = same_beat ? strobe_o : '0;
      for (int l = 0; l < Lanes; l++) begin
        for (int b = 0; b < WordBytes; b++) begin
          if (merging[l] && b < 1 << element_log) begin
            data[addr_i[l][BusLog-1:0]|BusLog'(b)]   = data_i[l][8*b+:8];
            strobe[addr_i[l][BusLog-1:0]|BusLog'(b)] = 1'b1;
          end
        end
      end
      addr_o   <= beat_addr;
      data_o   <= data;
      strobe_o <= strobe;
    end
  end

  logic unused_tag;
  assign unused_tag = ^tag_i;

`ifndef SYNTHESIS
  elements_span_beats : cover property (@(posedge clk_i) disable iff (!rst_ni) merge && !ready_o);
  beat_grows : cover property (@(posedge clk_i) disable iff (!rst_ni) merge && same_beat);
`endif
endmodule

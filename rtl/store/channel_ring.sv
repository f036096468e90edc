// Gives each result element the bias, alpha and shift of its channel. Two stages that stall together.
// A ring holds them, an entry for each Cols channels. Where those of a whole block fit, they are read from memory only once.
module channel_ring
  import conv_pkg::*;
#(
    parameter int unsigned Rows       = 8,
    parameter int unsigned Cols       = 8,
    parameter int unsigned Lanes      = 4,
    parameter int unsigned BusBytes   = 16,
    parameter int unsigned BurstBeats = 16
) (
    input  logic                         clk_i,
    input  logic                         rst_ni,
    input  logic                         start_i,
    input  schedule_t                    schedule_i,
    input  result_t                      result_i,
    input  logic                         reads_bias_i,
    input  requant_t                     requant_i,
    input  logic                         valid_i,
    output logic                         ready_o,
    input  store_lane_t [     Lanes-1:0] lanes_i,
    input  store_tag_t                   tag_i,
    input  word_t                        prior_i      [Lanes],
    output logic                         burst_valid_o,
    input  logic                         burst_ready_i,
    output burst_t                       burst_o,
    input  logic                         bus_valid_i,
    output logic                         bus_ready_o,
    input  logic        [8*BusBytes-1:0] bus_data_i,
    output logic                         valid_o,
    input  logic                         ready_i,
    output store_lane_t [     Lanes-1:0] lanes_o,
    output store_tag_t                   tag_o,
    output addends_t                     addends_o    [Lanes]
);
  localparam int unsigned Entries = BurstBeats == 4 ? 4 : 2 * BurstBeats;
  localparam int unsigned EntryBits = $clog2(Entries);
  localparam int Biases = 0, Alphas = 1, Shifts = 2;

  logic [1:0] parts_log;
  logic [ChannelArrays-1:0] arrays;
  panel_t unused_panel;
  logic per_channel, resident_q, claim, write, available, free, advance, take, looked_up_q;
  buffer_addr_t claimed_q, filled_q, slot;
  logic [EntryBits-1:0] write_at_q;
  word_t [ChannelArrays-1:0][Cols-1:0] fetched;
  word_t found[ChannelArrays][Cols];
  cursor_e command;
  store_lane_t [Lanes-1:0] lanes_q;
  store_tag_t tag_q;
  word_t prior_q[Lanes];

  assign per_channel = requant_i.enable && requant_i.per_channel;
  assign arrays = {per_channel && requant_i.rule != ByFloat, per_channel, reads_bias_i};
  assign parts_log = result_i.packs_lines && WordBytes * Rows > Cols ? 2'($clog2(WordBytes * Rows / Cols)) : '0;
  assign advance = !valid_o || ready_i;
  assign ready_o = advance && (available || arrays == 0);
  assign take = valid_i && ready_o;

  always_comb begin
    if (!take || !tag_i.ends_tile || arrays == 0) command = CursorStay;
    else if (result_i.channel_rows || result_i.packs_lines) command = tag_i.ends_sweep ? CursorNextAndFree : CursorStay;
    else if (!resident_q || tag_i.last_rows) command = CursorNextAndFree;
    else command = tag_i.ends_sweep ? CursorRewind : CursorNext;
  end

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      resident_q <= schedule_i.cols <= Entries * Cols ||
          (schedule_i.op == OpMatmul && 32'(schedule_i.block) <= Entries * Cols);
      claimed_q <= '0;
      filled_q <= '0;
      write_at_q <= '0;
    end else begin
      claimed_q <= claimed_q + buffer_addr_t'(claim) - (buffer_addr_t'(free) << parts_log);
      filled_q <= filled_q + buffer_addr_t'(write) - (buffer_addr_t'(free) << parts_log);
      write_at_q <= write_at_q + EntryBits'(write);
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      looked_up_q <= 1'b0;
      valid_o <= 1'b0;
    end else if (advance) begin
      looked_up_q <= take;
      valid_o <= looked_up_q;
    end
    if (advance && looked_up_q) begin
      lanes_o <= lanes_q;
      tag_o   <= tag_q;
      for (int l = 0; l < Lanes; l++) begin
        addends_o[l].prior <= prior_q[l];
        if (arrays != 0) begin : look_up
          automatic logic [$clog2(Cols)-1:0] channel = lanes_q[l].channel[$clog2(Cols)-1:0];
          addends_o[l].bias  <= found[Biases][channel];
          addends_o[l].alpha <= found[Alphas][channel];
          addends_o[l].shift <= found[Shifts][channel];
        end
      end
    end
    if (take) begin
      lanes_q <= lanes_i;
      tag_q   <= tag_i;
      prior_q <= prior_i;
    end
  end

  for (genvar a = 0; a < ChannelArrays; a++) begin : gen_array
    localparam int unsigned Width = a == Shifts ? ShiftBits : WordBits;
    logic [Cols-1:0][Width-1:0] written, read;

    for (genvar c = 0; c < Cols; c++) begin : gen_channel
      assign written[c]  = fetched[a][c][Width-1:0];
      assign found[a][c] = 32'(read[c]);
    end

    sram #(.Width(Cols * Width), .Words(Entries)) u_entries (
        .clk_i,
        .write_i(write),
        .write_addr_i(write_at_q),
        .write_data_i(written),
        .read_i(take && arrays[a]),
        .read_addr_i(EntryBits'(slot) + EntryBits'(32'(lanes_i[0].channel) / Cols)),
        .read_data_o(read)
    );
  end

  channel_fetch #(.Rows(Rows), .Cols(Cols), .BusBytes(BusBytes), .BurstBeats(BurstBeats)) u_fetch (
      .*,
      .arrays_i(arrays),
      .bases_i('{result_i.bias_base, requant_i.alpha_base, requant_i.shift_base}),
      .resident_i(resident_q),
      .parts_log_i(parts_log),
      .has_room_i(claimed_q != buffer_addr_t'(Entries)),
      .claim_o(claim),
      .write_o(write),
      .entry_o(fetched)
  );

  slot_cursor #(.Words(Entries)) u_cursor (
      .clk_i,
      .start_i,
      .slot_words_i(buffer_addr_t'(1) << parts_log),
      .panels_log_i('0),
      .filled_i(filled_q >> parts_log),
      .command_i(command),
      .last_panel_i(1'b1),
      .available_o(available),
      .free_o(free),
      .slot_o(slot),
      .panel_o(unused_panel)
  );

  logic unused_bits;
  assign unused_bits = ^{fetched, slot, requant_i};

`ifndef SYNTHESIS
  writes_a_claimed_entry : assert property (@(posedge clk_i) disable iff (!rst_ni) !write || filled_q < claimed_q);
  rereads_channels : cover property (@(posedge clk_i) disable iff (!rst_ni) command == CursorRewind);
  streams_channels :
  cover property (@(posedge clk_i) disable iff (!rst_ni)
      free && !resident_q && !result_i.channel_rows && !result_i.packs_lines);
`endif
endmodule

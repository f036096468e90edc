// Works out each loader's order of slots, and whether the set-up is one that the device can run to its end.
// The outputs follow one cycle after decode_i.
module setup_decode
  import conv_pkg::*;
#(
    parameter int unsigned Rows      = 8,
    parameter int unsigned Cols      = 8,
    parameter int unsigned RowWords  = 256,
    parameter int unsigned ColWords  = 256,
    parameter int unsigned BusBytes  = 16,
    parameter bit          FloatMacs = 1'b1
) (
    input  logic         clk_i,
    input  logic         decode_i,
    input  schedule_t    schedule_i,
    input  window_t      window_i,
    input  operand_t     row_operand_i,
    input  operand_t     col_operand_i,
    input  result_t      result_i,
    input  epilogue_t    epilogue_i,
    input  requant_t     requant_i,
    input  lane_setup_t  lane_setup_i,
    output logic         legal_o,
    output load_order_t  row_order_o,
    output load_order_t  col_order_o,
    output buffer_addr_t row_slot_words_o,
    output buffer_addr_t col_slot_words_o
);
  function automatic logic aligned(word_offset_t addr, dtype_e dtype);
    return dtype != NoType && addr >> size_log(dtype) << size_log(dtype) == addr;
  endfunction

  // The low bits of all that a nest adds to an address. An element that straddled two beats would never be loaded.
  function automatic word_offset_t channel_jumps(channel_nest_t nest);
    logic unused_fields = ^nest;
    word_offset_t bits = nest.outer_jump[WordLog-1:0] | nest.group_jump[WordLog-1:0] | nest.wrap[WordLog-1:0];
    for (int l = 0; l < ChannelLoops; l++) bits |= nest.loops[l].jump[WordLog-1:0];
    return bits;
  endfunction

  function automatic word_offset_t pixel_jumps(pixel_nest_t nest);
    logic unused_fields = ^nest;
    word_offset_t bits = nest.outer_jump[WordLog-1:0];
    for (int l = 0; l < PixelLoops; l++) bits |= nest.loops[l].jump[WordLog-1:0];
    return bits;
  endfunction

  // Whether every byte of the largest piece has a bank of its own; the transposer's header says where a byte lies.
  function automatic logic fits_banks(operand_format_t format, int unsigned array_lines);
    logic unused_fields = ^format;
    word_t piece_bytes = 1 << format.piece_log;
    word_t lines = format.transposed ? piece_bytes >> size_log(format.dtype) : 32'(format.piece_pixels);
    word_t width = format.transposed ? 32'(format.piece_pixels) << size_log(format.dtype) : piece_bytes;
    word_t most = width == 1 ? 2 * array_lines : width == 2 ? array_lines : array_lines - 1;
    if (format.packs_lines) return width == 1 || (lines <= WordBytes && width <= array_lines);
    return lines == 1 || (width <= WordBytes && (format.panels_log == 0 || lines <= most));
  endfunction

  function automatic logic operand_legal(operand_t operand, word_t slot_words, int unsigned words, logic one_panel);
    logic unused_fields = ^operand;
    logic legal = aligned(operand.base[WordLog-1:0], operand.format.dtype) && slot_words <= words;
    legal &= operand.format.piece_log >= 3'(size_log(operand.format.dtype)) && operand.format.piece_pixels != 0;
    legal &= 32'(operand.format.piece_pixels) << operand.format.piece_log <= BusBytes;
    legal &= aligned(pixel_jumps(operand.pixels) | channel_jumps(operand.channels), operand.format.dtype);
    legal &= operand.channels.lanes.first <= operand.channels.lanes.mask;
    legal &= !one_panel || operand.format.panels_log == 0;
    for (int l = 0; l < PixelLoops; l++) legal &= operand.first[l] < operand.pixels.loops[l].count;
    for (int l = 0; l < ChannelLoops; l++) legal &= operand.channels.loops[l].count != 0;
    return legal;
  endfunction

  // The loaders, the window's sequencer and the store must agree on the rows and the results.
  function automatic logic window_legal(operand_format_t row, operand_format_t col, buffer_addr_t row_words);
    logic unused_fields = ^{row, col};
    count_t results = schedule_i.window[$bits(count_t)-1:0];
    logic legal = window_i.taps.count != 0 && window_i.outputs.count != 0 && schedule_i.block != 0;
    legal &= window_i.outputs.rows != 0 && window_i.outputs.rows <= window_i.taps.rows;
    legal &= row.transposed && col.transposed && 32'(window_i.taps.rows) * 32'(row_words) <= RowWords;
    if (row.packs_lines) legal &= 32'(window_i.strip) < Cols / WordBytes &&
        (33'(result_i.live_cols) + 33'(WordBytes - 1)) >> WordLog == 33'(schedule_i.rows);
    else legal &= window_i.strip == 0 && window_i.members_log == 0;
    if (schedule_i.op == OpDepthwiseWgrad)
      return legal && !row.packs_lines && window_i.taps.rows == 1 && schedule_i.cols == 32'(window_i.outputs.count) &&
          schedule_i.cols <= Cols;
    legal &= results != 0 && schedule_i.depth == (32'(results) - 1) * 32'(window_i.outputs.rows) + 32'(window_i.taps.rows);
    return legal && 34'(schedule_i.cols) == 34'(results) * 34'(window_i.outputs.count) << (row.packs_lines ? WordLog : 0);
  endfunction

  always_ff @(posedge clk_i) begin
    if (decode_i) begin : decode
      automatic operand_format_t row = row_operand_i.format;
      automatic operand_format_t col = col_operand_i.format;
      automatic logic matmul = schedule_i.op == OpMatmul;
      automatic logic depthwise = is_depthwise(schedule_i.op);
      automatic logic chunked = schedule_i.depth > 32'(schedule_i.chunk);
      automatic logic reads_counts = schedule_i.op == OpAvgBwd || (schedule_i.op == OpAvg && lane_setup_i.counts_beside);
      automatic logic uses_cols =
          matmul || depthwise || schedule_i.op inside {OpMaxBwd, OpAdd} || (reads_counts && schedule_i.divisor == 0);
      automatic word_t row_words = panel_words(schedule_i.chunk, pitch_log(row.dtype, row.packs_lines)) << row.panels_log;
      automatic count_t col_depth = depthwise ? schedule_i.block : schedule_i.chunk;
      automatic word_t col_words = panel_words(col_depth, pitch_log(col.dtype, col.packs_lines)) << col.panels_log;
      automatic count_t row_lines = count_t'(Rows) << (row.packs_lines ? panels_log_t'(WordLog) : row.panels_log);
      automatic word_t lines = row.packs_lines ? result_i.live_cols : schedule_i.rows;
      automatic count_t col_lines = count_t'(Cols) << col.panels_log;
      automatic count_t block_slots = schedule_i.block >> $clog2(Cols) >> col.panels_log;
      automatic count_t step_mask = (count_t'(1) << step_log(schedule_i.op, row.dtype)) - 1;
      automatic logic legal = schedule_i.groups != 0 && schedule_i.rows != 0 && schedule_i.cols != 0;
      automatic logic unused_fields = ^{row, col, schedule_i, result_i, epilogue_i, requant_i, lane_setup_i};

      legal &= schedule_i.depth != 0 && schedule_i.chunk != 0 && (schedule_i.chunk & step_mask) == 0;
      legal &= operand_legal(row_operand_i, row_words, RowWords, !matmul && (chunked || uses_cols));
      legal &= !uses_cols || operand_legal(col_operand_i, col_words, ColWords, !matmul);
      legal &= aligned(result_i.base[WordLog-1:0], epilogue_i.dtype) && epilogue_i.sum_dtype != NoType;
      legal &= fits_banks(row, Rows) && (!uses_cols || fits_banks(col, Cols));
      legal &= aligned(channel_jumps(result_i.rows) | channel_jumps(result_i.cols), epilogue_i.dtype);
      legal &= result_i.mask_base[WordLog-1:0] == 0 && result_i.bias_base[WordLog-1:0] == 0;
      legal &= requant_i.alpha_base[WordLog-1:0] == 0 && requant_i.shift_base[WordLog-1:0] == 0;
      legal &= schedule_i.op <= OpDepthwiseWgrad && requant_i.rule != NoRule && lane_setup_i.average != NoAverage;
      legal &= !requant_i.enable || (epilogue_i.dtype == Int8 && !result_i.has_mask);
      for (int l = 0; l < ChannelLoops; l++) legal &= result_i.rows.loops[l].count != 0 && result_i.cols.loops[l].count != 0;
      if (matmul || depthwise) begin
        legal &= row.dtype != Int32 && col.dtype != Int32 && (row.dtype == Int8) == (col.dtype == Int8);
        legal &= (FloatMacs || row.dtype == Int8) && schedule_i.interleave_log == 0;
      end
      if (depthwise) begin
        legal &= window_legal(row, col, row_words[$bits(count_t)-1:0]);
      end else if (matmul) begin
        legal &= !chunked || 3'(row.panels_log) + 3'(col.panels_log) <= 3'($clog2(SumSlots));
        legal &= block_slots != 0 && (schedule_i.block & (col_lines - 1)) == 0;
        legal &= 32'(block_slots) * 32'(col_words[$bits(count_t)-1:0]) <= ColWords && (!chunked || block_slots == 1);
      end else begin
        // The feed and the store must agree on how many results a row panel has.
        legal &= 64'(schedule_i.cols) * 64'(schedule_i.window) ==
            (64'(schedule_i.depth) + 64'(step_mask)) >> step_log(schedule_i.op, row.dtype);
      end
      legal_o <= legal;

      row_slot_words_o <= buffer_addr_t'(row_words);
      col_slot_words_o <= buffer_addr_t'(col_words);
      // The rows stream past once for each block of columns.
      row_order_o <= '{
          enable: 1'b1,
          slot_lines: row_lines,
          slot_depth: schedule_i.chunk,
          counts_slots: depthwise,
          depth: schedule_i.depth,
          lines: lines,
          sweep_total: matmul ? schedule_i.cols : '0,
          sweep_step: 32'(schedule_i.block),
          default: '0
      };
      // Columns load once, unless the depth is cut into chunks. Outside a matmul they run beside the rows.
      col_order_o <= '{
          enable: uses_cols,
          slot_lines: matmul ? col_lines : row_lines,
          slot_depth: col_depth,
          counts_slots: depthwise,
          depth: schedule_i.op == OpDepthwise ? 1 : schedule_i.depth,
          lines: matmul ? schedule_i.cols : lines,
          repeat_total: matmul && chunked ? schedule_i.rows : '0,
          repeat_step: 32'(row_lines),
          default: '0
      };
    end
  end
endmodule

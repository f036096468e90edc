// Logs, at each boundary between stages, the values that go into one element of the result.
// It is bound into conv_accel, and reaches u_engine and the harness by their names in the scopes above.
// Each value comes with the device's own idea of its group, line and depth, so the reader needs no tile schedule.
//
// +probe_focus=FILE gives each launch's group, row, column and address in hex, and +probe_from=PS when the job starts.
// probes.log then gets a line for each value: boundary, cycle, launch, position, index of the signal, and value.
// verilator coverage_off
module conv_accel_probes
  import conv_pkg::*;
#(
    parameter int unsigned Rows = 8,
    parameter int unsigned Cols = 8
) (
    input logic      clk_i,
    input logic      start_i,
    input schedule_t schedule_i
);
  localparam int LineBanks = 4;  // of a buffer: one for each byte of a word

  typedef struct packed {word_t group, line, depth;} place_t;
  typedef struct packed {word_t group, row, col, addr;} focus_t;

  focus_t foci[$];
  focus_t focus;
  longint from_ps;
  int log = 0;
  logic on = 1'b0;  // the running launch has a focus

  initial begin : read_foci
    string name;
    word_t group, row, col, addr;
    if ($value$plusargs("probe_focus=%s", name) && $value$plusargs("probe_from=%d", from_ps)) begin : open
      automatic int file = $fopen(name, "r");
      while ($fscanf(file, "%h %h %h %h", group, row, col, addr) == 4) foci.push_back({group, row, col, addr});
      log = $fopen("probes.log", "w");
    end
  end

  always @(posedge clk_i) begin
    if (log != 0 && start_i && longint'($realtime / 1ps) >= from_ps) begin
      on <= foci.size() != 0;
      focus <= foci.pop_front();
    end
  end

  function automatic void note(string boundary, word_t position, int index, longint value);
    $fdisplay(log, "%s %0d %0d %0d %0d %0d", boundary, u_harness.u_job.cycle, u_harness.u_job.launches - 1, position,
              index, value);
    $fflush(log);
  endfunction

  // The line of an operand that the focused element needs. In pooling, the column operand runs beside the rows.
  function automatic word_t focus_line(bit is_col);
    return is_col && u_engine.matmul ? focus.col : focus.row;
  endfunction

  // Notes each byte of the focused line as it goes into a buffer. `slots` has the places of those being filled.
  `define PROBE_LOADER(loader, boundary, is_col, lines_a_panel) \
    begin : loader``_probe \
      place_t slots[$]; \
      always @(posedge clk_i) begin \
        if (start_i) slots.delete(); \
        if (on && u_engine.loader.gathered_fire && !u_engine.loader.mid_slot_q) \
          slots.push_back({ \
              32'(schedule_i.groups - u_engine.loader.u_gather.u_slots.groups_left_q), \
              u_engine.loader.order_i.lines - u_engine.loader.u_gather.u_slots.lines_left_q, \
              schedule_i.depth - u_engine.loader.u_gather.u_slots.depth_left_q}); \
        if (on && u_engine.loader.writing_q) begin \
          for (int bank = 0; bank < LineBanks * lines_a_panel; bank++) begin \
            automatic operand_format_t format = u_engine.loader.operand_i.format; \
            automatic word_t offset = 32'(u_engine.loader.write_addr[bank] - u_engine.loader.slot_q); \
            automatic word_t word = offset >> format.panels_log; \
            automatic word_t panel = offset - (word << format.panels_log); \
            automatic word_t place = (bank - panel - LineBanks * word) % (LineBanks * lines_a_panel); \
            automatic word_t line = slots[0].line + panel * lines_a_panel + place / LineBanks; \
            if (u_engine.loader.write[bank] && slots[0].group == focus.group && line == focus_line(is_col)) \
              note(boundary, (slots[0].depth << size_log(format.dtype)) + LineBanks * word + place % LineBanks, bank, \
                   longint'(u_engine.loader.write_cell[bank])); \
          end \
          if (u_engine.loader.piece_q.closes_slot) void'(slots.pop_front()); \
        end \
      end \
    end

  if (1) `PROBE_LOADER(u_row_loader, "row_buffer", 1'b0, Rows)
  if (1) `PROBE_LOADER(u_col_loader, "col_buffer", 1'b1, Cols)
  `undef PROBE_LOADER

  typedef struct packed {
    tile_t tile;
    word_t depth;
  } step_t;
  step_t steps[$];  // issued, and still in the feed's two stages

  always @(posedge clk_i) begin : feed_probe
    if (start_i) steps.delete();
    if (on && u_engine.u_feed.valid_o && u_engine.u_feed.ready_i) begin : leaves
      automatic step_t step = steps.pop_front();
      automatic word_t row = focus.row - step.tile.row;
      automatic word_t col = u_engine.matmul ? focus.col - step.tile.col : row;
      if (32'(step.tile.group) == focus.group && row < Rows && col < Cols) begin
        note("row_term", step.depth, row, longint'(u_engine.row_terms[row]));
        if (u_engine.col_order_i.enable) note("col_term", step.depth, col, longint'(u_engine.col_terms[col]));
      end
    end
    if (on && u_engine.read) begin : issues
      automatic word_t done = schedule_i.depth - u_engine.u_feed.u_sequencer.depth_left_q;
      automatic logic [$bits(schedule_i.chunk)-1:0] in_chunk =
          schedule_i.chunk - u_engine.u_feed.u_sequencer.chunk_left_q;
      steps.push_back(
          {u_engine.u_feed.tile, done - 32'(in_chunk) + 32'(u_engine.u_feed.u_sequencer.position_q)});
    end
  end

  always @(posedge clk_i) begin : tile_probe
    if (on && u_engine.tile_take) begin : taken
      automatic tile_t tile = u_engine.u_store.u_drain.tile;
      automatic word_t row = focus.row - tile.row;
      automatic word_t col = focus.col - tile.col;
      automatic int index = row * Cols + col;
      if (32'(tile.group) == focus.group && row < Rows && col < Cols) begin
        if (u_engine.matmul) note("sum", 0, index, longint'(u_engine.array_tile[index]));
        else note("pooled", 0, index, longint'(u_engine.pool_tile[index]));
        if (schedule_i.op == OpMax) note("winner", 0, index, longint'(u_engine.pool_mask[index]));
      end
    end
  end

  always @(posedge clk_i) begin : store_probe
    for (int l = 0; l < $size(u_engine.u_store.finished_data) && on; l++) begin
      if (u_engine.u_store.drained_valid && u_engine.u_store.drained_ready &&
          u_engine.u_store.drained[l].enable && u_engine.u_store.drained[l].addr == focus.addr)
        note("drained", 0, l, longint'(u_engine.u_store.drained[l].data));
      if (u_engine.u_store.finished_valid && u_engine.u_store.finished_ready &&
          u_engine.u_store.finished_enable[l] && u_engine.u_store.finished_addr[l] == focus.addr)
        note("finished", 0, l, longint'(u_engine.u_store.finished_data[l]));
    end
  end
endmodule

bind conv_accel conv_accel_probes #(.Rows(Rows), .Cols(Cols)) u_probes (.clk_i, .start_i(start), .schedule_i(schedule));

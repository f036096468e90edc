// Types shared across the device. control/conv_accel_regs.rdl describes each set-up field.
package conv_pkg;
  localparam int unsigned Revision = 2;  // of the registers. The testbench reads this line.

  typedef logic [31:0] word_t;
  typedef logic [31:0] addr_t;
  typedef logic [17:0] coord_t;  // two's complement, so one unsigned compare finds padding on both sides
  typedef logic [16:0] trips_t;
  typedef logic [5:0] lane_t;
  typedef logic [5:0] amount_t;  // elements in a piece, or lines in a panel
  typedef logic [15:0] buffer_addr_t;

  typedef enum logic [2:0] {Int8, Int32, E4M3, E5M2, Float16, BFloat16, Float32, NoType} dtype_e;
  typedef enum logic [3:0] {
    OpMatmul, OpCopy, OpPack, OpSum, OpMax, OpAvg, OpMaxBwd, OpAvgBwd, OpAdd, OpDepthwise, OpDepthwiseWgrad
  } op_e;
  typedef enum logic [1:0] {EpilogueRaw, EpilogueConvert, EpilogueWrap, EpilogueScale} epilogue_e;
  typedef enum logic [2:0] {Floor, TowardZero, HalfUp, HalfAway, HalfEven, Double, ByFloat, NoRule} rule_e;
  typedef enum logic [1:0] {AverageReciprocal, AverageExact, AverageDequantised, NoAverage} average_e;
  typedef logic signed [8:0] code_t;  // holds any int8 or uint8, and the difference of two

  typedef struct packed {
    addr_t      jump;
    lane_t      lane;
    logic [8:0] step;
    trips_t     count;
  } loop_t;

  typedef struct packed {
    addr_t       outer_jump;
    loop_t [2:0] loops;
  } pixel_nest_t;

  typedef struct packed {lane_t mask, first, outer, group;} lanes_t;

  typedef struct packed {
    lanes_t      lanes;
    addr_t       wrap;
    addr_t       group_jump;
    addr_t       outer_jump;
    loop_t [3:0] loops;
  } channel_nest_t;

  typedef struct packed {
    logic       is_unsigned;
    logic [7:0] zero;
  } integers_t;

  typedef struct packed {
    integers_t  integers;
    dtype_e     dtype;
    logic       transposed;
    logic       pixels_inner;
    logic       spans_pixels;
    logic       packs_lines;  // four lines share each word
    logic [2:0] piece_log;
    amount_t    piece_pixels;
    logic [1:0] panels_log;
  } operand_format_t;

  typedef struct packed {
    operand_format_t format;
    coord_t [2:0]    origin;
    trips_t [2:0]    extent;
    trips_t [2:0]    first;
    channel_nest_t   channels;
    pixel_nest_t     pixels;
    addr_t           base;
  } operand_t;

  typedef struct packed {
    op_e         op;
    logic [2:0]  interleave_log;
    logic [15:0] groups;
    logic [15:0] chunk;
    logic [15:0] block;
    logic [15:0] skip;
    word_t       rows, cols, depth, window, divisor;
  } schedule_t;

  typedef struct packed {
    dtype_e    dtype;
    dtype_e    sum_dtype;
    epilogue_e mode;
    logic      prior, bias, relu, truncate, is_unsigned;
    word_t     alpha, beta;
  } epilogue_t;

  typedef struct packed {
    logic       enable;
    rule_e      rule;
    logic       per_channel;
    logic [5:0] shift;
    code_t      zero, low, high;
    addr_t      alpha_base, shift_base;
  } requant_t;

  typedef struct packed {
    logic       whole;
    average_e   average;
    logic       counts_beside;
    logic [4:0] left_shift;
    logic [5:0] row_shift, col_shift;
    word_t      row_scale, col_scale, offset;
  } lane_setup_t;

  typedef struct packed {
    logic          channel_rows;
    logic          zero_tail;
    logic          has_mask;
    logic          packs_lines;  // a row is four channels, and four columns are one position
    logic [2:0]    run_log;
    channel_nest_t rows, cols;
    word_t         live_cols;
    addr_t         base, mask_base, bias_base;
  } result_t;

  typedef struct packed {
    pixel_nest_t rows, taps;
    word_t       base;
  } plane_index_t;

  typedef struct packed {
    logic [7:0]  rows;
    logic [7:0]  step;
    logic [15:0] count;
  } extent_t;

  typedef struct packed {
    extent_t    taps, outputs;
    logic [1:0] strip;
    logic [1:0] members_log;
  } window_t;

  // The order in which a loader fills slots: groups, sweeps over all lines, slots, repeats of a slot, chunks.
  // A loop of `total` and `step` runs ceil(total / step) times.
  typedef struct packed {
    logic        enable;
    logic [15:0] slot_lines;
    logic [15:0] slot_depth;
    logic        counts_slots;  // `depth` is in whole slots, and not in elements
    word_t       depth;
    word_t       lines;
    word_t       sweep_total, sweep_step;
    word_t       repeat_total, repeat_step;
  } load_order_t;

  typedef enum logic [2:0] {
    WalkHold,
    WalkAdvance,
    WalkAdvanceAndMark,
    WalkRewind,  // to the mark
    WalkRestart,  // to the group's start
    WalkNextGroup,
    WalkFirstGroup
  } walk_e;

  // A patch of pixels by channels that lies in one bus beat, or is all padding.
  typedef struct packed {
    logic        padding;
    logic        new_beat;
    logic        closes_slot;
    logic [4:0]  offset;
    amount_t     pixels;
    amount_t     channels;
    logic [6:0]  line;
    logic [15:0] depth;
  } piece_t;

  typedef struct packed {
    logic       present;  // low for padding
    logic [7:0] data;
  } cell_t;

  typedef struct packed {
    buffer_addr_t slot;
    logic [2:0]   panel;
    logic [17:0]  byte_pos;
  } buffer_read_t;

  typedef enum logic [1:0] {CursorStay, CursorNext, CursorNextAndFree, CursorRewind} cursor_e;

  // Where the walk over result tiles stands.
  typedef struct packed {
    logic        ends_sweep;  // last tile of the block for this row panel
    logic        last_rows;
    logic        last_block;
    logic        last_group;
    amount_t     rows;
    amount_t     cols;
    logic [15:0] group;
    word_t       row;
    word_t       col;
  } tile_t;

  // One line's share of a step: four codes, or in the low bits one element widened to 32 bits.
  typedef struct packed {
    logic        present;
    logic [35:0] value;
  } term_t;

  // What a step ends, for the array.
  typedef struct packed {
    logic pass;   // over one chunk of one tile
    logic round;  // over the tiles that share the chunk
    logic depth;
  } ends_t;

  // Travels with a pass's last step: where a PE puts its sum, and with which one it goes on.
  typedef struct packed {
    logic       last;
    logic       is_final;
    logic       resumes;
    logic [1:0] slot, next;
  } handover_t;

  // A step of a depthwise launch. A strip is the windows that share it.
  typedef struct packed {
    logic       first_tap;  // of a row of the strip
    logic       fresh;      // the strip's sums start here
    logic       ends_strip;
    logic       rewinds;    // the next strip adds to the first sum again
    logic       ends_panel;
    logic [2:0] windows;
    logic [2:0] member;
  } slide_t;

  typedef struct packed {
    logic       enable;
    logic       zero;
    logic [5:0] channel;  // within the tile
    addr_t      addr;
    word_t      data;
  } store_lane_t;

  typedef struct packed {
    logic is_mask;
    logic ends_tile;
    logic ends_sweep;
    logic last_rows;
    logic ends_launch;
  } store_tag_t;

  // All but the sum that goes into one result.
  typedef struct packed {
    word_t prior, bias, alpha, shift;
  } addends_t;

  typedef struct packed {
    addr_t      addr;
    logic [7:0] len;
  } burst_t;

  typedef struct packed {logic stepping, waiting_rows, waiting_cols, waiting_store;} feed_state_t;

  function automatic logic [1:0] size_log(dtype_e dtype);
    case (dtype)
      Int8, E4M3, E5M2: return 2'd0;
      Float16, BFloat16: return 2'd1;
      default: return 2'd2;
    endcase
  endfunction

  function automatic logic is_depthwise(op_e op);
    return op inside {OpDepthwise, OpDepthwiseWgrad};
  endfunction

  // log2 of the bytes of a line from one element to the next.
  function automatic logic [1:0] pitch_log(dtype_e dtype, logic packs_lines);
    return packs_lines ? 2'd2 : size_log(dtype);
  endfunction

  // log2 of the elements that the feed takes from a line in one step.
  function automatic logic [1:0] step_log(op_e op, dtype_e dtype);
    return op == OpPack || (op == OpMatmul && dtype == Int8) ? 2'd2 - size_log(dtype) : 2'd0;
  endfunction

  function automatic code_t code_of(logic [7:0] bits, logic is_unsigned);
    return {bits[7] && !is_unsigned, bits};
  endfunction

  function automatic word_t smaller(word_t a, word_t b);
    return a < b ? a : b;
  endfunction

  function automatic word_t panel_words(logic [15:0] chunk, logic [1:0] element_log);
    return ((word_t'(chunk) << element_log) + 3) >> 2;
  endfunction

  // Slots form a ring; the words that a whole slot would not fit in stay unused.
  function automatic buffer_addr_t next_slot(buffer_addr_t slot, buffer_addr_t slot_words, int unsigned words);
    return 32'(slot) + 2 * 32'(slot_words) > words ? '0 : slot + slot_words;
  endfunction
endpackage

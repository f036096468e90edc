// Copies the set-up registers when a launch starts, so that software can write the next one meanwhile.
module setup_capture
  import conv_pkg::*;
  import conv_accel_regs_pkg::*;
(
    input  logic                  clk_i,
    input  logic                  capture_i,
    input  conv_accel_regs__out_t regs_i,
    output schedule_t             schedule_o,
    output window_t               window_o,
    output operand_t              row_operand_o,
    output operand_t              col_operand_o,
    output result_t               result_o,
    output epilogue_t             epilogue_o,
    output requant_t              requant_o,
    output lane_setup_t           lane_setup_o,
    output plane_index_t          plane_index_o
);
  function automatic loop_t to_loop(loop_level__out_t regs);
    return '{
            jump: regs.jump.value.value,
            lane: regs.shape.lane.value,
            step: regs.shape.step.value,
            count: regs.shape.count.value
        };
  endfunction

  function automatic pixel_nest_t to_pixels(pixel_nest__out_t regs);
    pixel_nest_t nest;
    for (int l = 0; l < PixelLoops; l++) nest.loops[l] = to_loop(regs.loops[l]);
    nest.outer_jump = regs.outer_jump.value.value;
    return nest;
  endfunction

  function automatic channel_nest_t to_channels(channel_nest__out_t regs);
    channel_nest_t nest;
    for (int l = 0; l < ChannelLoops; l++) nest.loops[l] = to_loop(regs.loops[l]);
    nest.outer_jump = regs.outer_jump.value.value;
    nest.group_jump = regs.group_jump.value.value;
    nest.wrap = regs.wrap.value.value;
    nest.lanes = {regs.lanes.mask.value, regs.lanes.first.value, regs.lanes.outer.value, regs.lanes.group.value};
    return nest;
  endfunction

  function automatic operand_t to_operand(operand__out_t regs, logic packs_lines);
    operand_t operand;
    operand.base = regs.base.value.value;
    operand.format = '{
        integers: '{is_unsigned: regs.integers.is_unsigned.value, zero: regs.integers.zero.value},
        dtype: dtype_e'(regs.format.dtype.value),
        transposed: regs.format.transposed.value,
        pixels_inner: regs.format.pixels_inner.value,
        spans_pixels: regs.format.spans_pixels.value,
        packs_lines: packs_lines,
        piece_log: regs.format.piece_log.value,
        piece_pixels: regs.format.piece_pixels.value,
        panels_log: regs.format.panels_log.value
    };
    for (int axis = 0; axis < Axes; axis++) begin
      operand.origin[axis] = regs.axes[axis].origin.value.value;
      operand.extent[axis] = regs.axes[axis].extent.value.value;
      operand.first[axis]  = regs.axes[axis].first.value.value;
    end
    operand.pixels   = to_pixels(regs.pixels);
    operand.channels = to_channels(regs.channels);
    return operand;
  endfunction

  always_ff @(posedge clk_i) begin
    if (capture_i) begin : capture
      automatic op_e op = op_e'({regs_i.schedule.operation.extended.value, regs_i.schedule.operation.op.value});
      automatic logic packs_lines = is_depthwise(op) && regs_i.row_operand.format.dtype.value == Int8;
      schedule_o <= '{
          op: op,
          interleave_log: regs_i.schedule.operation.interleave_log.value,
          groups: regs_i.schedule.operation.groups.value,
          chunk: regs_i.schedule.tiling.chunk.value,
          block: regs_i.schedule.tiling.block.value,
          skip: regs_i.schedule.skip.value.value,
          rows: regs_i.schedule.rows.value.value,
          cols: regs_i.schedule.cols.value.value,
          depth: regs_i.schedule.depth.value.value,
          window: regs_i.schedule.window.value.value,
          divisor: regs_i.schedule.divisor.value.value
      };
      row_operand_o <= to_operand(regs_i.row_operand, packs_lines);
      col_operand_o <= to_operand(regs_i.col_operand, packs_lines);
      result_o <= '{
          channel_rows: regs_i.result.format.channel_rows.value,
          zero_tail: regs_i.result.format.zero_tail.value,
          has_mask: op == OpMax && !regs_i.result.format.no_mask.value,
          packs_lines: packs_lines,
          run_log: regs_i.result.format.run_log.value,
          rows: to_channels(regs_i.result.rows),
          cols: to_channels(regs_i.result.cols),
          live_cols: regs_i.result.live_cols.value.value,
          base: regs_i.result.base.value.value,
          mask_base: regs_i.result.mask_base.value.value,
          bias_base: regs_i.result.bias_base.value.value
      };
      epilogue_o <= '{
          dtype: dtype_e'(regs_i.result.format.dtype.value),
          sum_dtype: dtype_e'(regs_i.result.format.sum_dtype.value),
          mode: epilogue_e'(regs_i.result.format.mode.value),
          prior: regs_i.result.format.prior.value,
          bias: regs_i.result.format.bias.value,
          relu: regs_i.result.format.relu.value,
          truncate: regs_i.result.format.truncate.value,
          is_unsigned: regs_i.result.format.is_unsigned.value,
          alpha: regs_i.result.alpha.value.value,
          beta: regs_i.result.beta.value.value
      };
      requant_o <= '{
          enable: regs_i.requant.format.enable.value,
          rule: rule_e'(regs_i.requant.format.rule.value),
          per_channel: regs_i.requant.format.per_channel.value,
          shift: regs_i.requant.format.shift.value,
          zero: regs_i.requant.range.zero.value,
          low: regs_i.requant.range.low.value,
          high: regs_i.requant.range.high.value,
          alpha_base: regs_i.requant.alpha_base.value.value,
          shift_base: regs_i.requant.shift_base.value.value
      };
      lane_setup_o <= '{
          whole: regs_i.lanes.format.whole.value,
          average: average_e'(regs_i.lanes.format.average.value),
          counts_beside: regs_i.lanes.format.counts_beside.value,
          left_shift: regs_i.lanes.format.left_shift.value,
          row_shift: regs_i.lanes.format.row_shift.value,
          col_shift: regs_i.lanes.format.col_shift.value,
          row_scale: regs_i.lanes.row_scale.value.value,
          col_scale: regs_i.lanes.col_scale.value.value,
          offset: regs_i.lanes.offset.value.value
      };
      window_o <= '{
          taps: {regs_i.window.taps.rows.value, regs_i.window.taps.step.value, regs_i.window.taps.count.value},
          outputs: {regs_i.window.outputs.rows.value, regs_i.window.outputs.step.value, regs_i.window.outputs.count.value},
          strip: regs_i.window.format.strip.value,
          members_log: regs_i.window.format.members_log.value
      };
      plane_index_o <= '{
          rows: to_pixels(regs_i.plane_index.rows),
          taps: to_pixels(regs_i.plane_index.taps),
          base: regs_i.plane_index.base.value.value
      };
    end
  end
endmodule

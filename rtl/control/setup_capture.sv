// Copies the set-up registers when a launch starts, so that software can write the next one meanwhile.
module setup_capture
  import conv_pkg::*;
  import conv_accel_regs_pkg::*;
(
    input  logic                  clk_i,
    input  logic                  capture_i,
    input  conv_accel_regs__out_t regs_i,
    output schedule_t             schedule_o,
    output operand_t              row_operand_o,
    output operand_t              col_operand_o,
    output result_t               result_o,
    output epilogue_t             epilogue_o,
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
    for (int l = 0; l < 3; l++) nest.loops[l] = to_loop(regs.loops[l]);
    nest.outer_jump = regs.outer_jump.value.value;
    return nest;
  endfunction

  function automatic channel_nest_t to_channels(channel_nest__out_t regs);
    channel_nest_t nest;
    for (int l = 0; l < 4; l++) nest.loops[l] = to_loop(regs.loops[l]);
    nest.outer_jump = regs.outer_jump.value.value;
    nest.group_jump = regs.group_jump.value.value;
    nest.wrap = regs.wrap.value.value;
    nest.lanes = {regs.lanes.mask.value, regs.lanes.first.value, regs.lanes.outer.value, regs.lanes.group.value};
    return nest;
  endfunction

  function automatic operand_t to_operand(operand__out_t regs);
    operand_t operand;
    operand.base = regs.base.value.value;
    operand.format = '{
        dtype: dtype_e'(regs.format.dtype.value),
        transposed: regs.format.transposed.value,
        pixels_inner: regs.format.pixels_inner.value,
        piece_log: regs.format.piece_log.value,
        piece_pixels: regs.format.piece_pixels.value,
        panels_log: regs.format.panels_log.value
    };
    for (int axis = 0; axis < 3; axis++) begin
      operand.origin[axis] = regs.axes[axis].origin.value.value;
      operand.extent[axis] = regs.axes[axis].extent.value.value;
      operand.first[axis]  = regs.axes[axis].first.value.value;
    end
    operand.pixels   = to_pixels(regs.pixels);
    operand.channels = to_channels(regs.channels);
    return operand;
  endfunction

  always_ff @(posedge clk_i) begin
    if (capture_i) begin
      schedule_o <= '{
          op: op_e'(regs_i.schedule.operation.op.value),
          interleave_log: regs_i.schedule.operation.interleave_log.value,
          groups: regs_i.schedule.operation.groups.value,
          chunk: regs_i.schedule.tiling.chunk.value,
          block: regs_i.schedule.tiling.block.value,
          rows: regs_i.schedule.rows.value.value,
          cols: regs_i.schedule.cols.value.value,
          depth: regs_i.schedule.depth.value.value,
          window: regs_i.schedule.window.value.value,
          divisor: regs_i.schedule.divisor.value.value
      };
      row_operand_o <= to_operand(regs_i.row_operand);
      col_operand_o <= to_operand(regs_i.col_operand);
      result_o <= '{
          channel_rows: regs_i.result.format.channel_rows.value,
          zero_tail: regs_i.result.format.zero_tail.value,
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
          alpha: regs_i.result.alpha.value.value,
          beta: regs_i.result.beta.value.value
      };
      plane_index_o <= '{
          rows: to_pixels(regs_i.plane_index.rows),
          taps: to_pixels(regs_i.plane_index.taps),
          base: regs_i.plane_index.base.value.value
      };
    end
  end
endmodule

"""Plans convolutions for the depthwise unit, which slides windows over rows of the input that stay on chip."""

from typing import NamedTuple

from conv_accel_dv.configs import Geometry
from conv_accel_dv.cycles.rough import fullness
from conv_accel_dv.driver.launch import EngineOp, Epilogue, Extent, Launch, Window
from conv_accel_dv.driver.nests import Access, Loop, Loops, fitted
from conv_accel_dv.driver.views import WORD_BYTES, View, ceil_div
from convdv_golden import ConvJob, Op

from .loading import LONGEST_CHUNK, cheapest_loader, forms_of
from .sweeps import Sweep, Sweeps, filter_taps, is_unreached, padded, positions

_MOST_OUTPUT_ROWS = 0xFFFF
_INTEGER_GROUP_WIDTHS = (1, 2, 4, 8)
_LONGEST_STRIP_STRIDE = 2


class _Slide(NamedTuple):
    """Describes a depthwise launch, before it is fitted to the walkers and the buffers."""

    op: EngineOp
    inputs: Access
    weights: Access
    result: Access
    window: Window
    lines: int  # the lines of the result
    results: int  # the results of a line
    input_rows: int  # the input rows of a line; each is a slot
    input_width: int  # elements in such a slot
    weight_count: int  # elements in a slot of the weights
    panel_steps: int
    output_rows: int = 1
    live_cols: int | None = None


def depthwise_launch(
    job: ConvJob, first: View, second: View, target: View, sweeps: Sweeps, epilogue: Epilogue, geometry: Geometry
) -> Launch | None:
    """Return the launch for the job's two operands and its result, or None if the unit cannot do it."""
    members = job.c // job.groups
    depth = sweeps[-1]
    is_flat = len(depth.positions) == len(depth.taps) == 1 and 0 <= depth.origin < depth.extent
    is_narrow = job.k == job.c and (members == 1 if job.dtype.is_float else members in _INTEGER_GROUP_WIDTHS)
    if not (is_narrow and is_flat) or is_unreached(sweeps) or len(job.parts) > 1:
        return None
    describe = _wgrad if job.op is Op.CONV_WGRAD else _fprop_or_dgrad
    slide = describe(job, first, second, target, sweeps, geometry)
    return _fitted_launch(slide, epilogue, geometry) if slide else None


def _fprop_or_dgrad(
    job: ConvJob, source: View, weights: View, target: View, sweeps: Sweeps, geometry: Geometry
) -> _Slide | None:
    """Describe a launch in which a line is a channel, or four int8 channels, and each image is a group."""
    packs_lines = not job.dtype.is_float
    members = job.c // job.groups
    sweeps = [_with_rising_taps(sweep) if packs_lines else _with_taps_in_order(sweep) for sweep in sweeps]
    across, down, _ = sweeps
    output_rows = len(down.positions)
    row_stride = abs(down.step) if output_rows > 1 else 1
    if abs(down.tap_step) > 1 or row_stride > len(down.taps) or output_rows > _MOST_OUTPUT_ROWS:
        return None
    has_strips = packs_lines and across.tap_step == 1 and across.step <= min(_LONGEST_STRIP_STRIDE, len(across.taps))
    window = Window(
        taps=Extent(len(across.taps), abs(across.tap_step), len(down.taps)),
        outputs=Extent(len(across.positions), abs(across.step), row_stride),
        strip=geometry.cols // WORD_BYTES if has_strips else 1,
        members=members,
    )

    width = _covered(across, 0, source)
    height = _covered(down, 1, source)
    inputs = padded(source, sweeps, (width, height), (Loop(job.c, channels=1),))
    inputs = inputs._replace(group=Loop(job.n, source.outer_stride), transposed=True, packs_lines=packs_lines)

    weights, (taps_across, taps_down, _) = filter_taps(weights, sweeps)
    by_member: Loops
    by_channel: Loops
    if job.op is Op.CONV_FPROP:
        run = min(members, weights.block)
        by_member = (Loop(run, weights.dtype.size), Loop(members // run, weights.block_stride))
        by_channel = (Loop(job.k, weights.outer_stride),)
    else:
        by_member = (Loop(members, weights.outer_stride),)
        by_channel = (Loop(members, channels=1), Loop(job.groups, members * weights.outer_stride))
    taps = (taps_across, *by_member, taps_down)
    filters = Access(weights, taps, by_channel, transposed=True, packs_lines=packs_lines)

    result = positions(target, sweeps, 1, job.c)._replace(group=Loop(job.n, target.outer_stride), transposed=True)
    lines = job.c
    results = len(across.positions) * output_rows
    if packs_lines:  # a line's four channels take turns along it
        lines = ceil_div(job.c, WORD_BYTES)
        results *= WORD_BYTES
        result = result._replace(
            pixels=(Loop(WORD_BYTES, target.channel_offset(1)), *result.pixels),
            channels=(Loop(lines, channels=WORD_BYTES),),
            packs_lines=True,
        )

    strips = ceil_div(window.outputs.count, window.strip)
    row_steps = strips * window.taps.count + (window.outputs.count - strips) * window.outputs.step
    return _Slide(
        EngineOp.DEPTHWISE,
        inputs,
        filters,
        result,
        window,
        lines,
        results,
        input_rows=height.count,
        input_width=width.count,
        weight_count=taps_across.count * members * taps_down.count,
        panel_steps=row_steps * members * window.taps.rows * output_rows,
        output_rows=output_rows,
        live_cols=job.c if packs_lines else None,
    )


def _wgrad(job: ConvJob, dy: View, x: View, target: View, sweeps: Sweeps, geometry: Geometry) -> _Slide | None:
    """Describe a launch in which a line is one row of one channel's filter.

    The taps of that row are the windows, and a row of dy is their filter.
    """
    sweeps = [_with_rising_taps(sweep) for sweep in sweeps]
    across, down, _ = sweeps
    if not job.dtype.is_float or len(across.taps) > geometry.cols:
        return None
    filter_rows = len(down.taps)
    width = _covered(across, 0, x)
    by_channel = Loop(job.c, channels=1)
    by_output_row = Loop(len(down.positions), down.step * x.strides[1], axis=1, step=down.step)
    by_filter_row = Loop(filter_rows, down.tap_step * x.strides[1], axis=1, step=down.tap_step)
    inputs = padded(x, sweeps, (width, by_output_row, Loop(job.n, x.outer_stride)), (by_channel, by_filter_row))
    gradients = positions(dy, sweeps, job.n, job.k)._replace(channels=(by_channel, Loop(filter_rows)), transposed=True)
    target, (taps_across, taps_down, _) = filter_taps(target, sweeps)
    result = Access(target, (taps_across,), (Loop(job.k, target.outer_stride), taps_down), transposed=True)
    window = Window(
        taps=Extent(len(across.positions), across.step, rows=1),
        outputs=Extent(taps_across.count, across.tap_step, rows=1),
    )
    input_rows = job.n * by_output_row.count
    return _Slide(
        EngineOp.DEPTHWISE_WGRAD,
        inputs._replace(transposed=True),
        gradients,
        result,
        window,
        lines=job.c * filter_rows,
        results=taps_across.count,
        input_rows=input_rows,
        input_width=width.count,
        weight_count=window.taps.count,
        panel_steps=input_rows * window.taps.count * taps_across.count,
    )


def _fitted_launch(slide: _Slide, epilogue: Epilogue, geometry: Geometry) -> Launch | None:
    """Return the launch, or None if it does not fit the buffers or the walkers."""
    inputs = slide.inputs
    row_words = ceil_div(slide.input_width * inputs.pitch, WORD_BYTES)
    col_words = ceil_div(slide.weight_count * inputs.pitch, WORD_BYTES)
    if slide.window.taps.rows * row_words > geometry.row_words or col_words > geometry.col_words:
        return None
    row_forms = forms_of(inputs)
    col_forms = forms_of(slide.weights)
    result = fitted(slide.result)
    if not (row_forms and col_forms and result) or max(slide.input_width, slide.weight_count) > LONGEST_CHUNK:
        return None
    slot_lines = min(inputs.lines, geometry.rows * (WORD_BYTES if inputs.packs_lines else 1))
    mean = fullness(inputs.lines, slot_lines)
    panels = slide.result.group.count * ceil_div(slide.lines, geometry.rows)
    return Launch(
        slide.op,
        cheapest_loader(row_forms, geometry, geometry.rows, 1, slot_lines, slide.input_width, mean),
        cheapest_loader(col_forms, geometry, geometry.cols, 1, slot_lines, slide.weight_count, mean),
        result,
        epilogue,
        rows=slide.lines,
        cols=slide.results,
        depth=slide.input_rows,
        chunk=slide.input_width,
        steps=panels * slide.panel_steps,
        cycles=panels * slide.panel_steps,
        fill=panels * slide.input_rows * row_words / geometry.row_words,
        block=slide.weight_count,
        window=slide.output_rows,
        live_cols=slide.live_cols,
        sliding=slide.window,
    )


def _with_rising_taps(sweep: Sweep) -> Sweep:
    """Return the sweep with its taps in the order of the source."""
    if len(sweep.taps) == 1:
        return sweep._replace(tap_step=1)
    if sweep.tap_step > 0:
        return sweep
    origin = sweep.origin + (len(sweep.taps) - 1) * sweep.tap_step
    return sweep._replace(taps=sweep.taps[::-1], origin=origin, tap_step=-sweep.tap_step)


def _with_taps_in_order(sweep: Sweep) -> Sweep:
    """Return a sweep for floats, which keep the order of their taps. Where the taps fall, the positions fall too."""
    if len(sweep.taps) == 1 or sweep.tap_step > 0:
        return _with_rising_taps(sweep)
    origin = sweep.origin + (len(sweep.positions) - 1) * sweep.step
    return sweep._replace(positions=sweep.positions[::-1], origin=origin, step=-sweep.step)


def _covered(sweep: Sweep, axis: int, view: View) -> Loop:
    """Return a loop over all that the windows cover along an axis."""
    reach = (len(sweep.positions) - 1) * sweep.step + (len(sweep.taps) - 1) * sweep.tap_step
    direction = -1 if sweep.tap_step < 0 else 1
    return Loop(abs(reach) + 1, direction * view.strides[axis], axis=axis, step=direction)

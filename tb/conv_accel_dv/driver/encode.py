"""Turns a launch into register values, by the names in conv_accel_regs.rdl."""

from collections.abc import Iterator
from typing import get_args

import numpy as np

from convdv_golden import DType

from .launch import Arithmetic, EngineOp, LaneSetup, Launch, Loader, PlaneIndex, Requant, Rule, Window
from .nests import ONCE, Access, Loop, Loops, drain_run_log
from .registers import REGISTER_BITS, Setup, Values
from .views import View

# In the order of their codes.
DTYPES = (DType.INT8, DType.INT32, DType.E4M3, DType.E5M2, DType.FLOAT16, DType.BFLOAT16, DType.FLOAT32)
RULES = get_args(Rule)

CODE_BITS = 9  # a code holds any int8 or uint8, and the difference of two
OP_BITS = 3  # the next bit of an operation's code is the field `extended`
LAST_LANE = 63
_ZERO_POINT_BITS = 8
_COORDINATE_BITS = 18
_STEP_BITS = 9


def encode(launch: Launch) -> Setup:
    """Return the registers that the launch reads. Addresses and signed fields are wrapped to their width."""
    setup = _within("schedule", _schedule(launch))
    setup |= _within("row_operand", _operand(launch.row_operand))
    if launch.col_operand:
        setup |= _within("col_operand", _operand(launch.col_operand))
    setup |= _within("result", _result(launch))
    if launch.plane_index:
        setup |= _within("plane_index", _plane_index(launch.plane_index, launch.result.view))
    if launch.sliding:
        setup |= _within("window", _window(launch.sliding))
    setup |= _within("requant", _requant(launch.epilogue.requant))
    setup |= _within("lanes", _lanes(launch.lanes))
    return setup


def _schedule(launch: Launch) -> Setup:
    """Return the registers that say what a launch computes, and in which tiles."""
    return {
        "operation": {
            "op": _wrapped(launch.op, OP_BITS),
            "extended": launch.op >> OP_BITS,
            "interleave_log": _log2(launch.interleave),
            "groups": launch.groups,
        },
        "tiling": {"chunk": launch.chunk, "block": launch.block},
        "rows": {"value": launch.rows},
        "cols": {"value": launch.cols},
        "depth": {"value": launch.depth},
        "window": {"value": launch.window},
        "divisor": {"value": launch.divisor},
        "skip": {"value": launch.skip},
    }


def _operand(loader: Loader) -> Setup:
    """Return the registers of one operand's loader."""
    access = loader.access
    view = access.view
    *counted_loops, endless_loop = access.pixels
    setup: Setup = {}
    base = view.base + view.channel_offset(access.first_channel)
    position = access.first_pixel
    for axis, loop in enumerate(counted_loops):
        position, first_trip = divmod(position, loop.count)
        base += first_trip * loop.stride
        setup[f"axes[{axis}].origin"] = {"value": _wrapped(access.origin[axis], _COORDINATE_BITS)}
        setup[f"axes[{axis}].extent"] = {"value": access.extent[axis]}
        setup[f"axes[{axis}].first"] = {"value": first_trip}
    setup["base"] = _word(base + position * endless_loop.stride)
    setup["format"] = {
        "dtype": _type_code(view.dtype),
        "transposed": access.transposed,
        "pixels_inner": loader.pixels_inner,
        "spans_pixels": access.spans_pixels,
        "piece_log": _log2(loader.piece_bytes),
        "piece_pixels": loader.piece_pixels,
        "panels_log": _log2(loader.panels),
    }
    setup["integers"] = {"zero": _wrapped(view.zero, _ZERO_POINT_BITS), "is_unsigned": _is_unsigned(view.dtype)}
    return setup | _within("pixels", _loops(access.pixels, view)) | _within("channels", _channel_nest(access))


def _result(launch: Launch) -> Setup:
    """Return the registers that say how and where the result is stored."""
    result = launch.result
    epilogue = launch.epilogue
    is_whole = epilogue.requant.rule != "float" if epilogue.requant else epilogue.arithmetic is Arithmetic.WRAP
    setup: Setup = {
        "base": _word(result.view.base),
        "mask_base": _word(launch.mask_address or 0),
        "bias_base": _word(epilogue.bias_address or 0),
        "alpha": _number(epilogue.alpha, is_whole),
        "beta": _number(epilogue.beta, is_whole),
        "live_cols": {"value": launch.live_cols or launch.cols},
        "format": {
            "dtype": _type_code(result.view.dtype),
            "sum_dtype": DTYPES.index(epilogue.sum_dtype),
            "mode": epilogue.arithmetic,
            "prior": epilogue.reads_prior,
            "bias": epilogue.bias_address is not None,
            "relu": epilogue.relu,
            "truncate": epilogue.truncate,
            "channel_rows": result.transposed and not result.packs_lines,
            "zero_tail": launch.zero_tail,
            "run_log": drain_run_log(result),
            "is_unsigned": _is_unsigned(result.view.dtype),
            "no_mask": launch.op is EngineOp.MAX and launch.mask_address is None,
        },
    }
    # Both sides of a result have a walker of the channels' kind.
    pixels = Access(result.view._replace(block=1), (), (*result.pixels, ONCE))
    pixel_side, channel_side = ("cols", "rows") if result.transposed else ("rows", "cols")
    return setup | _within(pixel_side, _channel_nest(pixels)) | _within(channel_side, _channel_nest(result))


def _plane_index(index: PlaneIndex, view: View) -> Setup:
    rows = _within("rows", _loops(index.rows, view))
    taps = _within("taps", _loops(index.taps, view))
    return {"base": _word(index.base)} | rows | taps


def _window(window: Window) -> Setup:
    return {
        "taps": window.taps._asdict(),
        "outputs": window.outputs._asdict(),
        "format": {"strip": window.strip - 1, "members_log": _log2(window.members)},
    }


def _requant(requant: Requant | None) -> Setup:
    """Return the registers of the requantiser."""
    if not requant:
        return {"format": {"enable": 0}, "alpha_base": _word(0), "shift_base": _word(0)}
    low, high = requant.clamp
    return {
        "format": {
            "enable": 1,
            "rule": RULES.index(requant.rule),
            "per_channel": requant.alpha_address is not None,
            "shift": requant.shift,
        },
        "range": {
            "zero": _wrapped(requant.zero, CODE_BITS),
            "low": _wrapped(low, CODE_BITS),
            "high": _wrapped(high, CODE_BITS),
        },
        "alpha_base": _word(requant.alpha_address or 0),
        "shift_base": _word(requant.shift_address),
    }


def _lanes(lanes: LaneSetup) -> Setup:
    fields = lanes._asdict()
    setup: Setup = {}
    for name in ("row_scale", "col_scale", "offset"):
        value = fields.pop(name)
        setup[name] = _number(value, is_whole=isinstance(value, int))
    return setup | {"format": fields}


def _channel_nest(access: Access) -> Setup:
    view = access.view
    *_, endless = _deltas(access.channels)
    return _loops(access.channels, view) | {
        "group_jump": _jump(access.group, view),
        "wrap": _word(view.block_stride - view.block * view.dtype.size if view.block > 1 else 0),
        "lanes": {
            # Without blocks the lane stays at 0, so the widest mask never limits a piece.
            "mask": view.block - 1 or LAST_LANE,
            "first": access.first_channel % view.block,
            "outer": endless.channels % view.block,
            "group": access.group.channels % view.block,
        },
    }


def _loops(loops: Loops, view: View) -> Setup:
    *counted, endless = _deltas(loops)
    setup: Setup = {}
    for level, delta in enumerate(counted):
        if delta.count <= 1:
            delta = ONCE  # it never steps, and registers that stay the same are not written again
        setup[f"loops[{level}].shape"] = {
            "count": delta.count,
            "step": _wrapped(delta.step, _STEP_BITS),
            "lane": delta.channels % view.block,
        }
        setup[f"loops[{level}].jump"] = _jump(delta, view)
    setup["outer_jump"] = _jump(endless, view)
    return setup


def _deltas(loops: Loops) -> Iterator[Loop]:
    """Yield each loop with what its step adds, given that the loops inside it then go back to their start."""
    inner_bytes = 0
    inner_channels = 0
    for loop in loops:
        yield loop._replace(stride=loop.stride - inner_bytes, channels=loop.channels - inner_channels)
        inner_bytes += (loop.count - 1) * loop.stride
        inner_channels += (loop.count - 1) * loop.channels


def _jump(delta: Loop, view: View) -> Values:
    return _word(delta.stride + view.channel_offset(delta.channels))


def _within(prefix: str, setup: Setup) -> Setup:
    return {f"{prefix}.{path}": values for path, values in setup.items()}


def _log2(power_of_two: int) -> int:
    return power_of_two.bit_length() - 1


def _wrapped(value: int, bits: int) -> int:
    return value % (1 << bits)


def _word(value: int) -> Values:
    return {"value": _wrapped(value, REGISTER_BITS)}


def _number(value: float, is_whole: bool) -> Values:
    """Return a word that holds an int32, or the bits of a float32."""
    return _word(int(value if is_whole else np.float32(value).view(np.uint32)))


def _type_code(dtype: DType) -> int:
    """Return a type's code. uint8 has that of int8, and a flag of its own."""
    return DTYPES.index(dtype if dtype.is_float or dtype.size > 1 else DType.INT8)


def _is_unsigned(dtype: DType) -> bool:
    return dtype == "uint8"

"""A launch as register values, by the names in conv_accel_regs.rdl."""

from collections.abc import Iterator

import numpy as np

from convdv_golden import DType

from .launch import Arithmetic, EngineOp, LaneSetup, Launch, Requant
from .loading import Loader
from .nests import ONCE, Access, Loop, Loops, channel_offset, drain_run
from .register_table import REGISTERS
from .views import View

Fields = dict[str, int]
Setup = dict[str, Fields]
_Registers = Iterator[tuple[str, Fields]]

DTYPES = (DType.INT8, DType.INT32, DType.E4M3, DType.E5M2, DType.FLOAT16, DType.BFLOAT16, DType.FLOAT32)
RULES = ("floor", "toward_zero", "half_up", "half_away", "half_even", "double", "float")
# The fields of each register that a start copies.
SETUP_FIELDS = {
    path: fields for path, (address, fields) in REGISTERS.items() if address >= REGISTERS["schedule.operation"][0]
}
_NO_BLOCKS = 63  # the lane stays at 0, and so never limits a piece


def encode(launch: Launch) -> Setup:
    """The registers that the launch reads. Addresses and signed fields are wrapped to their width."""
    setup = {
        "schedule.operation": {
            "op": launch.op % 8,
            "extended": launch.op // 8,
            "interleave_log": _log2(launch.interleave),
            "groups": launch.result.group.count,
        },
        "schedule.tiling": {"chunk": launch.chunk, "block": launch.block},
        **{
            f"schedule.{name}": {"value": getattr(launch, name)}
            for name in ("rows", "cols", "depth", "window", "divisor", "skip")
        },
    }
    setup.update(_within("row_operand", _operand(launch.row_operand)))
    if launch.col_operand:
        setup.update(_within("col_operand", _operand(launch.col_operand)))
    setup.update(_within("result", _result(launch)))
    if launch.plane_index:
        setup["plane_index.base"] = _word(launch.plane_index.base)
        for name, loops in (("rows", launch.plane_index.rows), ("taps", launch.plane_index.taps)):
            setup.update(_within(f"plane_index.{name}", _loops(loops, launch.result.view)))
    if window := launch.sliding:
        setup |= {"window.taps": window.taps._asdict(), "window.outputs": window.outputs._asdict()}
        setup["window.format"] = {"strip": window.strip - 1, "members_log": _log2(window.members)}
    setup.update(_within("requant", _requant(launch.epilogue.requant)))
    setup.update(_within("lanes", _lanes(launch.lanes)))
    return setup


def _log2(value: int) -> int:
    return value.bit_length() - 1


def _word(value: int) -> Fields:
    return {"value": value % (1 << 32)}


def _number(value: float, is_whole: bool) -> Fields:
    return _word(int(value if is_whole else np.float32(value).view(np.uint32)))


def _type_code(dtype: DType) -> int:
    return DTYPES.index(dtype if dtype.is_float or dtype.size > 1 else DType.INT8)


def _is_unsigned(dtype: DType) -> bool:
    return dtype == "uint8"


def _within(prefix: str, registers: _Registers) -> _Registers:
    return ((f"{prefix}.{name}", fields) for name, fields in registers)


def _operand(loader: Loader) -> _Registers:
    access = loader.access
    base, position = access.view.base + channel_offset(access.view, access.first_channel), access.first_pixel
    for axis, loop in enumerate(access.pixels[:-1]):
        position, first = divmod(position, loop.count)
        base += first * loop.stride
        yield f"axes[{axis}].origin", {"value": access.origin[axis] % (1 << 18)}
        yield f"axes[{axis}].extent", {"value": access.extent[axis]}
        yield f"axes[{axis}].first", {"value": first}
    yield "base", _word(base + position * access.pixels[-1].stride)
    yield (
        "format",
        {
            "dtype": _type_code(access.view.dtype),
            "transposed": access.transposed,
            "pixels_inner": loader.pixels_inner,
            "spans_pixels": access.spans_pixels,
            "piece_log": _log2(loader.piece_bytes),
            "piece_pixels": loader.piece_pixels,
            "panels_log": _log2(loader.panels),
        },
    )
    yield "integers", {"zero": access.view.zero % 256, "is_unsigned": _is_unsigned(access.view.dtype)}
    yield from _within("pixels", _loops(access.pixels, access.view))
    yield from _within("channels", _channel_nest(access))


def _deltas(loops: Loops) -> Iterator[Loop]:
    """When a loop steps, the loops inside it go back to their start."""
    stride = channels = 0
    for loop in loops:
        yield loop._replace(stride=loop.stride - stride, channels=loop.channels - channels)
        stride += (loop.count - 1) * loop.stride
        channels += (loop.count - 1) * loop.channels


def _jump(delta: Loop, view: View) -> Fields:
    return _word(delta.stride + channel_offset(view, delta.channels))


def _loops(loops: Loops, view: View) -> _Registers:
    *counted, outer = _deltas(loops)
    for level, delta in enumerate(counted):
        delta = delta if delta.count > 1 else ONCE  # it never steps, and unchanged registers are not written again
        shape = {"count": delta.count, "step": delta.step % (1 << 9), "lane": delta.channels % view.block}
        yield f"loops[{level}].shape", shape
        yield f"loops[{level}].jump", _jump(delta, view)
    yield "outer_jump", _jump(outer, view)


def _channel_nest(access: Access) -> _Registers:
    view = access.view
    *_, outer = _deltas(access.channels)
    yield from _loops(access.channels, view)
    yield "group_jump", _jump(access.group, view)
    yield "wrap", _word(view.block_stride - view.block * view.dtype.size if view.block > 1 else 0)
    yield (
        "lanes",
        {
            "mask": view.block - 1 or _NO_BLOCKS,
            "first": access.first_channel % view.block,
            "outer": outer.channels % view.block,
            "group": access.group.channels % view.block,
        },
    )


def _result(launch: Launch) -> _Registers:
    result, epilogue = launch.result, launch.epilogue
    is_whole = epilogue.requant.rule != "float" if epilogue.requant else epilogue.arithmetic is Arithmetic.WRAP
    yield "base", _word(result.view.base)
    yield "mask_base", _word(launch.mask_address or 0)
    yield "bias_base", _word(epilogue.bias_address or 0)
    yield "alpha", _number(epilogue.alpha, is_whole)
    yield "beta", _number(epilogue.beta, is_whole)
    yield "live_cols", {"value": launch.live_cols or launch.cols}
    yield (
        "format",
        {
            "dtype": _type_code(result.view.dtype),
            "sum_dtype": DTYPES.index(epilogue.sum_dtype),
            "mode": epilogue.arithmetic,
            "prior": epilogue.reads_prior,
            "bias": epilogue.bias_address is not None,
            "relu": epilogue.relu,
            "truncate": epilogue.truncate,
            "channel_rows": result.transposed and not result.packs_lines,
            "zero_tail": launch.zero_tail,
            "run_log": (drain_run(result) - 1).bit_length(),
            "is_unsigned": _is_unsigned(result.view.dtype),
            "no_mask": launch.op is EngineOp.MAX and launch.mask_address is None,
        },
    )
    pixels = Access(result.view._replace(block=1), (), (*result.pixels, ONCE))
    pixel_side, channel_side = ("cols", "rows") if result.transposed else ("rows", "cols")
    yield from _within(pixel_side, _channel_nest(pixels))
    yield from _within(channel_side, _channel_nest(result))


def _requant(requant: Requant | None) -> _Registers:
    if not requant:
        yield "format", {"enable": 0}
    else:
        per_channel = requant.alpha_address is not None
        yield (
            "format",
            {"enable": 1, "rule": RULES.index(requant.rule), "per_channel": per_channel, "shift": requant.shift},
        )
        yield "range", {"zero": requant.zero % 512, "low": requant.clamp[0] % 512, "high": requant.clamp[1] % 512}
    yield "alpha_base", _word((requant and requant.alpha_address) or 0)
    yield "shift_base", _word(requant.shift_address if requant else 0)


def _lanes(lanes: LaneSetup) -> _Registers:
    fields = lanes._asdict()
    for name in ("row_scale", "col_scale", "offset"):
        value = fields.pop(name)
        yield name, _number(value, isinstance(value, int))
    yield "format", fields

"""Set-ups that the device must refuse. Each breaks one rule, and leaves the rest of a sound launch as it is."""

from collections.abc import Iterator

import numpy as np

from convdv_golden import DType

from .configs import Geometry
from .encode import DTYPES, SETUP_FIELDS, Setup
from .launch import EngineOp, Launch, Window
from .loading import Loader

Change = tuple[str, str, int]  # register, field, value
_NO_TYPE, _NO_RULE, _NO_AVERAGE, _LAST_LANE = 7, 7, 3, 63


def illegal_setups(launch: Launch, setup: Setup, geometry: Geometry) -> Iterator[tuple[str, Setup]]:
    for changes in _changes(launch, setup, geometry):
        broken = dict(setup)
        for register, field, value in changes:
            broken[register] = broken[register] | {field: value}
        yield " and ".join(f"{register}.{field} = {value}" for register, field, value in changes), broken


def noisy_setup(rng: np.random.Generator) -> Setup:
    """Random bits in every set-up register, and no groups."""
    setup = {
        path: {name: int(rng.integers(1 << width)) for name, width, *_ in fields}
        for path, fields in SETUP_FIELDS.items()
    }
    setup["schedule.operation"]["groups"] = 0
    return setup


def _changes(launch: Launch, setup: Setup, geometry: Geometry) -> Iterator[list[Change]]:
    singles: list[Change] = [
        ("schedule.operation", "groups", 0),
        *((f"schedule.{name}", "value", 0) for name in ("rows", "cols", "depth")),
        ("schedule.tiling", "chunk", 0),
        *[("schedule.tiling", "chunk", 4 * geometry.row_words + 4)] * (geometry.row_words < 0x3FFF),
        ("result.format", "dtype", _NO_TYPE),
        ("result.format", "sum_dtype", _NO_TYPE),
        *((f"result.{name}", "value", low_bits) for name in ("mask_base", "bias_base") for low_bits in (1, 2)),
        *((f"result.{side}.loops[{level}].shape", "count", 0) for side in ("rows", "cols") for level in range(4)),
        *_misaligned("result.base", setup, launch.result.view.dtype),
        *_misaligned_jumps("result.", setup, launch.result.view.dtype),
        *_operand_changes("row_operand", launch.row_operand, launch, setup, geometry),
    ]
    yield [("schedule.operation", "extended", 1), ("schedule.operation", "op", 7)]
    singles += [("requant.format", "rule", _NO_RULE), ("lanes.format", "average", _NO_AVERAGE)]
    singles += [(f"requant.{name}_base", "value", bits) for name in ("alpha", "shift") for bits in (1, 2)]
    if launch.result.view.dtype.is_float or launch.result.view.dtype.size > 1 or launch.mask_address is not None:
        singles.append(("requant.format", "enable", 1))
    if launch.col_operand:
        singles += _operand_changes("col_operand", launch.col_operand, launch, setup, geometry)
    if launch.op is EngineOp.MATMUL:
        singles += _matmul_changes(launch, geometry)
        if not geometry.float_macs:
            yield [(f"{side}_operand.format", "dtype", DTYPES.index(DType.E4M3)) for side in ("row", "col")]
    elif launch.sliding:
        singles += _window_changes(launch, launch.sliding, geometry)
    else:
        singles += [("schedule.window", "value", launch.window + 1), ("schedule.cols", "value", launch.cols + 1)]
        if launch.col_operand:
            singles += [(f"{side}_operand.format", "panels_log", 1) for side in ("row", "col")]
    if geometry.bus_bytes > 8 and not launch.sliding:  # two lines of eight bytes each would share banks
        yield [("row_operand.format", *it) for it in (("transposed", 0), ("piece_log", 3), ("piece_pixels", 2))]
    yield from ([change] for change in singles)


def _misaligned(register: str, setup: Setup, dtype: DType) -> list[Change]:
    return [(register, "value", setup[register]["value"] + offset) for offset in range(1, dtype.size)]


def _misaligned_jumps(prefix: str, setup: Setup, dtype: DType) -> list[Change]:
    jumps = [name for name in setup if name.startswith(prefix) and name.endswith(("jump", "wrap"))]
    bits = [1, 2][: dtype.size.bit_length() - 1]
    return [(name, "value", setup[name]["value"] ^ bits[at % len(bits)]) for at, name in enumerate(jumps) if bits]


def _operand_changes(name: str, loader: Loader, launch: Launch, setup: Setup, geometry: Geometry) -> Iterator[Change]:
    dtype = loader.access.view.dtype
    yield from _misaligned(f"{name}.base", setup, dtype)
    yield from _misaligned_jumps(f"{name}.", setup, dtype)
    if (mask := setup[f"{name}.channels.lanes"]["mask"]) < _LAST_LANE:
        yield f"{name}.channels.lanes", "first", mask + 1
    yield f"{name}.format", "dtype", _NO_TYPE
    yield f"{name}.format", "piece_pixels", 0
    yield f"{name}.format", "piece_pixels", geometry.bus_bytes // loader.piece_bytes + 1
    yield f"{name}.format", "piece_log", 7
    if dtype.size > 1:
        yield f"{name}.format", "piece_log", 0
    if launch.depth > launch.chunk:
        yield f"{name}.format", "panels_log", 3 if launch.op is EngineOp.MATMUL else 1
    for axis, loop in enumerate(loader.access.pixels[:-1]):
        yield f"{name}.axes[{axis}].first", "value", loop.count
    for level in range(4):
        yield f"{name}.channels.loops[{level}].shape", "count", 0


def _matmul_changes(launch: Launch, geometry: Geometry) -> Iterator[Change]:
    dtype = launch.row_operand.access.view.dtype
    for side in ("row", "col"):
        yield f"{side}_operand.format", "dtype", DTYPES.index(DType.INT8 if dtype.is_float else DType.E4M3)
        yield f"{side}_operand.format", "dtype", DTYPES.index(DType.INT32)
    yield "schedule.operation", "interleave_log", 1
    for block in (0, launch.block + 1, 1 << 15, *[2 * launch.block] * (launch.depth > launch.chunk)):
        words = block // geometry.cols * -(-launch.chunk * dtype.size // 4)
        if block != 1 << 15 or words > geometry.col_words:
            yield "schedule.tiling", "block", block
    if not dtype.is_float:
        yield "schedule.tiling", "chunk", launch.chunk - 1


def _window_changes(launch: Launch, window: Window, geometry: Geometry) -> Iterator[Change]:
    yield from ((f"window.{name}", field, 0) for name in ("taps", "outputs") for field in ("count", "rows"))
    yield from (
        (f"{side}_operand.format", *it) for side in ("row", "col") for it in (("transposed", 0), ("panels_log", 1))
    )
    yield "window.outputs", "count", window.outputs.count + 1 & 0xFFFF
    yield "schedule.tiling", "block", 0
    yield "schedule.operation", "interleave_log", 1
    if window.taps.rows < 0xFF:
        yield "window.outputs", "rows", window.taps.rows + 1
        yield "window.taps", "rows", window.taps.rows + 1
    if launch.op is EngineOp.DEPTHWISE:
        yield "schedule.depth", "value", launch.depth + 1
    if not launch.result.packs_lines:
        yield from (("window.format", field, 1) for field in ("strip", "members_log"))
        return
    yield "result.live_cols", "value", 4 * launch.rows + 1
    if geometry.cols < 16:
        yield "window.format", "strip", geometry.cols // 4

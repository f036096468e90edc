"""Tries set-ups that the device must refuse. Each breaks one rule, and leaves the rest of a sound launch as it is."""

from collections.abc import Iterator
from itertools import cycle, product
from typing import NamedTuple

import numpy as np

from conv_accel_dv.configs import Geometry
from conv_accel_dv.driver.encode import DTYPES, LAST_LANE, encode
from conv_accel_dv.driver.host import require
from conv_accel_dv.driver.launch import EngineOp, Launch, Loader, Window
from conv_accel_dv.driver.nests import CHANNEL_AXES
from conv_accel_dv.driver.registers import REGISTER_BITS, SETUP_FIELDS, Setup
from conv_accel_dv.driver.views import WORD_BYTES, ceil_div
from convdv import CheckError
from convdv_golden import DType

from .base import PlannedScenario

# Codes that stand for nothing.
_NO_OP = 7  # with `extended` set
_NO_TYPE = 7
_NO_RULE = 7
_NO_AVERAGE = 3
# The largest values that fields hold.
_MOST_COUNT = 0xFFFF
_MOST_WINDOW_ROWS = 0xFF
_MOST_PIECE_LOG = 7
_MOST_PANELS_LOG = 3
_MOST_STRIP = 3

_HUGE_BLOCK = 1 << 15
_LOW_BITS = (1, 2)  # the bits that a word's address must not have
_OPERAND_FORMATS = ("row_operand.format", "col_operand.format")


class Change(NamedTuple):
    """Gives one field another value."""

    register: str
    field: str
    value: int


class BrokenRules(PlannedScenario):
    """Breaks each rule in turn. The device must refuse every launch, and touch no memory."""

    async def body(self) -> None:
        launch = self.launches[0]
        self.context.begin(extra_cycles=40_000)
        self.harness.memory.forbid_writes()
        await self.host.set_up(launch)
        for name, setup in [*illegal_setups(launch, self.geometry), ("noise", noisy_setup(self.rng))]:
            await self.host.registers.update(setup)
            await self.host.start()
            try:
                await self.host.finish("bad_setup")
            except CheckError as error:
                raise CheckError(f"with {name}, {error}", error.kind) from None
            require(not self.harness.counters().bytes_read, f"with {name}, the device reads memory before it refuses")
        steps = await self.host.registers.read_word("cycles.stepping")
        require(not steps, "a refused launch leaves an older one's cycles")
        await self.run_afresh()


def illegal_setups(launch: Launch, geometry: Geometry) -> Iterator[tuple[str, Setup]]:
    """Yield each set-up that breaks a rule, after a text that says what is changed in it."""
    sound = encode(launch)
    single_changes = ([change] for change in _single_changes(launch, sound, geometry))
    for changes in (*_joint_changes(launch, geometry), *single_changes):
        broken = dict(sound)
        for register, field, value in changes:
            broken[register] = broken[register] | {field: value}
        yield " and ".join(f"{register}.{field} = {value}" for register, field, value in changes), broken


def noisy_setup(rng: np.random.Generator) -> Setup:
    """Return random bits for every set-up register. It has no groups, so it is always refused."""
    setup = {
        path: {field.name: int(rng.integers(1 << field.width)) for field in fields}
        for path, fields in SETUP_FIELDS.items()
    }
    setup["schedule.operation"]["groups"] = 0
    return setup


def _joint_changes(launch: Launch, geometry: Geometry) -> Iterator[list[Change]]:
    """Yield the changes that break a rule only together."""
    yield [Change("schedule.operation", "extended", 1), Change("schedule.operation", "op", _NO_OP)]
    if launch.op is EngineOp.MATMUL and not geometry.float_macs:
        yield [Change(register, "dtype", DTYPES.index(DType.E4M3)) for register in _OPERAND_FORMATS]
    if geometry.bus_bytes > 8 and not launch.sliding:  # two lines of eight bytes each would share banks
        piece = {"transposed": 0, "piece_log": 3, "piece_pixels": 2}
        yield [Change("row_operand.format", field, value) for field, value in piece.items()]


def _single_changes(launch: Launch, setup: Setup, geometry: Geometry) -> Iterator[Change]:
    yield from _schedule_changes(geometry)
    yield from _result_changes(launch, setup)
    yield from _operand_changes("row_operand", launch.row_operand, launch, setup, geometry)
    yield from _arithmetic_changes(launch)
    if launch.col_operand:
        yield from _operand_changes("col_operand", launch.col_operand, launch, setup, geometry)
    if launch.op is EngineOp.MATMUL:
        yield from _matmul_changes(launch, geometry)
    elif launch.sliding:
        yield from _window_changes(launch, launch.sliding, geometry)
    else:
        yield from _lane_changes(launch)


def _schedule_changes(geometry: Geometry) -> Iterator[Change]:
    yield Change("schedule.operation", "groups", 0)
    for name in ("rows", "cols", "depth"):
        yield Change(f"schedule.{name}", "value", 0)
    yield Change("schedule.tiling", "chunk", 0)
    longer_than_the_buffer = WORD_BYTES * (geometry.row_words + 1)
    if longer_than_the_buffer <= _MOST_COUNT:
        yield Change("schedule.tiling", "chunk", longer_than_the_buffer)


def _result_changes(launch: Launch, setup: Setup) -> Iterator[Change]:
    yield Change("result.format", "dtype", _NO_TYPE)
    yield Change("result.format", "sum_dtype", _NO_TYPE)
    for register, address in product(("result.mask_base", "result.bias_base"), _LOW_BITS):
        yield Change(register, "value", address)
    yield from _empty_loops("result.rows")
    yield from _empty_loops("result.cols")
    yield from _misaligned("result", setup, launch.result.view.dtype)


def _arithmetic_changes(launch: Launch) -> Iterator[Change]:
    yield Change("requant.format", "rule", _NO_RULE)
    yield Change("lanes.format", "average", _NO_AVERAGE)
    for register, address in product(("requant.alpha_base", "requant.shift_base"), _LOW_BITS):
        yield Change(register, "value", address)
    dtype = launch.result.view.dtype
    if dtype.is_float or dtype.size > 1 or launch.mask_address is not None:
        yield Change("requant.format", "enable", 1)


def _operand_changes(name: str, loader: Loader, launch: Launch, setup: Setup, geometry: Geometry) -> Iterator[Change]:
    """Yield changes of one operand's registers that each make the set-up illegal."""
    dtype = loader.access.view.dtype
    yield from _misaligned(name, setup, dtype)
    last_lane = setup[f"{name}.channels.lanes"]["mask"]
    if last_lane < LAST_LANE:
        yield Change(f"{name}.channels.lanes", "first", last_lane + 1)
    register = f"{name}.format"
    yield Change(register, "dtype", _NO_TYPE)
    yield Change(register, "piece_pixels", 0)
    yield Change(register, "piece_pixels", geometry.bus_bytes // loader.piece_bytes + 1)
    yield Change(register, "piece_log", _MOST_PIECE_LOG)
    if dtype.size > 1:
        yield Change(register, "piece_log", 0)
    if launch.depth > launch.chunk:
        yield Change(register, "panels_log", _MOST_PANELS_LOG if launch.op is EngineOp.MATMUL else 1)
    for axis, loop in enumerate(loader.access.pixels[:-1]):
        yield Change(f"{name}.axes[{axis}].first", "value", loop.count)
    yield from _empty_loops(f"{name}.channels")


def _matmul_changes(launch: Launch, geometry: Geometry) -> Iterator[Change]:
    """Yield changes that each make a matrix product's set-up illegal."""
    dtype = launch.row_operand.access.view.dtype
    for register in _OPERAND_FORMATS:
        yield Change(register, "dtype", DTYPES.index(DType.INT8 if dtype.is_float else DType.E4M3))
        yield Change(register, "dtype", DTYPES.index(DType.INT32))
    yield Change("schedule.operation", "interleave_log", 1)
    blocks = [0, launch.block + 1, _HUGE_BLOCK]
    if launch.depth > launch.chunk:  # a block is then one slot
        blocks.append(2 * launch.block)
    huge_block_words = _HUGE_BLOCK // geometry.cols * ceil_div(launch.chunk * dtype.size, WORD_BYTES)
    for block in blocks:
        if block != _HUGE_BLOCK or huge_block_words > geometry.col_words:
            yield Change("schedule.tiling", "block", block)
    if not dtype.is_float:  # a chunk is whole words
        yield Change("schedule.tiling", "chunk", launch.chunk - 1)


def _window_changes(launch: Launch, window: Window, geometry: Geometry) -> Iterator[Change]:
    """Yield changes that each make the set-up of a launch with a window illegal."""
    for register, field in product(("window.taps", "window.outputs"), ("count", "rows")):
        yield Change(register, field, 0)
    for register in _OPERAND_FORMATS:
        yield Change(register, "transposed", 0)
        yield Change(register, "panels_log", 1)
    yield Change("window.outputs", "count", (window.outputs.count + 1) & _MOST_COUNT)
    yield Change("schedule.tiling", "block", 0)
    yield Change("schedule.operation", "interleave_log", 1)
    if window.taps.rows < _MOST_WINDOW_ROWS:
        yield Change("window.outputs", "rows", window.taps.rows + 1)
        yield Change("window.taps", "rows", window.taps.rows + 1)
    if launch.op is EngineOp.DEPTHWISE:
        yield from _each_bit_flipped("schedule.depth", launch.depth)
    yield from _each_bit_flipped("schedule.cols", launch.cols)
    if launch.result.packs_lines:
        yield Change("result.live_cols", "value", WORD_BYTES * launch.rows + 1)
        wider_than_a_tile = geometry.cols // WORD_BYTES
        if wider_than_a_tile <= _MOST_STRIP:
            yield Change("window.format", "strip", wider_than_a_tile)
    else:
        yield Change("window.format", "strip", 1)
        yield Change("window.format", "members_log", 1)


def _lane_changes(launch: Launch) -> Iterator[Change]:
    yield from _each_bit_flipped("schedule.window", launch.window)
    yield from _each_bit_flipped("schedule.cols", launch.cols)
    # The depth is rounded up to whole steps, which are at most words.
    yield from _each_bit_flipped("schedule.depth", launch.depth, lowest=WORD_BYTES.bit_length() - 1)
    if launch.col_operand:
        for register in _OPERAND_FORMATS:
            yield Change(register, "panels_log", 1)


def _each_bit_flipped(register: str, count: int, lowest: int = 0) -> Iterator[Change]:
    """Yield changes of a count that must agree with others, since each bit has its own place in the comparison."""
    for bit in range(lowest, REGISTER_BITS):
        yield Change(register, "value", count ^ (1 << bit))


def _empty_loops(nest: str) -> Iterator[Change]:
    for level in range(len(CHANNEL_AXES)):
        yield Change(f"{nest}.loops[{level}].shape", "count", 0)


def _misaligned(name: str, setup: Setup, dtype: DType) -> Iterator[Change]:
    """Yield the base of an operand or the result at each offset within an element, and each of its jumps at one."""
    base = f"{name}.base"
    for offset in range(1, dtype.size):
        yield Change(base, "value", setup[base]["value"] + offset)
    jumps = [path for path in setup if path.startswith(f"{name}.") and path.endswith(("jump", "wrap"))]
    for path, bit in zip(jumps, cycle(bit for bit in _LOW_BITS if bit < dtype.size), strict=False):
        yield Change(path, "value", setup[path]["value"] ^ bit)

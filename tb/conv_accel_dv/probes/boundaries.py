"""Checks what the probes saw at each boundary between stages, in the order that data flows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from conv_accel_dv.configs import Geometry
from conv_accel_dv.driver.encode import CODE_BITS
from conv_accel_dv.driver.launch import EngineOp, Launch
from conv_accel_dv.driver.views import WORD_BYTES
from convdv import Finding
from convdv_golden import DType, decode, encode, mismatches

from .expected import finished_bits
from .lookup import Array, Focus, Line, MemoryImage, line_of
from .signals import ENGINE, STORE

_SIDE_WORDS = {"row": "row", "col": "column"}
# A buffer's cell and a term each have a bit above their value, which is low for padding.
_CELL_PRESENT = 1 << 8
_TERM_PRESENT = 1 << WORD_BYTES * CODE_BITS


class Seen(NamedTuple):
    """Holds one line of the probes' log."""

    cycle: int
    position: int  # along the operand's line
    signal_index: int  # the index of the bank, row, column or lane that held the value
    value: int


class Probed(NamedTuple):
    """Holds one launch, and what the probes saw go into its focused element."""

    launch: Launch
    focus: Focus
    seen: Mapping[str, Sequence[Seen]]  # by boundary
    geometry: Geometry


class Wanted(NamedTuple):
    """Holds what the golden model says of the focused element."""

    bits: int
    channel: Mapping[str, Array]  # its bias, scale, multiplier and shift, where the job has such arrays
    winner: int | None  # its entry in the mask


def findings(probed: Probed, image: MemoryImage, wanted: Wanted) -> Iterator[Finding]:
    """Yield what is wrong, the earliest stage first."""
    launch = probed.launch
    focus = probed.focus
    prior = image.read(np.array([focus.address]), launch.result.view.dtype)
    if launch.sliding:
        yield from _depthwise_findings(probed, prior, wanted)
        return

    is_matmul = launch.op is EngineOp.MATMUL
    lines = {"row": line_of(launch.row_operand.access, image, focus.group, focus.row, launch.depth)}
    if launch.col_operand:  # outside a matmul, it runs beside the rows
        col_line = focus.col if is_matmul else focus.row
        lines["col"] = line_of(launch.col_operand.access, image, focus.group, col_line, launch.depth)
    for check in (_buffer_finding, _feed_finding):
        found = [finding for side, line in lines.items() if (finding := check(probed, side, line))]
        yield from sorted(found, key=lambda finding: finding.cycle or 0)

    tiles = probed.seen["sum" if is_matmul else "pooled"]
    if not tiles:
        return
    tile = tiles[0]
    finished = finished_bits(launch, tile.value, prior, wanted.channel)
    if is_matmul:
        yield from _array_findings(probed, tile, lines["row"], lines["col"])
    elif launch.zero_tail and focus.col >= (launch.live_cols or launch.cols):
        finished = 0
    else:
        yield from _pool_findings(probed, tile, finished, wanted)
    yield from _store_findings(probed, tile, finished)


def _depthwise_findings(probed: Probed, prior: Array, wanted: Wanted) -> Iterator[Finding]:
    """Check a depthwise launch. The probes see the unit's sums, and not what went into them."""
    if not probed.seen["drained"]:
        return
    drained = probed.seen["drained"][0]
    dtype = probed.launch.result.view.dtype
    finished = finished_bits(probed.launch, drained.value, prior, wanted.channel)
    if _differ(finished, wanted.bits, dtype):
        text = (
            f"the unit, or the transposer or the feed before it, gives the sum {drained.value:#010x},"
            f" which makes {_shown(finished, dtype)}, and not {_shown(wanted.bits, dtype)}"
        )
        yield _finding("depthwise", text, drained, f"{STORE}.drained.[{drained.signal_index}].data")
    yield from _store_findings(probed, drained, finished)


def _buffer_finding(probed: Probed, side: str, line: Line) -> Finding | None:
    """Check the bytes that went into an operand's buffer."""
    size = line.dtype.size
    data = line.bits.astype(f"<u{size}").view(np.uint8)
    writes = probed.seen[f"{side}_buffer"]
    name = f"the {_SIDE_WORDS[side]} operand's line"
    for write in writes:
        if not _goes_into_the_focus(probed, write.position // size):
            continue  # the lanes past a tensor's channels may hold anything
        if write.position >= data.size:
            right = None
        elif line.present[write.position // size]:
            right = _CELL_PRESENT | int(data[write.position])
        else:
            right = 0
        if write.value != right:
            text = (
                f"byte {write.position:,} of {name} goes into the buffer as {_shown_cell(write.value)},"
                f" and not as {_shown_cell(right)}"
            )
            signal = f"{ENGINE}.u_{side}_loader.write_cell.[{write.signal_index}].data"
            return Finding("transposer", text, write.cycle, signal, write.value % _CELL_PRESENT)
    written = {write.position for write in writes}
    for byte in range(data.size):
        if byte not in written and _goes_into_the_focus(probed, byte // size):
            last_cycle = max((write.cycle for write in writes), default=None)
            return Finding("transposer", f"byte {byte:,} of {name} never goes into the buffer", last_cycle)
    return None


def _feed_finding(probed: Probed, side: str, line: Line) -> Finding | None:
    """Check the terms that the feed made of an operand's line."""
    launch = probed.launch
    if launch.op is EngineOp.PACK:  # it takes the words as they are, and no terms
        return None
    values = _centred(line)
    has_four_codes = launch.op is EngineOp.MATMUL and not line.dtype.is_float
    is_whole = has_four_codes or line.dtype is DType.INT32 or launch.lanes.whole
    for term in probed.seen[f"{side}_term"]:
        if not _goes_into_the_focus(probed, term.position):
            continue
        if has_four_codes:
            codes = values[term.position : term.position + WORD_BYTES // line.dtype.size]
            right = sum((int(code) % (1 << CODE_BITS)) << (CODE_BITS * place) for place, code in enumerate(codes))
            right_present = True
        else:
            element = slice(term.position, term.position + 1)  # empty past the line's end
            right = int(values[element].astype(np.int32 if is_whole else np.float32).view(np.uint32).sum())
            right_present = bool(line.present[element].any())
        present, value = divmod(term.value, _TERM_PRESENT)
        differs = value != right if is_whole else _differ(value, right, DType.FLOAT32)
        if present != right_present or (present and differs):
            got = f"{value:#010x}" if present else "padding"
            should = f"{right:#010x}" if right_present else "padding"
            text = f"at depth {term.position:,}, {_SIDE_WORDS[side]} {term.signal_index} gets {got}, and not {should}"
            signal = f"{ENGINE}.{side}_terms.[{term.signal_index}].value"
            return Finding("operand feed", text, term.cycle, signal, value)
    return None


def _array_findings(probed: Probed, tile: Seen, row: Line, col: Line) -> Iterator[Finding]:
    dtype = DType.FLOAT32 if row.dtype.is_float else DType.INT32
    order = np.arange(len(row.bits)).reshape(-1, probed.launch.skip or 1).T.ravel()
    with np.errstate(all="ignore"):
        products = (_centred(row) * _centred(col))[order]
        terms = np.concatenate([np.zeros(1, dtype.holder), products[(row.present & col.present)[order]]])
        right = int(encode(np.cumsum(terms, dtype=dtype.holder)[-1], dtype))  # cumsum adds in order, and sum does not
    if _differ(tile.value, right, dtype):
        pe_row, pe_col = divmod(tile.signal_index, probed.geometry.cols)
        sums = f"{_shown(tile.value, dtype)}, and not {_shown(right, dtype)}"
        signal = f"{ENGINE}.u_array.gen_row[{pe_row}].gen_col[{pe_col}].u_pe.result_o"
        yield _finding("array", f"the PE in row {pe_row}, column {pe_col} sums to {sums}", tile, signal)


def _pool_findings(probed: Probed, tile: Seen, finished: int, wanted: Wanted) -> Iterator[Finding]:
    dtype = probed.launch.result.view.dtype
    lane = tile.signal_index // probed.geometry.cols
    if _differ(finished, wanted.bits, dtype):
        results = f"{_shown(finished, dtype)}, and not {_shown(wanted.bits, dtype)}"
        text = f"lane {lane} gives {tile.value:#010x}, which makes {results}"
        yield _finding("pooling", text, tile, f"{ENGINE}.pool_tile.[{tile.signal_index}]")
    for winner in probed.seen["winner"]:
        if wanted.winner is not None and winner.value != wanted.winner:
            text = f"lane {lane} picks input {winner.value}, and not {wanted.winner}"
            yield _finding("pooling", text, winner, f"{ENGINE}.pool_mask.[{winner.signal_index}]")


def _store_findings(probed: Probed, tile: Seen, finished: int) -> Iterator[Finding]:
    dtype = probed.launch.result.view.dtype
    address = probed.focus.address
    if not probed.seen["drained"]:
        yield Finding("store", f"the drain never gives out the element at {address:#010x}", tile.cycle)
    for seen in probed.seen["drained"]:
        if seen.value != tile.value:
            text = f"the drain gives {seen.value:#010x} for {address:#010x}, and the tile held {tile.value:#010x}"
            yield _finding("store", text, seen, f"{STORE}.drained.[{seen.signal_index}].data")
    for seen in probed.seen["finished"]:
        if _differ(seen.value, finished, dtype):
            text = f"lane {seen.signal_index} gives {_shown(seen.value, dtype)}, and not {_shown(finished, dtype)}"
            yield _finding("epilogue", text, seen, f"{STORE}.finished_data.[{seen.signal_index}]")


def _goes_into_the_focus(probed: Probed, position: int) -> bool:
    """Return whether the element at a position of the line goes into the focused result."""
    launch = probed.launch
    if launch.op is EngineOp.MATMUL:
        return True
    if launch.op is EngineOp.PACK:
        return position * launch.row_operand.access.view.dtype.size // WORD_BYTES == probed.focus.col
    chunk, within = divmod(position, launch.interleave * launch.window)
    return chunk * launch.interleave + within % launch.interleave == probed.focus.col


def _centred(line: Line) -> Array:
    """Return the line's values, less the zero point if they are integers."""
    values = decode(line.bits, line.dtype)
    if line.dtype.is_float:
        return values.astype(np.float32)
    return np.where(line.present, values.astype(np.int32) - line.zero, 0)


def _finding(stage: str, text: str, seen: Seen, signal: str) -> Finding:
    return Finding(stage, text, seen.cycle, signal, seen.value)


def _differ(bits: int, other_bits: int, dtype: DType) -> bool:
    return bool(mismatches(decode([bits], dtype), decode([other_bits], dtype))[0])


def _shown(bits: int, dtype: DType) -> str:
    """Return an element's value, and its bits in hex."""
    digits = 2 * dtype.size
    return f"{decode(bits, dtype)!s} (0x{bits % 16**digits:0{digits}x})"


def _shown_cell(cell: int | None) -> str:
    if cell is None:
        return "nothing"
    return f"{cell % _CELL_PRESENT:#04x}" if cell & _CELL_PRESENT else "padding"

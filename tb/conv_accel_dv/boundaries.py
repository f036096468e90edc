"""Checks what the probes saw at each boundary, in the order that data flows, and names the first that is wrong."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from convdv import Finding
from convdv_golden import DType, convert, decode, encode, epilogue, mismatches, requantise

from .configs import Geometry
from .launch import Arithmetic, EngineOp, Epilogue, Launch
from .lookup import Focus, Image, Line, line_of

ENGINE = "u_device.u_engine"
_SIDES = {"row": "row", "col": "column"}
_CODE_BITS = 9  # of an int8 element less its zero point


class Seen(NamedTuple):
    """One line of the probes' log."""

    cycle: int
    position: int
    signal_index: int
    value: int


class Probed(NamedTuple):
    """One launch, and what went into its focused element."""

    launch: Launch
    focus: Focus
    seen: Mapping[str, Sequence[Seen]]
    geometry: Geometry


class Wanted(NamedTuple):
    """From the golden model, for the focused element."""

    bits: int
    channel: Mapping[str, NDArray[Any]]  # its bias, scale, multiplier and shift, where the job has such arrays
    winner: int | None


def findings(probed: Probed, image: Image, wanted: Wanted) -> Iterator[Finding]:
    launch, focus = probed.launch, probed.focus
    is_matmul = launch.op is EngineOp.MATMUL
    if launch.sliding:
        yield from _depthwise_findings(probed, image, wanted)
        return
    loaders = {
        "row": (launch.row_operand, focus.row),
        "col": (launch.col_operand, focus.col if is_matmul else focus.row),
    }
    lines = {
        side: line_of(loader.access, image, focus.group, line, launch.depth)
        for side, (loader, line) in loaders.items()
        if loader
    }
    for check in (_buffer_findings, _feed_findings):
        yield from sorted(
            (one for side in lines for one in check(probed, side, lines[side])), key=lambda one: one.cycle or 0
        )

    prior = image.read(np.array([focus.address]), launch.result.view.dtype)
    for tile in probed.seen["sum" if is_matmul else "pooled"][:1]:
        finished = _finished(launch, tile.value, prior, wanted.channel)
        if is_matmul:
            yield from _array_findings(probed, tile, lines["row"], lines["col"])
        elif not launch.zero_tail or focus.col < (launch.live_cols or launch.cols):
            yield from _pool_findings(probed, tile, finished, wanted)
        else:
            finished = 0
        yield from _store_findings(probed, tile, finished)


def _depthwise_findings(probed: Probed, image: Image, wanted: Wanted) -> Iterator[Finding]:
    """The probes see the unit's sums, and not what went into them."""
    launch, dtype = probed.launch, probed.launch.result.view.dtype
    prior = image.read(np.array([probed.focus.address]), dtype)
    for tile in probed.seen["drained"][:1]:
        finished = _finished(launch, tile.value, prior, wanted.channel)
        if _differ(finished, wanted.bits, dtype):
            got, should = _shown(finished, dtype), _shown(wanted.bits, dtype)
            blamed = "the unit, or the transposer or the feed before it,"
            text = f"{blamed} gives the sum {tile.value:#010x}, which makes {got}, and not {should}"
            yield Finding(
                "depthwise", text, tile.cycle, f"{ENGINE}.u_store.drained.[{tile.signal_index}].data", tile.value
            )
        yield from _store_findings(probed, tile, finished)


def _differ(a: int, b: int, dtype: DType) -> bool:
    return bool(mismatches(decode([a], dtype), decode([b], dtype))[0])


def _shown(bits: int, dtype: DType) -> str:
    return f"{decode(bits, dtype)!s} ({bits % (1 << 8 * dtype.size):#0{2 + 2 * dtype.size}x})"


def _buffer_findings(probed: Probed, side: str, line: Line) -> Iterator[Finding]:
    data, size = line.bits.astype(f"<u{line.dtype.size}").view(np.uint8), line.dtype.size
    loader, name = f"{ENGINE}.u_{side}_loader", f"the {_SIDES[side]} operand's line"
    # The lanes past a tensor's channels may hold anything.
    for seen in (one for one in probed.seen[f"{side}_buffer"] if _counts(probed, one.position // size)):
        inside = seen.position < data.size
        right = (0x100 | int(data[seen.position])) * int(line.present[seen.position // size]) if inside else None
        if seen.value != right:
            got, should = (_cell(value) for value in (seen.value, right))
            text = f"byte {seen.position:,} of {name} goes into the buffer as {got}, and not as {should}"
            signal = f"{loader}.write_cell.[{seen.signal_index}].data"
            yield Finding("transposer", text, seen.cycle, signal, seen.value & 0xFF)
            return
    written = {seen.position for seen in probed.seen[f"{side}_buffer"]}
    if missing := [byte for byte in range(data.size) if byte not in written and _counts(probed, byte // size)]:
        cycle = max((seen.cycle for seen in probed.seen[f"{side}_buffer"]), default=None)
        yield Finding("transposer", f"byte {missing[0]:,} of {name} never goes into the buffer", cycle)


def _cell(value: int | None) -> str:
    return "nothing" if value is None else f"{value & 0xFF:#04x}" if value >> 8 else "padding"


def _counts(probed: Probed, depth: int) -> bool:
    """Whether an element of the line goes into the focused result."""
    launch = probed.launch
    if launch.op is EngineOp.MATMUL:
        return True
    if launch.op is EngineOp.PACK:
        return depth * launch.row_operand.access.view.dtype.size // 4 == probed.focus.col
    group, within = divmod(depth, launch.interleave * launch.window)
    return group * launch.interleave + within % launch.interleave == probed.focus.col


def _centred(line: Line) -> NDArray[Any]:
    """The line's values, less the zero point if they are integers."""
    values = decode(line.bits, line.dtype)
    return values.astype(np.float32) if line.dtype.is_float else (values.astype(np.int32) - line.zero) * line.present


def _feed_findings(probed: Probed, side: str, line: Line) -> Iterator[Finding]:
    launch, values = probed.launch, _centred(line)
    if launch.op is EngineOp.PACK:  # it takes the words as they are, and no terms
        return
    by_words = launch.op is EngineOp.MATMUL and not line.dtype.is_float
    is_whole = by_words or line.dtype is DType.INT32 or launch.lanes.whole
    for seen in (one for one in probed.seen[f"{side}_term"] if _counts(probed, one.position)):
        at = slice(seen.position, seen.position + (4 // line.dtype.size if by_words else 1))
        present, value = divmod(seen.value, 1 << 4 * _CODE_BITS)
        right_present = by_words or bool(line.present[at].any())
        if by_words:
            right = sum(int(code) % (1 << _CODE_BITS) << _CODE_BITS * place for place, code in enumerate(values[at]))
        else:
            right = int(values[at].astype(np.int32 if is_whole else np.float32).view(np.uint32).sum())
        differs = value != right if is_whole else _differ(value, right, DType.FLOAT32)
        if present != right_present or (present and differs):
            got, should = (
                f"{bits:#010x}" if there else "padding" for there, bits in ((present, value), (right_present, right))
            )
            text = f"at depth {seen.position:,}, {_SIDES[side]} {seen.signal_index} gets {got}, and not {should}"
            yield Finding("operand feed", text, seen.cycle, f"{ENGINE}.{side}_terms.[{seen.signal_index}].value", value)
            return


@np.errstate(all="ignore")
def _array_findings(probed: Probed, tile: Seen, row: Line, col: Line) -> Iterator[Finding]:
    dtype = DType.FLOAT32 if row.dtype.is_float else DType.INT32
    a, b = _centred(row), _centred(col)
    order = np.arange(len(a)).reshape(-1, probed.launch.skip or 1).T.ravel()
    terms = np.concatenate([np.zeros(1, dtype.holder), (a * b)[order][(row.present & col.present)[order]]])
    right = int(encode(np.cumsum(terms, dtype=dtype.holder)[-1], dtype))  # cumsum adds in order, and sum does not
    if _differ(tile.value, right, dtype):
        r, c = divmod(tile.signal_index, probed.geometry.cols)
        text = f"the PE in row {r}, column {c} sums to {_shown(tile.value, dtype)}, and not {_shown(right, dtype)}"
        yield Finding(
            "array", text, tile.cycle, f"{ENGINE}.u_array.gen_row[{r}].gen_col[{c}].u_pe.result_o", tile.value
        )


def _pool_findings(probed: Probed, tile: Seen, finished: int, wanted: Wanted) -> Iterator[Finding]:
    dtype, lane = probed.launch.result.view.dtype, tile.signal_index // probed.geometry.cols
    if _differ(finished, wanted.bits, dtype):
        got, should = _shown(finished, dtype), _shown(wanted.bits, dtype)
        text = f"lane {lane} gives {tile.value:#010x}, which makes {got}, and not {should}"
        yield Finding("pooling", text, tile.cycle, f"{ENGINE}.pool_tile.[{tile.signal_index}]", tile.value)
    for seen in probed.seen["winner"]:
        if wanted.winner is not None and seen.value != wanted.winner:
            text = f"lane {lane} picks input {seen.value}, and not {wanted.winner}"
            yield Finding("pooling", text, seen.cycle, f"{ENGINE}.pool_mask.[{seen.signal_index}]", seen.value)


def _store_findings(probed: Probed, tile: Seen, finished: int) -> Iterator[Finding]:
    dtype, address = probed.launch.result.view.dtype, probed.focus.address
    if not probed.seen["drained"]:
        yield Finding("store", f"the drain never gives out the element at {address:#010x}", tile.cycle)
    for seen in probed.seen["drained"]:
        if seen.value != tile.value:
            text = f"the drain gives {seen.value:#010x} for {address:#010x}, and the tile held {tile.value:#010x}"
            yield Finding("store", text, seen.cycle, f"{ENGINE}.u_store.drained.[{seen.signal_index}].data", seen.value)
    for seen in probed.seen["finished"]:
        if _differ(seen.value, finished, dtype):
            text = f"lane {seen.signal_index} gives {_shown(seen.value, dtype)}, and not {_shown(finished, dtype)}"
            signal = f"{ENGINE}.u_store.finished_data.[{seen.signal_index}]"
            yield Finding("epilogue", text, seen.cycle, signal, seen.value)


def _finished(launch: Launch, bits: int, prior: NDArray[Any], channel: Mapping[str, NDArray[Any]]) -> int:
    """What the golden model's epilogue makes of the value in a tile."""
    setup, dtype = launch.epilogue, launch.result.view.dtype
    if setup.requant:
        return int(encode(_requantised(setup, decode([[bits]], setup.sum_dtype), dtype, channel), dtype)[0, 0])
    if setup.arithmetic is Arithmetic.RAW:
        return bits
    value = decode([[bits]], setup.sum_dtype)
    if setup.arithmetic is Arithmetic.CONVERT:
        value = np.where(setup.relu & (value <= 0), np.float32(0), value)
    else:
        value = epilogue(
            value if setup.sum_dtype is DType.INT32 else value.astype(np.float32),
            DType.INT32 if dtype is DType.INT32 else DType.FLOAT32,
            alpha=setup.alpha,
            beta=setup.beta,
            prior=decode([prior], dtype).astype(np.int32 if dtype is DType.INT32 else np.float32),
            bias=None if setup.bias_address is None else channel["bias"],
            relu=setup.relu,
        )
    if dtype is not DType.INT32:
        value = convert(np.trunc(value) if setup.truncate and dtype is DType.INT8 else value, dtype)
    return int(encode(value, dtype)[0, 0])


def _requantised(
    setup: Epilogue, sums: NDArray[Any], dtype: DType, channel: Mapping[str, NDArray[Any]]
) -> NDArray[Any]:
    assert setup.requant
    rule, clamp, zero, shift, *_ = setup.requant
    if setup.sum_dtype.is_float:
        return np.asarray(np.clip(np.rint(sums + np.float32(setup.beta)), *clamp).astype(dtype.holder))
    keys: dict[str, Any] = {"scale": setup.alpha} if rule == "float" else {"multiplier": setup.alpha, "shift": shift}
    keys = {name: channel.get(name, value) for name, value in keys.items()}
    biased = sums + channel.get("bias", np.int32(0))
    return requantise(biased, dtype, rule, relu=setup.relu, out_zero=zero, clamp=clamp, **keys)  # type: ignore[arg-type]

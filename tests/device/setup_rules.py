"""The rules of rtl/control/setup_decode.sv that depend on the geometry, read from a launch's register values."""

from conv_accel_dv.driver.encode import DTYPES
from conv_accel_dv.driver.launch import EngineOp
from conv_accel_dv.driver.register_table import REGISTERS


def broken_rules(setup, geometry):
    for path, fields in setup.items():
        widths = {name: width for name, width, *_ in REGISTERS[path][1]}
        yield from (f"{path}.{name} overflows" for name, value in fields.items() if not 0 <= value < 1 << widths[name])
    yield from (name for name, holds in _rules(setup, geometry) if not holds)


def _rules(setup, geometry):
    op = setup["schedule.operation"]["op"] + 8 * setup["schedule.operation"]["extended"]
    rows, cols, depth, window = (setup[f"schedule.{name}"]["value"] for name in ("rows", "cols", "depth", "window"))
    chunk, block = setup["schedule.tiling"]["chunk"], setup["schedule.tiling"]["block"]
    row, col = setup["row_operand.format"], setup.get("col_operand.format")
    size, matmul, depthwise = DTYPES[row["dtype"]].size, op == EngineOp.MATMUL, op >= EngineOp.DEPTHWISE
    is_int8, chunked = row["dtype"] == 0, depth > chunk
    packs = depthwise and is_int8
    step = 4 // size if op == EngineOp.PACK or (matmul and is_int8) else 1

    def words(operand, elements):
        return -(-elements * (4 if packs else DTYPES[operand["dtype"]].size) // 4) << operand["panels_log"]

    yield "no count is 0", all((rows, cols, depth, chunk))
    yield "a chunk is whole steps", chunk % step == 0
    yield "a row slot fits", words(row, chunk) <= geometry.row_words
    yield "row pieces", _is_legal_piece(row, packs, geometry.rows, geometry.bus_bytes)
    yield "one row panel", matmul or not (chunked or col) or row["panels_log"] == 0
    if col:
        yield "a column slot fits", words(col, block if depthwise else chunk) <= geometry.col_words
        yield "column pieces", _is_legal_piece(col, packs, geometry.cols, geometry.bus_bytes)
        yield "one column panel", matmul or col["panels_log"] == 0
    if matmul:
        slots, rest = divmod(block, geometry.cols << col["panels_log"])
        yield "four sums", not chunked or (row["panels_log"] + col["panels_log"] <= 2 and slots == 1)
        yield "a block is whole slots, and fits", slots and not rest and slots * words(col, chunk) <= geometry.col_words
    elif depthwise:
        taps, outputs, strip = setup["window.taps"], setup["window.outputs"], setup["window.format"]["strip"]
        yield "a window's rows fit", 0 < outputs["rows"] <= taps["rows"] <= geometry.row_words // words(row, chunk)
        yield "a strip fits", strip < (geometry.cols // 4 if packs else 1)
        if op == EngineOp.DEPTHWISE_WGRAD:
            yield "a filter's row fits a tile", cols == outputs["count"] <= geometry.cols
        else:
            yield "the rows agree", depth == (window - 1) * outputs["rows"] + taps["rows"]
            yield "the results agree", cols == window * outputs["count"] * (4 if packs else 1)
    else:
        yield "the results agree", cols * window == -(-depth // step)


def _is_legal_piece(operand, packs, banks, bus_bytes):
    size, piece, pixels = DTYPES[operand["dtype"]].size, 1 << operand["piece_log"], operand["piece_pixels"]
    if piece < size or not 0 < pixels * piece <= bus_bytes:
        return False
    lines, width = (piece // size, pixels * size) if operand["transposed"] else (pixels, piece)
    if packs:
        return width == 1 or (lines <= 4 and width <= banks)
    most = {1: 2 * banks, 2: banks}.get(width, banks - 1)
    return lines == 1 or (width <= 4 and (operand["panels_log"] == 0 or lines <= most))

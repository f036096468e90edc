"""Restates the rules of rtl/control/setup_decode.sv that depend on the geometry, on a launch's register values."""

from conv_accel_dv.driver.encode import DTYPES, OP_BITS
from conv_accel_dv.driver.launch import EngineOp
from conv_accel_dv.driver.registers import FIELDS
from convdv_golden import DType

WORD = 4  # bytes


def broken_rules(setup, geometry):
    """Return the name of each rule that the set-up breaks."""
    broken = []
    for path, values in setup.items():
        widths = {field.name: field.width for field in FIELDS[path]}
        broken += [f"{path}.{name} overflows" for name, value in values.items() if not 0 <= value < 1 << widths[name]]
    return broken + [name for name, holds in _rules(setup, geometry) if not holds]


def _rules(setup, geometry):
    op = setup["schedule.operation"]["op"] | setup["schedule.operation"]["extended"] << OP_BITS
    rows, cols, depth, window = (setup[f"schedule.{name}"]["value"] for name in ("rows", "cols", "depth", "window"))
    chunk = setup["schedule.tiling"]["chunk"]
    block = setup["schedule.tiling"]["block"]
    row = setup["row_operand.format"]
    col = setup.get("col_operand.format")
    dtype = DTYPES[row["dtype"]]
    matmul = op == EngineOp.MATMUL
    depthwise = op >= EngineOp.DEPTHWISE
    chunked = depth > chunk
    packs = depthwise and dtype is DType.INT8
    step = WORD // dtype.size if op == EngineOp.PACK or (matmul and dtype is DType.INT8) else 1

    def words(operand, elements):
        pitch = WORD if packs else DTYPES[operand["dtype"]].size
        return -(-elements * pitch // WORD) << operand["panels_log"]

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
        taps = setup["window.taps"]
        outputs = setup["window.outputs"]
        yield "a window's rows fit", 0 < outputs["rows"] <= taps["rows"] <= geometry.row_words // words(row, chunk)
        yield "a strip fits", setup["window.format"]["strip"] < (geometry.cols // WORD if packs else 1)
        if op == EngineOp.DEPTHWISE_WGRAD:
            yield "a filter's row fits a tile", cols == outputs["count"] <= geometry.cols
        else:
            yield "the rows agree", depth == (window - 1) * outputs["rows"] + taps["rows"]
            yield "the results agree", cols == window * outputs["count"] * (WORD if packs else 1)
    else:
        yield "the results agree", cols * window == -(-depth // step)


def _is_legal_piece(operand, packs, array_lines, bus_bytes):
    element = DTYPES[operand["dtype"]].size
    pixel_bytes = 1 << operand["piece_log"]
    pixels = operand["piece_pixels"]
    if pixel_bytes < element or not 0 < pixels * pixel_bytes <= bus_bytes:
        return False
    lines, width = (pixel_bytes // element, pixels * element) if operand["transposed"] else (pixels, pixel_bytes)
    if packs:
        return width == 1 or (lines <= WORD and width <= array_lines)
    most_lines = {1: 2 * array_lines, 2: array_lines}.get(width, array_lines - 1)
    return lines == 1 or (width <= WORD and (operand["panels_log"] == 0 or lines <= most_lines))

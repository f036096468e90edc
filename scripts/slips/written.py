"""Holds model-written bugs of the kinds that designers make, each as a right text and a wrong one."""

from pathlib import Path

from .drawn import Slip

_BUGS = {
    "layer_engine": [
        ("mac.sv", "logic signed [31:0] acc;", "logic signed [17:0] acc;"),
        ("mac.sv", "logic signed [ 8:0] centred;", "logic signed [ 7:0] centred;"),
        ("mac.sv", "if (product_valid) acc <=", "if (tap_valid) acc <="),
        ("mac.sv", "product_valid <= 0;", "sum_valid <= 0;"),
        ("requantiser.sv", "(scaled + half) >>> shift", "scaled >>> shift"),
        ("requantiser.sv", "Smallest = -128", "Smallest = -127"),
        ("requantiser.sv", "$signed({1'b0, multiplier})", "{1'b0, multiplier}"),
        ("sequencer.sv", "column >= 5'(width)", "column >= 5'(height)"),
        ("sequencer.sv", "steps = tap_valid && tap_ready", "steps = tap_valid"),
        ("fifo.sv", "level < Depth", "level <= Depth"),
        ("loader.sv", "!busy && !start", "!busy"),
    ],
    "conv_pool": [
        ("conv_pool.sv", "(sum + 128) >>> 8", "(sum + 127) >>> 8"),
        ("conv_pool.sv", "logic signed [39:0] sum", "logic signed [31:0] sum"),
        ("conv_pool.sv", "arrives <= x_req && x_ready", "arrives <= x_req"),
        ("conv_pool.sv", "activated > y_data", "activated < y_data"),
        ("conv_pool.sv", "column + 6 <= width", "column + 6 < width"),
        ("conv_pool.sv", "(c * height + row", "(c * width + row"),
        ("conv_pool.sv", "logic signed [15:0] saturated", "logic [15:0] saturated"),
    ],
    "conv_accel": [
        ("array/processing_element.sv", "* 32'($signed(b[CodeBits*i+:CodeBits]))", "* 32'(b[CodeBits*i+:CodeBits])"),
        ("store/burst_writer.sv", "beats_valid && unsent_q != 0", "beats_valid && unsent_q > 1"),
        ("array/operand_feed.sv", ".load_i(advance && fetched_q && uses_cols_i)", ".load_i(fetched_q && uses_cols_i)"),
    ],
}


def written_slips(device: str, rtl: Path) -> list[Slip]:
    """Return a device's bugs."""
    slips = []
    for file, right, wrong in _BUGS[device]:
        lines = enumerate((rtl / file).read_text().split("\n"), start=1)
        ((number, line),) = [(number, line) for number, line in lines if right in line]
        slips.append(Slip(Path(file), number, line.replace(right, wrong)))
    return slips

"""The coverage of adds. A device gets it only if its limits name that op."""

from convdv.core.coverpoints import Coverpoint, Cross
from convdv_golden import Op

from .common import DIMS, FLOAT_CORNER, LAYOUT, OUT_LAYOUT, TAIL, TILING, TYPE, by_key, with_keys

ADD = Coverpoint("add", by_key("op", [Op.ADD]))
RELU = Coverpoint("add_relu", {"linear": with_keys(relu=False), "relu": with_keys(relu=True)})

COVERPOINTS = (ADD, RELU)
CROSSES = (
    Cross("add_types", ADD, TYPE, RELU),
    Cross("add_layouts", ADD, LAYOUT, OUT_LAYOUT),
    Cross("add_tail", ADD, LAYOUT, TAIL),
    Cross("add_tiling", ADD, DIMS, TILING),
    Cross("add_float_corners", ADD, FLOAT_CORNER),
)

"""The coverage of adds. A device gets it only if its limits list that operation."""

from collections.abc import Iterator, Sequence

from convdv.core.coverpoints import Coverpoint, Cross
from convdv.coverage.common_bins import DIMS, FLOAT_CORNER, LAYOUT, OUT_LAYOUT, TAIL, TILING, TYPE, by_key, with_keys
from convdv.device.limits import Limit
from convdv.ops.shared import quantised_bins as quantised
from convdv_golden import Op

ADD = Coverpoint("add", by_key("op", [Op.ADD]))
RELU = Coverpoint("add_relu", {"linear": with_keys(relu=False), "relu": with_keys(relu=True)})
LEFT_SHIFT = Coverpoint(
    "left_shift",
    {
        "none": quantised.between("left_shift", 0, 0),
        "to_19": quantised.between("left_shift", 1, 19),
        "20": quantised.between("left_shift", 20, 20),
    },
)
_OF_QUANTISED_KEYS = (
    *quantised.OF_ANY_REQUANT,
    *map(quantised.zero_point, ("a_zero", "b_zero")),
    *map(quantised.factor, ("a_scale", "b_scale", "a_multiplier", "b_multiplier")),
    *map(quantised.shift, ("a_shift", "b_shift")),
    LEFT_SHIFT,
)

COVERPOINTS = (ADD, RELU, *_OF_QUANTISED_KEYS)
CROSSES = (
    Cross("add_types", ADD, TYPE, RELU),
    Cross("add_layouts", ADD, LAYOUT, OUT_LAYOUT),
    Cross("add_tail", ADD, LAYOUT, TAIL),
    Cross("add_tiling", ADD, DIMS, TILING),
    Cross("add_float_corners", ADD, FLOAT_CORNER),
)


def quantised_crosses(limits: Sequence[Limit]) -> Iterator[Cross]:
    """Yield the crosses of the quantised keys and types that the limits list."""
    keys = quantised.listed_keys(limits)
    for coverpoint in _OF_QUANTISED_KEYS:
        if coverpoint.name in keys:
            yield Cross(f"add_{coverpoint.name}", ADD, coverpoint)
    if dtypes := quantised.listed_widths(limits, "dtype"):
        yield Cross("add_types", ADD, quantised.WIDTHS["dtype"], RELU, ignore=lambda op, dtype, _: dtype not in dtypes)
    if "requant" in keys:
        yield Cross("add_results", ADD, quantised.RESULT)

"""The cover points: crosses of axes, less the combinations that no valid job has."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import product
from typing import Any

from . import axes as a
from .axes import Axis, Sample

CROSSES: Mapping[str, tuple[Axis, ...]] = {
    "type_by_layout": (a.WINDOWED, a.TYPE, a.LAYOUT),
    "type_by_tiling": (a.OPERATION, a.TYPE, a.TILING),
    "stride_by_padding": (a.WINDOWED, a.STRIDE, a.PADDING),
    "tail_by_layout": (a.WINDOWED, a.LAYOUT, a.TAIL),
    "dims_by_dilation": (a.WINDOWED, a.DIMS, a.DILATION),
    "out_layout": (a.WINDOWED, a.LAYOUT, a.OUT_LAYOUT),
    "conv_filter_layout": (a.CONVOLUTION, a.LAYOUT, a.FILTER_LAYOUT),
    "conv_mode": (a.CONVOLUTION, a.MODE, a.STRIDE),
    "conv_groups": (a.CONVOLUTION, a.GROUPS, a.LAYOUT),
    "conv_split_k": (a.CONVOLUTION, a.SPLIT_K, a.TYPE),
    "conv_out_type": (a.CONVOLUTION, a.TYPE, a.OUT_TYPE),
    "conv_gradient_type": (a.CONVOLUTION, a.GRADIENT_TYPE),
    "conv_epilogue": (a.CONVOLUTION, a.OUT_TYPE, a.EPILOGUE),
    "conv_float_corners": (a.CONVOLUTION, a.OUT_TYPE, a.FLOAT_CORNER),
    "pool_halo": (a.POOLING, a.HALO),
    "pool_count_pad": (a.POOLING, a.COUNT_PAD),
    "pool_float_corners": (a.POOLING, a.FLOAT_CORNER),
    "transpose_blend": (a.TRANSPOSE, a.TYPE, a.BLEND),
    "transpose_tail": (a.TRANSPOSE, a.TAIL),
    "bus_stalls": (a.OPERATION, a.STALL),
    "bus_bursts": (a.BURST,),
    "feed_waits": (a.CONVOLUTION, a.FEED),
    "scenarios": (a.OPERATION, a.SCENARIO),
}


def _is_possible(point: str, names: tuple[str, ...]) -> bool:
    """By the rules of a job, and not by what a device happens to reach."""
    op = names[0]
    rules_broken = (
        op.startswith("pool_bwd") and "int8" in names,
        op in a.POOLING and "padding_past_filter" in names,
        op in a.TRANSPOSE and "float32" in names,
        op == "conv_wgrad" and point == "out_layout",
        op == "conv_fprop" and point == "conv_gradient_type",
        op != "conv_fprop" and names[-1] in ("bias", "all_of_them"),
        point == "conv_out_type" and names[2] not in _out_types(names[1]),
        point == "conv_float_corners" and names[1] in ("int8", "int32"),
        point == "conv_float_corners" and names[1:] in (("e4m3", "infinity"), ("e5m2", "infinity")),  # they saturate
        # That sum starts at +0 and adds values that its type holds, so nothing underflows.
        names[-1] == "negative_zero" and op == "pool_bwd_max",
    )
    return not any(rules_broken)


def _out_types(dtype: str) -> Iterable[str]:
    return ("int32", "int8", "float32") if dtype == "int8" else a.TYPE.keys() - {"int8"}


def _bins(point: str, values: Iterable[Iterable[str]]) -> Iterator[str]:
    return (f"{point}/{','.join(names)}" for names in product(*values) if _is_possible(point, names))


@cache
def all_bins() -> tuple[str, ...]:
    """Each is named "point/value,value"."""
    return tuple(name for point, axes in CROSSES.items() for name in _bins(point, axes))


def bins_hit(seen: Sample, device: object = None) -> frozenset[str]:
    held: dict[int, list[str]] = {}
    for axis in (axis for axes in CROSSES.values() for axis in axes if id(axis) not in held):
        held[id(axis)] = [name for name, value in axis.items() if value.holds(seen)]
    return frozenset(name for point, axes in CROSSES.items() for name in _bins(point, [held[id(one)] for one in axes]))


def values_of(name: str) -> list[a.Value]:
    point, _, values = name.partition("/")
    return [axis[value] for axis, value in zip(CROSSES[point], values.split(","), strict=True)]


def joint_aim(values: Iterable[a.Value]) -> dict[str, Any]:
    return {key: wanted for value in values for key, wanted in value.aim.items()}

"""The coverage of pooling. Crosses ignore what no valid job has, and not what a device lacks."""

import operator
from collections.abc import Callable, Iterator, Sequence

from convdv.core.coverpoints import Bin, Coverpoint, Cross
from convdv.coverage.common_bins import DIMS, FLOAT_CORNER, LAYOUT, OUT_LAYOUT, TAIL, TILING, TYPE, of_job, with_keys
from convdv.device.limits import Limit
from convdv.ops.shared import quantised_bins as quantised
from convdv.ops.shared.window_bins import DILATION, PADDING, STRIDE, window_coverpoints
from convdv.stimulus.kinds import POOLINGS
from convdv_golden import Op, PoolJob


def _two_scales(compare: Callable[[float, float], bool]) -> Bin:
    return of_job(PoolJob, lambda job: job.x_scale and job.out_scale and compare(job.x_scale, job.out_scale))


POOLING = Coverpoint(
    "pooling", {f"{op}_{pool}": with_keys(op=op, pool=pool) for op in POOLINGS for pool in ("max", "avg")}
)
HALO = Coverpoint(
    "halo",
    {
        "no_halo": of_job(PoolJob, lambda job: not any(job.halo_in + job.halo_out), halo_in=0, halo_out=0),
        "input_halo": of_job(PoolJob, lambda job: any(job.halo_in), halo_in=1),
        "output_halo": of_job(PoolJob, lambda job: any(job.halo_out), halo_out=1),
    },
)
COUNT_PAD = Coverpoint(
    "count_pad", {"counts_padding": with_keys(count_pad=True), "counts_inputs": with_keys(count_pad=False)}
)
X_SCALE = Coverpoint(
    "x_scale",
    {"finer": _two_scales(operator.lt), "equal": _two_scales(operator.eq), "coarser": _two_scales(operator.gt)},
)
_OF_QUANTISED_KEYS = (
    *quantised.OF_REQUANTISED_SUMS,
    *map(quantised.each_value, ("rounding", "divide", "ceil_mode", "mask")),
    X_SCALE,
)


def _lacks_type(kind: str, dtype: str, other: str) -> bool:
    return kind.startswith("pool_bwd") and dtype == "int8"


def _lacks_padding(kind: str, stride: str, padding: str) -> bool:
    return padding == "padding_past_filter"


def _lacks_corner(kind: str, corner: str) -> bool:
    # That sum starts at +0 and adds values that its type holds, so nothing underflows.
    return kind == "pool_bwd_max" and corner == "negative_zero"


COVERPOINTS = (*window_coverpoints(POOLING), HALO, COUNT_PAD, *_OF_QUANTISED_KEYS)
CROSSES = (
    Cross("type_by_layout", POOLING, TYPE, LAYOUT, ignore=_lacks_type),
    Cross("type_by_tiling", POOLING, TYPE, TILING, ignore=_lacks_type),
    Cross("stride_by_padding", POOLING, STRIDE, PADDING, ignore=_lacks_padding),
    Cross("tail_by_layout", POOLING, LAYOUT, TAIL),
    Cross("dims_by_dilation", POOLING, DIMS, DILATION),
    Cross("out_layout", POOLING, LAYOUT, OUT_LAYOUT),
    Cross("pool_halo", POOLING, HALO),
    Cross("pool_count_pad", POOLING, COUNT_PAD),
    Cross("pool_float_corners", POOLING, FLOAT_CORNER, ignore=_lacks_corner),
)


def quantised_crosses(limits: Sequence[Limit]) -> Iterator[Cross]:
    """Yield the crosses of the quantised keys and types that the limits list."""
    keys_by_kind = {
        "pool_fwd_max": {"dtype", "ceil_mode", "mask"},
        "pool_fwd_avg": Op.POOL_FWD.operation.keys.keys() - {"mask"},
        "pool_bwd_max": {"ceil_mode"},
        "pool_bwd_avg": {"ceil_mode"},
    }
    return quantised.crosses_by_key(POOLING, _OF_QUANTISED_KEYS, limits, keys_by_kind)

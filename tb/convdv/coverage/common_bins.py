"""The coverpoints that suit any operation, and the makers of bins from which the operations build their own."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from convdv.core.coverpoints import Bin, Coverpoint, Sample
from convdv.stimulus.corner_values import float_format
from convdv.stimulus.draws import Array
from convdv_golden import DType, FloatFormat, Job, Layout

OPERATION = "operation"
"""The name of the coverpoint to which an operation gives a bin for each kind of its jobs."""

_FLOATS = (DType.E4M3, DType.E5M2, DType.FLOAT16, DType.BFLOAT16, DType.FLOAT32)
_WORD_CHANNELS = 4
_JobT = TypeVar("_JobT", bound=Job)


def with_keys(**keys: object) -> Bin:
    """Return the bin of the jobs that have these values."""

    def holds(sample: Sample) -> bool:
        return all(sample.job.get(name, None) == value for name, value in keys.items())

    return Bin(holds, keys, is_exact=True)


def by_key(name: str, values: Iterable[object]) -> dict[str, Bin]:
    """Return a bin for each of some values of a key."""
    return {str(value): with_keys(**{name: value}) for value in values}


def of_job(job_class: type[_JobT], holds: Callable[[_JobT], object], **aim: object) -> Bin:
    """Return the bin of the jobs of one class for which `holds` is true."""
    return Bin(lambda sample: isinstance(sample.job, job_class) and holds(sample.job), aim)


def _float_result(holds: Callable[[Array, FloatFormat], Array], data: str) -> Bin:
    """Return the bin of the jobs in which `holds` is true for some output. The style `data` brings that about."""

    def among_outputs(sample: Sample) -> bool:
        dtype = sample.job.plain.result.dtype
        return dtype in _FLOATS and bool(holds(sample.outputs["out"], float_format(dtype)).any())

    def takes_and_gives_floats(sample: Sample) -> bool:
        job = sample.job.plain
        return job.result.dtype.is_float and (job.dtype.is_float or "prior" in job.inputs or "bias" in job.inputs)

    return Bin(among_outputs, {"data": data}, takes_and_gives_floats)


TYPE = Coverpoint("dtype", by_key("dtype", [dtype for dtype in DType if dtype is not DType.INT32]))
LAYOUT = Coverpoint("layout", by_key("layout", Layout))
OUT_LAYOUT = Coverpoint("out_layout", by_key("out_layout", Layout))
DIMS = Coverpoint(
    "dims",
    {
        "2d": of_job(Job, lambda job: len(job.get("size", ())) == 2, dims=2),
        "3d": of_job(Job, lambda job: len(job.get("size", ())) == 3, dims=3),
    },
)
TAIL = Coverpoint(
    "tail",
    {
        "whole_words": of_job(Job, lambda job: job.get("c", 1) % _WORD_CHANNELS == 0, c=[4, 8, 12]),
        "tail": of_job(Job, lambda job: job.get("c", 0) % _WORD_CHANNELS, c=[1, 3, 5, 9]),
    },
)
# These go by the device's estimate of the job, and not by what the RTL did.
SEVERAL_TILES = Bin(lambda sample: sample.metrics["fill"] > 1, may_hold=lambda sample: sample.metrics["fill"] > 0)
TILING = Coverpoint("tiling", {"one_tile": lambda sample: sample.metrics["fill"] <= 1, "several_tiles": SEVERAL_TILES})
SUBNORMAL = _float_result(lambda y, form: (y != 0) & (np.abs(y) < float(form.info.smallest_normal)), "subnormal")
FLOAT_CORNER = Coverpoint(
    "float_corner",
    {
        "nan": _float_result(lambda y, form: np.isnan(y), "special"),
        "infinity": _float_result(lambda y, form: np.isinf(y), "special"),
        "subnormal": SUBNORMAL,
        "top_binade": _float_result(lambda y, form: np.isfinite(y) & (np.abs(y) > form.high / 2), "extreme"),
        "negative_zero": _float_result(lambda y, form: (y == 0) & np.signbit(y), "subnormal"),
    },
)

COVERPOINTS = (TYPE, LAYOUT, OUT_LAYOUT, DIMS, TAIL, TILING, FLOAT_CORNER)

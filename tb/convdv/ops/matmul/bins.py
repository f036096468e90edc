"""The coverage of matrix products. A device gets it only if its limits list that operation."""

from collections.abc import Iterator, Sequence

from convdv.core.coverpoints import Bin, Coverpoint, Cross
from convdv.coverage.common_bins import FLOAT_CORNER, OPERATION, TILING, TYPE, by_key, of_job, with_keys
from convdv.device.limits import Limit
from convdv.ops.shared import quantised_bins as quantised
from convdv.ops.shared.weighted import bins as weighted
from convdv.ops.shared.weighted.bins import EPILOGUE, OUT_TYPE
from convdv_golden import MatmulJob, Op

_WORD_ELEMENTS = 4


def _tail(key: str) -> Bin:
    """Return the bin of the products in which one size is no whole number of 4-byte words of int8."""
    return of_job(MatmulJob, lambda job: getattr(job, key) % _WORD_ELEMENTS, **{key: [3, 5, 9, 14]})


def _has_whole_words(job: MatmulJob) -> bool:
    return not any(size % _WORD_ELEMENTS for size in (job.m, job.n, job.k))


MATMUL = Coverpoint("matmul", by_key("op", [Op.MATMUL]))
TRANSPOSED = Coverpoint(
    "transposed",
    {
        "neither": with_keys(x_transposed=False, w_transposed=False),
        "x": with_keys(x_transposed=True, w_transposed=False),
        "w": with_keys(x_transposed=False, w_transposed=True),
        "both": with_keys(x_transposed=True, w_transposed=True),
    },
)
BATCH = Coverpoint(
    "matmul_batch",
    {
        "single": with_keys(batch=1),
        "own_w": of_job(MatmulJob, lambda job: job.batch > 1 and not job.shared_w, batch=[2, 3], shared_w=False),
        "shared_w": of_job(MatmulJob, lambda job: job.batch > 1 and job.shared_w, batch=[2, 3], shared_w=True),
    },
)
SHAPE = Coverpoint(
    "matmul_shape",
    {
        "one_row": with_keys(m=1),
        "one_column": with_keys(n=1),
        "one_term": with_keys(k=1),
        "whole_words": of_job(MatmulJob, _has_whole_words, m=[4, 8, 12], n=[4, 8, 12], k=[4, 8, 12]),
        **{f"{key}_tail": _tail(key) for key in ("m", "n", "k")},
    },
)

COVERPOINTS = (MATMUL, Coverpoint(OPERATION, MATMUL.bins), TRANSPOSED, BATCH, SHAPE, *weighted.COVERPOINTS)
CROSSES = (
    Cross("matmul_types", MATMUL, TYPE, TRANSPOSED),
    Cross("matmul_batches", MATMUL, BATCH, TRANSPOSED),
    Cross("matmul_shapes", MATMUL, SHAPE, TRANSPOSED),
    Cross("matmul_tiling", MATMUL, BATCH, TILING),
    Cross("matmul_out_type", MATMUL, TYPE, OUT_TYPE, ignore=weighted.lacks_out_type),
    Cross("matmul_epilogue", MATMUL, BATCH, EPILOGUE),
    Cross("matmul_float_corners", MATMUL, OUT_TYPE, FLOAT_CORNER, ignore=weighted.lacks_corner),
)


def quantised_crosses(limits: Sequence[Limit]) -> Iterator[Cross]:
    """Yield the crosses of the quantised keys and types that the limits list."""
    keys_by_kind = {str(Op.MATMUL): Op.MATMUL.operation.keys.keys()}
    yield from quantised.crosses_by_key(MATMUL, weighted.OF_QUANTISED_KEYS, limits, keys_by_kind)
    if "requant" in quantised.listed_keys(limits):
        yield Cross("requant_results", MATMUL, quantised.RESULT)

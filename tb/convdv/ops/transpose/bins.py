"""The coverage of the transposer's jobs."""

from convdv.core.coverpoints import Coverpoint, Cross
from convdv.coverage.common_bins import OPERATION, TAIL, TILING, TYPE, of_job, with_keys
from convdv_golden import Op, TransposeJob

TRANSPOSE = Coverpoint(
    "transpose",
    {
        f"{name}_{vector}": with_keys(op=Op.TRANSPOSE, direction=direction, vector=vector)
        for name, direction in (("pack", "forward"), ("unpack", "backward"))
        for vector in ("c", "n")
    },
)
BLEND = Coverpoint(
    "blend", {"copy": with_keys(alpha=1, beta=0), "blend": of_job(TransposeJob, lambda job: job.beta, beta=0.5)}
)


def _lacks_type(kind: str, dtype: str, other: str) -> bool:
    return dtype == "float32"


COVERPOINTS = (TRANSPOSE, Coverpoint(OPERATION, TRANSPOSE.bins), BLEND)
CROSSES = (
    Cross("type_by_tiling", TRANSPOSE, TYPE, TILING, ignore=_lacks_type),
    Cross("transpose_blend", TRANSPOSE, TYPE, BLEND, ignore=_lacks_type),
    Cross("transpose_tail", TRANSPOSE, TAIL),
)

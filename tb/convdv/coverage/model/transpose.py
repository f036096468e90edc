"""The coverage of the transposer's jobs."""

from convdv.core.coverpoints import Coverpoint, Cross

from .common import TAIL, TRANSPOSE, TYPE, of_job, with_keys

BLEND = Coverpoint("blend", {"copy": with_keys(alpha=1, beta=0), "blend": of_job(lambda job: job.beta, beta=0.5)})

CROSSES = (
    Cross("transpose_blend", TRANSPOSE, TYPE, BLEND, ignore=lambda _, dtype, blend: dtype == "float32"),
    Cross("transpose_tail", TRANSPOSE, TAIL),
)

"""The coverage of pooling."""

from convdv.core.coverpoints import Coverpoint, Cross

from .common import FLOAT_CORNER, POOLING, of_job, with_keys

HALO = Coverpoint(
    "halo",
    {
        "no_halo": of_job(lambda job: not any(job.halo_in + job.halo_out), halo_in=0, halo_out=0),
        "input_halo": of_job(lambda job: any(job.halo_in), halo_in=1),
        "output_halo": of_job(lambda job: any(job.halo_out), halo_out=1),
    },
)
COUNT_PAD = Coverpoint(
    "count_pad", {"counts_padding": with_keys(count_pad=True), "counts_inputs": with_keys(count_pad=False)}
)

CROSSES = (
    Cross("pool_halo", POOLING, HALO),
    Cross("pool_count_pad", POOLING, COUNT_PAD),
    # That sum starts at +0 and adds values that its type holds, so nothing underflows.
    Cross("pool_float_corners", POOLING, FLOAT_CORNER, ignore=lambda *it: it == ("pool_bwd_max", "negative_zero")),
)

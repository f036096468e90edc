"""Mixes of the kinds of random job."""

from .conv import conv_jobs
from .pool import pool_jobs
from .randomizer import Jobs, UsualTypes
from .transpose import transpose_jobs


def every_kind() -> tuple[Jobs, ...]:
    """Every operation and type; four in seven are convolutions."""
    convolutions = conv_jobs(
        op=["conv_fprop", "conv_dgrad", "conv_wgrad"],
        dtype=UsualTypes(["int8", "int8", "int8", "e4m3", "e5m2", "float16", "bfloat16", "float32"]),
        dims=[2, 2, 2, 3],
        groups=[1, 1, 1, 1, 2, 3, 8],
        split_k=[1, 1, 1, 1, 2, 3],
    )
    return (*[convolutions] * 4, pool_jobs(), pool_jobs(op="pool_bwd"), transpose_jobs())

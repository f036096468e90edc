"""Pooling and transposer tests."""

from convdv import RandomJobsTest, pool_jobs, transpose_jobs


class PoolMax(RandomJobsTest):
    """Max pooling and its mask, in every type and layout, with halos, ties and NaNs."""

    jobs = pool_jobs(pool="max")


class PoolAvg(RandomJobsTest):
    """Average pooling, with and without padding in the divisor."""

    jobs = pool_jobs(pool="avg")


class PoolBwd(RandomJobsTest):
    """Max and average pooling backward, with windows that overlap and windows that leave gaps."""

    jobs = pool_jobs(op="pool_bwd")


class Transpose(RandomJobsTest):
    """Packing and unpacking along C and N, as a copy and as a blend."""

    jobs = transpose_jobs()

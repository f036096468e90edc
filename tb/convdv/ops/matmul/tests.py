"""Tests of matrix products."""

from convdv.ops.shared.weighted.needs import A_QUANTISED_JOB, A_RULE
from convdv.stimulus.kinds import INTEGERS, matmul_jobs
from convdv.testlib.random_test import RandomJobsTest


class Matmul(RandomJobsTest):
    """Matrix products of every type and shape, in batches, with transposed operands and the whole epilogue."""

    jobs = matmul_jobs()
    count = 100


class QuantisedMatmul(RandomJobsTest):
    """Matrix products with zero points, an integer bias, each rounding rule, scales by column and clamps."""

    jobs = matmul_jobs(dtype=INTEGERS).preferring(requant=A_RULE)
    _needs = (A_QUANTISED_JOB,)

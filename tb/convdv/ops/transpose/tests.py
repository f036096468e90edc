"""Tests of the transposer."""

from convdv.stimulus.kinds import transpose_jobs
from convdv.testlib.random_test import RandomJobsTest


class Transpose(RandomJobsTest):
    """Packing and unpacking along C and N, as a copy and as a blend."""

    jobs = transpose_jobs()

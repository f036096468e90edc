"""Verify a convolution accelerator bit for bit. These names are the public API; every module below is private."""

from .stimulus.dice import around
from .stimulus.kinds import conv_jobs, pool_jobs, transpose_jobs
from .stimulus.tests import RandomJobsTest

__all__ = ["RandomJobsTest", "around", "conv_jobs", "pool_jobs", "transpose_jobs"]

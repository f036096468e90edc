"""Verify a convolution accelerator bit for bit. These names are the public API; every module below is private."""

from .cases import Arrays
from .devices import Estimate, MemoryMappedDevice, Pauses, StreamingDevice
from .stimulus.dice import around
from .stimulus.kinds import conv_jobs, pool_jobs, transpose_jobs
from .stimulus.tests import RandomJobsTest

__all__ = [
    "Arrays",
    "Estimate",
    "MemoryMappedDevice",
    "Pauses",
    "RandomJobsTest",
    "StreamingDevice",
    "around",
    "conv_jobs",
    "pool_jobs",
    "transpose_jobs",
]

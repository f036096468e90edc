"""Verify a convolution accelerator bit for bit. These names are the public API; every module below is private."""

from .core.cases import Arrays
from .core.device import Estimate, MemoryMappedDevice, Pauses, StreamingDevice
from .stimulus.kinds import conv_jobs, pool_jobs, transpose_jobs
from .stimulus.randomizer import around
from .testlib.random_test import RandomJobsTest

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

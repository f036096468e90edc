"""Verify a convolution accelerator bit for bit. These names are the public API; every module below is private."""

from .core.cases import Arrays, Case
from .core.coverpoints import Bin, Coverpoint, Cross, Sample
from .core.debug_hooks import DebugHooks, Finding, Handshake
from .core.device import Estimate, MemoryMappedDevice, Pauses, StreamingDevice
from .core.results import Failure
from .stimulus.conv import conv_jobs
from .stimulus.generic import op_jobs
from .stimulus.pool import pool_jobs
from .stimulus.randomizer import around
from .stimulus.transpose import transpose_jobs
from .testlib.random_test import RandomJobsTest

__all__ = [
    "Arrays",
    "Bin",
    "Case",
    "Coverpoint",
    "Cross",
    "DebugHooks",
    "Estimate",
    "Failure",
    "Finding",
    "Handshake",
    "MemoryMappedDevice",
    "Pauses",
    "RandomJobsTest",
    "Sample",
    "StreamingDevice",
    "around",
    "conv_jobs",
    "op_jobs",
    "pool_jobs",
    "transpose_jobs",
]

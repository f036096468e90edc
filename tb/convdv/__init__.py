"""Verify a convolution accelerator bit for bit. These names are the public API; every module below is private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from convdv_golden import Floats, Option, Tensor

from .core.beats import pack, unpack
from .core.cases import Arrays, Case
from .core.coverpoints import Bin, Coverpoint, Cross, Sample
from .core.errors import CheckError, SetupError
from .core.pins import ClockPin, InputStream, OutputStream, ResetPin
from .core.point import MemoryTiming
from .core.results import Failure
from .core.timing import BusError, BusTiming, Stall
from .device.base import Estimate, MemoryMappedDevice
from .device.debug_hooks import DebugHooks, Finding, Handshake
from .device.packing import Packed
from .device.proofs import ArithmeticProof, ProtocolProof
from .device.streaming import Pauses, StreamingDevice
from .device.windows import Window
from .stimulus.kinds import add_jobs, around, conv_jobs, every_kind, op_jobs, pool_jobs, transpose_jobs

# These need cocotb, which takes half a second to import, so `__getattr__` fetches them when they are first used.
if TYPE_CHECKING:
    from .agents.items import JobTransaction
    from .agents.memory.agent import MemoryDriver, MemoryMonitor
    from .agents.registers.agent import RegisterAgent
    from .agents.stream.agent import StreamDriver, StreamMonitor
    from .testlib.cycle_counts import CycleCountTest
    from .testlib.directed import DirectedTest
    from .testlib.random_test import RandomJobsTest
    from .uvm.checking import CoverageCollector, Predictor, Scoreboard
    from .uvm.env import Env
    from .uvm.sequences import JobSequence, Scenario

_SLOW_MODULES = (
    *("testlib.random_test", "testlib.directed", "testlib.cycle_counts", "uvm.sequences", "uvm.checking", "uvm.env"),
    *("agents.memory.agent", "agents.stream.agent", "agents.registers.agent"),
)

__all__ = [
    "ArithmeticProof",
    "Arrays",
    "Bin",
    "BusError",
    "BusTiming",
    "Case",
    "CheckError",
    "ClockPin",
    "CoverageCollector",
    "Coverpoint",
    "Cross",
    "CycleCountTest",
    "DebugHooks",
    "DirectedTest",
    "Env",
    "Estimate",
    "Failure",
    "Finding",
    "Floats",
    "Handshake",
    "InputStream",
    "JobSequence",
    "JobTransaction",
    "MemoryDriver",
    "MemoryMappedDevice",
    "MemoryMonitor",
    "MemoryTiming",
    "Option",
    "OutputStream",
    "Packed",
    "Pauses",
    "Predictor",
    "ProtocolProof",
    "RandomJobsTest",
    "RegisterAgent",
    "ResetPin",
    "Sample",
    "Scenario",
    "Scoreboard",
    "SetupError",
    "Stall",
    "StreamDriver",
    "StreamMonitor",
    "StreamingDevice",
    "Tensor",
    "Window",
    "add_jobs",
    "around",
    "conv_jobs",
    "every_kind",
    "op_jobs",
    "pack",
    "pool_jobs",
    "transpose_jobs",
    "unpack",
]


def __getattr__(name: str) -> Any:
    for module in _SLOW_MODULES if name in __all__ else ():
        if found := getattr(import_module(f"convdv.{module}"), name, None):
            return found
    raise AttributeError(f"module 'convdv' has no attribute '{name}'")

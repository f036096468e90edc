"""Verify a convolution accelerator bit for bit. These names are the public API; every module below is private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from convdv_golden import Floats, Option, Tensor

from .core.cases import Arrays, Case
from .core.coverpoints import Bin, Coverpoint, Cross, Sample
from .core.errors import CheckError, SetupError
from .core.point import MemoryTiming
from .core.results import Failure
from .core.timing import BusError, BusTiming, Stall
from .device.base import Estimate, MemoryMappedDevice
from .device.debug_hooks import DebugHooks, Finding, Handshake
from .device.packing import Packed
from .device.proofs import ArithmeticProof, ProtocolProof
from .device.streaming import Pauses, StreamingDevice
from .device.windows import Window
from .ports.ahb import AhbPort
from .ports.apb import ApbPort
from .ports.avalon import AvalonPort, AvalonRegisterPort
from .ports.axi4 import Axi4Port
from .ports.axi4.registers import Axi4RegisterPort
from .ports.axi_lite import AxiLitePort
from .ports.base import Behaviour, PortAgent
from .ports.bus import Bus
from .ports.hls import ApControl
from .ports.memory import MemoryPort
from .ports.naming import Naming
from .ports.obi import ObiPort, ObiRegisterPort
from .ports.pins import ClockPin, DonePin, ResetPin, StartPin
from .ports.pins.interrupt import InterruptPin
from .ports.sram import SramPort
from .ports.stream import InputStream, OutputStream
from .ports.stream.beats import pack, unpack
from .ports.tcdm import TcdmPort
from .ports.wiring import Wiring
from .ports.wishbone import WishbonePort, WishboneRegisterPort
from .software.c_driver import CDriver
from .software.registers import RegisterMap
from .stimulus.kinds import add_jobs, around, conv_jobs, every_kind, matmul_jobs, op_jobs, pool_jobs, transpose_jobs

# These need cocotb, which takes half a second to import, so `__getattr__` fetches them when they are first used.
if TYPE_CHECKING:
    from .api import JobResult, RunResult, run_jobs, run_test
    from .ports.clock import wait_cycles
    from .ports.registers.agent import RegisterAgent
    from .testlib.cycle_counts import CycleCountTest
    from .testlib.directed import DirectedTest
    from .testlib.random_test import RandomJobsTest
    from .uvm.agent import MemoryDriver, MemoryMonitor, StreamDriver, StreamMonitor
    from .uvm.checking import CoverageCollector, Predictor, Scoreboard
    from .uvm.env import Env
    from .uvm.items import JobTransaction
    from .uvm.scenario import Scenario
    from .uvm.sequences import JobSequence

_SLOW_MODULES = (
    "testlib.random_test",
    "testlib.directed",
    "testlib.cycle_counts",
    "uvm.scenario",
    "uvm.sequences",
    "uvm.checking",
    "uvm.env",
    "uvm.agent",
    "ports.clock",
    "ports.registers.agent",
    "api",
)

__all__ = [
    "AhbPort",
    "ApControl",
    "ApbPort",
    "ArithmeticProof",
    "Arrays",
    "AvalonPort",
    "AvalonRegisterPort",
    "Axi4Port",
    "Axi4RegisterPort",
    "AxiLitePort",
    "Behaviour",
    "Bin",
    "Bus",
    "BusError",
    "BusTiming",
    "CDriver",
    "Case",
    "CheckError",
    "ClockPin",
    "CoverageCollector",
    "Coverpoint",
    "Cross",
    "CycleCountTest",
    "DebugHooks",
    "DirectedTest",
    "DonePin",
    "Env",
    "Estimate",
    "Failure",
    "Finding",
    "Floats",
    "Handshake",
    "InputStream",
    "InterruptPin",
    "JobResult",
    "JobSequence",
    "JobTransaction",
    "MemoryDriver",
    "MemoryMappedDevice",
    "MemoryMonitor",
    "MemoryPort",
    "MemoryTiming",
    "Naming",
    "ObiPort",
    "ObiRegisterPort",
    "Option",
    "OutputStream",
    "Packed",
    "Pauses",
    "PortAgent",
    "Predictor",
    "ProtocolProof",
    "RandomJobsTest",
    "RegisterAgent",
    "RegisterMap",
    "ResetPin",
    "RunResult",
    "Sample",
    "Scenario",
    "Scoreboard",
    "SetupError",
    "SramPort",
    "Stall",
    "StartPin",
    "StreamDriver",
    "StreamMonitor",
    "StreamingDevice",
    "TcdmPort",
    "Tensor",
    "Window",
    "Wiring",
    "WishbonePort",
    "WishboneRegisterPort",
    "add_jobs",
    "around",
    "conv_jobs",
    "every_kind",
    "matmul_jobs",
    "op_jobs",
    "pack",
    "pool_jobs",
    "run_jobs",
    "run_test",
    "transpose_jobs",
    "unpack",
    "wait_cycles",
]


def __getattr__(name: str) -> Any:
    for module in _SLOW_MODULES if name in __all__ else ():
        if found := getattr(import_module(f"convdv.{module}"), name, None):
            return found
    raise AttributeError(f"module 'convdv' has no attribute '{name}'")

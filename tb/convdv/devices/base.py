"""What the bench needs to know of a device."""

import math
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from convdv_golden import Job, TensorSpec

from ..cases import Arrays
from .inspector import Inspector

if TYPE_CHECKING:
    from pyuvm import uvm_component

    from ..uvm.stage import Stage


class Estimate(NamedTuple):
    """A rough idea of a job's run, for sizing random jobs and for the watchdog."""

    cycles: float
    fill: float = 0  # its size as a share of the on-chip buffers; above 1 it needs several tiles


class Device:
    """A design, and how to run a job on it. One instance lives in each process."""

    top: ClassVar[str]
    configs: ClassVar[Mapping[str, Mapping[str, int]]] = {"default": {}}  # the top module's parameters
    flags: ClassVar[Sequence[str]] = ()  # for Verilator
    limits: Mapping[str, Collection[Any]] = {}  # the values that each job key may have
    scenarios: Collection[str] = ()  # what tests may do to it besides running jobs
    waivers: ClassVar[Path | None] = None  # of coverage
    edges: Sequence[int] = (4,)  # widths that random sizes should fall on either side of

    def __init__(self, config: str, rtl: Path) -> None:
        self.config = config
        self.rtl = rtl

    def source_files(self) -> tuple[Path, ...]:
        raise NotImplementedError

    def refusal(self, job: Job) -> str | None:
        """Why the device cannot run a job, if it cannot."""
        for key, allowed in self.limits.items():
            value = getattr(job, key)
            entries = value if isinstance(value, tuple) else (value,)
            if any(entry not in allowed for entry in entries):
                return f"{key}: the device takes {_shown(allowed)}, not {', '.join(map(str, entries))}"
        return None

    def estimate(self, job: Job) -> Estimate:
        elements = sum(math.prod(spec.shape) for spec in (*job.inputs.values(), *job.results.values()))
        return Estimate(elements + job.macs / 4)

    def peak_macs(self, job: Job) -> float | None:
        """The most multiply-adds a cycle for the job's type, if that is known."""
        return None

    def bus_bytes(self) -> float | None:
        """The most bytes that the device reads from memory in a cycle, or writes to it, if that is known."""
        return None

    def inspector(self) -> Inspector:
        return Inspector()

    def connect(self, dut: Any, parent: "uvm_component") -> None:
        """Called once in the simulator, in the build phase: make bus models and UVM components here."""


class MemoryMappedDevice(Device):
    """A device that reads and writes tensors in memory. Its top module holds a `convdv_harness` named `u_harness`."""

    def stored(self, job: Job) -> dict[str, TensorSpec]:
        """How each input and result lies in memory. `prior` lies in `out`."""
        return {key: spec for key, spec in (job.inputs | job.results).items() if key != "prior"}

    def workspace(self, job: Job) -> int:
        """Bytes that the device may write besides the results. `launch` gets their address as `workspace`."""
        return 0

    def tables(self, job: Job) -> Arrays:
        """Arrays of the driver's own that the device reads. `launch` gets their addresses under the same names."""
        return {}

    async def launch(self, job: Job, addresses: Mapping[str, int]) -> Mapping[str, float] | None:
        """Start the device on tensors that are in place, and return when it has finished, with any figures."""
        raise NotImplementedError

    async def play(self, scenario: str, stage: "Stage") -> None:
        """Instead of `launch`: do one of `scenarios` to the device, and leave the job's right result in memory."""
        raise NotImplementedError


def _shown(allowed: Collection[Any]) -> str:
    if isinstance(allowed, range) and allowed.step == 1:
        return f"{allowed.start} to {allowed.stop - 1}"
    return ", ".join(map(str, allowed))

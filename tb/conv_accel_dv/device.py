"""Describes conv_accel to the bench."""

import math
import re
from collections.abc import Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from convdv import (
    Arrays,
    Axi4Port,
    AxiLitePort,
    DebugHooks,
    DonePin,
    Estimate,
    MemoryMappedDevice,
    MemoryTiming,
    ResetPin,
    SetupError,
)
from convdv_golden import ConvJob, Job, PoolJob, TensorSpec, WeightedJob

from .configs import CONFIGS, REVISION, Geometry, Parameters, geometry_fault, random_geometry, unknown_parameter
from .coverage import COUNTERS, COVERPOINTS
from .cycles.job import job_cycles
from .driver.registers import ADDRESSES, word_of
from .driver.views import WORD_BYTES
from .limits import LIMITS
from .planner import plan, plan_anywhere
from .planner.averages import needs_counts, window_counts
from .planner.choice import QUICK
from .planner.conv import partial_sums
from .planner.pool import stored_mask
from .probes.hooks import ConvAccelDebugHooks
from .proofs import PROOFS

if TYPE_CHECKING:
    from pyuvm import uvm_component


_HERE = Path(__file__).parent
_SETUP_CYCLES = 500  # to write one launch's registers
_LONGEST_DEPTH = (1 << 32) - 1


def _own_rtl() -> Path:
    """Return the RTL's folder. A checkout runs its own `rtl`, and not the copy that installing it has frozen."""
    packages = _HERE.parent
    return packages.parent / "rtl" if packages.name == "tb" else packages / "convdv_rtl"


class ConvAccel(MemoryMappedDevice):
    """The adapter of conv_accel. A subclass may have its own `configs`, or its own `top` and `sources` around it.

    Attributes:
        geometry: The parameters of the configuration in use.
        host: The driver, once the simulator has called `connect`.
    """

    top = "conv_accel"
    sources = ("conv_accel.f",)
    rtl_folder = _own_rtl()
    waivers = _HERE / "waivers.toml"
    plan = _HERE / "plan.toml"
    limits = LIMITS
    coverpoints = COVERPOINTS
    counters = COUNTERS
    proofs = PROOFS
    test_modules = ("conv_accel_dv.tests", "conv_accel_dv.speed")
    configs: ClassVar = {name: geometry.parameters for name, geometry in CONFIGS.items()}
    mutation_config = "tiny"
    mutation_reset = ("rst_ni", 0)

    clock = "clk_i"
    rst = ResetPin("rst_ni", active=0, cycles=4)
    dram = Axi4Port("m_axi", known_data=True)
    registers = AxiLitePort("s_axil", start_address=ADDRESSES["control"], start_mask=word_of("control", {"start": 1}))
    irq = DonePin("irq_o")

    def __init__(self, config: str, rtl: Path) -> None:
        super().__init__(config, rtl)
        _check_revision(rtl)
        self.geometry = Geometry.of(self.parameters)
        self.edges = (WORD_BYTES, self.geometry.rows, self.geometry.cols, self.geometry.bus_bytes)

    @classmethod
    def parameter_refusal(cls, parameters: Parameters) -> str | None:
        has_own_top = cls.sources is not ConvAccel.sources  # which may have more parameters
        if not has_own_top and (cause := unknown_parameter(parameters)):
            return cause
        return geometry_fault(parameters)

    def random_parameters(self, rng: np.random.Generator) -> Mapping[str, int]:
        return random_geometry(rng)

    def refusal(self, job: Job) -> str | None:
        if isinstance(job, WeightedJob) and job.dtype.is_float and not self.geometry.float_macs:
            config_lacks_them = not type(self).configs[self.config].get("FloatMacs", 1)
            design = f"the {self.config} configuration" if config_lacks_them else "a design with FloatMacs=0"
            verb = "convolve" if isinstance(job, ConvJob) else "multiply"
            return f"dtype: {design} has no float multiply-add, so it cannot {verb} {job.dtype}"
        if isinstance(job, PoolJob) and job.c * math.prod(job.filter) > _LONGEST_DEPTH:
            return "filter: the window's taps times the channels must stay below 2^32"
        return None

    def estimate(self, job: Job) -> Estimate:
        return _estimate(job, self.geometry)

    def predict_cycles(self, job: Job, memory: MemoryTiming) -> float:
        return job_cycles(plan_anywhere(job, self.geometry), self.geometry, memory)

    def peak_macs(self, job: Job) -> float:
        macs_a_pe = 1 if job.dtype.is_float else WORD_BYTES
        return self.geometry.rows * self.geometry.cols * macs_a_pe

    def bus_bytes(self) -> float:
        return self.geometry.bus_bytes

    def stored(self, job: Job) -> dict[str, TensorSpec]:
        specs = super().stored(job)
        if isinstance(job, PoolJob) and "mask" in specs:
            specs["mask"] = stored_mask(job)
        return specs

    def workspace(self, job: Job) -> int:
        return sum(partial.nbytes for partial in partial_sums(job))

    def tables(self, job: Job) -> Arrays:
        return {"counts": window_counts(job)} if isinstance(job, PoolJob) and needs_counts(job) else {}

    def debug_hooks(self) -> DebugHooks:
        return ConvAccelDebugHooks(self, self.geometry)

    def connect(self, parent: "uvm_component") -> None:
        from .driver.host import Host  # only a simulator needs cocotb

        self.host = Host(self.dut.irq_o, self.registers, parent)

    async def launch(self, job: Job, addresses: Mapping[str, int]) -> Mapping[str, float]:
        return await self.host.run(plan(job, addresses, self.geometry))

    @cached_property
    def scenarios(self) -> Mapping[str, type]:  # type: ignore[override]
        from .scenarios import SCENARIOS  # slow to import

        return SCENARIOS


def _check_revision(rtl: Path) -> None:
    """Refuse RTL with other registers, since a job that uses none of those could pass on it."""
    package = rtl / "common/conv_pkg.sv"
    if not package.is_file():  # the build says what is missing
        return
    stated = re.search(rb"\bRevision\s*=\s*(\d+)", package.read_bytes())
    if not stated or int(stated[1]) != REVISION:
        found = f"Revision = {int(stated[1])}" if stated else "no Revision"
        raise SetupError(f"{package}: states {found}, and this testbench drives only revision {REVISION} of conv_accel")


@lru_cache(maxsize=512)  # a job is drawn with several estimates, and may run only many jobs later
def _estimate(job: Job, geometry: Geometry) -> Estimate:
    cycles = fill = worst_waits = 0.0
    for launch in plan_anywhere(job, geometry, QUICK):
        cycles += launch.repeats * (launch.cycles + _SETUP_CYCLES)
        fill = max(fill, launch.fill)
        worst_waits += launch.worst_wait
    usual = Estimate(cycles, fill)
    return usual._replace(margin=usual.margin + worst_waits / cycles)

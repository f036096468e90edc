"""What the bench needs to know of a device. docs/reference/adapter.md is the manual of these classes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from convdv.core.cases import Arrays, Case
from convdv.core.coverpoints import Coverpoint, Cross
from convdv.core.errors import SetupError
from convdv.core.point import MemoryTiming
from convdv.ports.declared import Ports, declared_ports
from convdv_golden import DType, Floats, Job, JobError, Option, Tensor, TensorSpec, float_results

from .arithmetic import Figures, measured
from .debug_hooks import DebugHooks
from .limits import Limit, limit_for, read_limits, refusal
from .packing import Packed
from .proofs import Proof
from .windows import Windows, choices_for, lack_of_room

AdapterJob: TypeAlias = Any
"""The job that an adapter's method gets. An override may give it the class of its own operation, such as `ConvJob`."""


class Estimate(NamedTuple):
    """A rough idea of a job's run, for sizing random jobs and for the watchdog.

    Args:
        cycles: About how long the job takes without stalls.
        fill: Its size as a share of the on-chip buffers. Above 1 it needs several tiles.
        margin: After so many times `cycles`, the job counts as hung.
    """

    cycles: float
    fill: float = 0
    margin: float = 6


class Device:
    """A design, and how to run a job on it. An adapter is a subclass of `StreamingDevice` or `MemoryMappedDevice`.

    Its ports are class attributes under names of its own, in any mix: `dram = Axi4Port("m_axi")`.
    """

    # The design.
    top: ClassVar[str]  # the top module
    sources: ClassVar[Sequence[str]]  # HDL files and .f lists, relative to the adapter or to --rtl
    clock: ClassVar[str] = "clk"  # the port of the main clock
    rtl_folder: ClassVar[Path | None] = None  # where `sources` start without --rtl; None is the adapter's folder
    list_root: ClassVar[str | Path | None] = None  # where the paths in its .f lists start; None is each list's folder
    rtl_instance: ClassVar[str | None] = None  # what to synthesise, if that is not all of `top`: a path below it
    configs: ClassVar[Mapping[str, Mapping[str, Any]]] = {"default": {}}  # the top module's parameters, and macros
    flags: ClassVar[Sequence[str]] = ()  # for Verilator
    vhdl_libraries: ClassVar[Mapping[str, Sequence[str]]] = {}  # further files and lists, by their library's name
    cells: ClassVar[str | Path | Sequence[str | Path]] = ()  # a vendor whose cells it uses, or a folder of models

    # Its jobs and its arithmetic.
    limits: ClassVar[Mapping[str, Any] | Sequence[Mapping[str, Any]]] = ()  # the jobs that it takes
    accumulator: ClassVar[DType | str | None] = None  # if it adds floats in another order: the type that it adds in
    floats: ClassVar[Floats | None] = None  # if it flushes subnormals or truncates
    job_options: ClassVar[Mapping[str, Option | Tensor]] = {}  # keys and input arrays of its own
    job_results: ClassVar[Mapping[str, Tensor]] = {}  # `out` in another shape or type, and further results
    max_distance: ClassVar[int] = 1  # the steps by which a layer with its `requantiser` may be off a model's runtime
    address_windows: ClassVar[Windows | None] = None  # where tensors may lie in memory; without it, anywhere
    max_in_flight: ClassVar[int] = 1  # how many calls of `launch` or `run` may be under way at once
    edges: Sequence[int] = (4,)  # widths that random sizes should fall on either side of

    # Its verification.
    skip_checks: ClassVar[Mapping[str, str]] = {}  # the checks that it waives, each with the reason
    waivers: ClassVar[Path | None] = None  # a file of waivers of coverage
    plan: ClassVar[Path | str | None] = None  # the test plan; a subclass does not inherit it
    proofs: Sequence[Proof] = ()  # for `convdv prove`
    coverpoints: Sequence[Coverpoint | Cross] = ()  # besides the framework's
    counters: ClassVar[Mapping[str, str | None]] = {}  # for the profiler; one of stalled cycles has a column's heading
    scenarios: Mapping[str, Any] = {}  # what tests may do to it besides running jobs: a `Scenario` class by name
    test_modules: ClassVar[Sequence[str]] = ()  # the names of modules with tests of its own
    mutation_config: ClassVar[str] = "default"  # what `convdv mutate` takes without --config; a small one is faster
    mutation_reset: ClassVar[tuple[str, int] | None] = None  # the instance's reset port and active level, for proofs

    # In the simulator.
    dut: Any  # the top module, or the wrapper around it, whose signals have the names of its ports
    harness: Any  # Python's side of the harness, if the device has a bus
    memory: Any  # allocates, reads and writes device memory, unless the adapter gives the name to something else
    _in_flight: Sequence[Any] = ()  # the bench's own list

    def __init__(self, config: str, rtl: Path) -> None:
        self.config = config
        self.rtl = rtl

    @property
    def parameters(self) -> Mapping[str, float | str]:
        """The top module's parameters, in the chosen configuration and with any `--param`."""
        return self.configs[self.config]

    @classmethod
    def parameter_refusal(cls, parameters: Mapping[str, float | str]) -> str | None:
        """Return why the design cannot have these parameters, or None. It is asked before an instance is made."""
        return None

    def random_parameters(self, rng: np.random.Generator) -> Mapping[str, float | str] | None:
        """Draw parameters from `rng` for a plan's `random_params`. A draw that is refused is made again."""
        return None

    def refusal(self, job: AdapterJob) -> str | None:
        """Return why the device cannot run a job, or None. An override can only narrow `limits`."""
        return refusal(limits_of(self), job)

    def estimate(self, job: AdapterJob) -> Estimate:
        """Return about how long a job takes. Random jobs are sized by it, and the watchdog is set by it."""
        elements = sum(math.prod(spec.shape) for spec in (*job.inputs.values(), *job.results.values()))
        return Estimate(elements + job.macs / 4, margin=200)  # enough for a read from memory before each multiply

    def predict_cycles(self, job: AdapterJob, memory: MemoryTiming) -> float | None:
        """Return the job's cycles without stalls, as exactly as they are known without a simulator, or None."""
        return None

    def reference(self, job: AdapterJob, inputs: Arrays) -> Arrays:
        """Return what the device must give. This method is the golden model, and gives the results of `job.plain`.

        Args:
            job: What the device was to compute.
            inputs: The job's arrays by name, in logical order.

        Returns:
            An array in logical order for each key of `job.results`.
        """
        figures: Figures = {}
        if job.dtype.is_float and (floats := floats_of(self)):
            results: Arrays = float_results(job, inputs, floats)
        else:
            results, figures = measured(job, inputs)
        vars(self).get("_convdv_figures", []).append(figures)
        return results

    def requantiser(self, job: AdapterJob, scales: NDArray[np.float64]) -> Mapping[str, Any] | None:
        """Convert a model's scales for a device that cannot round as the model's runtime does.

        Args:
            job: A layer of the model, as a job with the runtime's rule.
            scales: For each output channel, the real number by which the layer multiplies its sums.

        Returns:
            The job keys that make the device do about the same, such as `requant`, `multiplier` and `shift`. An array
            has an entry for each channel. With None, the device gives raw sums if it can.
        """
        return None

    def peak_macs(self, job: AdapterJob) -> float | None:
        """Return the most multiply-adds a cycle for the job's type, or None if that is not known."""
        return None

    def bus_bytes(self) -> float | None:
        """Return the most bytes that the device reads from memory in a cycle, or writes to it, or None."""
        return None

    def debug_hooks(self) -> DebugHooks:
        """Return what the debugger should know of the device's inside."""
        return DebugHooks()

    def stored(self, job: AdapterJob) -> dict[str, Any]:
        """Return the tensors that lie in memory, each as a `TensorSpec` or a `Packed`. `prior` lies in `out`."""
        return {}

    def workspace(self, job: AdapterJob) -> int:
        """Return how many bytes the device may write besides the results. Their address is named `workspace`."""
        return 0

    def tables(self, job: AdapterJob) -> Arrays:
        """Return arrays of the driver's own that the device reads. Their addresses have the same names."""
        return {}

    def addresses_of(self, job: Job) -> Mapping[str, int]:
        """Return the byte address of each tensor that `stored` has put into memory for a job that is running."""
        addresses: Mapping[str, int] = _in_flight(self, job).addresses
        return addresses

    def inputs_of(self, job: Job) -> Arrays:
        """Return the arrays of a job that is running by name, in logical order, for a driver that packs them."""
        # The reference needs the inputs unspoilt.
        return {name: values.copy() for name, values in _in_flight(self, job).case.inputs.items()}

    def axil_master(self, host: Any) -> Any:
        """Return cocotbext-axi's manager on an instance of `convdv_axil_host` in a wrapper by hand."""
        return self.harness.axil_master(host)

    def connect(self, parent: Any) -> None:
        """Make bus models and UVM components of your own below `parent`. It is called once, in the build phase."""

    async def reset(self) -> None:
        """Set pins or load tables after each reset. In a device that declares no reset, this is the reset itself."""


class MemoryMappedDevice(Device):
    """A device that reads its inputs from memory and writes its results there. Its adapter defines `launch`."""

    def stored(self, job: AdapterJob) -> dict[str, Any]:
        return {key: spec for key, spec in (job.inputs | job.results).items() if key != "prior"}

    async def launch(self, job: AdapterJob, addresses: Mapping[str, int]) -> Mapping[str, float] | None:
        """Start the device on tensors that are in place, and return when it has finished.

        Args:
            job: What the device is to compute.
            addresses: The byte address of each input, result and table, by name.

        Returns:
            Any metrics of the job by name, such as the values of `counters`.
        """
        raise NotImplementedError


def _in_flight(device: Device, job: Job) -> Any:
    """Return the bench's object for a job that is running."""
    for flight in device._in_flight:
        if flight.job is job:
            return flight
    raise ValueError("that is not a job that `launch` or `run` was given")


def ports_of(device: Device | type[Device]) -> Ports:
    """Return the ports that an adapter declares."""
    adapter: type = device if isinstance(device, type) else type(device)
    return _ports_of_class(adapter)


@cache
def _ports_of_class(adapter: type) -> Ports:
    ports = Ports(declared_ports(adapter))
    has_own_wrapper = issubclass(adapter, MemoryMappedDevice) and not ports.needs_wrapper
    return replace(ports, has_own_wrapper=has_own_wrapper)


def limits_of(device: Device) -> tuple[Limit, ...]:
    """Return the device's limits in the one form that the bench reads. They are read once for each instance."""
    if "_convdv_limits" not in vars(device):
        try:
            vars(device)["_convdv_limits"] = read_limits(device.limits)
        except JobError as error:
            raise SetupError(f"{type(device).__name__}.{error}") from None
    limits: tuple[Limit, ...] = vars(device)["_convdv_limits"]
    return limits


@lru_cache(maxsize=16)
def limit_of(device: Device, job: Job) -> Limit | None:
    """Return the first of the device's limits that takes a job. A job that is being drawn is asked about often."""
    return limit_for(limits_of(device), job)


def refusal_of(device: Device, job: Job, inputs: Arrays | None = None) -> str | None:
    """Say why the device cannot run a job. Its limits hold whatever its own `refusal` says."""
    outside = refusal(limits_of(device), job, inputs) if inputs or not limit_of(device, job) else None
    if outside or type(device).refusal is Device.refusal:
        return outside or _misfit(device, job)
    return device.refusal(job) or _misfit(device, job)


@contextmanager
def figures_of_references(device: Device) -> Iterator[list[Figures]]:
    """Yield a list that gains the figures of each call of the base class's `reference`."""
    figures: list[Figures] = []
    vars(device)["_convdv_figures"] = figures
    try:
        yield figures
    finally:
        del vars(device)["_convdv_figures"]


def floats_of(device: Device) -> Floats | None:
    """Return how the device's floats differ from the golden model's, or None."""
    return device.floats


def use_small_jobs(device: Device) -> None:
    """Have random jobs for this instance be smaller, since its simulator is slow."""
    vars(device)["_convdv_small_jobs"] = True


def has_small_jobs(device: Device) -> bool:
    """Return whether `use_small_jobs` holds for the device."""
    return "_convdv_small_jobs" in vars(device)


def estimated_cycles(device: Device, case: Case) -> float:
    """Return about how long a case takes without stalls, with all its partners."""
    return sum(device.estimate(member.job).cycles for member in case.members)


def memory_sizes(device: Device, job: Job, stored: Mapping[str, TensorSpec | Packed], tables: Arrays) -> dict[str, int]:
    """Return the bytes that a job takes in memory, by the keys of its addresses."""
    sizes = {key: tensor.nbytes for key, tensor in (dict(stored) | dict(tables)).items()}
    if workspace := device.workspace(job):
        sizes["workspace"] = int(workspace)
    return sizes


def windows_of(device: Device) -> Windows | None:
    """Return where the device's tensors may lie, or None for anywhere."""
    return device.address_windows if ports_of(device).has_memory else None


def _misfit(device: Device, job: Job) -> str | None:
    """Return why a job's tensors do not fit the device's address windows, or None."""
    if not (windows := windows_of(device)):
        return None
    try:
        sizes = memory_sizes(device, job, device.stored(job), device.tables(job))
    except (JobError, SetupError):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise SetupError(f"the adapter's stored, tables or workspace failed outside the simulator: {cause}") from None
    return lack_of_room(sizes, choices_for(windows, list(sizes)))

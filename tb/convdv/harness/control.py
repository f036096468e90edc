"""Python's side of the harness's HDL. It works once a job, and sleeps while the job runs."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

from cocotb.handle import Immediate
from cocotb.triggers import RisingEdge

from convdv.core.clock import CLOCK_PERIOD_PS
from convdv.core.errors import CheckError, SetupError, waiver_hint
from convdv.core.point import Point
from convdv.core.timing import BusError, BusTiming
from convdv.ports.apb.host import ApbMaster
from convdv.ports.axi4.python_memory import PythonMemory, replaceable_port
from convdv.ports.axi_lite.host import AxiLiteHost, axil_master
from convdv.ports.clock import leave_edge, now_ps, wait_cycles
from convdv.ports.memory.hangs import bus_state
from convdv.ports.memory.settings import BusCounters, pack_error, pack_timing, pack_waivers
from convdv.ports.present import PresentPorts
from convdv.ports.registers.host import RegisterHost
from convdv.ports.registers.responses import ResponseCheck

from .memory.address_space import AddressSpace
from .memory.regions import RegionTable

_MAX_COUNT = (1 << 64) - 1
_COUNTED_BY_THE_JOB = ("cycles", "launches")  # the others are in u_counters


class Harness:
    """Drives an instance of the harness. Await `reset` before anything else.

    `reset`, `interrupt` and `wait_cycles` return between two rising edges, where nothing can race with the clock.

    Args:
        handle: The instance, which is named `u_harness`.
        python_memory: Whether a model in Python stands for the main memory port, as a second opinion.
        point: Settings of the memory that hold for every job.
        waived: The names in the adapter's `skip_checks`.
    """

    def __init__(
        self, handle: Any, python_memory: bool = False, point: Point | None = None, waived: Collection[str] = ()
    ) -> None:
        self.point = point or Point()
        self.memory = AddressSpace(on_change=self._publish)
        self.clock = handle.clk_o
        self.ports = PresentPorts(handle.u_counters)
        self.hosts: list[RegisterHost] = []
        self.has_python_memory = python_memory
        self._handle = handle
        self._job = handle.u_job
        self._watchdog = handle.u_watchdog
        self._counters = {
            counter.name: getattr(self._job if counter.name in _COUNTED_BY_THE_JOB else handle.u_counters, counter.name)
            for counter in fields(BusCounters)
        }
        self._table = RegionTable()
        self._seed = 0
        self._timing = BusTiming()
        self._waived = waived
        self.responses = ResponseCheck(is_on="error_responses" not in waived)
        self._open_prompt_blocks = 0
        self._fault_reported = False
        self._model: PythonMemory | None = None

        handle.u_clock.python_memory.value = python_memory
        self._job.timing.value = pack_timing(BusTiming())
        self._job.waived.value = pack_waivers(waived)
        self._watchdog.armed.value = False
        self._publish()
        if (own_port := handle._get("u_axi")) is not None:
            self.offer_to_python_memory(own_port)

    def offer_to_python_memory(self, port: Any) -> None:
        """Put the model in Python on a port's instance, if that was asked for and this is the main port."""
        if self.has_python_memory and (pins := replaceable_port(port)) is not None:
            self._model = PythonMemory(pins, self.clock, self._handle.rst_no, self._table)

    def apb_master(self, host: Any) -> ApbMaster:
        """Return a manager on an instance of `convdv_apb_host`."""
        manager = ApbMaster(host, self.responses)
        self.hosts.append(manager)
        return manager

    def axil_master(self, host: Any) -> AxiLiteHost:
        """Return cocotbext-axi's manager on an instance of `convdv_axil_host`."""
        manager = axil_master(host, self.responses)
        self.hosts.append(manager)
        return manager

    @property
    def cycle(self) -> int:
        """The job's cycle, which is 0 until and at its first start."""
        return int(self._job.cycle.value)

    @property
    def has_ended_a_launch(self) -> bool:
        """Whether a launch has started and ended since the job began."""
        return bool(int(self._counters["cycles"].value))

    @property
    def clock_level(self) -> Any:
        """The signal that the stream engine toggles to make the clock, in a build in which it does."""
        return self._handle.u_clock.level

    def check_set_up(self) -> None:
        """Raise SetupError for a flag or an option that does not go with the device's ports."""
        if self.has_python_memory and not self._model:
            raise SetupError("--memory python replaces the device's first AXI4 port, and this device has none")
        self.ports.check_point(self.point)
        self.ports.require_waivers(self._waived)

    async def reset(self, cycles: int = 4) -> None:
        """Reset the device and the buses, at any time. It clears a fault, and leaves memory and counters alone."""
        if cycles < 1:
            raise ValueError(f"a reset takes at least one cycle, not {cycles}")
        await leave_edge()
        self._handle.u_clock.reset_request.value = True
        await wait_cycles(cycles + self._of_the_slowest_clock(cycles + 1))
        self._handle.u_clock.reset_request.value = False
        await wait_cycles(2 + self._of_the_slowest_clock(2))  # to pass a register, and one out of reset
        self._fault_reported = False

    async def restart_clocks(self, seed: int) -> None:
        """Give each extra clock a phase that depends only on the seed."""
        if cycles := self._of_the_slowest_clock(2):
            self._handle.u_clock.restart_ps.value = now_ps()
            self._handle.u_clock.restart_seed.value = seed & _MAX_COUNT
            await self.wait_cycles(cycles + 1)

    def reaches(self, memory: str) -> list[int]:
        """Return how many bytes each port of a memory can address."""
        return self._table.reaches(memory)

    def note_host_read(self, memory: str, address: int, size: int) -> None:
        """Let `stale_reads` know of a read by the driver."""
        self._table.note_read(memory, address, size)

    def set_timing(self, timing: BusTiming, seed: int) -> None:
        """Give the register buses a job's timing."""
        self._seed = seed & _MAX_COUNT
        self._timing = timing
        self._time_hosts()

    def begin_job(
        self, timing: BusTiming, seed: int, cycle_budget: int, idle_limit: int, error: BusError | None = None
    ) -> None:
        """Give all ports a job's timing, clear the counters and arm the watchdog. The budget counts from now."""
        if min(cycle_budget, idle_limit) < 1:
            raise ValueError(f"the cycle budget and the idle limit must be positive, not {cycle_budget}, {idle_limit}")
        self.set_timing(timing, seed)
        self._fault_reported = False
        self.memory.allows_any_access = False
        self._publish()
        self._table.take_stale_reads()
        # At once, so that no one reads the last job's values.
        for signal in (*self._counters.values(), self._job.cycle, self._job.start_ps, self._watchdog.age):
            signal.value = Immediate(0)
        self._job.seed.value = self._seed
        self._job.timing.value = pack_timing(timing, self.ports.word_latency(self.point))
        self._job.read_error.value = pack_error(error, "read")
        self._job.write_error.value = pack_error(error, "write")
        self._watchdog.budget.value = min(int(cycle_budget), _MAX_COUNT)
        self._watchdog.idle_limit.value = min(int(idle_limit), _MAX_COUNT)
        self._watchdog.armed.value = True
        if self._model:
            self._model.begin_job(timing, self._seed, error)

    def end_job(self) -> None:
        """Disarm the watchdog. Raise a fault that `fault` has not returned, so that none goes unnoticed."""
        self._watchdog.armed.value = False
        if self._model:
            self._model.end_job()
        if self._watchdog.fault.value and not self._fault_reported:
            raise self._report_fault()

    @contextmanager
    def prompt_host(self) -> Iterator[None]:
        """Within it, register accesses have the default timing, whatever the job's."""
        self._open_prompt_blocks += 1
        self._time_hosts()
        try:
            yield
        finally:
            self._open_prompt_blocks -= 1
            self._time_hosts()

    async def writes_answered(self) -> None:
        """Wait for the responses to the register writes that have returned without them."""
        for host in self.hosts:
            await host.writes_answered()

    def check_responses(self) -> None:
        """Raise for an error response to a register access, if the adapter has not looked at it."""
        self.responses.require_all_seen()

    def stale_reads(self) -> str | None:
        """Tell, once, of the job's reads that came before a write's response and got the old data."""
        count, address = self._table.take_stale_reads()
        if not count:
            return None
        return (
            f"{count:,} read {'beat' if count == 1 else 'beats'} did not wait for a write's response and got the old"
            f" data, first at {address:#010x} ({self.memory.describe(address)})"
        )

    async def fault(self) -> CheckError:
        """Wait for a stray access or a hang, and return it. The fault stands until a reset."""
        while not self._watchdog.fault.value:
            await RisingEdge(self._watchdog.fault)
        return self._report_fault()

    async def interrupt(self) -> None:
        """Wait until `done_i` has ended the launch, and the checks and counters have seen that."""
        await self.writes_answered()
        if not self._job.interrupt_seen.value:
            await RisingEdge(self._job.interrupt_seen)
        await leave_edge()

    async def wait_cycles(self, cycles: int) -> None:
        """Let that many rising edges pass, once all register writes have been answered."""
        await self.writes_answered()
        await wait_cycles(cycles)

    async def pulse(self, signal: Any) -> None:
        """Hold a signal high for one rising edge."""
        await self.writes_answered()
        await leave_edge()
        signal.value = 1
        try:
            await wait_cycles(1)
        finally:  # a reset in mid-job may cancel the caller
            signal.value = 0

    def counters(self) -> BusCounters:
        """Return what the harness has counted since the job began."""
        return BusCounters(**{name: int(signal.value) for name, signal in self._counters.items()})

    def _of_the_slowest_clock(self, cycles: int) -> int:
        """Return cycles of the slowest extra clock in cycles of the main one, or 0 if there is no extra clock."""
        return -(-cycles * int(self._handle.u_clock.longest_period_ps.value) // CLOCK_PERIOD_PS)

    def _publish(self) -> None:
        self._table.publish(self.memory.regions.values(), self._seed)
        self._table.set_rules(self.memory.checks_reads, self.memory.allows_any_access)

    def _time_hosts(self) -> None:
        for host in self.hosts:
            host.begin(BusTiming() if self._open_prompt_blocks else self._timing, self._seed)

    def _report_fault(self) -> CheckError:
        self._fault_reported = True
        return self._stray_access() if self._watchdog.was_stray.value else self._hang()

    def _stray_access(self) -> CheckError:
        watchdog = self._watchdog
        address, cycle = int(watchdog.stray_address.value), int(watchdog.stray_cycle.value)
        memory = self._table.memory_name(int(watchdog.stray_memory.value))
        where = f"{address:#010x} of the memory '{memory}'" if memory else f"{address:#010x}"
        where += f" ({self.memory.describe(address, memory)}) at cycle {cycle:,}"
        if watchdog.stray_is_read.value:
            return CheckError(f"stray read of {where}; {waiver_hint('stray_reads')}", "stray_read", cycle)
        return CheckError(f"stray write to {where}", "stray_write", cycle)

    def _hang(self) -> CheckError:
        watchdog = self._watchdog
        cycle = int(watchdog.cycle.value)
        if watchdog.was_idle.value:
            cause = f"no bus handshake for {int(watchdog.idle_limit.value):,} cycles"
        else:
            cause = f"the job and its set-up are over their budget of {int(watchdog.budget.value):,} cycles"
        ending = "the launch has not ended"
        if self._handle.done_q.value:
            ending = "the done signal is still high from before this launch; it must fall before it can end another"
        state = bus_state(watchdog, ending, BusTiming() if self._model else self._timing)
        last_handshake = max(0, cycle - int(watchdog.quiet.value))
        return CheckError(f"hang at cycle {cycle:,}: {cause}; {state}", "hang", last_handshake)

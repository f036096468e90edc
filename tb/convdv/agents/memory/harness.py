"""Python's side of `convdv_harness` and `convdv_bare_harness`. It works once a job, and sleeps while the job runs."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

from cocotb.handle import Immediate
from cocotb.simtime import get_sim_time
from cocotb.triggers import RisingEdge, Timer

from convdv.agents.bus_models import AxiLiteHost, axil_master
from convdv.agents.registers.apb import ApbMaster
from convdv.agents.responses import ResponseCheck
from convdv.core.errors import CheckError, SetupError
from convdv.core.point import Point, flag_of
from convdv.core.results import AXI4, AXI4_LITE
from convdv.core.timing import (
    APB_FREEDOMS,
    FIRST_SERVED,
    HOST_FREEDOMS,
    MEMORY_FREEDOMS,
    BusCounters,
    BusError,
    BusTiming,
)
from convdv.device.checks import CHECKS, waiver_hint
from convdv.harness import CLOCK_PERIOD_PS

from .address_space import AddressSpace
from .faults import read_fault
from .python_memory import PythonMemory
from .regions import RegionTable

_MAX_COUNT = (1 << 64) - 1
_CERTAIN = 1 << 15  # a chance of 1 in stall_t
# As convdv_pkg::waivers_t.
_WAIVERS = ("exclusive_accesses", "obi_byte_enables", "obi_addresses", "obi_responses", "idle_reads", "idle_grants")


class Harness:
    """Drives the harness's instance `handle`. Await `reset` before anything else.

    `reset`, `interrupt` and `wait_cycles` return between two rising edges, where nothing can race with the clock.
    """

    def __init__(
        self, handle: Any, python_memory: bool = False, point: Point | None = None, waived: Collection[str] = ()
    ) -> None:
        self.point = point or Point()
        self.memory = AddressSpace(on_change=self._publish)
        self.clock = handle.clk_o
        self._handle = handle
        self._job = handle.u_job
        self._watchdog = handle.u_watchdog
        self._counters = {field.name: self._find_counter(field.name) for field in fields(BusCounters)}
        self._table = RegionTable()
        self._seed = 0
        self._timing = BusTiming()
        self._hosts: list[AxiLiteHost] = []
        self._apb_hosts: list[ApbMaster] = []
        self._waived = waived
        self._responses = ResponseCheck(is_on="error_responses" not in waived)
        self._prompt = 0  # how many `prompt_host` blocks are open
        self._fault_reported = False
        self._model = None
        if python_memory:
            if not hasattr(handle, "u_memory"):
                raise SetupError("--memory python replaces the AXI4 port of convdv_harness, and this device has none")
            self._model = PythonMemory(handle.u_memory.u_python, self.clock, handle.rst_no, self._table)
        handle.u_clock.python_memory.value = python_memory
        self._job.timing.value = _pack_timing(BusTiming())
        self._job.waived.value = sum((name in waived) << bit for bit, name in enumerate(reversed(_WAIVERS)))
        self._watchdog.armed.value = False
        self._publish()

    @property
    def cycle(self) -> int:
        """The job's cycle: 0 until and at its first start."""
        return int(self._job.cycle.value)

    @property
    def buses(self) -> tuple[str, ...]:
        """The kinds of AXI port that the device has."""
        has_axi = hasattr(self._handle, "u_memory") or bool(self._handle.u_counters.has_axi_port.value)
        return (AXI4,) * has_axi + (AXI4_LITE,) * bool(self._hosts)

    @property
    def obi_latency(self) -> int:
        """0 if there is no OBI port, or it has its own."""
        return self.point.latency if self.point.latency and self._handle.u_counters.has_obi_port.value else 0

    def check_point(self) -> None:
        """Raises for a setting of the memory that none of the device's ports would follow."""
        for key in self.point.memory:
            counters = self._handle.u_counters
            can_stall = key == "bandwidth" and counters.has_stalling_port.value
            if not (AXI4 in self.buses or counters.has_obi_port.value or can_stall):
                ports = "AXI4, OBI, TCDM or stalling SRAM" if key == "bandwidth" else "AXI4 or OBI"
                raise SetupError(f"{flag_of(key)}: it takes an {ports} port, and this device has none")

    def require_waivers(self) -> None:
        """Raise SetupError for a port's parameter that switches a check off, if the adapter gives no reason for it."""
        if self._handle.u_counters.has_unheld_port.value and "held_requests" not in self._waived:
            raise SetupError(
                f"a convdv_tcdm_port has Held 0, which switches a check off; {waiver_hint('held_requests')}"
            )

    @property
    def behaviours(self) -> tuple[str, ...]:
        """In words, those of the job's freedoms that few devices have met before, and that a port of this one gets."""
        names = MEMORY_FREEDOMS * (AXI4 in self.buses and not self._model) + HOST_FREEDOMS * bool(self._hosts)
        names += APB_FREEDOMS * bool(self._apb_hosts)
        used = [name for name in names if getattr(self._timing, name)]
        words = [self._timing.in_words(name) for name in used]
        if waivable := [name for name in used if name in CHECKS]:
            words.append(f"the adapter's skip_checks can waive {', '.join(waivable)}")
        return tuple(words)

    async def reset(self, cycles: int = 4) -> None:
        """Resets the device and the bus, at any time. Clears a fault, and leaves memory and counters as they are."""
        if cycles < 1:
            raise ValueError(f"a reset takes at least one cycle, not {cycles}")
        await self._leave_edge()
        self._handle.u_clock.reset_request.value = True
        await self._pass(cycles + self._of_the_slowest_clock(cycles + 1))
        self._handle.u_clock.reset_request.value = False
        await self._pass(2 + self._of_the_slowest_clock(2))  # to pass a register, and one out of reset
        self._fault_reported = False

    async def restart_clocks(self, seed: int) -> None:
        """Gives each extra clock a phase that depends only on the seed."""
        if cycles := self._of_the_slowest_clock(2):
            self._handle.u_clock.restart_ps.value = now_ps()
            self._handle.u_clock.restart_seed.value = seed & _MAX_COUNT
            await self.wait_cycles(cycles + 1)

    def reaches(self, memory: str) -> list[int]:
        """For each port of a memory, how many bytes its addresses reach."""
        return self._table.reaches(memory)

    def begin_job(
        self, timing: BusTiming, seed: int, cycle_budget: int, idle_limit: int, error: BusError | None = None
    ) -> None:
        """Clears the counters and arms the watchdog. The budget counts from now."""
        if min(cycle_budget, idle_limit) < 1:
            raise ValueError(f"the cycle budget and the idle limit must be positive, not {cycle_budget}, {idle_limit}")
        self._seed = seed & _MAX_COUNT
        self._timing = timing
        self._fault_reported = self.memory.allows_any_access = False
        self._publish()
        self._table.take_stale_reads()
        self._time_hosts()
        # At once, so that no one reads the last job's values.
        for signal in (*self._counters.values(), self._job.cycle, self._job.start_ps, self._watchdog.age):
            signal.value = Immediate(0)
        self._job.seed.value = self._seed
        self._job.timing.value = _pack_timing(timing, self.obi_latency)
        self._job.read_error.value = _pack_error(error, "read")
        self._job.write_error.value = _pack_error(error, "write")
        self._watchdog.budget.value = min(int(cycle_budget), _MAX_COUNT)
        self._watchdog.idle_limit.value = min(int(idle_limit), _MAX_COUNT)
        self._watchdog.armed.value = True
        if self._model:
            self._model.begin_job(timing, self._seed, error)

    @contextmanager
    def prompt_host(self) -> Iterator[None]:
        """Within it, register accesses have the plain timing, whatever the job's."""
        self._prompt += 1
        self._time_hosts()
        try:
            yield
        finally:
            self._prompt -= 1
            self._time_hosts()

    async def writes_answered(self) -> None:
        """Waits for the responses to the register writes that have returned without them."""
        for host in self._hosts:
            await host.writes_answered()

    def stale_reads(self) -> str | None:
        """Tells, once, of the job's reads that came before a write's response and got the old data."""
        count, address = self._table.take_stale_reads()
        if not count:
            return None
        return (
            f"{count:,} read beat{'s' * (count != 1)} did not wait for a write's response and got the old data,"
            f" first at {address:#010x} ({self.memory.describe(address)})"
        )

    def end_job(self) -> None:
        """Disarms the watchdog. Raises a fault that `fault` has not returned, so that none goes unnoticed."""
        self._watchdog.armed.value = False
        if self._model:
            self._model.end_job()
        if self._watchdog.fault.value and not self._fault_reported:
            raise self._report_fault()

    def check_responses(self) -> None:
        """Raise for an error response to a register access, if the adapter has not looked at it."""
        self._responses.require_all_seen()

    async def fault(self) -> CheckError:
        """Waits for a stray access or a hang. The fault stands until a reset."""
        while not self._watchdog.fault.value:
            await RisingEdge(self._watchdog.fault)
        return self._report_fault()

    async def interrupt(self) -> None:
        """Waits until `done_i` is high with no launch running, and the checks and counters have seen it."""
        await self.writes_answered()
        if not self._job.interrupt_seen.value:
            await RisingEdge(self._job.interrupt_seen)
        await self._leave_edge()

    async def wait_cycles(self, cycles: int) -> None:
        """Lets that many rising edges pass, with one timer."""
        await self.writes_answered()
        await self._pass(cycles)

    async def _pass(self, cycles: int) -> None:
        if cycles > 0:
            phase = now_ps() % CLOCK_PERIOD_PS
            await Timer(cycles * CLOCK_PERIOD_PS - phase + CLOCK_PERIOD_PS // 4, "ps")

    async def pulse(self, signal: Any) -> None:
        """Holds a signal high for one rising edge."""
        await self.writes_answered()
        await self._leave_edge()
        signal.value = 1
        await self.wait_cycles(1)
        signal.value = 0

    def apb_master(self, host: Any) -> ApbMaster:
        self._apb_hosts.append(ApbMaster(host, self._responses))
        return self._apb_hosts[-1]

    def axil_master(self, host: Any) -> AxiLiteHost:
        self._hosts.append(axil_master(host, self._responses))
        return self._hosts[-1]

    def counters(self) -> BusCounters:
        return BusCounters(**{name: int(signal.value) for name, signal in self._counters.items()})

    async def _leave_edge(self) -> None:
        if now_ps() % CLOCK_PERIOD_PS == 0:
            await Timer(CLOCK_PERIOD_PS // 4, "ps")

    def _of_the_slowest_clock(self, cycles: int) -> int:
        """As cycles of the harness's clock; 0 if it is the only one."""
        return -(-cycles * int(self._handle.u_clock.longest_period_ps.value) // CLOCK_PERIOD_PS)

    def _find_counter(self, name: str) -> Any:
        return getattr(self._job if name in ("cycles", "launches") else self._handle.u_counters, name)

    def _publish(self) -> None:
        self._table.publish(self.memory.regions.values(), self._seed)
        self._table.set_rules(self.memory.checks_reads, self.memory.allows_any_access)

    def _time_hosts(self) -> None:
        hosts: list[AxiLiteHost | ApbMaster] = [*self._hosts, *self._apb_hosts]
        for host in hosts:
            host.set_timing(BusTiming() if self._prompt else self._timing, self._seed)

    def _report_fault(self) -> CheckError:
        self._fault_reported = True
        return read_fault(self._handle, self.memory, self._table, BusTiming() if self._model else self._timing)


def now_ps() -> int:
    return round(get_sim_time("ps"))


def _pack_timing(timing: BusTiming, obi_latency: int = 0) -> int:
    """As convdv_pkg::timing_t."""
    values = [value for it in timing.stalls for value in (round(it.chance * _CERTAIN), it.longest, it.shortest)]
    values += [timing.min_latency, timing.max_latency, timing.in_flight]
    values += [timing.reorder, timing.ready_waits, timing.junk]
    values += [timing.aw_waits_for_w, timing.w_waits_for_aw, timing.reorder_b, timing.late_writes]
    values += [FIRST_SERVED.index(timing.single_port), timing.bandwidth or 0, obi_latency]
    return int.from_bytes(b"".join(int(value).to_bytes(2) for value in values))


def _pack_error(error: BusError | None, channel: str) -> int:
    """As convdv_pkg::injection_t."""
    return error.code << 32 | int(error.index) if error and error.channel == channel else 0

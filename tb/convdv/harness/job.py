"""A job between its start and its verdict."""

import time
from collections import Counter
from collections.abc import Awaitable, Iterator, Mapping
from inspect import isawaitable
from typing import Any, NoReturn

import numpy as np
from cocotb.triggers import RisingEdge, Timer, select

from convdv.core.cases import Case
from convdv.core.clock import CLOCK_PERIOD_PS, JOB_START_PREFIX
from convdv.core.errors import CheckError
from convdv.core.results import UNKNOWN, Failure
from convdv.core.timing import SIDES, BusError, BusTiming, Stall
from convdv.device.base import MemoryMappedDevice
from convdv.device.checks import as_run_on
from convdv.device.streaming import Pauses, StreamingDevice
from convdv.ports.behaviours import with_delays
from convdv.ports.clock import now_ps, wait_cycles
from convdv.ports.stream import InputStream, OutputStream
from convdv.ports.stream.pauses import shared_pauses

from .bench import Bench
from .deadline import Deadline
from .memory.tensors import Tensors
from .wrapper import HOST_DONE

_SCENARIO_CYCLES = 10_000  # for a scenario's own register accesses
_SCENARIO_RUNS = 4  # the runs that a scenario's budget allows for, where Python keeps the deadline
_CYCLES_AFTER = 100  # so that a request which comes late fails its own job, even the last of a run


class JobInFlight:
    """One job with its own buffers, deadline, random numbers and result. A scenario gets it as `context`.

    Attributes:
        job: The job.
        addresses: Where its tensors lie in memory, by name.
        rng: Random numbers that follow from its seed, for a scenario.
        harness: Python's side of the harness, or None if the device has none.
        returned: What the adapter's last `run` or `launch` gave.
        error: The check that the job failed, if it has failed one.
    """

    wait_cycles = staticmethod(wait_cycles)

    def __init__(self, case: Case, bench: Bench) -> None:
        self.case = case
        self.job = case.job
        self.harness = bench.harness
        self.timing = _timing_for(case, bench)
        self.seed = case.members[0].conditions.seed  # partners share their timing, whichever of them is the case's own
        self.rng = np.random.default_rng(self.seed)
        self.tensors: Tensors | None = None
        self.events: set[str] = set()
        self.returned: Any = None
        self.error: CheckError | None = None
        self.began = self.driven = time.perf_counter()  # in real time: before its set-up, and after it
        self._bench = bench
        self._device = bench.device
        self._start_ps = now_ps()
        self._returned_ps: int | None = None
        self._drawn_pauses = Counter[tuple[str, bool]]()
        self._pauses = self._make_pauses() if isinstance(self._device, StreamingDevice) else None

    @property
    def addresses(self) -> Mapping[str, int]:
        return self.tensors.addresses if self.tensors else {}

    @property
    def has_returned(self) -> bool:
        """Whether the last `run` has come to its end."""
        return self._returned_ps is not None

    async def set_up(self) -> None:
        """Put the job's tensors into memory, and begin."""
        ports = self._bench.ports
        if self.harness:
            self.harness.check_set_up()
            await self.harness.restart_clocks(self.seed)
        if ports.has_streams or not ports.has_launches:
            await RisingEdge(self._bench.clock)
        self._start_ps = now_ps()
        if not ports.has_launches:  # otherwise the harness prints it, at the first start
            print(f"{JOB_START_PREFIX}{self._start_ps}", flush=True)
        if ports.has_memory:
            self.harness.memory.check_reads("stray_reads" not in self._bench.waived)
            self._lay_out()
        self.begin()

    def begin(self, error: BusError | None = None, extra_cycles: int = 0) -> None:
        """Put the results' memory back as it was, clear the counters, and let the deadline count from now.

        Args:
            error: An error response that the memory is to give.
            extra_cycles: More time for the scenario's own register accesses.
        """
        seed = self.seed
        self.deadline = self._deadline(extra_cycles)
        if self._bench.ports.has_launches:
            self.harness.end_job()
            if self.tensors:
                self.tensors.restore()
            self.harness.begin_job(self.timing, seed, *self.deadline, error)
        elif self.harness:
            self.harness.set_timing(self.timing, seed)
        self._bench.begin(self.timing, seed)

    async def run(self) -> None:
        """Call the adapter's `run` or `launch`. The result of the last call is checked."""
        for agent in self._bench.agents:
            agent.begin_run()
        await self._await_adapter()
        for agent in self._bench.agents:
            agent.end_run()

    async def reset(self, calls_adapter: bool = True) -> None:
        """Drop all transfers, reset the device, and make memory and the counters ready for another `run`.

        Args:
            calls_adapter: False leaves out the adapter's `reset`, to see the device just as its pins leave it.
        """
        await self._bench.reset(calls_adapter)
        self._bench.check()
        if self._bench.ports.has_launches:
            self.begin()

    def note(self, event: str) -> None:
        """Record for coverage that something has happened during the job."""
        self.events.add(event)

    async def complete(self, work: Awaitable[None]) -> None:
        """Do the job's work and let the ports finish, unless it hangs or a port finds a fault first."""
        watches: list[Awaitable[object]] = [self._bench.failed.wait()]
        if not self._bench.ports.has_launches:  # otherwise the harness keeps the deadline
            watches.append(self._watch_deadline())
        try:
            await select(*watches, self._with_ending(work))
        except Exception:
            if not self._bench.fault:  # what follows from a fault, such as an unknown taken for 0, is not the cause
                raise

    def failure(self) -> Failure | None:
        """Return the job's failure so far. A port's fault goes before what the adapter made of it."""
        if fault := self._bench.fault:
            error, time_ps = fault
        elif self.error:
            error, time_ps = self.error, None
        else:
            return None
        cycle = error.cycle if error.cycle is not None else self._cycle_at(now_ps() if time_ps is None else time_ps)
        message = f"{error} at cycle {cycle:,}" if error.kind == UNKNOWN and time_ps is not None else str(error)
        return Failure(error.kind, message, cycle=cycle)

    def metrics(self) -> dict[str, float]:
        """Return what the bench has counted during the job."""
        counted = Counter[str]()
        if self._pauses:
            counted.update(self._pause_metrics())
        for agent in self._bench.agents:
            counted.update(agent.metrics())
        if self._bench.ports.has_launches:
            return {**counted, **vars(self.harness.counters())}
        end_ps = None if self.error or self._bench.fault else self._returned_ps
        return {**counted, "cycles": self._cycle_at(end_ps or now_ps())}

    async def _await_adapter(self) -> None:
        self.returned = self._returned_ps = None
        running = self._call_adapter()
        assert isawaitable(running), "its run must be an `async def`"
        self.returned = await running
        self._returned_ps = now_ps()

    def _lay_out(self) -> None:
        self.tensors = Tensors(self.case, self._device, self.harness.memory, self.harness.reaches)

    def _call_adapter(self) -> Awaitable[Any]:
        if isinstance(self._device, MemoryMappedDevice):
            return self._device.launch(self.job, self.addresses)
        assert isinstance(self._device, StreamingDevice) and self._pauses
        # The reference needs the inputs unspoilt.
        inputs = {name: values.copy() for name, values in self.case.inputs.items()}
        return self._device.run(self.job, inputs, self._pauses)

    async def _with_ending(self, work: Awaitable[None]) -> None:
        """Do the work, let the ports finish, and make the checks that belong to a job's end."""
        await work
        await self._bench.drain()
        ports = self._bench.ports
        if ports.has_launches:
            if not (ports.has_own_wrapper or ports.has_done):
                await self.harness.pulse(self._bench.dut[HOST_DONE])
            await self.harness.wait_cycles(_CYCLES_AFTER)
            self.harness.end_job()
        if self.harness:
            self.harness.check_responses()
        if ports.has_launches and not self.harness.has_ended_a_launch:
            seen = self.harness.counters()
            missed = "done_i has not risen since start_i" if seen.launches else "start_i has not been high"
            if not ports.has_own_wrapper:
                missed = "the DonePin has not ended the launch" if seen.launches else "nothing has started a launch"
            raise CheckError(f"the adapter's launch has returned, and {missed}")

    def _deadline(self, extra_cycles: int) -> Deadline:
        ports, has_scenario = self._bench.ports, bool(self.case.conditions.scenario)
        budget, idle_limit = self._usual_deadline()
        idle_limit += extra_cycles  # the harness does not see register accesses
        quiet = max((stream.quiet or 0 for stream in ports.of(OutputStream).values()), default=0)
        if not ports.has_launches:
            runs = _SCENARIO_RUNS if has_scenario else 1
            slowness = self._bench.slowness
            return Deadline(
                int((runs * (budget + quiet) + extra_cycles) * slowness), int((idle_limit + runs * quiet) * slowness)
            )
        own_cycles = extra_cycles + (_SCENARIO_CYCLES if has_scenario else 0)
        budget *= self.harness.ports.word_latency(self.harness.point) or 1  # the estimate assumes a latency of 1
        budget = int((budget + quiet + own_cycles * self.timing.host_slowdown) * self._bench.slowness)
        # The harness sees only the memory's transfers, so it cannot tell whether a device with streams is idle.
        return Deadline(budget, budget if ports.has_streams or not ports.has_memory else idle_limit)

    def _usual_deadline(self) -> Deadline:
        return Deadline.of(self._device.estimate(self.job), self.timing)

    async def _watch_deadline(self) -> NoReturn:
        budget, idle_limit = self.deadline
        while True:
            last_transfer = self._last_transfer()
            due = budget if last_transfer is None else min(budget, last_transfer + idle_limit)
            if (left := due - self._cycle_at(now_ps())) <= 0:
                break
            await Timer(left * CLOCK_PERIOD_PS, "ps")
        cause = f"the job is over its budget of {budget:,} cycles"
        if last_transfer is not None and last_transfer + idle_limit <= budget:
            cause = f"no beat has passed for {idle_limit:,} cycles"
        raise CheckError("; ".join([f"hang: {cause}", *self._bench.waiting_for()]), "hang", last_transfer)

    def _last_transfer(self) -> int | None:
        """Return the cycle of the last transfer on any port that tells of them."""
        times = [time_ps for agent in self._bench.agents if (time_ps := agent.last_transfer_ps()) is not None]
        return self._cycle_at(max(times)) if times else None

    def _cycle_at(self, time_ps: int) -> int:
        if self._bench.ports.has_launches:
            return max(0, int(self.harness.cycle) - (now_ps() - time_ps) // CLOCK_PERIOD_PS)
        return max(0, time_ps - self._start_ps) // CLOCK_PERIOD_PS

    def _make_pauses(self) -> Pauses:
        def counted(side: str, stall: Stall, rng: np.random.Generator) -> Iterator[bool]:
            for pause in shared_pauses(stall, rng, now_ps):
                self._drawn_pauses[side, bool(pause)] += 1
                yield pause

        inputs_rng, outputs_rng, _ = self.rng.spawn(3)  # the third is that of the declared streams
        return Pauses(counted("inputs", self.timing.r, inputs_rng), counted("outputs", self.timing.w, outputs_rng))

    def _pause_metrics(self) -> dict[str, int]:
        """Count the stalls that the adapter drew from its `pauses`, and note a side whose stalls nothing took."""
        ports, metrics = self._bench.ports, {}
        for side, stall, kind in zip(SIDES, (self.timing.r, self.timing.w), (InputStream, OutputStream), strict=True):
            metrics[f"stalled_{side}"] = self._drawn_pauses[side, True]
            was_drawn = self._drawn_pauses[side, True] or self._drawn_pauses[side, False]
            if stall.chance and ports.can_stall(side) and not (was_drawn or ports.of(kind) or ports.has_memory):
                metrics["ignored_pauses"] = metrics[f"ignored_{side}"] = 1
        return metrics


def _timing_for(case: Case, bench: Bench) -> BusTiming:
    """Return the case's timing as this device gets it, with the command's settings of the memory."""
    timing = as_run_on(bench.device, case).conditions.timing
    if bench.harness:
        timing = bench.harness.point.fixed_in(timing)
    return with_delays(bench.ports.kinds, timing)

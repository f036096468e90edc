"""Several jobs in flight at once. To the harness they are one launch, with one timing."""

from collections.abc import Awaitable, Callable
from copy import copy
from dataclasses import replace
from typing import NoReturn

from cocotb.triggers import Event, gather, select

from convdv.core.cases import Case, overlap_event
from convdv.core.clock import CLOCK_PERIOD_PS
from convdv.core.errors import CheckError, SetupError
from convdv.core.results import Failure
from convdv.device.windows import NoRoomError
from convdv.ports.clock import now_ps, wait_cycles

from .bench import Bench
from .deadline import Deadline
from .job import JobInFlight
from .memory.tensors import Tensors

Drive = Callable[["OverlappedJob"], Awaitable[None]]


class Overlap(JobInFlight):
    """Runs a case's job and its partners. Each starts at its distance from the one before, once the device has room."""

    def __init__(self, case: Case, bench: Bench) -> None:
        super().__init__(case, bench)
        if case.conditions.scenario:
            raise SetupError("a job with a scenario cannot have partners")
        self.members = [OverlappedJob(self, place) for place in range(len(case.members))]
        self.own = self.members[len(case.conditions.ahead)]
        self.running: list[OverlappedJob] = []  # the oldest first
        self._has_raised: OverlappedJob | None = None
        self._an_end = Event()

    async def run_members(self, drive: Drive) -> None:
        """Have `drive` run each job when its time has come, and return when all have ended."""
        self._bench.is_overlapping = True
        try:
            for agent in self._bench.agents:
                agent.begin_run()
            await gather(*(self._run_member(member, drive) for member in self.members))
            self._returned_ps = now_ps()
            for agent in self._bench.agents:
                agent.end_run()
        finally:
            self._bench.is_overlapping = False

    @property
    def culprit(self) -> "OverlappedJob":
        """The job that a failure counts against. A fault on a bus may be any job's, so it goes to the oldest."""
        if self._has_raised and not self._bench.fault:
            return self._has_raised
        return self.running[0] if self.running else self.members[-1]

    def to_be_judged(self) -> list["OverlappedJob"]:
        """Return the jobs that get a verdict. Their order does not depend on which of them is the case's own."""
        if not self.failure():
            return self.members
        return [
            *(member for member in self.members if member.has_returned and member is not self.culprit),
            self.culprit,
        ]

    async def _run_member(self, member: "OverlappedJob", drive: Drive) -> None:
        if member.place:
            await self.members[member.place - 1].has_started.wait()
            # With nothing left in flight, a longer wait would show no more.
            if distance := member.case.conditions.distance:
                await select(wait_cycles(distance), self._all_ended())
        while len(self.running) >= self._device.max_in_flight or not self._find_room(member):
            await self._next_end()
        member.start_beside(self.running)
        self.running.append(member)
        try:
            await select(drive(member), member.watch_own_deadline())
        except AssertionError:
            self._has_raised = self._has_raised or member  # the first error is the one that is kept
            raise
        self.running.remove(member)
        if member.tensors:
            member.tensors.withdraw()
        self._an_end.set()
        self._an_end = Event()

    def _find_room(self, member: "OverlappedJob") -> bool:
        """Put a job's tensors into memory, and return False if those of the running jobs leave no room yet."""
        if self._bench.ports.has_memory:
            try:
                member.lay_out()
            except NoRoomError:
                if not self.running:
                    raise
                return False
        return True

    async def _next_end(self) -> None:
        await self._an_end.wait()

    async def _all_ended(self) -> None:
        while self.running:
            await self._next_end()

    def _lay_out(self) -> None:
        """Each job's tensors come when it starts, so that the device cannot touch them before."""
        self.harness.memory.release()

    def _usual_deadline(self) -> Deadline:
        deadlines = [member.usual_deadline for member in self.members]
        return Deadline(sum(deadline.budget for deadline in deadlines), max(limit.idle_limit for limit in deadlines))


class OverlappedJob(JobInFlight):
    """One of an `Overlap`'s jobs, with its own buffers, deadline and verdict. `place` is its index among them."""

    def __init__(self, overlap: Overlap, place: int) -> None:
        case = overlap.case.members[place].under(timing=overlap.case.conditions.timing)
        # The adapter finds a job's addresses by the object, and two partners may share one.
        super().__init__(replace(case, job=copy(case.job)), overlap._bench)
        self.overlap = overlap
        self.place = place
        self.has_started = Event()
        self.had_company = False
        self.usual_deadline = self._usual_deadline()
        self._pauses = overlap._pauses
        self._own_budget = self._deadline(0).budget
        self._budget = self._own_budget

    def lay_out(self) -> None:
        """Put the job's tensors into memory, or raise NoRoomError."""
        self.tensors = Tensors(self.case, self._device, self.harness.memory, self.harness.reaches, self.place + 1)
        self.tensors.restore()

    def start_beside(self, others: list["OverlappedJob"]) -> None:
        """Begin, while these jobs are running. Each may have to wait for all the work of the other."""
        self._start_ps = now_ps()
        for other in others:
            self.note(overlap_event(other.job.op))
            self._budget += other._own_budget
            other._budget += self._own_budget
            self.had_company = other.had_company = True
        self.has_started.set()

    async def run(self) -> None:
        await self._await_adapter()

    async def watch_own_deadline(self) -> NoReturn:
        """Raise once the job has hung, though others may still get on."""
        while (left := self._budget - self._cycles_until(now_ps())) > 0:
            await wait_cycles(left)
        cause = f"hang: the job is over its budget of {self._budget:,} cycles"
        raise CheckError("; ".join([cause, *self._bench.waiting_for()]), "hang")

    def failure(self) -> Failure | None:
        return self.overlap.failure() if self is self.overlap.culprit else None

    def metrics(self) -> dict[str, float]:
        """Return its own cycles, and what the ports have counted for all the jobs together."""
        return self.overlap.metrics() | {"cycles": self._cycles_until(self._returned_ps or now_ps())}

    def _cycles_until(self, time_ps: int) -> int:
        return (time_ps - self._start_ps) // CLOCK_PERIOD_PS

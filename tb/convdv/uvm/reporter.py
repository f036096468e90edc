"""Sends each job's result to the command that started the simulator."""

import time
from dataclasses import replace
from typing import Any

from cocotb.triggers import Event
from pyuvm import uvm_component, uvm_subscriber

from convdv.config.channel import Allocated
from convdv.core.results import ERROR_RESPONSES, OVERLAPS, STALLS, ZERO_STATE, Failure, Result
from convdv.core.timing import SIDES
from convdv.harness.job import JobInFlight
from convdv.harness.overlap import Overlap, OverlappedJob

from .checking import Verdict
from .config import env_config

_NO_VERDICT = Failure("check", "the job got no verdict from the scoreboard")


class Reporter(uvm_component):
    """Holds a result back until its case ends, since a subscriber or a sequence may still find a fault.

    `failed` is set at the first failure. Nothing after it counts, since the device's state is then unknown.
    """

    def __init__(self, name: str, parent: uvm_component) -> None:
        super().__init__(name, parent)
        self.failed = Event()
        self.failure: Failure | None = None
        self.starts = uvm_subscriber.uvm_AnalysisImp("starts", self, self._start)
        self.verdicts = uvm_subscriber.uvm_AnalysisImp("verdicts", self, self._judge)
        self.bins = uvm_subscriber.uvm_AnalysisImp("bins", self, self._cover)
        self._config = env_config(self)
        self.begin_case("", in_sequence=False)

    def begin_case(self, name: str, in_sequence: bool) -> None:
        """Start on a case. It counts as failed until one of its jobs gets a verdict."""
        self._in_sequence = in_sequence
        self._began = time.perf_counter()
        self._jobs = 0
        self._held = Result(name, Failure("check", "the sequence ran no job"))
        self._overlap: Overlap | None = None
        self._partners: dict[str, Result] = {}  # the results of the held job's partners, by name
        self._judged_last = name

    def fail(self, failure: Failure) -> None:
        """Fail the case, unless it has failed already."""
        self.failure = self.failure or failure
        self.failed.set()

    def end_case(self) -> None:
        """Send the case's result to the command."""
        self._note_faults()
        self._send(is_step=False)

    def _start(self, job: JobInFlight) -> None:
        overlap = job.overlap if isinstance(job, OverlappedJob) else None
        if overlap and overlap is self._overlap:
            return
        if self._jobs:
            self._note_faults()
        if self.failure:
            return
        if self._jobs:
            self._send(is_step=True)
        job = overlap or job
        self._jobs += 1
        self._began = job.began
        self._overlap = overlap
        self._held = Result(job.case.name, _NO_VERDICT, exercised=self._exercised(job))
        self._partners = {case.name: replace(self._held, name=case.name) for case in job.case.conditions.partners}
        # The command can make any other case again by itself.
        case = job.case if self._in_sequence else None
        self._config.link.send(Allocated(job.addresses, case, self._config.bench.behaviours(job.timing)))

    def _exercised(self, job: JobInFlight) -> tuple[str, ...]:
        """Return the names of what a job puts the device through, for the notes of what a run left out."""
        names = [job.case.conditions.scenario] if job.case.conditions.scenario else []
        can_stall = any(self._config.bench.ports.can_stall(side) for side in SIDES)
        if can_stall and any(stall.chance for stall in job.timing.stalls):
            names.append(STALLS)
        if not self._config.link.request.sim_config.state_seed:
            names.append(ZERO_STATE)
        if job.harness and job.harness.ports.has_bursts:
            names.append(ERROR_RESPONSES)
        return tuple(names)

    def _judge(self, verdict: Verdict) -> None:
        if self.failure:
            return
        seen = verdict.transaction
        self._judged_last = seen.case.name
        self._update(failure=None, metrics=verdict.metrics, device_seconds=seen.seconds, outputs=seen.outputs)
        if verdict.failure:
            harness = self._config.bench.harness
            details = verdict.failure.details
            if harness and (stale := harness.stale_reads()):
                details = (*details, ("stale", stale))
            if self._overlap:
                details = (*details, self._hold_failed_member(self._overlap))
            self.fail(replace(verdict.failure, details=details))

    def _hold_failed_member(self, overlap: Overlap) -> tuple[str, str]:
        """Let the job that was judged last stand for the case, and return a line that says where it is in the run."""
        members = overlap.members
        failed = next(member for member in members if member.case.name == self._judged_last)
        if failed is not overlap.own:
            self._partners[self._held.name] = self._held
            self._held = replace(self._partners.pop(failed.case.name), case=overlap.case.seen_from(failed.place))
        return "overlap", f"this is job {failed.place + 1} of {len(members)} that run together"

    def _cover(self, bins: frozenset[str]) -> None:
        if not self.failure:
            self._update(bins=bins)

    def _update(self, **fields: Any) -> None:
        """Add to the result of the job that was judged last."""
        if self._judged_last in self._partners:
            self._partners[self._judged_last] = replace(self._partners[self._judged_last], **fields)
        else:
            self._held = replace(self._held, **fields)

    def _note_faults(self) -> None:
        logged = self._config.logged_errors
        if logged and self.failure:
            self.failure = replace(self.failure, details=(*self.failure.details, ("also", logged[0])))
        elif logged:
            self.fail(Failure("check", logged[0]))
        else:
            for result in (self._held, *self._partners.values()):
                if result.failure:
                    self.fail(result.failure)
        logged.clear()

    def _send(self, is_step: bool) -> None:
        keeps_outputs = self._config.link.request.keeps_outputs
        for partner in self._partners.values():
            if not partner.failure:
                passed = replace(partner, outputs=partner.outputs if keeps_outputs else {}, is_step=True)
                self._config.link.send(self._with_company(passed))
        result = replace(self._held, failure=self.failure, seconds=time.perf_counter() - self._began, is_step=is_step)
        if self.failure:
            result = replace(result, bins=frozenset())
        elif is_step or not keeps_outputs:
            result = replace(result, outputs={})
        self._config.link.send(self._with_company(result))

    def _with_company(self, result: Result) -> Result:
        """Return the result with a mark if another job was really in flight beside its own."""
        members = self._overlap.members if self._overlap else ()
        if any(member.had_company for member in members if member.case.name == result.name):
            return replace(result, exercised=(*result.exercised, OVERLAPS))
        return result

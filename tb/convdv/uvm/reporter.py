"""Sends each job's result to the command that started the simulator."""

import time
from dataclasses import replace

from cocotb.triggers import Event
from pyuvm import uvm_component, uvm_subscriber

from convdv.config.channel import Allocated
from convdv.core.results import ERROR_RESPONSES, STALLS, ZERO_STATE, Failure, Result
from convdv.core.timing import SIDES
from convdv.harness.job import JobInFlight

from .checking import Verdict
from .config import env_config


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

    def fail(self, failure: Failure) -> None:
        """Fail the case, unless it has failed already."""
        self.failure = self.failure or failure
        self.failed.set()

    def end_case(self) -> None:
        """Send the case's result to the command."""
        self._note_faults()
        self._send(is_step=False)

    def _start(self, job: JobInFlight) -> None:
        if self._jobs:
            self._note_faults()
        if self.failure:
            return
        if self._jobs:
            self._send(is_step=True)
        self._jobs += 1
        self._began = job.began
        self._held = Result(job.case.name, Failure("check", "the job got no verdict from the scoreboard"))
        self._held = replace(self._held, exercised=self._exercised(job))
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
        if not self.failure:
            seen = verdict.transaction
            self._held = replace(
                self._held, failure=None, metrics=verdict.metrics, device_seconds=seen.seconds, outputs=seen.outputs
            )
            if verdict.failure:
                harness = self._config.bench.harness
                details = verdict.failure.details
                if harness and (stale := harness.stale_reads()):
                    details = (*details, ("stale", stale))
                self.fail(replace(verdict.failure, details=details))

    def _cover(self, bins: frozenset[str]) -> None:
        self._held = replace(self._held, bins=bins)

    def _note_faults(self) -> None:
        logged = self._config.logged_errors
        if logged and self.failure:
            self.failure = replace(self.failure, details=(*self.failure.details, ("also", logged[0])))
        elif logged:
            self.fail(Failure("check", logged[0]))
        elif self._held.failure:
            self.fail(self._held.failure)
        logged.clear()

    def _send(self, is_step: bool) -> None:
        result = replace(self._held, failure=self.failure, seconds=time.perf_counter() - self._began, is_step=is_step)
        if self.failure:
            result = replace(result, bins=frozenset())
        elif is_step or not self._config.link.request.keeps_outputs:
            result = replace(result, outputs={})
        self._config.link.send(result)

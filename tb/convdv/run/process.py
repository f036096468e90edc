"""One simulator's process, as the command sees it.

A pass needs the scoreboard's word, a log without errors, and a simulator that ends well.
"""

import select
import signal
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple, TextIO

from convdv.config.channel import DESCRIPTOR_VARIABLE, VERDICT_MARK, Allocated, Awaited, PhasesDone, SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case
from convdv.core.errors import SetupError
from convdv.core.results import Failure, Result
from convdv.design.sources import data_folders
from convdv.device.checks import is_checked
from convdv.device.job_options import case_for
from convdv.files.output_folder import log_heading
from convdv.simulators.cocotb_env import cocotb_environment
from convdv.simulators.interface import BuildSpec, Simulator
from convdv.tools.tether import tethered

from .error_watch import ErrorWatch
from .post_mortem import cause_of_death, logged_failure
from .runaways import RunawayWatch

_TEST_MODULE = "convdv.testlib.entry"
_POLL_SECONDS = 0.1
_NAP_SECONDS = 0.03
_FEWEST_CASES_FOR_A_NAP = 16  # still to come
_FINISH_SECONDS = 300  # to write waves or coverage
_NO_JOB = Allocated({}, None)


class Build(NamedTuple):
    """Holds a compiled design."""

    simulator: Simulator
    spec: BuildSpec
    executable: Path

    def environment(self, sim_config: SimConfig, test_module: str, descriptor: int) -> dict[str, str]:
        """Return the environment in which it runs a cocotb module, with its end of the channel at `descriptor`."""
        return cocotb_environment(self.spec.top, test_module) | {
            DESCRIPTOR_VARIABLE: str(descriptor),
            "COCOTB_RESULTS_FILE": "/dev/null",
            **self.simulator.environment(data_folders(sim_config)),
        }


class Limits(NamedTuple):
    """Says when to stop waiting for a simulator."""

    stop: Event  # once it is set, every wait raises CancelledError
    deadline: float  # a value of `time.monotonic`; after it, the job fails as a timeout


@dataclass
class SimulatorProcess:
    """Takes the results of a running simulator, and judges them by its log and by how it ends."""

    build: Build
    request: SimRequest
    limits: Limits
    process: "subprocess.Popen[bytes]"
    connection: "Connection[Any, Any]"
    log: Path
    unread_log: TextIO  # what came after the last verdict that was taken
    watch: RunawayWatch
    errors: ErrorWatch
    _job: Allocated = _NO_JOB  # the latest of the case that is running; its partners' results come before its own
    _ended_cases: int = 0
    _has_done_its_phases: bool = False

    def next_result(self, name: str, awaited: Case | None = None) -> Result:
        """Wait for the next result of the case `name`. A case of a feed must be given as `awaited`.

        After a failure or the last case, this also waits for the simulator's end, which may still fail the job.
        """
        result = self._receive_result(name, awaited)
        if result.is_step:
            return result
        self._job = _NO_JOB
        earlier = self._ended_cases
        self._ended_cases += 1
        is_last = self._ended_cases == len(self.request.cases)
        if result.failure or is_last:
            runaway = self.wait_for_end()
            if not result.failure and (late_failure := runaway or self._failure_at_the_end()):
                result = replace(result, failure=late_failure, failed_at_end=True)
        simulator = self.build.simulator
        if result.failure or is_last or earlier == 0:
            simulator.check_data_was_read(self.log, data_folders(self.request.sim_config))
        exercised = (*result.exercised, *simulator.conditions(self.build.executable))
        return replace(result, earlier=earlier, exercised=exercised)

    def send(self, message: object) -> None:
        with suppress(OSError):  # if it has died, the next read finds that, and its log says why
            self.connection.send(message)

    def wait_for_end(self) -> Failure | None:
        """Wait for the simulator's end, since it may have files left to write. Return why it was killed, if it was."""
        writes_files = self.build.spec.waves or self.build.spec.coverage
        self.watch.allow(_FINISH_SECONDS if writes_files else 0)
        while self.process.returncode is None:
            if self.limits.stop.is_set():
                raise CancelledError
            if runaway := self.watch.failure():
                self._kill()
                return replace(runaway, summary=f"{runaway.summary}, after its last job")
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(_POLL_SECONDS)
            self._take_last_messages()
        return None

    def _receive_result(self, name: str, awaited: Case | None) -> Result:
        """Serve the simulator's messages until one case has its result."""
        while not self.limits.stop.is_set():
            if failure := self._overrun():
                self._kill()
                return Result(name, failure, addresses=self._job.addresses, case=self._job.case)
            if self.errors.is_overdue():
                self.process.send_signal(signal.SIGINT)  # Icarus takes it for $finish, and completes its waves
            match self._receive(name):
                case SetupError() as error:
                    raise error
                case Awaited():
                    self.send(awaited)
                case Allocated() as allocated:
                    self._job = allocated._replace(case=self._for_device(allocated.case))
                case Result() as sent:
                    return self._completed(sent, name)
        raise CancelledError

    def _completed(self, sent: Result, name: str) -> Result:
        """Return a result of the case `name` with what was announced of its job, and with any error in the log."""
        job = self._job
        result = replace(sent, addresses=job.addresses, case=self._for_device(sent.case) or job.case)
        if self._has_logged_an_error():
            if sent.is_step and not job.case:  # the log does not say which of the jobs in flight has caused it
                result = Result(name, exercised=sent.exercised)
            result = self._with_logged_error(result)
        if result.failure and job.behaviours:
            return result.with_details(("under", "; ".join(job.behaviours)))
        return result

    def _receive(self, name: str) -> object:
        """Return the next message, or None if there is none yet. A simulator's death is a result of the case."""
        try:
            if not self._has_a_message():
                return None
            message = self.connection.recv()
        except (EOFError, OSError):
            message = Result(name, self._cause_of_death("before the job was checked"))
        self.watch.note_progress(is_result=isinstance(message, Result))
        return message

    def _has_a_message(self) -> bool:
        """Wait a little for one. Those of a long run may pile up first, since to wake for each is costly."""
        channel = select.poll()  # the connection's own `poll` takes ten times as long
        channel.register(self.connection, select.POLLIN)
        is_long_run = len(self.request.cases) - self._ended_cases >= _FEWEST_CASES_FOR_A_NAP
        # A large message would hold the simulator up, and so would the wait for a case of a feed.
        if is_long_run and not (self.request.keeps_outputs or self.request.fed_jobs or channel.poll(0)):
            time.sleep(_NAP_SECONDS)
        return bool(channel.poll(1000 * _POLL_SECONDS))

    def _for_device(self, case: Case | None) -> Case | None:
        """Give a case from the simulator what could not travel with it: the functions of the device's options."""
        return case and case_for(self.request.sim_config.load_device(), case)

    def _overrun(self) -> Failure | None:
        runaway = self.watch.failure()
        if time.monotonic() > self.limits.deadline:
            return Failure("timeout", "the run passed its time limit", (("log", str(self.log)),))
        return runaway

    def _with_logged_error(self, result: Result) -> Result:
        self.connection.close()  # ends the bench when it next sends; a killed one would lose its waves
        failure = logged_failure(self.build.simulator, self.log, self.build.spec.sources)
        return replace(result, failure=failure, bins=frozenset(), is_step=False)

    def _has_logged_an_error(self) -> bool:
        """Read this job's part of the log. A simulator may go on after an error, and be jobs ahead of us."""
        for line in self.unread_log:
            if self.build.simulator.first_error(line):
                return True
            if line.endswith(VERDICT_MARK):
                break
        return False

    def _take_last_messages(self) -> None:
        with suppress(EOFError, OSError):
            while self.connection.poll():
                if isinstance(self.connection.recv(), PhasesDone):
                    self._has_done_its_phases = True
                self.watch.note_progress(is_result=False)

    def _failure_at_the_end(self) -> Failure | None:
        """Return a failure such as that of an assertion in a `final` block, if there is one.

        It counts against the last job, so that a replay meets it again.
        """
        is_clean = self.process.wait() == 0 and not self.build.simulator.first_error(self.unread_log.read())
        if is_clean and self._has_done_its_phases:
            return None
        cause = self._cause_of_death("after its last job")
        note = ("note", "the job's results were right; this came when the simulation ended")
        return replace(cause, details=(*cause.details, note))

    def _cause_of_death(self, when: str) -> Failure:
        return cause_of_death(self.build.simulator, self.process.wait(), self.log, self.build.spec.sources, when)

    def _kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self.watch.shorten_log()


@contextmanager
def started(
    build: Build, request: SimRequest, folder: Path, limits: Limits, number: int = 1
) -> Iterator[SimulatorProcess]:
    """Start a simulator on the request, for as long as the block runs. `number` tells its files from earlier ones."""
    sim_config = request.sim_config
    folder = folder.resolve()
    suffix = "" if number == 1 else f"-{number}"
    log = folder / f"sim{suffix}.log"
    waves = folder / f"waves{suffix}.fst" if sim_config.waves else None
    coverage = folder / f"coverage{suffix}.dat" if sim_config.coverage else None
    command = [*build.simulator.command(build.executable, sim_config.state_seed, waves, coverage), *request.plusargs]

    ours, theirs = Pipe()
    environment = build.environment(sim_config, _TEST_MODULE, theirs.fileno())
    with ours, ExitStack() as stack:
        with log.open("w") as output, theirs:
            written = [log, waves, waves and waves.with_suffix(".ghw"), coverage]
            print(log_heading(file.name for file in written if file), file=output, flush=True)
            process = stack.enter_context(
                tethered(command, cwd=folder, env=environment, stdout=output, stderr=output, pass_fds=[theirs.fileno()])
            )
        watch = RunawayWatch(process.pid, log, is_checked(sim_config.load_device(), "log_size"))
        stack.callback(watch.close)
        unread_log = stack.enter_context(log.open(errors="replace"))
        errors = ErrorWatch(build.simulator, stack.enter_context(log.open(errors="replace")))
        simulator = SimulatorProcess(build, request, limits, process, ours, log, unread_log, watch, errors)
        simulator.send(sim_config.resolved())
        simulator.send(request._replace(sim_config=sim_config.resolved()))
        yield simulator

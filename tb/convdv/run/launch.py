"""Runs cases in simulator processes.

A pass needs the scoreboard's word, a log without errors, and a simulator that ends well.
"""

import math
import subprocess
import time
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import count
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple, TextIO

from convdv.config.channel import DESCRIPTOR_VARIABLE, VERDICT_MARK, Allocated, Awaited, PhasesDone, SimRequest
from convdv.core.cases import Case
from convdv.core.errors import SetupError
from convdv.core.results import Failure, Result
from convdv.design.sources import data_folders, design_of
from convdv.device.checks import is_checked
from convdv.files.output_folder import log_heading
from convdv.simulators.choice import simulator_for
from convdv.simulators.cocotb_env import cocotb_environment
from convdv.simulators.interface import BuildSpec, Simulator
from convdv.tools.tether import tethered

from .post_mortem import cause_of_death, logged_failure
from .runaways import RunawayWatch
from .second_simulator import needs_second_simulator, on_both_simulators

_TEST_MODULE = "convdv.testlib.entry"
_POLL_SECONDS = 0.1
_FINISH_SECONDS = 300


class _Simulator(NamedTuple):
    process: "subprocess.Popen[bytes]"
    connection: "Connection[Any, Any]"
    log: Path
    unread: TextIO  # of the log: what came after the last verdict that was taken
    backend: Simulator
    watch: RunawayWatch
    last_messages: list[object]  # those after its last result


def simulate(
    request: SimRequest,
    folder: Path,
    stop: Event | None = None,
    backend: Simulator | None = None,
    built: Path | None = None,
) -> Generator[Result, None, None]:
    """A result for each case, after any steps of its sequence, up to the last failure allowed. Logs go to `folder`.

    A failure ends its simulator, and the next case gets a new one.
    """
    if not (backend or built) and needs_second_simulator(request):
        yield from on_both_simulators(request, folder, lambda own, logs, backend: simulate(own, logs, stop, backend))
        return
    backend = backend or simulator_for(request.sim_config)
    spec = backend.build_spec(design_of(request.sim_config), request.sim_config.waves, request.sim_config.coverage)
    executable, deadline = built or backend.build(spec, stop), time.monotonic() + (request.time_limit or math.inf)
    stop = stop or Event()

    def judged(simulator: _Simulator, result: Result, earlier: int) -> Result:
        """The last result of a simulator also says how that ended."""
        if result.failure or earlier == len(request.cases) - 1:
            runaway = _let_finish(simulator, spec, stop)
            if not result.failure and (late := runaway or _failure_at_the_end(simulator, spec)):
                result = replace(result, failure=late, failed_at_end=True)
        if result.failure or earlier in (0, len(request.cases) - 1):
            backend.check_data_was_read(simulator.log, data_folders(request.sim_config))
        return replace(result, earlier=earlier, exercised=(*result.exercised, *backend.conditions(executable)))

    if (feed := request.feed) and request.cases:
        request, places = request._replace(cases=[Awaited(it.name) for it in request.cases], feed=None), count()
        with _started(backend, executable, spec, request, folder.resolve(), "") as fed:
            yield from feed(
                lambda case: judged(fed, _next_result(fed, case.name, spec, deadline, stop, case), next(places))
            )
            with suppress(OSError):  # it has ended, unless the feed stopped early
                fed.connection.send(None)
            if time.monotonic() < deadline:
                _let_finish(fed, spec, stop)
        return
    for number in count(1):
        if not request.cases or number > (request.most_failures or math.inf):
            return
        suffix = "" if number == 1 else f"-{number}"
        with _started(backend, executable, spec, request, folder.resolve(), suffix) as simulator:
            for earlier, case_spec in enumerate(request.cases):
                while (result := _next_result(simulator, case_spec.name, spec, deadline, stop)).is_step:
                    yield replace(result, case=None)
                yield (result := judged(simulator, result, earlier))
                if result.failure:
                    break
        if result.failure and result.failure.kind == "timeout":
            return
        request = request._replace(cases=request.cases[earlier + 1 :])


@contextmanager
def _started(
    backend: Simulator, executable: Path, spec: BuildSpec, request: SimRequest, folder: Path, suffix: str
) -> Iterator[_Simulator]:
    sim_config, log = request.sim_config, folder / f"sim{suffix}.log"
    waves = folder / f"waves{suffix}.fst" if sim_config.waves else None
    coverage = folder / f"coverage{suffix}.dat" if sim_config.coverage else None
    command = [*backend.command(executable, sim_config.state_seed, waves, coverage), *request.plusargs]
    ours, theirs = Pipe()
    environment = cocotb_environment(spec.top, _TEST_MODULE) | {
        DESCRIPTOR_VARIABLE: str(theirs.fileno()),
        "COCOTB_RESULTS_FILE": "/dev/null",
        **backend.environment(data_folders(sim_config)),
    }
    with ExitStack() as stack:
        stack.enter_context(ours)
        with log.open("w") as output, theirs:
            print(log_heading(file.name for file in (log, waves, coverage) if file), file=output, flush=True)
            process = stack.enter_context(
                tethered(command, cwd=folder, env=environment, stdout=output, stderr=output, pass_fds=[theirs.fileno()])
            )
        watch = RunawayWatch(process.pid, log, is_checked(sim_config.load_device(), "log_size"))
        stack.callback(watch.close)
        with suppress(OSError):  # if it has died already, its log says why
            ours.send(sim_config.resolved())
            ours.send(request._replace(sim_config=sim_config.resolved()))
        yield _Simulator(process, ours, log, stack.enter_context(log.open(errors="replace")), backend, watch, [])


def _let_finish(simulator: _Simulator, spec: BuildSpec, stop: Event) -> Failure | None:
    """Wait for the simulator's end, and return the failure if it had to be ended. It may have files left to write."""
    simulator.watch.allow(_FINISH_SECONDS if spec.waves or spec.coverage else 0)
    while simulator.process.returncode is None:
        if stop.is_set():
            raise CancelledError
        if runaway := simulator.watch.failure():
            _end(simulator)
            return replace(runaway, summary=f"{runaway.summary}, after its last job")
        with suppress(subprocess.TimeoutExpired):
            simulator.process.wait(_POLL_SECONDS)
        _take_last_messages(simulator)
    return None


def _take_last_messages(simulator: _Simulator) -> None:
    with suppress(EOFError, OSError):
        while simulator.connection.poll():
            simulator.last_messages.append(simulator.connection.recv())
            simulator.watch.note_progress(is_result=False)


def _end(simulator: _Simulator) -> None:
    simulator.process.kill()
    simulator.process.wait()
    simulator.watch.shorten_log()


def _failure_at_the_end(simulator: _Simulator, spec: BuildSpec) -> Failure | None:
    """Such as an assertion in a `final` block. It counts against the last job, so that a replay meets it again."""
    status = simulator.process.wait()
    is_clean = status == 0 and not simulator.backend.first_error(simulator.unread.read())
    if is_clean and any(isinstance(message, PhasesDone) for message in simulator.last_messages):
        return None
    cause = cause_of_death(simulator.backend, status, simulator.log, spec.sources, "after its last job")
    note = ("note", "the job's results were right; this came when the simulation ended")
    return replace(cause, details=(*cause.details, note))


def _next_result(
    simulator: _Simulator, name: str, spec: BuildSpec, deadline: float, stop: Event, case: Case | None = None
) -> Result:
    started = Allocated({}, None)
    while not stop.is_set():
        failure = simulator.watch.failure()
        if time.monotonic() > deadline:
            failure = Failure("timeout", "the run passed its time limit", (("log", str(simulator.log)),))
        if failure:
            _end(simulator)
            return Result(name, failure, addresses=started.addresses, case=started.case)
        try:
            message = simulator.connection.recv() if simulator.connection.poll(_POLL_SECONDS) else None
        except (EOFError, OSError):
            status = simulator.process.wait()
            message = Result(
                name,
                cause_of_death(simulator.backend, status, simulator.log, spec.sources, "before the job was checked"),
            )
        if message is not None:
            simulator.watch.note_progress(isinstance(message, Result))
        if isinstance(message, SetupError):
            raise message
        if isinstance(message, Awaited):
            with suppress(OSError):  # the next read finds that it has died
                simulator.connection.send(case)
        elif isinstance(message, Allocated):
            started = message
        elif isinstance(message, Result):
            result = replace(message, addresses=started.addresses, case=started.case)
            result = _with_logged_error(result, simulator, spec)
            if result.failure and started.behaviours:
                return result.with_details(("under", "; ".join(started.behaviours)))
            return result
    raise CancelledError


def _with_logged_error(result: Result, simulator: _Simulator, spec: BuildSpec) -> Result:
    """A simulator may go on after an error, and be jobs ahead of us, so only this job's part of the log counts."""
    for line in simulator.unread:
        if simulator.backend.first_error(line):
            break
        if line.endswith(VERDICT_MARK):
            return result
    else:  # it died, and that is the result
        return result
    simulator.connection.close()  # ends the bench when it next sends; a killed one would lose its waves
    failure = logged_failure(simulator.backend, simulator.log, spec.sources)
    return replace(result, failure=failure, bins=frozenset(), is_step=False)

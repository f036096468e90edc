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

from ..config.channel import DESCRIPTOR_VARIABLE, VERDICT_MARK, Allocated, Awaited, PhasesDone, SimRequest
from ..core.cases import Case
from ..core.errors import SetupError
from ..core.results import Failure, Result
from .cocotb_env import cocotb_environment
from .design.sources import data_folders, design_of
from .interface import BuildSpec, Simulator
from .post_mortem import cause_of_death, logged_failure
from .second_simulator import needs_second_simulator, on_both_simulators
from .simulators import simulator_for
from .tools.tether import tethered

_TEST_MODULE = "convdv.testlib.entry"
_POLL_SECONDS = 0.2
_FINISH_SECONDS = 300


class _Simulator(NamedTuple):
    process: "subprocess.Popen[bytes]"
    connection: "Connection[Any, Any]"
    log: Path
    unread: TextIO  # of the log: what came after the last verdict that was taken
    backend: Simulator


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
            _let_finish(simulator.process, stop)
            if not result.failure and (late := _failure_at_the_end(simulator, spec)):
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
                _let_finish(fed.process, stop)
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
            process = stack.enter_context(
                tethered(command, cwd=folder, env=environment, stdout=output, stderr=output, pass_fds=[theirs.fileno()])
            )
        with suppress(OSError):  # if it has died already, its log says why
            ours.send(sim_config.resolved())
            ours.send(request._replace(sim_config=sim_config.resolved()))
        yield _Simulator(process, ours, log, stack.enter_context(log.open(errors="replace")), backend)


def _let_finish(process: "subprocess.Popen[bytes]", stop: Event) -> None:
    """After its last verdict it still has waves and coverage to write. One that hangs there must not hold us."""
    deadline = time.monotonic() + _FINISH_SECONDS
    while process.returncode is None and time.monotonic() < deadline:
        if stop.is_set():
            raise CancelledError
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_SECONDS)


def _failure_at_the_end(simulator: _Simulator, spec: BuildSpec) -> Failure | None:
    """Such as an assertion in a `final` block. It counts against the last job, so that a replay meets it again."""
    if (status := simulator.process.returncode) is None:
        return Failure("timeout", "the simulator did not end after its last job", (("log", str(simulator.log)),))
    is_clean = status == 0 and not simulator.backend.first_error(simulator.unread.read())
    with suppress(EOFError, OSError):
        if is_clean and simulator.connection.poll() and isinstance(simulator.connection.recv(), PhasesDone):
            return None
    cause = cause_of_death(simulator.backend, status, simulator.log, spec.sources, "after its last job")
    note = ("note", "the job's results were right; this came when the simulation ended")
    return replace(cause, details=(*cause.details, note))


def _next_result(
    simulator: _Simulator, name: str, spec: BuildSpec, deadline: float, stop: Event, case: Case | None = None
) -> Result:
    started = Allocated({}, None)
    while not stop.is_set():
        if time.monotonic() > deadline:
            simulator.process.kill()
            failure = Failure("timeout", "the run passed its time limit", (("log", str(simulator.log)),))
            return Result(name, failure, addresses=started.addresses, case=started.case)
        try:
            message = simulator.connection.recv() if simulator.connection.poll(_POLL_SECONDS) else None
        except (EOFError, OSError):
            status = simulator.process.wait()
            message = Result(
                name,
                cause_of_death(simulator.backend, status, simulator.log, spec.sources, "before the job was checked"),
            )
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

"""Runs cases in simulator processes. A pass needs the scoreboard's word, and a simulator that ends well."""

import math
import subprocess
import time
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import count
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

from ..config.channel import DESCRIPTOR_VARIABLE, Allocated, PhasesDone, SimRequest
from ..core.errors import SetupError
from ..core.results import Failure, Result
from .cocotb_env import cocotb_environment
from .design.data_files import check_data_was_read, data_environment
from .design.sources import data_folders
from .interface import BuildSpec
from .post_mortem import cause_of_death
from .simulators import build_spec
from .tools.tether import tethered
from .verilator.build import build
from .verilator.simulator import state_plusargs

_TEST_MODULE = "convdv.uvm.env"
_POLL_SECONDS = 0.2
_FINISH_SECONDS = 300


class _Simulator(NamedTuple):
    process: "subprocess.Popen[bytes]"
    connection: "Connection[Any, Any]"
    log: Path


def simulate(request: SimRequest, folder: Path, stop: Event | None = None) -> Generator[Result, None, None]:
    """A result for each recipe, in order, up to the last failure allowed. Logs and waves go to `folder`.

    A failure ends its simulator, and the next case gets a new one.
    """
    spec = build_spec(request.sim_config)
    executable, deadline = build(spec, stop), time.monotonic() + (request.time_limit or math.inf)
    for number in count(1):
        if not request.cases or number > (request.most_failures or math.inf):
            return
        with _started(executable, spec, request, folder.resolve(), "" if number == 1 else f"-{number}") as simulator:
            for earlier, case_spec in enumerate(request.cases):
                result = _next_result(simulator, case_spec.name, spec, deadline, stop or Event())
                if result.failure or earlier == len(request.cases) - 1:
                    _let_finish(simulator.process, stop or Event())
                    if not result.failure and (late := _failure_at_the_end(simulator, spec)):
                        result = replace(result, failure=late, failed_at_end=True)
                if result.failure or earlier in (0, len(request.cases) - 1):
                    check_data_was_read(simulator.log, data_folders(request.sim_config))
                yield replace(result, earlier=earlier)
                if result.failure:
                    break
        if result.failure and result.failure.kind == "timeout":
            return
        request = request._replace(cases=request.cases[earlier + 1 :])


@contextmanager
def _started(executable: Path, spec: BuildSpec, request: SimRequest, folder: Path, suffix: str) -> Iterator[_Simulator]:
    sim_config, log = request.sim_config, folder / f"sim{suffix}.log"
    command = [str(executable), *state_plusargs(sim_config.state_seed), *request.plusargs]
    if sim_config.waves:
        command.append(f"+convdv_waves={folder / f'waves{suffix}.fst'}")
    if sim_config.coverage:
        command += ["--coverage-per-instance", f"+verilator+coverage+file+{folder / f'coverage{suffix}.dat'}"]
    ours, theirs = Pipe()
    environment = cocotb_environment(spec.top, _TEST_MODULE) | {
        DESCRIPTOR_VARIABLE: str(theirs.fileno()),
        "COCOTB_RESULTS_FILE": "/dev/null",
        **data_environment(data_folders(sim_config)),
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
        yield _Simulator(process, ours, log)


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
    with suppress(EOFError, OSError):
        if status == 0 and simulator.connection.poll() and isinstance(simulator.connection.recv(), PhasesDone):
            return None
    cause = cause_of_death(status, simulator.log, spec.sources, "after its last job")
    note = ("note", "the job's results were right; this came when the simulation ended")
    return replace(cause, details=(*cause.details, note))


def _next_result(simulator: _Simulator, name: str, spec: BuildSpec, deadline: float, stop: Event) -> Result:
    addresses: Mapping[str, int] = {}
    while not stop.is_set():
        if time.monotonic() > deadline:
            simulator.process.kill()
            failure = Failure("timeout", "the run passed its time limit", (("log", str(simulator.log)),))
            return Result(name, failure, addresses=addresses)
        try:
            message = simulator.connection.recv() if simulator.connection.poll(_POLL_SECONDS) else None
        except (EOFError, OSError):
            status = simulator.process.wait()
            message = Result(name, cause_of_death(status, simulator.log, spec.sources, "before the job was checked"))
        if isinstance(message, SetupError):
            raise message
        if isinstance(message, Allocated):
            addresses = message.addresses
        elif isinstance(message, Result):
            return replace(message, addresses=addresses)
    raise CancelledError
